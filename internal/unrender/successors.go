package unrender

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
)

// An orphan is a resource of the merged package that the render leaves out and nothing makes anew: an edited one that
// is no longer generated, or one of local's own that has a successor. A successor is a resource that upstream has
// added, and that has the orphan's name once it is rendered. The merge cannot see that the two are one.

// renderWithoutSuperseded renders again if a resource of local's own has a successor, so that the package has it once.
func (run *rerun) renderWithoutSuperseded(ctx context.Context) error {
	if run.Target == nil || run.mandated.Package == run.input {
		return nil
	}
	run.superseded = map[*model.Resource]*model.Resource{}
	toRendered, toBase := diff.PairRendered(run.merged, run.mandated.Package), diff.PairRendered(run.Unrendered, run.Base)
	for _, added := range run.addedResources() {
		for _, namesake := range namesakesIn(run.mandated.Package, toRendered(added)) {
			own := toRendered(namesake)
			if old := run.fromUnrendered(own); old != nil && toBase(old) == nil && own.OwnID != added.OwnID {
				run.superseded[old] = added
				run.warnings = append(run.warnings, fmt.Sprintf("%s: upstream now has this resource too, so the two are one in %s, with upstream's comments",
					regraft.Location{File: own.Path, Resource: namesake.Name}, prose.OneLine(added.Path)))
			}
		}
	}
	if len(run.superseded) == 0 {
		return nil
	}
	return run.renderFrom(ctx, run.merged)
}

// leftOut returns the resources of Unrendered that the functions are not to see, in no order.
func (run *rerun) leftOut() []*model.Resource {
	return slices.AppendSeq(slices.Clone(run.generated), maps.Keys(run.superseded))
}

// addedResources returns the resources of the merged package that the operation brought.
func (run *rerun) addedResources() (added []*model.Resource) {
	for name := range run.merged.Content.All() {
		if !sameFile(run.merged.Content, run.Unrendered.Content, name) {
			added = append(added, run.merged.File(name).Resources()...)
		}
	}
	return slices.DeleteFunc(added, func(r *model.Resource) bool { return run.fromUnrendered(r) != nil })
}

// namesakesIn returns the other resources of a package that have a resource's name, in the same subpackage.
func namesakesIn(pkg *model.Package, r *model.Resource) []*model.Resource {
	if r == nil || !r.IsNamed() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pkg.Find(r.OwnID)), func(other *model.Resource) bool {
		return other == r || other.OwnID != r.OwnID || other.IsOverlaid() || pkg.PackageDir(other.Path) != r.Package.PackageDir(r.Path)
	})
}

// pairWithRender pairs the resources of the merged package with those of its render, and each orphan with its successor.
func (run *rerun) pairWithRender() (_ diff.Pairing, orphans map[*model.Resource]bool) {
	pair := diff.PairRendered(run.merged, run.mandated.Package)
	orphans, successors := map[*model.Resource]bool{}, map[*model.Resource]*model.Resource{}
	for _, resource := range run.leftOut() {
		if own := run.fromUnrendered(resource); own != nil && pair(own) == nil {
			orphans[own] = true
			if added := run.superseded[resource]; added != nil {
				successors[own] = pair(added)
			} else if namesakes := namesakesIn(run.mandated.Package, own); len(namesakes) > 0 {
				successors[own] = namesakes[0]
			}
		}
	}
	return func(r *model.Resource) *model.Resource { return cmp.Or(successors[r], pair(r)) }, orphans
}
