package gitrepo

import (
	"context"

	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// local is a repository on this machine, which is read and written in place.
type local struct{ db *gitdb.DB }

func (l local) objects() *gitdb.DB { return l.db }

func (l local) list(context.Context) (*listing, error) {
	head, err := l.db.Head()
	if err != nil {
		return nil, err
	}
	refs, err := l.db.Refs()
	return &listing{refs: refs, head: head}, err
}

func (local) download(_ context.Context, from *listing) (*listing, error) { return from, nil }

func (local) fetchCommit(context.Context, gitdb.Hash) error { return nil }

func (l local) copies() copies { return copies{l.db} }

func (local) expect(...gitdb.Hash) {}

func (local) fetchShallow(context.Context, int, ...gitdb.Hash) (bool, error) { return false, nil }

func (local) taggedCommits(context.Context) (map[gitdb.Hash]bool, error) { return nil, nil }

func (l local) lock(ctx context.Context) (func(), error) { return l.db.Lock(ctx) }

func (l local) push(_ context.Context, objects *gitdb.Builder, updates []gitdb.Update, _ bool) (gitdb.Refusals, error) {
	if err := objects.Save(); err != nil {
		return nil, err
	}
	return l.db.UpdateRefs(updates)
}
