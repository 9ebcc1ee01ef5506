package gitrepo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
	"github.com/regraft/regraft/update/gitrepo/internal/wire"
)

// The folders of the cache, each with one bare repository for each URL. Shallow copies lie apart, since
// every release takes a commit in wholeFolder to have its history.
const (
	wholeFolder   = "v1"
	shallowFolder = "shallow-v1"
)

// remote is a repository on a server, and its copies in the cache. It serves one batch.
type remote struct {
	reader, writer *wire.Remote
	// cache is the whole copy. A commit enters it together with all that it leads to, or after that.
	// So a commit there is complete, even if the process that fetched it was killed.
	cache   *gitdb.DB
	shallow shallowCopy
}

func (c *client) openRemote(access Access) (repository, error) {
	config := access.wireConfig()
	config.Connections = &c.connections
	reader, err := wire.New(access.URL, config)
	if err != nil {
		return nil, err
	}
	r := &remote{reader: reader, writer: reader}
	if access.PushURL != "" {
		if r.writer, err = wire.New(access.PushURL, config); err != nil {
			return nil, fmt.Errorf("the URL for pushes: %w", err)
		}
	}
	if r.cache, err = c.openCopy(wholeFolder, access.URL, gitdb.Init); err == nil {
		r.shallow.db, err = c.openCopy(shallowFolder, access.URL, gitdb.Open)
	}
	if err != nil {
		return nil, fmt.Errorf("its copy in the cache: %w; delete that copy, or name a cache directory that can be written (XDG_CACHE_HOME)", err)
	}
	if c.offline {
		return cachedCopy{r}, nil
	}
	return r, nil
}

func (c *client) openCopy(folder, url string, open func(string) (*gitdb.DB, error)) (*gitdb.DB, error) {
	root := c.cacheDir
	if root == "" {
		users, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		root = filepath.Join(users, "regraft", "git")
	}
	sum := sha256.Sum256([]byte(strings.TrimRight(redact.URL(url), "/")))
	dir, err := filepath.Abs(filepath.Join(root, folder, hex.EncodeToString(sum[:16])))
	if err != nil {
		return nil, err
	}
	return c.database(dir, open)
}

func (r *remote) objects() *gitdb.DB { return r.cache }

func (r *remote) list(ctx context.Context) (*listing, error) {
	offered, err := r.reader.List(ctx)
	if err != nil {
		return nil, err
	}
	return &listing{refs: offered.Refs, head: offered.Head, offered: offered}, nil
}

func branchesAndTags(refs gitdb.Refs) gitdb.Refs {
	return slices.Concat(refs.Under(gitdb.Branches), refs.Under(gitdb.Tags))
}

func (r *remote) download(ctx context.Context, from *listing) (*listing, error) {
	isAtHand := func() bool { return r.cache.Rescan() == nil && len(r.missingObjects(branchesAndTags(from.refs))) == 0 }
	if isAtHand() {
		return from, nil
	}
	unlock, err := lockCopy(ctx, r.cache)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if isAtHand() {
		return from, nil // Another process has fetched it.
	}
	offered, err := r.fetchWhole(ctx, func(offered *wire.Advertisement) []gitdb.Hash { return r.missingObjects(branchesAndTags(offered.Refs)) })
	if err != nil {
		return nil, err
	}
	return &listing{refs: offered.Refs, head: offered.Head}, r.cache.MirrorRefs(branchesAndTags(offered.Refs))
}

// fetchCommit asks for the commit itself where the server allows that. Otherwise it fetches the
// refs that are neither branch nor tag, such as those of pull requests.
func (r *remote) fetchCommit(ctx context.Context, commit gitdb.Hash) error {
	unlock, err := lockCopy(ctx, r.cache)
	if err != nil {
		return err
	}
	defer unlock()
	var askedByName bool
	_, err = r.fetchWhole(ctx, func(offered *wire.Advertisement) []gitdb.Hash {
		isTip := slices.ContainsFunc(offered.Refs, func(ref gitdb.Ref) bool { return ref.Hash == commit })
		if askedByName = offered.OffersAnyCommit() || isTip || offered.Head == commit.String(); askedByName {
			return []gitdb.Hash{commit}
		}
		return r.missingObjects(offered.Refs)
	})
	if askedByName && errors.Is(err, wire.ErrDeclined) {
		return nil
	}
	return err
}

// lockCopy also brings back a copy that was deleted while this process ran.
func lockCopy(ctx context.Context, db *gitdb.DB) (unlock func(), err error) {
	if err := db.Restore(); err != nil {
		return nil, err
	}
	// A copy that cannot be tidied is only slower.
	_ = db.Tidy(ctx)
	return db.Lock(ctx)
}

// fetchWhole adds objects to the whole copy, with all their history.
func (r *remote) fetchWhole(ctx context.Context, wants func(*wire.Advertisement) []gitdb.Hash) (offered *wire.Advertisement, err error) {
	err = r.fetch(ctx, r.cache, nil, func(now *wire.Advertisement) wire.Request {
		offered = now
		return wire.Request{Wants: wants(now), Haves: r.knownTips(now.Refs)}
	})
	return offered, err
}

// fetch tries again, with the current refs, if the exchange breaks off, as it does when a wanted ref is deleted during it.
func (r *remote) fetch(ctx context.Context, into *gitdb.DB, listed *wire.Advertisement, choose func(*wire.Advertisement) wire.Request) (err error) {
	const attempts = 3
	for range attempts {
		// Some servers send deltas against what we have, though not asked to.
		startOver := errors.Is(err, gitdb.ErrBadPack)
		var request wire.Request
		err = r.reader.Fetch(ctx, listed, func(offered *wire.Advertisement) wire.Request {
			if request = choose(offered); startOver {
				request.Haves, request.Boundary = nil, nil
			}
			return request
		}, func(pack io.Reader) error {
			if request.IsThin() {
				return into.AddThinPack(ctx, pack)
			}
			return into.AddPack(ctx, pack)
		})
		if err == nil && slices.ContainsFunc(request.Wants, func(hash gitdb.Hash) bool { return !into.Has(hash) }) {
			err = gitdb.ErrBadPack
		}
		if !errors.Is(err, wire.ErrInterrupted) && !errors.Is(err, gitdb.ErrBadPack) {
			break
		}
		listed = nil
	}
	if errors.Is(err, gitdb.ErrBadPack) {
		err = fmt.Errorf("%w: %w; try again", regraft.ErrUnreachable, err)
	}
	return err
}

func (r *remote) missingObjects(refs gitdb.Refs) []gitdb.Hash {
	return slices.DeleteFunc(distinctHashes(refs), r.cache.Has)
}

// knownTips returns what the cache has of the refs as they are, and as they were at the last fetch.
func (r *remote) knownTips(now gitdb.Refs) []gitdb.Hash {
	last, _ := r.cache.Refs()
	return slices.DeleteFunc(distinctHashes(slices.Concat(last, now)), func(hash gitdb.Hash) bool { return !r.cache.Has(hash) })
}

func distinctHashes(refs []gitdb.Ref) (hashes []gitdb.Hash) {
	seen := map[gitdb.Hash]bool{}
	for _, ref := range refs {
		if !seen[ref.Hash] {
			seen[ref.Hash], hashes = true, append(hashes, ref.Hash)
		}
	}
	return hashes
}

func (*remote) lock(context.Context) (func(), error) { return func() {}, nil }

// push saves the objects in the cache first, so that they need not be fetched back.
func (r *remote) push(ctx context.Context, objects *gitdb.Builder, updates []gitdb.Update, allOrNone bool) (gitdb.Refusals, error) {
	_ = r.cache.Tidy(ctx)
	if err := objects.Save(); err != nil {
		return nil, err
	}
	return r.writer.Push(ctx, updates, objects.Pack, allOrNone)
}
