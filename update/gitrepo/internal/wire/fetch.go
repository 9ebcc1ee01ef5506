package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Request is what a client asks of a server. One without Wants is not sent.
type Request struct {
	Wants []gitdb.Hash
	// Depth, unless zero, is how many generations of history are wanted: 1 is the wanted commits alone.
	Depth int
	// Haves are commits that the client has with all their ancestors, down to the Boundary.
	Haves []gitdb.Hash
	// Boundary are the commits of which the client lacks a parent. Git calls them shallow.
	Boundary []gitdb.Hash
}

// IsThin reports whether the pack may hold deltas against what the haves hold. Only for such a pack does git
// leave out the files of a have that lies below the wanted depth.
func (r Request) IsThin() bool { return r.Depth > 0 && len(r.Haves) > 0 }

// Fetch calls choose with the server's refs to learn what to ask for, and passes the pack to receive.
// The refs are the current ones, unless listed is given and the transport lets a request go without asking for them.
func (r *Remote) Fetch(ctx context.Context, listed *Advertisement, choose func(*Advertisement) Request, receive func(pack io.Reader) error) error {
	return r.withUploadPack(ctx, listed, func(s session, advertised *Advertisement) error {
		request := choose(advertised)
		if len(request.Wants) == 0 {
			return nil
		}
		response, err := s.request(ctx, append(request.encodeWants(advertised), request.encodeHaves()...))
		if err != nil {
			return err
		}
		pack, err := skipToPack(response)
		if err != nil {
			return interrupted(err)
		}
		if advertised.capabilities.Supports(capability.Sideband64k) {
			pack = sideband.NewDemuxer(sideband.Sideband64k, pack)
		}
		return receive(packReader{pack})
	})
}

// PeelToCommits returns the commits that the chosen objects are or lead to, and downloads no object. It asks for
// a depth of 1, and hangs up once the server has named the boundary. A server may leave out a commit without parents.
func (r *Remote) PeelToCommits(ctx context.Context, listed *Advertisement, choose func(*Advertisement) []gitdb.Hash) (commits []gitdb.Hash, err error) {
	err = r.withUploadPack(ctx, listed, func(s session, advertised *Advertisement) error {
		request := Request{Wants: choose(advertised), Depth: 1}
		if len(request.Wants) == 0 {
			return nil
		}
		response, err := s.request(ctx, request.encodeWants(advertised))
		if err != nil {
			return err
		}
		var update packp.ShallowUpdate
		if err := update.Decode(bufio.NewReader(response)); err != nil {
			return interrupted(err)
		}
		commits = update.Shallows
		return nil
	})
	return commits, err
}

// withUploadPack is withRetries for a fetch, which over HTTP can go by an earlier advertisement.
func (r *Remote) withUploadPack(ctx context.Context, listed *Advertisement, exchange func(session, *Advertisement) error) error {
	if listed == nil || r.resume == nil {
		return r.withRetries(ctx, transport.UploadPackServiceName, exchange)
	}
	return r.retry(ctx, func() error {
		s := r.resume(transport.UploadPackServiceName)
		defer s.Close()
		if err := exchange(s, listed); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		return nil
	})
}

// OffersAnyCommit reports whether the server lets a client ask for a commit that no ref names.
func (a *Advertisement) OffersAnyCommit() bool {
	return a.supported(capability.AllowReachableSHA1InWant, capability.AllowTipSHA1InWant) != ""
}

// OffersShallow reports whether a request may have a Depth and a Boundary.
func (a *Advertisement) OffersShallow() bool { return a.capabilities.Supports(capability.Shallow) }

func (r Request) encodeWants(advertised *Advertisement) []byte {
	capabilities := cmp.Or(advertised.supported(capability.MultiACKDetailed), advertised.supported(capability.MultiACK)) +
		advertised.supported(capability.Sideband64k, capability.OFSDelta, capability.NoProgress)
	if r.Depth > 0 {
		capabilities += advertised.supported(capability.Shallow)
	}
	// With offsets, a delta names its base only if the pack lacks that base.
	if r.IsThin() && advertised.capabilities.Supports(capability.OFSDelta) {
		capabilities += advertised.supported(capability.ThinPack)
	}
	var body bytes.Buffer
	lines := pktline.NewEncoder(&body)
	for _, hash := range r.Wants {
		_ = lines.Encodef("want %s%s\n", hash, capabilities)
		capabilities = ""
	}
	for _, hash := range r.Boundary {
		_ = lines.Encodef("shallow %s\n", hash)
	}
	if r.Depth > 0 {
		_ = lines.Encodef("deepen %d\n", r.Depth)
	}
	_ = lines.Flush()
	return body.Bytes()
}

// encodeHaves puts all haves in one round. Multi-ack, which Azure DevOps demands, then only adds a few lines to
// skip in the response.
func (r Request) encodeHaves() []byte {
	var body bytes.Buffer
	lines := pktline.NewEncoder(&body)
	for _, hash := range r.Haves {
		_ = lines.Encodef("have %s\n", hash)
	}
	_ = lines.EncodeString("done\n")
	return body.Bytes()
}

// skipToPack skips the acknowledgements, and the new boundary before them: the commits themselves show
// which of their parents did not come.
func skipToPack(response io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(response, 64<<10)
	for lines := pktline.NewScanner(buffered); ; {
		next, err := buffered.Peek(len("0008NAK"))
		if err != nil {
			return nil, err
		}
		isFlush, word := bytes.HasPrefix(next, pktline.FlushPkt), string(next[len("0008"):])
		if !isFlush && !slices.Contains([]string{"ACK", "NAK", "ERR", "sha", "uns"}, word) {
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
