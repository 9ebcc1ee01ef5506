package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// Option changes how an [Engine] works: for good if given to [New], and otherwise for one call.
// Each says which methods it applies to. The other methods pass over it.
type Option func(*Engine)

// OnConflict sets the policy for new conflicts that no decision settles, such as [merge.TakeUpstream].
// By default local stays and the conflict is open. Conflicts that are on record already stay open; see
// [Engine.Settle]. It applies to Update, UpdateTasks and Edit.
func OnConflict(policy merge.Policy) Option {
	return func(e *Engine) { e.policy = policy }
}

// WithDecisions settles new conflicts by their ID or Subject. Those that match no conflict are passed over.
// It applies to Update, UpdateTasks and Edit.
func WithDecisions(decisions map[string]regraft.Side) Option {
	return func(e *Engine) { e.decisions = decisions }
}

// Always makes the choices that a call settles hold for those fields and files in later releases too.
// Each becomes an annotation of the Kptfile, and holds until that is deleted. It applies to Settle, and
// to what a policy or decisions settle in Update, UpdateTasks and Edit.
func Always() Option {
	return func(e *Engine) { e.always = true }
}

// WithBase takes base for what the package was last taken from, in place of a locked commit that is gone.
// Fields that base leaves empty come from the lock. It applies to Update and UpdateTasks.
func WithBase(base regraft.Ref) Option {
	return func(e *Engine) { e.base = base }
}

// WithCRDs gives the list keys of custom resources whose definitions are not in the package, as
// [merge.WithCRDs] does. It applies to every method that merges, Conflicts and Settle included.
func WithCRDs(crds *regraft.Package) Option {
	option := merge.WithCRDs(crds)
	return func(e *Engine) { e.mergeOptions = append(slices.Clip(e.mergeOptions), option) }
}

// WithSource takes upstream packages from another source, such as one that wraps [Engine.Source]. Calls that are
// given the same option share what they fetch within a [Batch]. It applies to every method.
func WithSource(source regraft.Source) Option {
	cached := &cachedSource{source}
	return func(e *Engine) { e.source, e.cached = source, cached }
}

// WithRenderer makes the engine run functions. Nil turns that off. It applies to every method that takes or
// returns content.
func WithRenderer(renderer regraft.Renderer) Option {
	return func(e *Engine) { e.renderer = renderer }
}

// WithGuardrails holds changes to guardrails. Nil turns that off. It applies to Check, and to Update,
// UpdateTasks, Clone, Edit, Render, RevertDrift and a Settle that takes upstream's side.
func WithGuardrails(guardrails regraft.Guardrails) Option {
	return func(e *Engine) { e.guardrails = guardrails }
}

// WithoutTasks leaves [Result.Tasks] empty, which saves work where no list is stored. It applies to
// Update, Clone, Adopt, Edit, Render and Settle.
func WithoutTasks() Option {
	return func(e *Engine) { e.skipTasks = true }
}

// WithRevisions tells the engine where a package revision lives that a task names in Porch's way.
// It applies to every method that is given a task list.
func WithRevisions(locate func(ctx context.Context, revision string) (regraft.Lock, error)) Option {
	return func(e *Engine) { e.locate = locate }
}

// Forbid refuses these kinds of change to a task list. It applies to UpdateTasks.
func Forbid(transitions ...tasks.Transition) Option {
	return func(e *Engine) { e.forbidden = transitions }
}
