package update

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/derived"
)

// derivation works out, when first asked, what functions derived in the local package of a request.
type derivation struct {
	req    Request
	values *derived.Values
	// merged is what the update would make of the package had nobody edited it, and
	// localValues what local holds in the conflicts of that merge, by subject.
	merged      *regraft.Package
	localValues map[string][]regraft.Value
	warnings    []string
}

// derive renders the base. If that fails, every difference from it counts as an edit.
func (d *derivation) derive(ctx context.Context) (*derived.Values, error) {
	if d.values != nil {
		return d.values, nil
	}
	req := d.req
	base, err := req.Base.marked(ctx)
	if err != nil {
		return nil, err
	}
	if base.Len() == 0 {
		d.values = derived.None(base)
		return d.values, nil
	}
	mandated, err := d.lastMandated(ctx)
	if err == nil {
		d.values, err = derived.Render(ctx, req.engine.renderer, base, req.Local.Content, mandated)
	}
	if err != nil {
		d.values = derived.None(base)
		d.warnings = append(d.warnings, fmt.Sprintf("the base does not render with this package's pipeline, "+
			"so what functions made here counts as an edit: %v", err))
	}
	return d.values, ctx.Err()
}

// lastMandated returns the mutators that the package was last rendered with besides its own. A pin
// knows best, since the repository's settings may have changed.
func (d *derivation) lastMandated(ctx context.Context) ([]regraft.Function, error) {
	for _, task := range slices.Backward(d.req.Local.Tasks) {
		if task.Pin != nil && task.Pin.Rendered {
			return task.Pin.Mandated, nil
		}
	}
	mandated, err := d.req.engine.mandated(ctx, d.req.Local.Content, d.req.Base.Lock)
	return mandated.Mutators, err
}

// unedited returns what the update would make of the package had nobody edited it.
func (d *derivation) unedited(ctx context.Context) (*regraft.Package, error) {
	if d.merged != nil {
		return d.merged, nil
	}
	values, err := d.derive(ctx)
	if err != nil {
		return nil, err
	}
	d.merged, d.localValues, err = d.req.mergeInstead(ctx, values.Package)
	return d.merged, err
}

// explains reports whether local's part in a conflict is the work of functions alone.
func (d *derivation) explains(ctx context.Context, conflict regraft.Conflict) (bool, error) {
	_, err := d.unedited(ctx)
	return slices.ContainsFunc(d.localValues[conflict.Subject], func(value regraft.Value) bool { return derived.Explains(conflict, value) }), err
}

// mergeInstead merges with another local package, and returns its values in the conflicts, by subject.
func (r Request) mergeInstead(ctx context.Context, local *regraft.Package) (*regraft.Package, map[string][]regraft.Value, error) {
	r.Local = Revision{Content: local}
	merged, err := r.merge(ctx)
	if err != nil {
		return nil, nil, err
	}
	values := map[string][]regraft.Value{}
	for _, conflict := range merged.Conflicts {
		values[conflict.Subject] = append(values[conflict.Subject], conflict.Local)
	}
	return merged.Package, values, nil
}

// withoutDerived returns the local package with the base's version of each file that only functions changed.
func (r Request) withoutDerived(ctx context.Context) (*regraft.Package, error) {
	if r.engine == nil || r.engine.renderer == nil {
		return r.Local.Content, nil
	}
	d := r.derivation
	if d == nil {
		d = &derivation{req: r}
	}
	values, err := d.derive(ctx)
	if err != nil {
		return nil, err
	}
	return values.Without(r.Local.Content)
}

// combineAndRender runs the strategy and then the functions, so that neither takes what functions
// derived for an edit, nor overwrites an edit in silence.
func (e *Engine) combineAndRender(ctx context.Context, req Request, strategy Strategy) (*Result, error) {
	if e.renderer == nil {
		return e.combine(ctx, req, strategy)
	}
	req.derivation = &derivation{req: req}
	u := &renderedUpdate{req: req, strategy: strategy, answers: map[question]regraft.Side{}, stands: map[string]bool{}}
	for {
		try, err := u.attempt(ctx, nil)
		if err != nil {
			return nil, err
		}
		standing, err := u.notSetByRender(ctx, try)
		if err != nil {
			return nil, err
		}
		if len(standing) == 0 {
			try.dropYielded()
			return try.res, req.finishRendering(ctx, try.rendering, try.res)
		}
		maps.Copy(u.stands, standing)
	}
}

// renderedUpdate finds out which conflicts are only with derived values. It gives each of these to
// upstream, renders, and tries again if the render turns out not to set one of those fields.
type renderedUpdate struct {
	req      Request
	strategy Strategy
	// answers keeps the policy from being asked the same thing in each attempt.
	answers map[question]regraft.Side
	// stands holds the IDs of conflicts that are real though local's value is derived.
	stands map[string]bool
}

type question struct {
	id    string
	task  int
	local regraft.Value
}

func questionOf(c regraft.Conflict) question { return question{c.ID, c.Task, c.Local} }

type attempt struct {
	res       *Result
	rendering *rendering
	// yielded are the conflicts that went to upstream because local's value is derived.
	yielded map[question]regraft.Conflict
}

// attempt combines and renders. The conflicts whose IDs are in hold keep local's value, unasked.
func (u *renderedUpdate) attempt(ctx context.Context, hold map[string]bool) (*attempt, error) {
	try, req := &attempt{yielded: map[question]regraft.Conflict{}}, u.req
	req.Policy = func(conflict regraft.Conflict) (regraft.Side, error) {
		if hold[conflict.ID] {
			return regraft.Local, nil
		}
		if !u.stands[conflict.ID] {
			if isDerived, err := req.derivation.explains(ctx, conflict); isDerived || err != nil {
				try.yielded[questionOf(conflict)] = conflict
				return regraft.Upstream, err
			}
		}
		return u.ask(conflict)
	}
	var err error
	if try.res, err = req.engine.combine(ctx, req, u.strategy); err != nil {
		return nil, err
	}
	try.rendering, err = req.engine.startRendering(ctx, try.res.Package, req.Target.Lock)
	return try, err
}

func (u *renderedUpdate) ask(conflict regraft.Conflict) (side regraft.Side, err error) {
	side, asked := u.answers[questionOf(conflict)]
	if !asked && u.req.Policy != nil {
		if side, err = u.req.Policy(conflict); err == nil {
			u.answers[questionOf(conflict)] = side
		}
	}
	return side, err
}

// notSetByRender returns the IDs of the yielded conflicts whose fields the new render leaves alone.
// A function that sets a field changes upstream's value there, or else local's.
func (u *renderedUpdate) notSetByRender(ctx context.Context, try *attempt) (map[string]bool, error) {
	doubtful := slices.DeleteFunc(slices.Collect(maps.Values(try.yielded)), func(c regraft.Conflict) bool { return c.Kind == regraft.DeletedUpstream })
	if len(doubtful) == 0 {
		return nil, nil
	}
	_, after, err := u.req.mergeInstead(ctx, try.rendering.output.Package)
	if err != nil {
		return nil, err
	}
	if doubtful = slices.DeleteFunc(doubtful, func(c regraft.Conflict) bool { return len(after[c.Subject]) > 0 }); len(doubtful) == 0 {
		return nil, nil
	}
	held, err := u.attempt(ctx, idsOf(doubtful))
	if err != nil {
		return idsOf(doubtful), ctx.Err() // if it is a fault of the package, the next attempt meets it too
	}
	if _, after, err = u.req.mergeInstead(ctx, held.rendering.output.Package); err != nil {
		return nil, err
	}
	return idsOf(slices.DeleteFunc(doubtful, func(c regraft.Conflict) bool { return !slices.Contains(after[c.Subject], c.Local) })), nil
}

func idsOf(conflicts []regraft.Conflict) map[string]bool {
	ids := map[string]bool{}
	for _, conflict := range conflicts {
		ids[conflict.ID] = true
	}
	return ids
}

// dropYielded takes the conflicts with derived values out of the report. A deletion stays in it as a change.
func (a *attempt) dropYielded() {
	listed := map[regraft.Location]bool{}
	for _, change := range a.res.Changes {
		listed[change.Location] = true
	}
	a.res.Conflicts = slices.DeleteFunc(a.res.Conflicts, func(c regraft.Conflict) bool {
		_, yielded := a.yielded[questionOf(c)]
		if yielded && c.Kind == regraft.DeletedUpstream && !listed[c.Location] {
			a.res.Changes = append(a.res.Changes, regraft.Change{Kind: regraft.Removed, Location: c.Location, Base: c.Base, Local: c.Local})
		}
		return yielded
	})
}
