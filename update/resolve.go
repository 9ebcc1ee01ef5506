package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/tasks"
)

// inputs are what the stage resolve gives: the three packages of an operation.
type inputs struct {
	local localPackage
	// base is the upstream that local was last taken from, and target the one to bring it to. Outside an
	// update they are the same. Both are zero if local has no lock.
	base, target Snapshot
	// ref is what the Kptfile's upstream is to name. It resolved to target's lock.
	ref regraft.Ref
	// selection has what there is to say of the choice of target.
	selection Selection
	// warnings are a [Generator]'s.
	warnings []string
	// given is local's content before [Follow] changed its range. It is nil outside Update.
	given *regraft.Package
	// task is the clone or update task by which a caller of UpdateTasks named the target, or nil.
	task *tasks.Task
	workMemory
	// renamedSubjects has the lasting decisions whose resource or file the target renames, by their old subjects.
	renamedSubjects map[string]renamedSubject
}

// workMemory keeps one operation from doing the same work twice. It changes no result.
type workMemory struct {
	// cache holds what the stages parse.
	cache *model.Cache
	// repeatedRenders is keyed by a package and its base.
	repeatedRenders map[[2]*regraft.Package]repeatedRender
}

// localPackage is a revision with what its Kptfiles say.
type localPackage struct {
	Revision
	kptfile     *regraft.Kptfile
	subpackages subpackageUpstreams
	records     map[string]conflictRecord
	lasting     lastingDecisions
}

func readLocal(rev Revision) (local localPackage, err error) {
	local.Revision = rev
	if local.kptfile, err = rev.Content.Kptfile(); err != nil {
		return local, err
	}
	if local.subpackages, err = subpackagesOf(rev.Content); err != nil {
		return local, err
	}
	if local.records, err = recordsOf(local.kptfile); err != nil {
		return local, err
	}
	local.lasting, err = lastingDecisionsOf(local.kptfile)
	return local, err
}

// resolve is the first stage of an update. It finds the locks of the base and the target, and fetches both.
func (e *Engine) resolve(ctx context.Context, rev Revision, target regraft.Ref) (inputs, error) {
	ranged, err := e.storeRange(rev)
	if err != nil {
		return inputs{}, err
	}
	local, err := readLocal(ranged)
	if err != nil {
		return inputs{}, err
	}
	selection, err := e.selectUpdate(ctx, local.kptfile, target)
	if err != nil {
		return inputs{}, err
	}
	in, err := e.loadBaseAndTarget(ctx, local, selection.Ref, selection.Lock)
	in.selection, in.given = selection, rev.Content
	if err != nil {
		return in, err
	}
	return in, in.checkAliases()
}

// resolveInPlace is resolve for an operation that takes nothing new from upstream.
func (e *Engine) resolveInPlace(ctx context.Context, local localPackage) (in inputs, err error) {
	in = inputs{local: local, ref: local.kptfile.Upstream}
	if local.kptfile.Lock.Commit != "" {
		in.base, err = e.loadBaseOf(ctx, local.Content, local.kptfile.Lock, in.ref, local.subpackages)
	}
	in.target = in.base
	in = in.withCache(ctx)
	return in, cmp.Or(err, in.checkAliases())
}

// resolveTarget returns target's lock, and what a Kptfile is to name for target.
func (e *Engine) resolveTarget(ctx context.Context, target regraft.Ref, current regraft.Lock) (regraft.Ref, regraft.Lock, error) {
	selection, err := e.selectVersion(ctx, versionRequest{target: target, current: current})
	return selection.Ref, selection.Lock, err
}

func (e *Engine) loadBaseAndTarget(ctx context.Context, local localPackage, ref regraft.Ref, target regraft.Lock) (in inputs, err error) {
	in, base := inputs{local: local, ref: ref}, local.kptfile.Lock
	if err := e.verifyLock(ctx, base, target); err != nil {
		return in, err
	}
	if e.isGenerated(ctx, target) {
		return e.generateBaseAndTarget(ctx, in, target)
	}
	if base.Commit != "" && base.Repo == target.Repo {
		// The batch keeps the content for loadBase, which reports any error.
		var prefetch sync.WaitGroup
		defer prefetch.Wait()
		prefetch.Go(func() { _, _ = e.cached.Fetch(ctx, local.kptfile.Lock) })
	}
	if in.target, err = e.loadTarget(ctx, target); err != nil {
		return in, err
	}
	if base, err = e.chooseBase(ctx, local, ref); err != nil {
		return in, err
	}
	if base.IsZero() {
		return in.withCache(ctx), nil
	}
	if in.base, err = e.loadBaseOf(ctx, local.Content, base, ref, local.subpackages); err != nil {
		return in, noBaseIfNotFound(err)
	}
	if in.bringsNothing() {
		in.target = in.base
	}
	return in.withCache(ctx), nil
}

// chooseBase returns the lock of an update's base, which is zero for a package that is only a Kptfile.
func (e *Engine) chooseBase(ctx context.Context, local localPackage, target regraft.Ref) (regraft.Lock, error) {
	switch locked := local.kptfile.Lock; {
	case e.base != regraft.Ref{}:
		base, err := e.resolveBaseOverride(ctx, locked, target)
		if err != nil {
			return base, fmt.Errorf("the stand-in for the base: %w", err)
		}
		return base, nil
	case locked.Commit != "":
		return locked, nil
	case local.Content.Len() == 1:
		return regraft.Lock{}, nil
	}
	return regraft.Lock{}, fmt.Errorf("%w: the Kptfile has no commit in upstreamLock, so edits cannot be told from upstream's changes; "+
		"adopt the release that the package was taken from, or name it as the base", ErrNoBase)
}

func noBaseIfNotFound(err error) error {
	if errors.Is(err, regraft.ErrNotFound) {
		return fmt.Errorf("%w: %w", ErrNoBase, err)
	}
	return err
}

// resolveBaseOverride resolves the base that [WithBase] names, in the blueprint's old place or else in its new one.
func (e *Engine) resolveBaseOverride(ctx context.Context, locked regraft.Lock, target regraft.Ref) (regraft.Lock, error) {
	lock, err := e.resolveName(ctx, withDefaults(e.base, cmp.Or(locked.Ref, target)), locked)
	if err != nil {
		if moved, movedErr := e.source.Resolve(ctx, withDefaults(e.base, target)); movedErr == nil {
			return moved, nil
		}
	}
	return lock, err
}

func withDefaults(ref, defaults regraft.Ref) regraft.Ref {
	return regraft.Ref{
		Repo:      cmp.Or(ref.Repo, defaults.Repo),
		Directory: cmp.Or(ref.Directory, defaults.Directory),
		Version:   cmp.Or(ref.Version, defaults.Version),
	}
}

// bringsNothing is also true of a branch that has moved only outside the package.
func (in inputs) bringsNothing() bool {
	kptfile := in.local.kptfile
	return in.base.Lock == kptfile.Lock && isSameRef(in.ref, kptfile.Upstream) && isSameRef(in.target.Lock.Ref, in.base.Lock.Ref) &&
		in.base.Content.Equal(in.target.Content)
}

func (in inputs) withCache(ctx context.Context) inputs {
	in.workMemory = workMemory{model.NewCache(sharedCache(ctx, in.base.Content, in.target.Content)), map[[2]*regraft.Package]repeatedRender{}}
	return in
}

// checkAliases comes before any stage writes aliases out.
func (in inputs) checkAliases() error {
	for _, content := range []*regraft.Package{in.local.Content, in.base.Content, in.target.Content} {
		if err := in.cache.Read(content).CheckAliases(); err != nil {
			return err
		}
	}
	return nil
}

type upstreamsKey struct{ base, target *regraft.Package }

// sharedCache returns the batch's cache of two upstreams, so that a fleet parses them once.
func sharedCache(ctx context.Context, base, target *regraft.Package) *model.Cache {
	size := func(*model.Cache) int { return parsedSize(base, target) }
	// The only error is that ctx has ended, and a nil cache then serves until the caller notices.
	cache, _ := batch.OnceSized(ctx, upstreamsKey{base, target}, size, func() (*model.Cache, error) {
		cache := model.NewCache(nil)
		cache.Read(target, cache.Read(base))
		return cache, nil
	})
	return cache
}

// parsedSize estimates the memory that two packages take once they are parsed.
func parsedSize(a, b *regraft.Package) int {
	const bytesPerByte = 50
	return bytesPerByte * (batch.PackageSize(a) + batch.PackageSize(b))
}
