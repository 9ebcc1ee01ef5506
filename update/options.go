package update

import "github.com/regraft/regraft"

// Option changes how an [Engine] works: for good if given to [New], and otherwise for one call.
type Option func(*Engine)

// OnConflict sets the policy for conflicts that no decision settles.
// By default local stays and the conflict is open.
func OnConflict(policy func(regraft.Conflict) (regraft.Side, error)) Option {
	return func(e *Engine) { e.policy = policy }
}

// WithDecisions settles conflicts by their ID or Subject. Those that match no conflict are passed over.
func WithDecisions(decisions map[string]regraft.Side) Option {
	return func(e *Engine) { e.decisions = decisions }
}

// WithRenderer makes the engine render a package after each update. Nil turns that off.
func WithRenderer(renderer regraft.Renderer) Option {
	return func(e *Engine) { e.renderer = renderer }
}
