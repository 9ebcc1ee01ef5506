package gitrepo

import (
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
	"github.com/regraft/regraft/update/gitrepo/internal/wire"
)

// shallowFetcher is the part of a repository that gets commits without their history. None of its methods
// promises a result: a caller that still lacks something turns to the whole history.
type shallowFetcher interface {
	// copies returns repository.objects, and then the shallow copy if there is one.
	copies() copies
	// expect names commits that are likely to be read, so that the next fetch brings them along.
	expect(commits ...gitdb.Hash)
	// fetchShallow downloads commits with depth generations of history, of which 1 is the commit alone.
	// It returns false if it cannot, and more depth will not help.
	fetchShallow(ctx context.Context, depth int, commits ...gitdb.Hash) (bool, error)
	// taggedCommits returns those targets of tags that are known to be commits without being read.
	taggedCommits(ctx context.Context) (map[gitdb.Hash]bool, error)
}

// maxShallowRequests bounds the round trips of a batch. One that needs more is better served by the whole history.
const maxShallowRequests = 16

// depths are the generations of history that a search asks for in turn, before it takes them all.
var depths = []int{32, 128, 512, 2048}

func (r *remote) copies() copies { return copies{r.cache, r.shallow.db} }

func (r *remote) expect(commits ...gitdb.Hash) { r.shallow.expect(commits) }

func (r *remote) fetchShallow(ctx context.Context, depth int, commits ...gitdb.Hash) (fetched bool, err error) {
	if depth == 1 {
		// The callers that wait for the lock are then served by one request.
		r.expect(commits...)
	}
	err = r.withShallowCopy(ctx, func(listed *wire.Advertisement) error {
		wanted := commits
		if depth == 1 {
			if fetched = !slices.ContainsFunc(commits, r.shallow.lacks); fetched {
				return nil
			}
			wanted = r.shallow.missingExpected()
		}
		haves, boundary, err := r.shallow.describeHistory()
		if err != nil {
			return err
		}
		err = r.fetch(ctx, r.shallow.db, listed, func(offered *wire.Advertisement) wire.Request {
			wants := wantsFor(offered, wanted)
			if fetched = len(wantsFor(offered, commits)) > 0; !fetched {
				return wire.Request{}
			}
			r.shallow.requests.Add(1)
			return wire.Request{Wants: wants, Depth: depth, Haves: haves, Boundary: boundary}
		})
		if fetched = fetched && err == nil; !fetched {
			return err
		}
		return r.shallow.note(listed.Refs, r.shallow.heldCommits(wanted))
	})
	return fetched, err
}

func (r *remote) taggedCommits(ctx context.Context) (map[gitdb.Hash]bool, error) {
	refs, err := listOnce(ctx, r)
	if err != nil {
		return nil, err
	}
	isCommit, err := r.shallow.notedCommits()
	if err != nil {
		return nil, err
	}
	isKnown := func(tag gitdb.Ref) bool { return isCommit[tag.Target()] || r.copies().has(tag.Hash) }
	unknown := slices.DeleteFunc(slices.Clone(refs.refs.Under(gitdb.Tags)), isKnown)
	if len(unknown) == 0 {
		return isCommit, nil
	}
	err = r.withShallowCopy(ctx, func(listed *wire.Advertisement) error {
		commits, err := r.reader.PeelToCommits(ctx, listed, func(offered *wire.Advertisement) []gitdb.Hash { return wantsFor(offered, distinctHashes(unknown)) })
		if err != nil {
			return err
		}
		for _, commit := range commits {
			isCommit[commit] = true
		}
		r.expect(distinctHashes(slices.DeleteFunc(unknown, isKnown))...)
		return r.shallow.note(listed.Refs, commits)
	})
	return isCommit, err
}

// withShallowCopy calls ask with the shallow copy locked, unless the whole history is the better way.
// If the server fails a request, the whole history is the way for the rest of the batch, and that is no error.
// A busy server is spared that larger request.
func (r *remote) withShallowCopy(ctx context.Context, ask func(listed *wire.Advertisement) error) error {
	listed, err := listOnce(ctx, r)
	if err != nil || !listed.offered.OffersShallow() {
		return err
	}
	// A whole copy lacks only what is new, which is cheap to fetch and keeps the copy whole.
	if whole, err := r.cache.Refs(); err != nil || len(whole) > 0 {
		return err
	}
	unlock, err := lockCopy(ctx, r.shallow.db)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.shallow.db.Rescan(); err != nil || r.shallow.requests.Load() >= maxShallowRequests {
		return err
	}
	err = ask(listed.offered)
	if errors.Is(err, regraft.ErrUnreachable) && !wire.IsBusy(err) {
		r.shallow.requests.Store(maxShallowRequests)
		return nil
	}
	return err
}

// wantsFor returns the names by which a server lets a client ask for objects, and leaves out the objects that have none.
// The name for the commit of an annotated tag is the tag's.
func wantsFor(offered *wire.Advertisement, objects []gitdb.Hash) (wants []gitdb.Hash) {
	if !offered.OffersShallow() {
		return nil
	}
	names := map[gitdb.Hash]gitdb.Hash{}
	for _, ref := range offered.Refs {
		names[ref.Target()], names[ref.Hash] = ref.Hash, ref.Hash
	}
	if head, isDetached := gitdb.ParseHash(offered.Head); isDetached {
		names[head] = head
	}
	for _, object := range objects {
		if name, isListed := names[object]; isListed {
			wants = append(wants, name)
		} else if offered.OffersAnyCommit() {
			wants = append(wants, object)
		}
	}
	plumbing.HashesSort(wants)
	return slices.Compact(wants)
}
