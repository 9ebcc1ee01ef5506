package unrender

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Request says what to render in place of a [Result]'s unrendered package.
type Request struct {
	// Merged is what an operation made of the unrendered package, and Conflicts are those that it met.
	Merged    *regraft.Package
	Conflicts []regraft.Conflict
	// Target is the upstream that Merged stands on, and Mandated are the mutators required of it now.
	Target   *model.Package
	Mandated []regraft.Function
	// Decide sets the Kept and Settled of a conflict.
	Decide func(regraft.Conflict) (regraft.Conflict, error)
	// Held has the subjects of fields that keep their values, with no further conflict.
	Held map[string]bool
	// AsKpt lets a function work on an edit that is given up. Otherwise the edit gives way to Target's value first.
	AsKpt bool
}

// Rendering is a package that was rendered once.
type Rendering struct {
	// Input is what the functions started from. Own is what the package's own mutators made of it, with
	// the kept edits put back, and Package what the mandated mutators made of Own.
	Input, Own, Package *model.Package
	// Conflicts are those of the request that still stand, and those with functions.
	Conflicts []regraft.Conflict
	// Overwritten holds the IDs of the conflicts over edits that this render would overwrite.
	Overwritten map[string]bool
	// HeldFields has, by the ID of each conflict that no later render would raise, the subjects of the fields that
	// it keeps: those that a lost input fed, or an edit in an orphan.
	// RemovedInputs has the subject of a lost input itself, if upstream removed it.
	HeldFields    map[string][]string
	RemovedInputs map[string]string
	Findings      []regraft.Finding
	Warnings      []string
	// OwnTrace and MandatedTrace say which step wrote where.
	OwnTrace, MandatedTrace Trace
}

// rerun is the work of one call of [Result.Render].
type rerun struct {
	*Result
	Request
	// next runs the functions as they are after the operation. The Result has them as they were.
	next Functions
	// merged is Merged with renamed inputs carried over, and input is that less the generated and superseded resources.
	merged, input *model.Package
	// fromUnrendered pairs the resources of Unrendered with those of merged.
	fromUnrendered diff.Pairing
	// own is the output of the package's own mutators, and mandated that of the mandated ones on top.
	own, mandated output
	renamed       []renamedInput
	// superseded leads from each of local's own resources that has a successor, in Unrendered, to that in merged.
	superseded map[*model.Resource]*model.Resource
	// removed are the inputs that go because upstream removed them. inputOf has those that are part of a lost input's conflict, by its ID.
	removed  []*diff.Field
	inputOf  map[string]*diff.Field
	warnings []string
}

type renamedInput struct{ file, oldName string }

// Render renders a merged package once. An edit that the functions would overwrite, and an input that no
// longer reaches a field, are conflicts; keeping local puts the values back before the mandated mutators run.
func (r *Result) Render(ctx context.Context, req Request) (*Rendering, error) {
	run := &rerun{Result: r, Request: req, next: r.functions, inputOf: map[string]*diff.Field{}, merged: r.functions.Cache.Read(req.Merged)}
	run.next.Mandated, run.Conflicts = req.Mandated, req.Conflicts
	if err := run.carrySetters(); err != nil {
		return nil, err
	}
	run.fromUnrendered = diff.PairUpdated(r.Unrendered, run.merged)
	if err := run.renderFrom(ctx, run.merged); err != nil {
		return nil, err
	}
	if err := run.renderWithoutSuperseded(ctx); err != nil {
		return nil, err
	}
	overwrites, err := run.findOverwrites(ctx)
	if err != nil {
		return nil, err
	}
	lost := run.findLostInputs(ctx)
	if err := run.decideOverwrites(overwrites); err != nil {
		return nil, err
	}
	if err := run.decideLostInputs(lost); err != nil {
		return nil, err
	}
	if err := run.renderWithoutGivenUp(ctx, overwrites); err != nil {
		return nil, err
	}
	return run.putBack(ctx, overwrites, lost)
}

// renderFrom renders a state of the merged package. A generated resource is left for its generator to make anew.
func (run *rerun) renderFrom(ctx context.Context, merged *model.Package) (err error) {
	if run.input, err = run.withoutLeftOut(merged); err != nil {
		return err
	}
	if run.own, err = run.next.runOwn(ctx, run.input.Content); err != nil {
		return err
	}
	run.mandated, err = run.next.runMandated(ctx, run.own.Content)
	return err
}

func (run *rerun) withoutLeftOut(merged *model.Package) (*model.Package, error) {
	removed, toMerged := map[*model.Resource]*yamldoc.Node{}, diff.Chain(run.fromUnrendered, diff.PairRendered(run.merged, merged))
	for _, resource := range run.leftOut() {
		if own := toMerged(resource); own != nil {
			removed[own] = nil
		}
	}
	input, err := merged.Edit(removed)
	return run.next.Cache.Read(input), err
}

// renderWithoutGivenUp renders again if the decisions have taken anything out of the merged package.
func (run *rerun) renderWithoutGivenUp(ctx context.Context, overwrites *overwrites) error {
	merged, err := overwrites.withoutGivenUp(run.AsKpt)
	if err == nil {
		merged, err = run.withoutRemovedInputs(run.next.Cache.Read(merged))
	}
	if err != nil || merged == run.merged.Content {
		return err
	}
	return run.renderFrom(ctx, run.next.Cache.Read(merged))
}

// putBack restores the kept values in the output of the package's own mutators, and finishes the render.
func (run *rerun) putBack(ctx context.Context, overwrites *overwrites, lost *lostInputs) (*Rendering, error) {
	own, err := run.write(overwrites.comparison, run.own.Package, overwrites.kept())
	if err != nil {
		return nil, err
	}
	if own, err = run.write(lost.comparison, own, lost.kept()); err != nil {
		return nil, err
	}
	input, err := run.write(lost.comparison, run.input, lost.kept())
	if err != nil {
		return nil, err
	}
	if input, err = run.write(overwrites.comparison, input, overwrites.keptInOrphans()); err != nil {
		return nil, err
	}
	if own != run.own.Package {
		if run.mandated, err = run.next.runMandated(ctx, own.Content); err != nil {
			return nil, err
		}
	}
	content, err := run.withLocalLayout(run.mandated.Package)
	if err != nil {
		return nil, err
	}
	final := run.next.Cache.Read(content)
	rendering := &Rendering{
		Input: input, Own: own, Package: final,
		Overwritten: map[string]bool{}, HeldFields: map[string][]string{}, RemovedInputs: map[string]string{},
		Findings: slices.Concat(run.own.findings, run.mandated.findings), Warnings: run.warnings,
		OwnTrace: NewTrace(run.own.writes), MandatedTrace: NewTrace(run.mandated.writes),
	}
	rendering.Conflicts = Relocate(run.Conflicts, run.next.Cache.Read(run.Merged), final)
	overwrites.addTo(rendering)
	run.addLostInputs(lost, rendering)
	return rendering, run.next.interruption(ctx)
}

// write puts values into a package that is near the After of their comparison.
func (run *rerun) write(c *diff.Comparison, pkg *model.Package, values map[*diff.Field]diff.Slot) (*model.Package, error) {
	if len(values) == 0 {
		return pkg, nil
	}
	written, err := viewFromAfter(c, pkg).Write(values)
	return run.next.Cache.Read(written), err
}

func viewFromAfter(c *diff.Comparison, pkg *model.Package) *diff.View {
	fromAfter, fromBefore := diff.PairRendered(c.After, pkg), diff.PairRendered(c.Before, pkg)
	byAfter := map[*model.Resource]*model.Resource{}
	for _, f := range c.Resources {
		byAfter[f.Before.Resource] = f.After.Resource
	}
	return c.InPaired(pkg, func(r *model.Resource) *model.Resource {
		if after := byAfter[r]; after != nil {
			return fromAfter(after)
		}
		// The render removed the resource, so only a namesake can be the same one.
		if partner := fromBefore(r); partner != nil && partner.OwnID == r.OwnID {
			return partner
		}
		return nil
	}, fromAfter)
}
