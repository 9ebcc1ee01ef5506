package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Fetch asks choose what to fetch of the refs as they are now, and passes the pack to receive.
func (r *Remote) Fetch(ctx context.Context, choose func(*Advertisement) (wants, haves []gitdb.Hash), receive func(pack io.Reader) error) error {
	return r.talk(ctx, transport.UploadPackServiceName, func(s session, offered *Advertisement) error {
		wants, haves := choose(offered)
		if len(wants) == 0 {
			return nil
		}
		response, err := s.request(ctx, fetchRequest(offered, wants, haves))
		if err != nil {
			return err
		}
		pack, err := skipAcknowledgements(response)
		if err != nil {
			return interrupted(err)
		}
		if offered.capabilities.Supports(capability.Sideband64k) {
			pack = sideband.NewDemuxer(sideband.Sideband64k, pack)
		}
		return receive(packReader{pack})
	})
}

// OffersAnyCommit reports whether the server lets a client ask for what no ref names.
func (a *Advertisement) OffersAnyCommit() bool {
	return a.choose(capability.AllowReachableSHA1InWant, capability.AllowTipSHA1InWant) != ""
}

// fetchRequest says all that it has in one round. That makes multi-ack, which Azure DevOps demands,
// no more than a few lines to skip in the answer.
func fetchRequest(offered *Advertisement, wants, haves []gitdb.Hash) []byte {
	capabilities := cmp.Or(offered.choose(capability.MultiACKDetailed), offered.choose(capability.MultiACK)) +
		offered.choose(capability.Sideband64k, capability.OFSDelta, capability.NoProgress)
	var body bytes.Buffer
	lines := pktline.NewEncoder(&body)
	for _, hash := range wants {
		_ = lines.Encodef("want %s%s\n", hash, capabilities)
		capabilities = ""
	}
	_ = lines.Flush()
	for _, hash := range haves {
		_ = lines.Encodef("have %s\n", hash)
	}
	_ = lines.EncodeString("done\n")
	return body.Bytes()
}

func skipAcknowledgements(response io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(response, 64<<10)
	for lines := pktline.NewScanner(buffered); ; {
		next, err := buffered.Peek(len("0008NAK"))
		if err != nil {
			return nil, err
		}
		if word := string(next[len("0008"):]); word != "ACK" && word != "NAK" && word != "ERR" {
			return buffered, nil
		}
		if !lines.Scan() {
			return nil, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
		}
	}
}

// packReader marks its errors, to tell them from those of the disk that the pack goes to.
type packReader struct{ from io.Reader }

func (r packReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = interrupted(err)
	}
	return n, err
}
