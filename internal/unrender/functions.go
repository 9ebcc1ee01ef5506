package unrender

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/model"
)

// Functions runs the mutators of a package, and no validator.
type Functions struct {
	Renderer regraft.Renderer
	// Mandated are the mutators that run after the package's own.
	Mandated []regraft.Function
	// Cache must not be nil, since fields are traced through the views that it keeps.
	Cache *model.Cache

	// cutShort keeps the error of the first render that was cut short. [None] sets it.
	cutShort *error
}

// interruption returns the error that must end an operation although it came from a trial render, whose
// failure otherwise counts as an answer. A result must not depend on how busy the machine was.
func (f Functions) interruption(ctx context.Context) error { return cmp.Or(ctx.Err(), *f.cutShort) }

// output is a package as mutators left it.
type output struct {
	*model.Package
	findings []regraft.Finding
	writes   []regraft.Write
}

func (f Functions) run(ctx context.Context, req regraft.RenderRequest) (output, error) {
	if *f.cutShort != nil {
		return output{}, *f.cutShort
	}
	req.SkipValidators, req.Trace = true, true
	rendered, err := f.Renderer.Render(f.Cache.Attach(ctx), req)
	if fnfault.IsCutShort(err) {
		*f.cutShort = err
	}
	if err != nil {
		return output{}, err
	}
	if rendered.Package.Equal(req.Package) {
		rendered.Package = req.Package
	}
	return output{f.Cache.Read(rendered.Package), rendered.Findings, rendered.Writes}, nil
}

func (f Functions) runOwn(ctx context.Context, pkg *regraft.Package) (output, error) {
	return f.run(ctx, regraft.RenderRequest{Package: pkg, Omit: f.Mandated})
}

func (f Functions) runMandated(ctx context.Context, pkg *regraft.Package) (output, error) {
	if len(f.Mandated) == 0 {
		return output{Package: f.Cache.Read(pkg)}, nil
	}
	return f.run(ctx, regraft.RenderRequest{Package: pkg, Extra: regraft.Pipeline{Mutators: f.Mandated}, SkipMutators: true})
}

func (f Functions) runAll(ctx context.Context, pkg *regraft.Package) (output, error) {
	return f.run(ctx, regraft.RenderRequest{Package: pkg, Extra: regraft.Pipeline{Mutators: f.Mandated}})
}

// compare compares a package with one that differs from it by the work of functions.
func compare(before, after *model.Package) *diff.Comparison {
	return diff.Compare(before, after, diff.Rendered())
}

// selfContained lists the functions whose effect on a field depends only on that field, on the
// metadata of resources and on their configuration. They copy no value and generate no resource.
var selfContained = []string{"apply-setters", "ensure-name-substring", "set-annotations", "set-image", "set-labels", "set-namespace"}

// mutatorImages returns the image of each mutator in a package, which is empty for a program.
func (f Functions) mutatorImages(pkg *model.Package) (images []string) {
	for _, kptfile := range kptfilesOf(pkg) {
		for _, step := range kptfile.Value().Get("pipeline", "mutators").Items() {
			images = append(images, step.Value.Text("image"))
		}
	}
	for _, function := range f.Mandated {
		images = append(images, function.Image)
	}
	return images
}

// mayCopyValues reports whether any mutator may carry a value from one resource to another.
func (f Functions) mayCopyValues(pkg *model.Package) bool {
	return slices.ContainsFunc(f.mutatorImages(pkg), func(image string) bool {
		return !slices.Contains(selfContained, path.Base(fnimage.Parse(image).Repository))
	})
}
