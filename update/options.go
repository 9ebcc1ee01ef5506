package update

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// Option changes how an [Engine] works: for good if given to [New], and otherwise for one call.
type Option func(*Engine)

// OnConflict sets the policy for conflicts that no decision settles, such as [merge.TakeUpstream].
// By default local stays and the conflict is open.
func OnConflict(policy merge.Policy) Option {
	return func(e *Engine) { e.policy = policy }
}

// WithDecisions settles conflicts by their ID or Subject. Those that match no conflict are passed over.
func WithDecisions(decisions map[string]regraft.Side) Option {
	return func(e *Engine) { e.decisions = decisions }
}

// WithBase makes [Engine.Update] take base for what the package was last taken from, in place of a
// locked commit that is gone. Fields that base leaves empty come from the lock.
func WithBase(base regraft.Ref) Option {
	return func(e *Engine) { e.base = base }
}

// WithRenderer makes the engine render a package after each update. Nil turns that off.
func WithRenderer(renderer regraft.Renderer) Option {
	return func(e *Engine) { e.renderer = renderer }
}

// WithoutTasks leaves [Result.Tasks] empty, which saves work where no list is stored.
func WithoutTasks() Option {
	return func(e *Engine) { e.skipTasks = true }
}

// WithRevisions tells the engine where a package revision lives that a task names in Porch's way.
func WithRevisions(locate func(ctx context.Context, revision string) (regraft.Lock, error)) Option {
	return func(e *Engine) { e.locate = locate }
}

// Forbid makes [Engine.UpdateTasks] refuse these kinds of change.
func Forbid(transitions ...tasks.Transition) Option {
	return func(e *Engine) { e.forbidden = transitions }
}
