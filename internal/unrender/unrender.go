package unrender

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Result is a local package with and without its derived values.
type Result struct {
	// Unrendered is Local with Base's values in place of the derived ones.
	Local, Base, Unrendered *model.Package
	// Fault says why Base could not be rendered, so that every difference counts as an edit.
	Fault error
	// Moves says where the target has the subpackages of Base. The caller sets it.
	Moves model.Moves

	functions     Functions
	configuration configuration
	// rendered is what the functions make of Unrendered. It is zero if they did not run.
	rendered output
	// generated holds the resources of Unrendered that a function generates, and that someone has edited.
	generated []*model.Resource
	// withoutFedInputs is Unrendered less the inputs that a function writes, where those had to stay.
	withoutFedInputs *model.Package
	inputEdits       *diff.Comparison
}

// None returns the result for a package in which every difference from the base is an edit.
func None(functions Functions, base, local *regraft.Package) *Result {
	functions.cutShort = new(error)
	r := &Result{functions: functions, Base: functions.Cache.Read(base), Local: functions.Cache.Read(local)}
	r.Unrendered = r.Local
	if functions.Renderer != nil {
		r.configuration = configurationOf(r.Local)
	}
	return r
}

// Package unrenders local, given its base with tracking marks and the functions that it was rendered with.
// It fails only if ctx ends or a function is cut short; any other failure is the result's Fault.
func Package(ctx context.Context, functions Functions, base, local *regraft.Package) (*Result, error) {
	r := None(functions, base, local)
	if base.Len() == 0 || !r.HasMutators() {
		return r, nil
	}
	found, err := r.firstCandidate(ctx)
	if err == nil {
		found = r.addValuesFedByEdits(ctx, found)
		err = r.acceptCandidate(found)
	}
	r.Fault = err
	return r, r.functions.interruption(ctx)
}

// HasMutators reports whether any function could have changed the package.
func (r *Result) HasMutators() bool { return len(r.functions.mutatorImages(r.Local)) > 0 }

// IsGenerated reports whether a resource of Unrendered is one that a function makes. A nil one is too:
// it stands for a local resource that unrendering took out.
func (r *Result) IsGenerated(resource *model.Resource) bool {
	return resource == nil || slices.Contains(r.generated, resource)
}

// Rendered returns the single render of the unrendered package, or nil if the functions did not run.
func (r *Result) Rendered() *model.Package { return r.rendered.Package }

// Trace says which steps wrote the derived values.
func (r *Result) Trace() Trace { return NewTrace(r.rendered.writes) }

// candidate is local with the base's values in some places, and the render that proves those derived.
type candidate struct {
	pkg      *model.Package
	rendered output
	// earlier are the writes of the renders that led here.
	earlier []regraft.Write
}

// firstCandidate starts from the base with local's inputs. If that does not render, a function may
// need one of local's own resources, so the second guess has those too.
func (r *Result) firstCandidate(ctx context.Context) (candidate, error) {
	found, err := r.verifyGuess(ctx, r.withBaseFiles(), func(*diff.Field) bool { return true })
	if err != nil && ctx.Err() == nil {
		found, err = r.verifyGuess(ctx, r.Local, func(f *diff.Field) bool { return f.After.Resource != nil })
	}
	return found, err
}

// withBaseFiles replaces the files that hold no configuration as a whole, which spares them the parsing.
func (r *Result) withBaseFiles() *model.Package {
	files := map[string]regraft.File{}
	for name, file := range r.Base.Content.All() {
		if krm.IsStructured(name) && !r.configuration.mayBeIn(name, file) {
			files[name] = file
		}
	}
	for name, file := range r.Local.Content.All() {
		if inBase, ok := r.Base.Content.File(name); !krm.IsStructured(name) || r.configuration.mayBeIn(name, file) ||
			ok && (inBase.Mode != file.Mode || r.configuration.mayBeIn(name, inBase)) {
			files[name] = file
		}
	}
	pkg, err := regraft.NewPackage(files)
	if err != nil { // local has a file where the base has a directory
		return r.Local // the whole package serves too, only more slowly
	}
	return r.functions.Cache.Read(pkg)
}

// verifyGuess takes every eligible difference outside the inputs for derived, and keeps those that are.
func (r *Result) verifyGuess(ctx context.Context, from *model.Package, isEligible func(*diff.Field) bool) (candidate, error) {
	guess, err := r.revert(from, func(f *diff.Field) bool {
		isDeletedConfiguration := f.Before.Resource == nil && (f.After.Resource.IsKptfile() || r.configuration.has(f.After.Resource))
		return isEligible(f) && !r.configuration.isInput(f) && !isDeletedConfiguration
	})
	if err != nil {
		return candidate{}, err
	}
	return r.verify(ctx, guess)
}

// revert returns pkg with the base's values in the chosen places.
func (r *Result) revert(pkg *model.Package, isChosen func(*diff.Field) bool) (*model.Package, error) {
	c := compare(pkg, r.Base)
	reverted, err := c.In(pkg).Copy(c.In(r.Base), slices.DeleteFunc(c.Leaves(), func(f *diff.Field) bool { return !isChosen(f) }))
	return r.functions.Cache.Read(reverted), err
}

// verify gives local's values back to a guess wherever rendering does not yield them, until it yields all others.
func (r *Result) verify(ctx context.Context, guess *model.Package) (found candidate, err error) {
	// Each round gives something back, so the limit is met only by functions that are not deterministic.
	const maxRounds = 8
	for round := range maxRounds {
		if round == maxRounds-1 {
			guess = r.Local
		}
		found.pkg, found.earlier = guess, append(found.earlier, found.rendered.writes...)
		if found.rendered, err = r.functions.runAll(ctx, guess.Content); err != nil {
			return found, err
		}
		next, err := r.revertReproduced(found)
		if err != nil || next.Equal(guess.Content) {
			return found, err
		}
		guess = r.functions.Cache.Read(next)
	}
	return found, nil
}

// revertReproduced returns local with the candidate's values where its render yields local's.
func (r *Result) revertReproduced(from candidate) (*regraft.Package, error) {
	local, err := r.withReproducedFiles(from)
	if err != nil {
		return nil, err
	}
	c := compare(local, from.pkg)
	rendered := c.In(from.rendered.Package)
	derived := slices.DeleteFunc(c.Leaves(), func(f *diff.Field) bool { return !isReproduced(f, rendered) })
	return c.In(local).Copy(c.In(from.pkg), derived)
}

// withReproducedFiles takes the candidate's version of each file that renders to local's very bytes.
func (r *Result) withReproducedFiles(from candidate) (*model.Package, error) {
	put, remove := map[string]regraft.File{}, []string(nil)
	for name, file := range from.pkg.Content.All() {
		if sameFile(r.Local.Content, from.rendered.Content, name) {
			put[name] = file
		}
	}
	for name := range r.Local.Content.All() {
		if _, exists := put[name]; !exists && sameFile(r.Local.Content, from.rendered.Content, name) {
			remove = append(remove, name)
		}
	}
	edited, err := r.Local.Content.Edit(put, remove...)
	return r.functions.Cache.Read(edited), err
}

func sameFile(a, b *regraft.Package, name string) bool {
	inA, okA := a.File(name)
	inB, okB := b.File(name)
	return inA == inB && okA == okB
}

// isReproduced reports whether the render of a comparison's After has Before's value at a field.
// A generated resource counts as reproduced even if it was edited, so that it is never generated twice.
func isReproduced(f *diff.Field, rendered *diff.View) bool {
	slot := rendered.Slot(f)
	if f.Parent == nil && f.After.Value == nil {
		return slot.Resource != nil && slot.Resource.OwnID == f.Before.Resource.OwnID
	}
	if !slot.Value.Equal(f.Before.Value) {
		return false
	}
	if !f.IsItem() || rendered.Value(f.Parent).Equal(f.Parent.Before.Value) {
		return true
	}
	// In an edited list, only what the function did in place can be told from the edit.
	list := rendered.Slot(f.Parent)
	items := model.AlignItems(nil, nil, f.Parent.After.Value, list.Value)
	switch {
	case isRewritten(f.Parent.After, list, items):
		return false
	case f.Before.Value != nil:
		return f.After.Value == nil || slot.Index == f.After.Index
	}
	// An item that local lacks is derived if the function removed it, or renamed it to one that local has.
	items.JoinInPlace()
	renamed := items.Partner[f.After.Index]
	return renamed < 0 || slices.ContainsFunc(f.Parent.Before.Value.Items(), func(item *yamldoc.Entry) bool {
		return item.Value.Equal(list.Value.Entries()[renamed].Value)
	})
}

// isRewritten reports whether a function replaced a list of scalars as a whole, as a setter does.
func isRewritten(before, after diff.Slot, items *model.Alignment) bool {
	if model.HasMappings(before.Value, after.Value) {
		return false
	}
	losesItem := false
	for i, item := range before.Value.Items() {
		losesItem = losesItem || items.Partner[i] < 0 || !item.Value.Equal(after.Value.Entries()[items.Partner[i]].Value)
	}
	return len(settersAt(before)) > 0 || losesItem && len(before.Value.Items()) != len(after.Value.Items())
}

// acceptCandidate makes a candidate the result. Generated resources with edits go back in, since a strategy must see the edits.
func (r *Result) acceptCandidate(found candidate) error {
	c := compare(r.Local, found.rendered.Package)
	unrendered := c.In(found.pkg)
	var edited []*model.Resource
	for _, f := range c.Resources {
		if f.Before.Resource != nil && !f.Before.Value.Equal(f.After.Value) && unrendered.Slot(f).Resource == nil {
			edited = append(edited, f.Before.Resource)
		}
	}
	pkg, err := found.pkg.Edit(nil, edited...)
	if err != nil {
		return err
	}
	if pkg.Equal(r.Local.Content) {
		pkg = r.Local.Content
	}
	r.Unrendered, r.rendered = r.functions.Cache.Read(pkg), found.rendered
	toUnrendered := diff.PairRendered(r.Local, r.Unrendered)
	for _, resource := range edited {
		r.generated = append(r.generated, toUnrendered(resource))
	}
	return nil
}
