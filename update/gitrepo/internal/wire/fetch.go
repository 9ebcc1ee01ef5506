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

// Fetch calls choose with the current refs to learn which commits to fetch, and passes the pack to receive.
func (r *Remote) Fetch(ctx context.Context, choose func(*Advertisement) (wants, haves []gitdb.Hash), receive func(pack io.Reader) error) error {
	return r.withRetries(ctx, transport.UploadPackServiceName, func(s session, advertised *Advertisement) error {
		wants, haves := choose(advertised)
		if len(wants) == 0 {
			return nil
		}
		response, err := s.request(ctx, fetchRequest(advertised, wants, haves))
		if err != nil {
			return err
		}
		pack, err := skipAcknowledgements(response)
		if err != nil {
			return interrupted(err)
		}
		if advertised.capabilities.Supports(capability.Sideband64k) {
			pack = sideband.NewDemuxer(sideband.Sideband64k, pack)
		}
		return receive(packReader{pack})
	})
}

// OffersAnyCommit reports whether the server lets a client ask for a commit that no ref names.
func (a *Advertisement) OffersAnyCommit() bool {
	return a.supported(capability.AllowReachableSHA1InWant, capability.AllowTipSHA1InWant) != ""
}

// fetchRequest sends all wants and haves in one round. Multi-ack, which Azure DevOps demands, then only
// adds a few lines to skip in the response.
func fetchRequest(advertised *Advertisement, wants, haves []gitdb.Hash) []byte {
	capabilities := cmp.Or(advertised.supported(capability.MultiACKDetailed), advertised.supported(capability.MultiACK)) +
		advertised.supported(capability.Sideband64k, capability.OFSDelta, capability.NoProgress)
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

// packReader marks read errors as interruptions, to distinguish them from errors in writing the pack to disk.
type packReader struct{ from io.Reader }

func (r packReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = interrupted(err)
	}
	return n, err
}
