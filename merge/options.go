package merge

import (
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
)

// Option changes how a merge works.
type Option func(*options)

type options struct {
	model.MergeSettings
	policy       Policy
	decisions    map[string]regraft.Side
	crds         *model.Package
	mirrors      []regraft.Mirror
	withoutMarks bool
}

func (o options) with(opts []Option) (options, error) {
	for _, opt := range opts {
		opt(&o)
	}
	for _, mirror := range o.mirrors {
		if err := mirror.Validate(); err != nil {
			return o, err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(o.decisions)) {
		if err := model.CheckSide(id, o.decisions[id]); err != nil {
			return o, err
		}
	}
	return o, nil
}

// OnConflict sets the policy for conflicts that no decision settles.
// Without one, local stays and the conflict is open.
func OnConflict(policy Policy) Option {
	return func(o *options) { o.policy = policy }
}

// WithDecisions settles conflicts by their ID or, failing that, their Subject.
// A decision that matches no conflict is passed over.
func WithDecisions(decisions map[string]regraft.Side) Option {
	return func(o *options) { o.decisions = decisions }
}

// WithCRDs gives the list keys of custom resources whose definitions are not in the package.
func WithCRDs(crds *regraft.Package) Option {
	definitions := model.Read(crds)
	return func(o *options) { o.crds = definitions }
}

// WithoutMarks writes no tracking marks on the resources that arrive. Marks that are there stay.
func WithoutMarks() Option {
	return func(o *options) { o.withoutMarks = true }
}

// Policy chooses the side to keep, which settles the conflict. It may return "" to keep local and
// leave the conflict open. An error ends the merge.
//
// It is called once for each conflict, in a fixed order. The conflict's Line is still that of the
// local file.
type Policy func(regraft.Conflict) (regraft.Side, error)

// KeepLocal is the [Policy] that settles every conflict for local.
func KeepLocal(regraft.Conflict) (regraft.Side, error) { return regraft.Local, nil }

// TakeUpstream is the [Policy] that settles every conflict for upstream.
func TakeUpstream(regraft.Conflict) (regraft.Side, error) { return regraft.Upstream, nil }

// Fail is the [Policy] that refuses a merge with conflicts. The [*ConflictError] lists all of them.
func Fail(conflict regraft.Conflict) (regraft.Side, error) {
	return "", &ConflictError{Conflicts: []regraft.Conflict{conflict}}
}

// ConflictError says that a merge was refused because of its conflicts.
type ConflictError struct {
	Conflicts []regraft.Conflict
}

func (e *ConflictError) Error() string {
	const shown = 3
	var places []string
	for _, conflict := range e.Conflicts {
		if !conflict.Settled {
			places = append(places, conflict.Location.String())
		}
	}
	return "upstream changes conflict with local ones (" + prose.Abridge(places, shown, "; ") +
		"); decide them, or choose a policy that keeps one side"
}
