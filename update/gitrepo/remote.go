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

// cacheVersion is the folder of the cache's layout: one bare repository for each URL.
const cacheVersion = "v1"

// remote is a repository on a server, and its copy in the cache.
//
// A commit enters the cache together with all that it leads to, or after that. So a cached
// commit is complete, even if the process that fetched it was killed.
type remote struct {
	reader, writer *wire.Remote
	cache          *gitdb.DB
}

func (c *client) openRemote(access Access) (repository, error) {
	reader, err := wire.New(access.URL, access.wireConfig())
	if err != nil {
		return nil, err
	}
	r := &remote{reader: reader, writer: reader}
	if access.PushURL != "" {
		if r.writer, err = wire.New(access.PushURL, access.wireConfig()); err != nil {
			return nil, fmt.Errorf("the URL for pushes: %w", err)
		}
	}
	dir, err := c.cacheFor(access.URL)
	if err == nil {
		r.cache, err = c.database(dir, gitdb.Init)
	}
	if err != nil {
		return nil, fmt.Errorf("its copy in the cache: %w; delete that copy, or name a cache directory that can be written (XDG_CACHE_HOME)", err)
	}
	if c.offline {
		return cachedCopy{r}, nil
	}
	return r, nil
}

func (c *client) cacheFor(url string) (string, error) {
	root := c.cacheDir
	if root == "" {
		users, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		root = filepath.Join(users, "regraft", "git")
	}
	sum := sha256.Sum256([]byte(strings.TrimRight(redact.URL(url), "/")))
	return filepath.Abs(filepath.Join(root, cacheVersion, hex.EncodeToString(sum[:16])))
}

func (r *remote) objects() *gitdb.DB { return r.cache }

func (r *remote) list(ctx context.Context) (*listing, error) {
	offered, err := r.reader.List(ctx)
	if err != nil {
		return nil, err
	}
	return &listing{refs: offered.Refs, head: offered.Head}, nil
}

func (r *remote) download(ctx context.Context, from *listing) (*listing, error) {
	published := func(refs gitdb.Refs) gitdb.Refs {
		return slices.Concat(refs.Under(gitdb.Branches), refs.Under(gitdb.Tags))
	}
	isAtHand := func() bool { return r.cache.Rescan() == nil && len(r.missingObjects(published(from.refs))) == 0 }
	if isAtHand() {
		return from, nil
	}
	unlock, err := r.lockCache(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if isAtHand() {
		return from, nil // Another process has fetched it.
	}
	offered, err := r.fetch(ctx, func(offered *wire.Advertisement) []gitdb.Hash { return r.missingObjects(published(offered.Refs)) })
	if err != nil {
		return nil, err
	}
	return &listing{refs: offered.Refs, head: offered.Head}, r.cache.MirrorRefs(published(offered.Refs))
}

// fetchCommit asks for the commit itself where the server allows that. Otherwise it fetches the
// refs that are neither branch nor tag, such as those of pull requests.
func (r *remote) fetchCommit(ctx context.Context, commit gitdb.Hash) error {
	unlock, err := r.lockCache(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	var askedByName bool
	_, err = r.fetch(ctx, func(offered *wire.Advertisement) []gitdb.Hash {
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

// lockCache also brings back a copy that was deleted while this process ran.
func (r *remote) lockCache(ctx context.Context) (unlock func(), err error) {
	if err := r.cache.Restore(); err != nil {
		return nil, err
	}
	// A copy that cannot be tidied is only slower.
	_ = r.cache.Tidy(ctx)
	return r.cache.Lock(ctx)
}

// fetch tries again if the exchange breaks off, as it does when a wanted ref is deleted during it.
func (r *remote) fetch(ctx context.Context, wants func(*wire.Advertisement) []gitdb.Hash) (offered *wire.Advertisement, err error) {
	const attempts = 3
	for range attempts {
		// Some servers send deltas against what we have, though not asked to.
		startOver := errors.Is(err, gitdb.ErrBadPack)
		var wanted []gitdb.Hash
		err = r.reader.Fetch(ctx, func(now *wire.Advertisement) (_, haves []gitdb.Hash) {
			if offered, wanted = now, wants(now); !startOver {
				haves = r.knownTips(now.Refs)
			}
			return wanted, haves
		}, func(pack io.Reader) error { return r.cache.AddPack(ctx, pack) })
		if err == nil && slices.ContainsFunc(wanted, func(hash gitdb.Hash) bool { return !r.cache.Has(hash) }) {
			err = gitdb.ErrBadPack
		}
		if !errors.Is(err, wire.ErrInterrupted) && !errors.Is(err, gitdb.ErrBadPack) {
			break
		}
	}
	if errors.Is(err, gitdb.ErrBadPack) {
		err = fmt.Errorf("%w: %w; try again", regraft.ErrUnreachable, err)
	}
	return offered, err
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
