package unrender

import (
	"context"

	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// RenderPlainly renders a variant of the unrendered package with the functions that Local was rendered with.
// It puts back no edit, so the rendering has only its packages and traces.
func (r *Result) RenderPlainly(ctx context.Context, pkg *model.Package) (*Rendering, error) {
	own, err := r.functions.runOwn(ctx, pkg.Content)
	if err != nil {
		return nil, err
	}
	mandated, err := r.functions.runMandated(ctx, own.Content)
	if err != nil {
		return nil, err
	}
	return &Rendering{
		Input: pkg, Own: own.Package, Package: mandated.Package, OwnTrace: NewTrace(own.writes), MandatedTrace: NewTrace(mandated.writes),
	}, nil
}

// Interruption returns the error of ctx, or of a render that was cut short. Call it before going on from a failed trial.
func (r *Result) Interruption(ctx context.Context) error { return r.functions.interruption(ctx) }

// IsInput reports whether a field of a comparison's Before, which is a state of Local, steers a function.
func (r *Result) IsInput(f *diff.Field) bool { return r.configuration.isInput(f) }

// HasSetter reports whether a comment marks a field for apply-setters.
func HasSetter(slot diff.Slot) bool { return len(settersAt(slot)) > 0 }

// Perturbed returns a value that is like a scalar but unequal to it, or nil if it knows of none.
func Perturbed(value *yamldoc.Node) *yamldoc.Node { return perturb(value, 0) }
