package update

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
)

// Snapshot is an upstream package as it was at one lock.
type Snapshot struct {
	Lock regraft.Lock
	// Content is what a downstream takes from there: subpackages are filled in, inventories are
	// left out, and there is a Kptfile of the current version at the root.
	Content *regraft.Package

	// inventories names the files from which one was left out.
	inventories *[]string
}

func (s Snapshot) inventoryFiles() []string {
	if s.inventories == nil {
		return nil
	}
	return *s.inventories
}

type markedKey struct{ content *regraft.Package }

// marked returns the content with tracking marks. The cache may be nil.
func (s Snapshot) marked(ctx context.Context, cache *model.Cache) (*regraft.Package, error) {
	return batch.OnceSized(ctx, markedKey{s.Content}, batch.PackageSize, func() (*regraft.Package, error) { return krm.MarkWith(cache, s.Content) })
}

// cachedSource is a source whose content is fetched once for a batch.
type cachedSource struct{ regraft.Source }

type fetchKey struct {
	source *cachedSource
	lock   regraft.Lock
}

func (s *cachedSource) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	return batch.OnceSized(ctx, fetchKey{s, lock}, batch.PackageSize, func() (*regraft.Package, error) { return s.Source.Fetch(ctx, lock) })
}

// loadTarget returns an upstream that a package is to take.
func (e *Engine) loadTarget(ctx context.Context, lock regraft.Lock) (Snapshot, error) {
	return snapshotLoader{engine: e}.loadCached(ctx, lock)
}

// loadBase returns an upstream that a package once took, when its subpackages had the given upstreams.
// If the blueprint has moved since, the commit may be found at its new place.
func (e *Engine) loadBase(ctx context.Context, lock regraft.Lock, now regraft.Ref, subpackages subpackageUpstreams) (Snapshot, error) {
	l := snapshotLoader{engine: e, isBase: true, subpackages: subpackages}
	base, err := l.loadCached(ctx, lock)
	if err == nil {
		return base, nil
	}
	if now.Repo != "" && now.Repo != lock.Repo {
		for _, directory := range []string{lock.Directory, now.Directory} {
			moved := lock
			moved.Repo, moved.Directory = now.Repo, directory
			if base, err := l.loadCached(ctx, moved); err == nil {
				return base, nil
			}
		}
	}
	return Snapshot{}, fmt.Errorf("the locked version %s: %w", lock.Ref, err)
}

// snapshotLoader turns what a source has into what a downstream takes.
type snapshotLoader struct {
	engine *Engine
	// isBase says that the package was taken in the past, so that nobody can mend it any more.
	isBase      bool
	subpackages subpackageUpstreams
	// dir is the package's place in the downstream, and within holds the packages around it.
	dir    string
	within []regraft.Lock
}

type snapshotKey struct {
	source      *cachedSource
	lock        regraft.Lock
	isBase      bool
	subpackages string
}

func (l snapshotLoader) loadCached(ctx context.Context, lock regraft.Lock) (Snapshot, error) {
	size := func(s Snapshot) int { return batch.PackageSize(s.Content) }
	return batch.OnceSized(ctx, snapshotKey{l.engine.cached, lock, l.isBase, l.subpackages.key()}, size, func() (Snapshot, error) { return l.load(ctx, lock) })
}

func (l snapshotLoader) load(ctx context.Context, lock regraft.Lock) (Snapshot, error) {
	if i := slices.IndexFunc(l.within, func(outer regraft.Lock) bool { return outer.Commit == lock.Commit && outer.SamePackage(lock.Ref) }); i >= 0 {
		return Snapshot{}, fmt.Errorf("the subpackages form a cycle, in which %s holds itself; have the blueprint drop one of them", l.within[i].Ref)
	}
	if l.engine.isGenerated(ctx, lock) {
		return Snapshot{}, fmt.Errorf("%s: %w: its content is made for one package; clone or update that package by itself", lock.Ref, errors.ErrUnsupported)
	}
	content, err := l.engine.cached.Fetch(ctx, lock)
	if err != nil {
		return Snapshot{}, err
	}
	if content, err = l.withCurrentKptfiles(content); err != nil {
		return Snapshot{}, fmt.Errorf("upstream %s cannot be taken; choose another version, or have it mended: %w", lock.Ref, err)
	}
	inventories := downstream.InventoryFiles(content)
	if content, err = downstream.Inherit(content, lock.Ref); err != nil {
		return Snapshot{}, err
	}
	l.within = append(slices.Clip(l.within), lock)
	content, err = l.fillSubpackages(ctx, content)
	return Snapshot{Lock: lock, Content: content, inventories: &inventories}, err
}

func (l snapshotLoader) withCurrentKptfiles(content *regraft.Package) (_ *regraft.Package, err error) {
	for dir := range downstream.Kptfiles(content) {
		_, err := readKptfile(content, dir)
		switch isOld := errors.Is(err, regraft.ErrOldKptfile); {
		case isOld && l.isBase:
			if content, err = krm.EditKptfile(content, dir, migrated); err != nil {
				return nil, err
			}
		case isOld, err != nil && dir == "." && !l.isBase:
			return nil, err
		}
	}
	return content, nil
}

// migrated returns what still has a meaning of a Kptfile that predates kpt.dev/v1.
func migrated(old *yamldoc.Node) *yamldoc.Node {
	current := yamldoc.NewMapping(yamldoc.NewEntry("apiVersion", yamldoc.String("kpt.dev/v1")))
	for _, field := range old.Fields() {
		switch field.Key {
		case "kind", "metadata", "info", "pipeline":
			current = current.Set(field.Value, field.Key)
		}
	}
	return current
}

// fillSubpackages fetches those of which a blueprint holds no lock, or nothing but the Kptfile.
func (l snapshotLoader) fillSubpackages(ctx context.Context, content *regraft.Package) (*regraft.Package, error) {
	subpackages, err := subpackagesOf(content)
	if err != nil {
		return nil, err
	}
	for _, dir := range dirsOf(subpackages) {
		// Filling in one subpackage may have filled in those below it.
		declared, stub := upstreamAt(content, dir), content.Sub(dir)
		if declared.Lock.Commit != "" && stub.Len() > 1 {
			continue
		}
		inner := l
		inner.dir = path.Join(l.dir, dir)
		filled, err := inner.fill(ctx, stub, declared)
		if err != nil {
			return nil, fmt.Errorf("subpackage %s: %w", dir, err)
		}
		if content, err = withSubtree(content, dir, filled); err != nil {
			return nil, err
		}
	}
	return content, nil
}

func (l snapshotLoader) fill(ctx context.Context, stub *regraft.Package, declared subpackageUpstream) (_ *regraft.Package, err error) {
	if outer := l.within[len(l.within)-1]; isOnThisMachine(declared.Ref.Repo) && !isOnThisMachine(outer.Repo) {
		return nil, fmt.Errorf("%w: a remote blueprint cannot read the repository %s on this machine; have it name a URL", regraft.ErrUnsafePath, declared.Ref.Repo)
	}
	local := l.subpackages.following(l.dir, declared.Ref)
	switch {
	case declared.Lock.Commit != "" && couldResolveTo(declared.Ref, declared.Lock):
	case local.Lock.Commit != "" && isSameRef(local.Ref, declared.Ref):
		declared.Lock = local.Lock
	default:
		declared.Ref, declared.Lock, err = l.engine.resolveTarget(ctx, declared.Ref, regraft.Lock{})
		if err != nil && local.Lock.Commit != "" && ctx.Err() == nil {
			declared.Lock, err = local.Lock, nil // the user has left that version, so it may well be gone
		}
		if err != nil {
			return nil, err
		}
	}
	upstream, err := l.load(ctx, declared.Lock)
	if err != nil {
		return nil, err
	}
	merged, err := merge.Packages(nil, upstream.Content, stub, merge.WithoutMarks())
	if err != nil {
		return nil, err
	}
	return downstream.WithUpstream(merged.Package, declared.Ref, declared.Lock)
}

// isOnThisMachine tells a path from a URL and from host:path as git does.
func isOnThisMachine(repo string) bool {
	scheme, _, hasColon := strings.Cut(repo, ":")
	isPath := strings.ContainsAny(scheme, `/\`)
	scheme = scheme[strings.IndexByte(scheme, '+')+1:] // a kind of source may come first, as in helm+file://
	isDrive := len(scheme) == 1
	return !hasColon || isDrive || isPath || strings.EqualFold(scheme, "file")
}
