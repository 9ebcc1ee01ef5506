package unrender

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
)

// addValuesFedByEdits finds derived values that the first guess missed: those that a function makes
// from an edit, from one of local's own resources, or from another input. Each suspicion is verified by
// a render, so a wrong one costs only time.
func (r *Result) addValuesFedByEdits(ctx context.Context, found candidate) candidate {
	mayCopy := r.functions.mayCopyValues(r.Local)
	writes := slices.Concat(found.earlier, found.rendered.writes)
	if mayCopy {
		writes = append(writes, r.probeWrites(ctx, found.pkg)...)
	}
	written := r.placesIn(found, NewTrace(writes))
	isSuspect := func(f *diff.Field) bool {
		return f.Parent != nil && (written(f) || r.configuration.isInput(f) && len(settersAt(f.Before)) > 0)
	}
	better, alone := r.tryReverting(ctx, found, isSuspect)
	if alone != nil {
		// Each input that a function writes was in effect already, so the package was rendered repeatedly.
		r.withoutFedInputs = alone
		better, _ = r.tryReverting(ctx, found, func(f *diff.Field) bool { return isSuspect(f) && !r.configuration.isInput(f) })
	}
	if !mayCopy {
		return better
	}
	for _, kinds := range r.ownKinds(better.pkg) {
		better, _ = r.tryReverting(ctx, better, func(f *diff.Field) bool {
			return isOwnResource(f) && slices.Contains(kinds, f.Before.Resource.Name.Kind) && !r.configuration.has(f.Before.Resource)
		})
	}
	return better
}

func isOwnResource(f *diff.Field) bool { return f.Parent == nil && f.After.Value == nil }

// placesIn returns a test of whether a trace has a write at a field of the candidate.
func (r *Result) placesIn(found candidate, trace Trace) func(*diff.Field) bool {
	toLocal := diff.PairRendered(found.pkg, r.Local)
	return func(f *diff.Field) bool {
		// A trace has the names that its render ended with, which may be unrendered or rendered ones.
		for _, resource := range []*model.Resource{f.Before.Resource, toLocal(f.Before.Resource), f.After.Resource} {
			if resource != nil && len(trace.writesAt(regraft.Location{File: resource.Path, Resource: resource.Name, Path: f.Path()})) > 0 {
				return true
			}
		}
		return false
	}
}

// probeWrites renders with every edited scalar altered. That shows a function which only sets a field
// to the value that it has already.
func (r *Result) probeWrites(ctx context.Context, pkg *model.Package) []regraft.Write {
	c := compare(pkg, r.Base)
	altered := map[*diff.Field]diff.Slot{}
	for i, f := range c.Leaves() {
		if value := perturb(f.Before.Value, i); value != nil && (!f.Before.Resource.IsKptfile() || f.Parent.Key() == "configMap") {
			altered[f] = f.Before.WithValue(value)
		}
	}
	if len(altered) < 2 {
		return nil // one value cannot have been copied from another
	}
	probe, err := c.In(pkg).Write(altered)
	if err != nil {
		return nil
	}
	rendered, err := r.functions.runAll(ctx, probe)
	if err != nil {
		return nil // the functions need not accept altered values
	}
	// The names in the trace may be altered ones, so the writes are read from the difference.
	changed := compare(r.functions.Cache.Read(probe), rendered.Package)
	original := changed.In(pkg)
	var writes []regraft.Write
	for _, f := range changed.Leaves() {
		writes = append(writes, regraft.Write{Location: original.Location(f)})
	}
	return writes
}

// ownKinds returns the groups of kinds among local's own resources to try as generated ones: all
// together, and then each alone, since one own resource may feed the generator of another.
func (r *Result) ownKinds(pkg *model.Package) (groups [][]string) {
	const mostTriedAlone = 8
	var kinds []string
	for _, f := range compare(pkg, r.Base).Resources {
		if isOwnResource(f) && !r.configuration.has(f.Before.Resource) && !slices.Contains(kinds, f.Before.Resource.Name.Kind) {
			kinds = append(kinds, f.Before.Resource.Name.Kind)
		}
	}
	if len(kinds) > 0 {
		groups = append(groups, kinds)
	}
	if len(kinds) > 1 && len(kinds) <= mostTriedAlone {
		groups = slices.AppendSeq(groups, slices.Chunk(kinds, 1))
	}
	return groups
}

// tryReverting returns the candidate with those suspects reverted that a render then yields. If reverting
// them keeps the render from yielding another value, it returns the candidate as it was, and the rejected package.
func (r *Result) tryReverting(ctx context.Context, found candidate, isSuspect func(*diff.Field) bool) (_ candidate, rejected *model.Package) {
	guess, err := r.revert(found.pkg, isSuspect)
	if err != nil || guess == found.pkg {
		return found, nil
	}
	tried, err := r.verify(ctx, guess)
	if err != nil {
		return found, nil
	}
	c := compare(found.pkg, tried.pkg)
	local := c.In(r.Local)
	if slices.ContainsFunc(c.Leaves(), func(f *diff.Field) bool { return !local.Value(f).Equal(f.Before.Value) }) {
		return found, tried.pkg
	}
	return tried, nil
}
