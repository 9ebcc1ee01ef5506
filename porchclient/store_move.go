package porchclient

import (
	"context"
	"errors"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func (s *Store) move(ctx context.Context, op update.Operation, rev *Revision, revisions history) (update.WriteResult, error) {
	var steps []func(context.Context, *Revision) (*Revision, error)
	type transition struct{ from, to regraft.Lifecycle }
	switch (transition{rev.Lifecycle, op.Lifecycle}) {
	case transition{regraft.Draft, regraft.Proposed}:
		steps = append(steps, s.client.Propose)
	case transition{regraft.Draft, regraft.Published}:
		steps = append(steps, s.client.Propose, s.client.Approve)
	case transition{regraft.Proposed, regraft.Published}:
		steps = append(steps, s.client.Approve)
	case transition{regraft.Proposed, regraft.Draft}, transition{regraft.DeletionProposed, regraft.Published}:
		steps = append(steps, s.client.Reject)
	case transition{regraft.Published, regraft.DeletionProposed}:
		steps = append(steps, s.client.ProposeDeletion)
	default:
		return update.WriteResult{}, fmt.Errorf("%w: %s is %s, and cannot become %s", ErrLifecycle, rev.Name, rev.Lifecycle, op.Lifecycle)
	}
	var err error
	if op.Lifecycle == regraft.Published && !isPublished(rev.Lifecycle) {
		if err = revisions.checkParent(op.Parent); err != nil {
			return update.WriteResult{}, err
		}
	}
	for _, step := range steps {
		if rev, err = step(ctx, rev); errors.Is(err, ErrLifecycle) {
			err = fmt.Errorf("%w: %w", update.ErrStale, err)
		}
		if err != nil {
			return update.WriteResult{}, err
		}
	}
	return update.WriteResult{Entry: newEntry(rev)}, nil
}
