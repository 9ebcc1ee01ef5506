package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// ErrNotAtomic means that a server cannot make several updates as one, and that none was sent.
var ErrNotAtomic = errors.New("the server has no atomic push")

// Push sends updates, each of which the server makes only if the ref has its old value.
//
// A gateway may answer with an error although the server behind it took the push. So before Push sends
// again, it reads the refs, and leaves out the updates that have landed.
func (r *Remote) Push(ctx context.Context, updates []gitdb.Update, pack func() []byte, atomic bool) (refused gitdb.Refusals, err error) {
	var mayHaveLanded bool
	dropLanded := func(_ session, advertised *Advertisement) error {
		pending := slices.DeleteFunc(slices.Clone(updates), func(update gitdb.Update) bool {
			now, _ := advertised.Refs.Get(update.Name)
			return now.Hash == update.New
		})
		if atomic && len(pending) > 0 && len(pending) < len(updates) {
			return fmt.Errorf("%w: the answer to a push was lost, and others have pushed since, so it may have landed; run again",
				regraft.ErrUnreachable)
		}
		updates = pending
		return nil
	}
	err = r.withRetries(ctx, transport.ReceivePackServiceName, func(s session, advertised *Advertisement) (err error) {
		if mayHaveLanded {
			if err := dropLanded(s, advertised); err != nil || len(updates) == 0 {
				return err
			}
		}
		refused, err = sendPush(ctx, s, advertised, updates, pack, atomic)
		mayHaveLanded = mayHaveLanded || err != nil
		return err
	})
	if err == nil && mayHaveLanded && len(refused) > 0 {
		// An earlier attempt may have been still running, and so have beaten its own retry.
		err = r.withRetries(ctx, transport.ReceivePackServiceName, dropLanded)
		maps.DeleteFunc(refused, func(name, _ string) bool {
			return !slices.ContainsFunc(updates, func(update gitdb.Update) bool { return update.Name == name })
		})
	}
	return refused, err
}

func sendPush(
	ctx context.Context, s session, advertised *Advertisement, updates []gitdb.Update, pack func() []byte, atomic bool,
) (gitdb.Refusals, error) {
	capabilities := advertised.supported(capability.ReportStatus, capability.Sideband64k, capability.Quiet)
	if atomic {
		if !advertised.capabilities.Supports(capability.Atomic) {
			return nil, ErrNotAtomic
		}
		if refused := findStaleUpdates(advertised, updates); len(refused) > 0 {
			return refused, nil
		}
		capabilities += advertised.supported(capability.Atomic)
	}
	if !advertised.capabilities.Supports(capability.ReportStatus) {
		return nil, fmt.Errorf("%w: the server does not report what became of a push; use another", errors.ErrUnsupported)
	}
	response, err := s.request(ctx, pushRequest(updates, capabilities, pack))
	if err != nil {
		return nil, err
	}
	var messages serverMessages
	if advertised.capabilities.Supports(capability.Sideband64k) {
		demuxer := sideband.NewDemuxer(sideband.Sideband64k, response)
		demuxer.Progress, response = &messages, demuxer
	}
	return readReport(response, updates, &messages)
}

// findStaleUpdates finds the refs that have moved, so that no pack is sent for a push that must fail.
func findStaleUpdates(advertised *Advertisement, updates []gitdb.Update) gitdb.Refusals {
	refused := gitdb.Refusals{}
	for _, update := range updates {
		if now, _ := advertised.Refs.Get(update.Name); now.Hash != update.Old {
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

func readReport(response io.Reader, updates []gitdb.Update, messages *serverMessages) (gitdb.Refusals, error) {
	report := packp.NewReportStatus()
	if err := report.Decode(response); err != nil {
		return nil, interrupted(err)
	}
	// The server may still be running hooks, which must not be cut off.
	_, _ = io.Copy(io.Discard, response)
	if report.UnpackStatus != "ok" {
		return nil, fmt.Errorf("the server could not take the push: %s", printable(report.UnpackStatus+" "+messages.String()))
	}
	refused := gitdb.Refusals{}
	for _, update := range updates {
		refused[update.Name] = "the server did not report on it"
	}
	serverText := messages.String()
	for _, command := range report.CommandStatuses {
		switch name := command.ReferenceName.String(); {
		case command.Status == "ok":
			delete(refused, name)
		case strings.HasPrefix(command.Status, "atomic "):
			refused[name] = ""
		case serverText != "":
			refused[name] = printable(command.Status) + ": " + serverText
		default:
			refused[name] = printable(command.Status)
		}
	}
	return refused, nil
}
