package update

import (
	"cmp"
	"context"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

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
	Policy    merge.Policy

	engine  *Engine          // with the options of this call
	kptfile *regraft.Kptfile // Local's
	records map[string]record
	lasting lastingDecisions
	// inPlace says that the operation is no update, and leaves the lock alone.
	inPlace bool
	// pins are those that Local's subpackages had when it stood on Base.
	pins subpackagePins
	// ownSides says that Base and Target were made for this package alone, and are not worth caching.
	ownSides   bool
	derivation *derivation
	// task is the clone or update task that a caller of UpdateTasks wrote, or nil.
	task *tasks.Task
	// probe says that only the conflicts are wanted, so validators need not run.
	probe bool
}

// newRequest returns a request that has no base and no target yet.
func (e *Engine) newRequest(rev Revision) (Request, error) {
	kptfile, err := rev.Content.Kptfile()
	if err != nil {
		return Request{}, err
	}
	pins, err := pinsOf(rev.Content)
	if err != nil {
		return Request{}, err
	}
	req := Request{Local: rev, Decisions: e.decisions, Policy: e.policy, engine: e, kptfile: kptfile, pins: pins}
	if req.records, err = recordsOf(kptfile); err != nil {
		return Request{}, err
	}
	if req.lasting, err = lastingDecisionsOf(kptfile); err != nil {
		return Request{}, err
	}
	return req.withLastingDecisions(), nil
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
	return conflict, checkSide(conflict.ID, conflict.Kept)
}

func checkSide(id string, side regraft.Side) error {
	if side != regraft.Local && side != regraft.Upstream {
		return fmt.Errorf("the decision for %s is %q; choose %q or %q", id, side, regraft.Local, regraft.Upstream)
	}
	return nil
}

// merge merges whatever the strategy is, and leaves every conflict open.
func (r Request) merge(ctx context.Context) (*Result, error) {
	r.Decisions, r.Policy = nil, nil
	return r.mergeAsDecided(ctx)
}

// mergeAsDecided merges whatever the strategy is, and leaves the lock alone.
func (r Request) mergeAsDecided(ctx context.Context) (*Result, error) {
	aligned, ofSubpackages, err := r.alignSubpackages(ctx)
	if err != nil {
		return nil, err
	}
	res, err := Merge().Update(ctx, aligned)
	if err != nil {
		return nil, err
	}
	res.addSubpackageConflicts(ofSubpackages)
	return res, nil
}
