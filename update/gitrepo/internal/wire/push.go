package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// ErrNotAtomic means that a server cannot make several updates as one, and that none was sent.
var ErrNotAtomic = errors.New("the server has no atomic push")

// Push sends updates, each of which the server makes only if the ref has its old value.
func (r *Remote) Push(ctx context.Context, updates []gitdb.Update, pack func() []byte, allOrNone bool) (refused gitdb.Refusals, err error) {
	err = r.talk(ctx, transport.ReceivePackServiceName, func(s session, offered *Advertisement) error {
		capabilities := offered.choose(capability.ReportStatus, capability.Sideband64k, capability.Quiet)
		if allOrNone {
			if !offered.capabilities.Supports(capability.Atomic) {
				return ErrNotAtomic
			}
			if refused = outdated(offered, updates); len(refused) > 0 {
				return nil
			}
			capabilities += offered.choose(capability.Atomic)
		}
		if !offered.capabilities.Supports(capability.ReportStatus) {
			return fmt.Errorf("%w: the server does not report what became of a push; use another", errors.ErrUnsupported)
		}
		response, err := s.request(ctx, pushRequest(updates, capabilities, pack))
		if err != nil {
			return err
		}
		var said remarks
		if offered.capabilities.Supports(capability.Sideband64k) {
			demuxer := sideband.NewDemuxer(sideband.Sideband64k, response)
			demuxer.Progress, response = &said, demuxer
		}
		refused, err = readReport(response, updates, &said)
		return err
	})
	return refused, err
}

// outdated spares sending a pack that is sure to be refused.
func outdated(offered *Advertisement, updates []gitdb.Update) gitdb.Refusals {
	refused := gitdb.Refusals{}
	for _, update := range updates {
		if now, _ := offered.Refs.Get(update.Name); now.Hash != update.Old {
			refused[update.Name] = "someone else moved it"
		}
	}
	return refused
}

func pushRequest(updates []gitdb.Update, capabilities string, pack func() []byte) []byte {
	var body bytes.Buffer
	lines := pktline.NewEncoder(&body)
	capabilities = "\x00" + capabilities
	for _, update := range updates {
		_ = lines.Encodef("%s %s %s%s", update.Old, update.New, update.Name, capabilities)
		capabilities = ""
	}
	_ = lines.Flush()
	if slices.ContainsFunc(updates, func(update gitdb.Update) bool { return !update.New.IsZero() }) {
		body.Write(pack())
	}
	return body.Bytes()
}

func readReport(response io.Reader, updates []gitdb.Update, said *remarks) (gitdb.Refusals, error) {
	report := packp.NewReportStatus()
	if err := report.Decode(response); err != nil {
		return nil, interrupted(err)
	}
	// The server may still be running hooks, which must not be cut off.
	_, _ = io.Copy(io.Discard, response)
	if report.UnpackStatus != "ok" {
		return nil, fmt.Errorf("the server could not take the push: %s", printable(report.UnpackStatus+" "+said.String()))
	}
	refused := gitdb.Refusals{}
	for _, update := range updates {
		refused[update.Name] = "the server did not report on it"
	}
	aside := said.String()
	for _, command := range report.CommandStatuses {
		switch name := command.ReferenceName.String(); {
		case command.Status == "ok":
			delete(refused, name)
		case strings.HasPrefix(command.Status, "atomic "):
			refused[name] = ""
		case aside != "":
			refused[name] = printable(command.Status) + ": " + aside
		default:
			refused[name] = printable(command.Status)
		}
	}
	return refused, nil
}
