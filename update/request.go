package update

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/merge"
)

// Request is what a [Strategy] works on.
type Request struct {
	// Local is the customised package, as it is stored.
	Local Revision
	// Unrendered is Local's content with the base's values in place of those that functions derived, so
	// that each difference from Base is somebody's edit. A strategy should work on this. Nil means Local's content.
	Unrendered *regraft.Package
	// Base is the upstream that Local was last taken from, and Target the one to bring it to.
	Base, Target Snapshot
	// Ref is what the package follows from now on. It resolved to Target's lock.
	Ref regraft.Ref

	// Decisions settle conflicts by ID or Subject, and Policy is asked about the others.
	// Without either, local stays and the conflict is open.
	Decisions map[string]regraft.Side
	Policy    merge.Policy

	// origin is nil unless an Engine made the request.
	origin *requestOrigin
}

// requestOrigin gives the strategies of this package the source, renderer and options of the engine
// that made a request. Nothing in it changes.
type requestOrigin struct {
	engine *Engine
	inputs inputs
	// unrendered is nil for a merge that only looks for a recorded conflict.
	unrendered *unrender.Result
}

// content returns the package to work on. A strategy that wraps another may have changed Local and not Unrendered.
func (r Request) content() (*regraft.Package, error) {
	switch {
	case r.Unrendered == nil:
		return r.Local.Content, nil
	case r.origin != nil && r.origin.unrendered != nil && r.Unrendered == r.origin.unrendered.Unrendered.Content:
		return r.origin.unrendered.Strip(r.Local.Content, nil)
	}
	return r.Unrendered, nil
}

// mergeOptions returns the options of a merge for this request, but for its decisions and policy.
func (r Request) mergeOptions() []merge.Option {
	if r.origin == nil {
		return nil
	}
	return append([]merge.Option{model.WithCache[merge.Option](r.origin.inputs.cache)}, r.origin.engine.mergeOptions...)
}

// mergeUpstream merges the inputs whatever the package's strategy is, and leaves the lock alone.
// Conflicts that the decisions do not settle stay open.
func (e *Engine) mergeUpstream(ctx context.Context, in inputs, decisions map[string]regraft.Side) (combined, error) {
	req := Request{Local: in.local.Revision, Base: in.base, Target: in.target, Decisions: decisions, origin: &requestOrigin{engine: e, inputs: in}}
	return e.combine(ctx, in, req, Merge())
}
