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
	"github.com/regraft/regraft/internal/krm"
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

type markedKey struct{ content *regraft.Package }

// marked returns the content with tracking marks.
func (s Snapshot) marked(ctx context.Context) (*regraft.Package, error) {
	return batch.Once(ctx, markedKey{s.Content}, func() (*regraft.Package, error) { return krm.Mark(s.Content) })
}

type fetchKey struct{ lock regraft.Lock }

// fetched returns an upstream's files as the source has them.
func (e *Engine) fetched(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	return batch.Once(ctx, fetchKey{lock}, func() (*regraft.Package, error) { return e.source.Fetch(ctx, lock) })
}

// snapshot returns an upstream that a package is to take.
func (e *Engine) snapshot(ctx context.Context, lock regraft.Lock) (Snapshot, error) {
	return taking{engine: e}.once(ctx, lock)
}

// baseSnapshot returns an upstream that a package once took, when its subpackages got the given pins.
// If the blueprint has moved since, the commit may be found at its new place.
func (e *Engine) baseSnapshot(ctx context.Context, lock regraft.Lock, now regraft.Ref, pins subpackagePins) (Snapshot, error) {
	t := taking{engine: e, isBase: true, pins: pins}
	base, err := t.once(ctx, lock)
	if err == nil {
		return base, nil
	}
	if now.Repo != "" && now.Repo != lock.Repo {
		for _, directory := range []string{lock.Directory, now.Directory} {
			moved := lock
			moved.Repo, moved.Directory = now.Repo, directory
			if base, err := t.once(ctx, moved); err == nil {
				return base, nil
			}
		}
	}
	return Snapshot{}, fmt.Errorf("the locked version %s: %w", lock.Ref, err)
}

// taking turns what a source has into what a downstream takes.
type taking struct {
	engine *Engine
	// isBase says that the package was taken in the past, so that nobody can mend it any more.
	isBase bool
	pins   subpackagePins
	// dir is the package's place in the downstream, and within holds the packages around it.
	dir    string
	within []regraft.Lock
}

type snapshotKey struct {
	lock   regraft.Lock
	isBase bool
	pins   string
}

func (t taking) once(ctx context.Context, lock regraft.Lock) (Snapshot, error) {
	return batch.Once(ctx, snapshotKey{lock, t.isBase, t.pins.key()}, func() (Snapshot, error) { return t.take(ctx, lock) })
}

func (t taking) take(ctx context.Context, lock regraft.Lock) (Snapshot, error) {
	if i := slices.IndexFunc(t.within, func(outer regraft.Lock) bool { return outer.Commit == lock.Commit && outer.SamePackage(lock.Ref) }); i >= 0 {
		return Snapshot{}, fmt.Errorf("the subpackages form a cycle, in which %s holds itself; have the blueprint drop one of them", t.within[i].Ref)
	}
	content, err := t.engine.fetched(ctx, lock)
	if err != nil {
		return Snapshot{}, err
	}
	if content, err = t.withCurrentKptfiles(content, lock); err != nil {
		return Snapshot{}, fmt.Errorf("upstream %s cannot be taken; choose another version, or have it mended: %w", lock.Ref, err)
	}
	inventories := inventoryFiles(content)
	if content, err = withoutInventories(withoutRecords(content)); err != nil {
		return Snapshot{}, err
	}
	t.within = append(slices.Clip(t.within), lock)
	content, err = t.fillSubpackages(ctx, content)
	return Snapshot{Lock: lock, Content: content, inventories: &inventories}, err
}

func (t taking) withCurrentKptfiles(content *regraft.Package, lock regraft.Lock) (_ *regraft.Package, err error) {
	if !hasKptfile(content, ".") {
		if content, err = withBlankKptfile(content, ".", nameOf(lock.Ref)); err != nil {
			return nil, err
		}
	}
	for dir := range kptfiles(content) {
		_, err := readKptfile(content, dir)
		switch isOld := errors.Is(err, regraft.ErrOldKptfile); {
		case isOld && t.isBase:
			if content, err = krm.EditKptfile(content, dir, migrated); err != nil {
				return nil, err
			}
		case isOld, err != nil && dir == "." && !t.isBase:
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
func (t taking) fillSubpackages(ctx context.Context, content *regraft.Package) (*regraft.Package, error) {
	pins, err := pinsOf(content)
	if err != nil {
		return nil, err
	}
	for _, dir := range dirsOf(pins) {
		// Filling in one subpackage may have filled in those below it.
		pin, stub := pinAt(content, dir), content.Sub(dir)
		if pin.Lock.Commit != "" && stub.Len() > 1 {
			continue
		}
		inner := t
		inner.dir = path.Join(t.dir, dir)
		filled, err := inner.fill(ctx, stub, pin)
		if err != nil {
			return nil, fmt.Errorf("subpackage %s: %w", dir, err)
		}
		if content, err = withSubtree(content, dir, filled); err != nil {
			return nil, err
		}
	}
	return content, nil
}

func (t taking) fill(ctx context.Context, stub *regraft.Package, pin subpackagePin) (_ *regraft.Package, err error) {
	if outer := t.within[len(t.within)-1]; isOnThisMachine(pin.Ref.Repo) && !isOnThisMachine(outer.Repo) {
		return nil, fmt.Errorf("%w: a remote blueprint cannot read the repository %s on this machine; have it name a URL", regraft.ErrUnsafePath, pin.Ref.Repo)
	}
	local := t.pins[t.dir]
	switch {
	case pin.Lock.Commit != "" && couldResolveTo(pin.Ref, pin.Lock):
	case local.Lock.Commit != "" && isSameRef(local.Ref, pin.Ref):
		pin.Lock = local.Lock
	default:
		pin.Ref, pin.Lock, err = t.engine.follow(ctx, pin.Ref, regraft.Lock{})
		if err != nil && local.Lock.Commit != "" && ctx.Err() == nil {
			pin.Lock, err = local.Lock, nil // the user has left that version, so it may well be gone
		}
		if err != nil {
			return nil, err
		}
	}
	upstream, err := t.take(ctx, pin.Lock)
	if err != nil {
		return nil, err
	}
	merged, err := merge.Packages(nil, upstream.Content, stub, merge.WithoutMarks())
	if err != nil {
		return nil, err
	}
	return withUpstream(merged.Package, pin.Ref, pin.Lock)
}

// isOnThisMachine tells a path from a URL and from host:path as git does.
func isOnThisMachine(repo string) bool {
	scheme, _, hasColon := strings.Cut(repo, ":")
	isDrive := len(scheme) == 1
	return !hasColon || isDrive || strings.ContainsAny(scheme, `/\`) || strings.EqualFold(scheme, "file")
}
