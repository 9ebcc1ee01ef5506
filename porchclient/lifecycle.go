package porchclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

const approval = "approval"

// Propose puts a Draft up for approval. Like porchctl, and unlike the server, it refuses one that
// is not ready. Porch renders the package once more on the way.
func (c *Client) Propose(ctx context.Context, rev *Revision) (*Revision, error) {
	if err := errors.Join(rev.requireLifecycle("proposed", regraft.Draft), rev.Ready()); err != nil {
		return nil, err
	}
	return c.patch(ctx, rev, regraft.Proposed, "")
}

// Approve publishes a Proposed revision, and refuses one that is not ready.
func (c *Client) Approve(ctx context.Context, rev *Revision) (*Revision, error) {
	// Porch drops changes to the gates of a Proposed revision, so only what it holds counts.
	if err := errors.Join(rev.requireLifecycle("approved", regraft.Proposed), newRevision(rev.read).Ready()); err != nil {
		return nil, err
	}
	return c.patch(ctx, rev, regraft.Published, approval)
}

// Reject takes a Proposed revision back to Draft, or a DeletionProposed one back to Published.
func (c *Client) Reject(ctx context.Context, rev *Revision) (*Revision, error) {
	if err := rev.requireLifecycle("rejected", regraft.Proposed, regraft.DeletionProposed); err != nil {
		return nil, err
	}
	if rev.Lifecycle == regraft.DeletionProposed {
		return c.patch(ctx, rev, regraft.Published, "")
	}
	return c.patch(ctx, rev, regraft.Draft, "")
}

// ProposeDeletion allows a Published revision to be deleted.
func (c *Client) ProposeDeletion(ctx context.Context, rev *Revision) (*Revision, error) {
	if err := rev.requireLifecycle("proposed for deletion", regraft.Published); err != nil {
		return nil, err
	}
	return c.patch(ctx, rev, regraft.DeletionProposed, "")
}

// Delete removes a revision that is not Published, unless it has changed since it was read.
// Porch has no conditional delete, so that check is a request of its own, just before.
func (c *Client) Delete(ctx context.Context, rev *Revision) error {
	now, err := c.Get(ctx, rev.Name)
	if err != nil {
		return err
	}
	if now.Token != rev.Token || now.Lifecycle != rev.Lifecycle {
		return fmt.Errorf("deleting %s: %w", rev.Name, update.ErrStale)
	}
	// A Porch without its webhook would delete a Published revision.
	if err := now.requireLifecycle("deleted", regraft.Draft, regraft.Proposed, regraft.DeletionProposed); err != nil {
		return err
	}
	landed := func(ctx context.Context) (bool, error) {
		after, err := c.Get(ctx, rev.Name)
		if errors.Is(err, regraft.ErrNotFound) {
			return true, nil
		}
		if err == nil && after.Token != rev.Token {
			err = update.ErrStale
		}
		return false, err
	}
	if err := c.do(ctx, request{method: http.MethodDelete, collection: revisions, name: rev.Name, landed: landed}, nil); err != nil {
		return fmt.Errorf("deleting %s: %w", rev.Name, err)
	}
	return nil
}

func (r *Revision) requireLifecycle(action string, lifecycles ...regraft.Lifecycle) error {
	if slices.Contains(lifecycles, r.Lifecycle) {
		return nil
	}
	return fmt.Errorf("%w: %s is %s, and must be one of %v to be %s", ErrLifecycle, r.Name, r.Lifecycle, lifecycles, action)
}
