package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Adopt gives a package that was copied by hand its upstream, its lock and its tracking marks, and a Kptfile
// if it has none. It drops what regraft noted in the blueprint's own Kptfile, and changes nothing else.
// [Result.Edits] and [Result.Similarity] say how close the match is.
//
// If ref has no version, the closest is searched for: among the releases and, in a source with a [History],
// among all commits. Of equally close ones a tag wins, and then the newest. With a renderer, what the package's
// functions wrote is no edit. An upstream that has no resource in common with the package is [regraft.ErrNotFound].
func (e *Engine) Adopt(ctx context.Context, rev Revision, ref regraft.Ref, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	if rev.Content.Len() == 0 {
		return nil, errors.New("there are no files to adopt; name the directory that holds the copy, or get a new one")
	}
	own, err := downstream.WithoutInventories(rev.Content)
	if err != nil {
		return nil, err
	}
	if _, err := own.Kptfile(); err != nil && !errors.Is(err, regraft.ErrNoKptfile) {
		return nil, err
	}
	best, err := e.findClosest(ctx, own, ref)
	if err != nil {
		return nil, err
	}
	res := &Result{Before: rev.Content, From: lockOf(rev.Content), To: best.Lock, Edits: best.edits, Similarity: best.similarity}
	if best.renderFault != nil {
		res.Warnings = append(res.Warnings,
			fmt.Sprintf("the upstream cannot be rendered, so what functions wrote counts as an edit: %v", best.renderFault))
	}
	if res.Package, err = withOriginMarks(rev.Content, best.origins); err != nil {
		return nil, err
	}
	if _, exists := res.Package.File(regraft.KptfileName); !exists {
		name := path.Base(cmp.Or(rev.Package, downstream.DefaultName(ref)))
		if res.Package, err = downstream.WithBlankKptfile(res.Package, ".", name); err != nil {
			return nil, err
		}
	}
	inherited := e.blueprintsRecords(ctx, best.Lock)
	res.Package, err = krm.EditKptfile(res.Package, ".", func(root *yamldoc.Node) *yamldoc.Node {
		for key, value := range inherited {
			if root.Text("metadata", "annotations", key) == value {
				root = krm.DeleteAnnotation(root, key)
			}
		}
		strategy := cmp.Or(root.Text("upstream", "updateStrategy"), defaultStrategyName)
		return downstream.SetText(krm.SetUpstream(root, best.Ref, best.Lock), strategy, "upstream", "updateStrategy")
	})
	if err != nil {
		return nil, err
	}
	if !res.From.IsZero() && !isSameContent(res.From, res.To) {
		res.Warnings = append(res.Warnings,
			fmt.Sprintf("the package was locked to %s; what differs from %s now counts as a local edit", res.From.Ref, res.To.Ref))
	}
	h, err := e.appendEditTask(ctx, rev, res.Package, rendered{combined: combined{content: res.Package}})
	if err != nil {
		return nil, err
	}
	res.Tasks, res.Warnings = h.tasks, append(res.Warnings, h.warnings...)
	return res, nil
}

// blueprintsRecords returns the annotations in which a blueprint keeps its own state, such as the range that it
// follows. A clone leaves them out, but a copy by hand has them.
func (e *Engine) blueprintsRecords(ctx context.Context, lock regraft.Lock) map[string]string {
	content, _ := e.cached.Fetch(ctx, lock) // the comparison has fetched it
	kptfile, err := content.Kptfile()
	if err != nil {
		return nil
	}
	maps.DeleteFunc(kptfile.Annotations, func(key, _ string) bool { return !krm.IsRecord(key) })
	return kptfile.Annotations
}

// match is a version that a copy may have been taken from.
type match struct {
	Selection
	likeness
}

func (e *Engine) findClosest(ctx context.Context, content *regraft.Package, ref regraft.Ref) (*match, error) {
	subpackages, err := subpackagesOf(content)
	if err != nil {
		return nil, err
	}
	candidates, err := e.baseCandidates(ctx, content, ref)
	if err != nil {
		return nil, err
	}
	loader, cache := snapshotLoader{engine: e, isBase: true, subpackages: subpackages}, model.NewCache(nil)
	cache.Read(content)
	var best *match
	var unusable []error
	for _, candidate := range candidates {
		// A tag of the whole repository need not hold this package, and an old commit may be broken.
		upstream, err := loader.loadCached(ctx, candidate.Lock)
		if _, isBroken := errors.AsType[*regraft.FileError](err); isBroken || errors.Is(err, regraft.ErrNotFound) {
			unusable = append(unusable, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		like, err := e.compareWithUpstream(ctx, content, upstream, model.NewCache(cache))
		if err != nil {
			return nil, err
		}
		if like.isRelated && (best == nil || cmp.Or(like.values-best.values, like.lines-best.lines) < 0) {
			best = &match{candidate, like}
		}
	}
	switch {
	case best != nil:
		return best, nil
	case len(unusable) > 0 && len(unusable) == len(candidates):
		return nil, unusable[0]
	}
	return nil, fmt.Errorf("the package's base is %w: %s has no resource in common with it; check the repository and the directory",
		regraft.ErrNotFound, ref)
}

func (e *Engine) compareWithUpstream(
	ctx context.Context, content *regraft.Package, upstream Snapshot, cache *model.Cache,
) (_ likeness, err error) {
	functions := unrender.Functions{Renderer: e.renderer, Cache: cache}
	if !model.HasKptfile(content, ".") {
		// The copy gets a blank Kptfile, so its lack is no difference. Upstream's pipeline has never run on it.
		kptfile, _ := upstream.Content.File(regraft.KptfileName)
		functions.Renderer = nil
		if content, err = content.Edit(map[string]regraft.File{regraft.KptfileName: kptfile}); err != nil {
			return likeness{}, err
		}
	}
	if functions.Renderer != nil {
		// Guardrails that cannot be read stop the next update. Here their output merely counts as an edit.
		mandated, _ := e.mandated(ctx, content, upstream.Lock)
		functions.Mandated = mandated.Mutators
	}
	return compareCopy(ctx, functions, upstream.Content, content)
}
