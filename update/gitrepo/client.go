package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
	"github.com/regraft/regraft/update/gitrepo/internal/wire"
)

// repository is a local repository, or a remote one together with its copies in the cache.
type repository interface {
	shallowFetcher

	// objects returns the objects that can be read without the network. Each commit there has all the history
	// that the repository itself has.
	objects() *gitdb.DB
	// list asks for the refs as they are now.
	list(ctx context.Context) (*listing, error)
	// download fetches all branches and tags of a listing. If refs have moved, it returns a newer listing.
	download(ctx context.Context, from *listing) (*listing, error)
	// fetchCommit tries to download a commit that no branch or tag leads to.
	fetchCommit(ctx context.Context, commit gitdb.Hash) error

	// lock keeps other regrafts from writing, where that can be done.
	lock(ctx context.Context) (unlock func(), err error)
	// push makes each update whose ref still has its old value. If it is to make all or none, and
	// cannot promise that, it makes none and returns wire.ErrNotAtomic.
	push(ctx context.Context, objects *gitdb.Builder, updates []gitdb.Update, allOrNone bool) (gitdb.Refusals, error)
}

// listing is the refs of a repository at one moment.
type listing struct {
	refs gitdb.Refs
	// head is the full name of the default branch, or a commit.
	head string
	// offered is what a server sent. It is nil if no server was asked.
	offered *wire.Advertisement
}

// client opens repositories by URL.
type client struct {
	config
	connections wire.Connections

	mu     sync.Mutex
	opened map[string]*gitdb.DB
}

func newClient(options []Option) *client {
	c := &client{opened: map[string]*gitdb.DB{}}
	for _, option := range options {
		option(&c.config)
	}
	return c
}

type openKey struct {
	client *client
	repo   string
}

// open touches no network. Within a batch, one URL gives one repository.
func (c *client) open(ctx context.Context, repo string) (repository, error) {
	return batch.Once(ctx, openKey{c, repo}, func() (repository, error) {
		if repo == "" {
			return nil, errors.New("no repository is named; give a URL or a path")
		}
		var access Access
		if c.access != nil {
			var err error
			if access, err = c.access(ctx, repo); err != nil {
				return nil, err
			}
		}
		access.URL = cmp.Or(access.URL, repo)
		if path, isLocal := localPath(access.URL); isLocal {
			return c.openLocal(path)
		}
		return c.openRemote(access)
	})
}

func (c *client) openLocal(path string) (repository, error) {
	dir, err := gitdb.Find(path)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; check the path, and write REPO//DIR for a directory inside a repository", regraft.ErrUnreachable, err)
	}
	db, err := c.database(dir, gitdb.Open)
	if err != nil {
		return nil, err
	}
	return local{db}, nil
}

// database opens each directory once, so that what was read from it stays in memory.
func (c *client) database(dir string, open func(string) (*gitdb.DB, error)) (*gitdb.DB, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if db := c.opened[dir]; db != nil {
		return db, nil
	}
	db, err := open(dir)
	if err == nil {
		c.opened[dir] = db
	}
	return db, err
}

// localPath follows git: what has a colon before its first slash is a URL.
func localPath(repo string) (string, bool) {
	if rest, ok := strings.CutPrefix(repo, "file://"); ok {
		if unescaped, err := url.PathUnescape(rest); err == nil {
			rest = unescaped
		}
		if path, ok := strings.CutPrefix(rest, "localhost/"); ok {
			rest = "/" + path
		}
		if drive := strings.TrimPrefix(rest, "/"); filepath.VolumeName(drive) != "" {
			return drive, true
		}
		return rest, true
	}
	beforeColon, _, hasColon := strings.Cut(repo, ":")
	return repo, !hasColon || strings.Contains(beforeColon, "/") || filepath.VolumeName(repo) != ""
}
