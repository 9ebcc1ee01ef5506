package update

import (
	"cmp"
	"context"

	"github.com/regraft/regraft"
)

// Strategy combines a package with a new version of its upstream.
// It must be safe for concurrent use.
type Strategy interface {
	// Update sets the result's Package and Strategy, and whatever it has to report. The [Engine]
	// does the rest: it moves the lock, renders, records open conflicts and extends the task list.
	Update(ctx context.Context, req Request) (*Result, error)
}

// Request is what a [Strategy] works on.
type Request struct {
	// Local is the customised package.
	Local Revision
	// Base is the upstream that Local was last taken from, and Target the one to bring it to.
	Base, Target Snapshot
	// Ref is what the package follows from now on. It resolved to Target's lock.
	Ref regraft.Ref

	// Decisions settle conflicts by ID or Subject, and Policy is asked about the others.
	// Without either, local stays and the conflict is open.
	Decisions map[string]regraft.Side
	Policy    func(regraft.Conflict) (regraft.Side, error)

	engine  *Engine          // with the options of this call
	kptfile *regraft.Kptfile // Local's
}

// decide settles a conflict that arose outside a merge, in the way that a merge would.
func (r Request) decide(conflict regraft.Conflict) (regraft.Conflict, error) {
	side := cmp.Or(r.Decisions[conflict.ID], r.Decisions[conflict.Subject])
	if side == "" && r.Policy != nil {
		var err error
		if side, err = r.Policy(conflict); err != nil {
			return conflict, err
		}
	}
	conflict.Kept, conflict.Settled = cmp.Or(side, regraft.Local), side != ""
	return conflict, nil
}
