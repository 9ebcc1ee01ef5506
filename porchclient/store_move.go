package porchclient

import (
	"context"
	"errors"
	"fmt"
	"maps"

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
	var reviewed *Resources
	if len(steps) > 1 && rev.record() != nil {
		if reviewed, err = s.readAt(ctx, rev.RevisionInfo); err != nil {
			return update.WriteResult{}, err
		}
	}
	for _, step := range steps {
		if reviewed != nil && rev.Lifecycle == regraft.Proposed {
			if held, err := s.checkProposal(ctx, rev, reviewed.Content); held != "" || err != nil {
				return update.WriteResult{Entry: newEntry(rev), Held: held}, err
			}
		}
		if rev, err = step(ctx, rev); errors.Is(err, ErrLifecycle) {
			err = fmt.Errorf("%w: %w", update.ErrStale, err)
		}
		if err != nil {
			return update.WriteResult{}, err
		}
	}
	return update.WriteResult{Entry: newEntry(rev)}, nil
}

// checkProposal returns why an upgrade's proposal must not be approved, or "". Porch renders a draft
// once more when it is proposed, and a function that is not idempotent then changes its own output.
func (s *Store) checkProposal(ctx context.Context, proposal *Revision, reviewed *regraft.Package) (string, error) {
	proposed, err := s.readAt(ctx, proposal.RevisionInfo)
	if err != nil {
		return "", err
	}
	before, after := valuesOf(reviewed), valuesOf(proposed.Content)
	either := maps.Clone(before)
	maps.Copy(either, after)
	changed := either.placesWhere(func(key valueKey) bool { return !after.equalAt(before, key) })
	if changed == "" {
		return "", nil
	}
	return "is only proposed, since Porch rendered it again on the way and that changed " + changed +
		"; approve it if that is right, or else reject it and make the function idempotent", nil
}
