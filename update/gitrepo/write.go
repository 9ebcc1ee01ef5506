package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
	"github.com/regraft/regraft/update/gitrepo/internal/wire"
)

// A commit and its push take usualBatchSize operations, unless a write to every package would then need more than
// mostBatches. Each commit costs a root tree, while Porch parses a commit's whole message for each package in it.
const usualBatchSize, mostBatches = 500, 40

// Write performs the operations in batches. Each batch is one push, and as few commits as can be.
// If another writer gets there first, its operations are checked again and those that still hold
// are pushed anew.
//
// A new workspace, and the last part of a new package, must be DNS labels, or Porch could not serve
// them. Publishing is refused if it would overwrite changes that only the main branch has, or bring
// back a package that was deleted there.
func (s *Store) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	return s.writeAll(ctx, ops, func(repo *openRepo, all []*operation) error {
		v := &snapshot{repo, s}
		for len(all) > 0 {
			if err := v.refresh(ctx); err != nil {
				return err
			}
			size := min(len(all), max(usualBatchSize, (len(v.refs)+len(all))/mostBatches))
			if err := v.writeBatch(ctx, all[:size]); err != nil {
				return err
			}
			all = all[size:]
		}
		return nil
	})
}

// writeBatch writes operations for which the refs have just been listed.
func (v *snapshot) writeBatch(ctx context.Context, batch []*operation) error {
	return writeSplitting(batch, func(part []*operation, tries int) error {
		if len(part) < len(batch) {
			if err := v.refresh(ctx); err != nil {
				return err
			}
		}
		return v.write(ctx, part, tries)
	})
}

// pendingOp is an operation with its effect, which is computed again for each attempt.
type pendingOp struct {
	*operation
	effect
	// taskList is the operation's as it is stored, or else taskListErr says why it cannot be.
	taskList    []byte
	taskListErr error
}

func unfinished(changes []*pendingOp) []*pendingOp {
	return slices.DeleteFunc(slices.Clone(changes), func(c *pendingOp) bool { return c.done })
}

// write pushes a batch. An operation fails once the server has blamed one of its refs maxTries times.
func (v *snapshot) write(ctx context.Context, batch []*operation, maxTries int) error {
	changes, deleteLater := make([]*pendingOp, len(batch)), false
	parallel.Compute(len(batch), func(i int) {
		changes[i] = &pendingOp{operation: batch[i]}
		changes[i].taskList, changes[i].taskListErr = encodeTasks(batch[i].op.Tasks)
	})
	for pending, races, tries := changes, 0, 0; len(pending) > 0; pending = unfinished(pending) {
		tx, err := v.prepare(ctx, pending)
		if err != nil {
			return err
		}
		if len(tx.changes) == 0 {
			break
		}
		refused, err := tx.push(ctx, deleteLater)
		if err != nil {
			return err
		}
		if len(refused) > 0 {
			if err := backOff(ctx, races+tries); err != nil {
				return err
			}
		}
		if len(unfinished(pending)) == 0 && !slices.ContainsFunc(changes, (*pendingOp).created) {
			break
		}
		if err := v.refresh(ctx); err != nil {
			return err
		}
		switch {
		case len(refused) == 0:
		case tx.lostRace(refused) && races == maxRaces:
			return errTooManyRaces
		case tx.lostRace(refused):
			races++
		case !deleteLater && v.isRemote() && tx.blamesCleanup(refused):
			deleteLater = true
		default:
			tries++
			if tx.failRefused(refused, tries, maxTries) {
				tries = 0
			}
		}
	}
	return v.withdrawDuplicates(ctx, changes)
}

// push finishes the changes that get through, and returns the refs that held up the others.
// With deleteLater, the refs that are no longer needed go in a push of their own, which may fail.
func (tx *transaction) push(ctx context.Context, deleteLater bool) (gitdb.Refusals, error) {
	if tx.store.notAtomic.Load() {
		return tx.pushInSteps(ctx)
	}
	refused, err := tx.repo.push(ctx, tx.objects, tx.updates(!deleteLater), true)
	if errors.Is(err, wire.ErrNotAtomic) {
		tx.store.notAtomic.Store(true)
		return tx.pushInSteps(ctx)
	}
	if err != nil || len(refused) > 0 {
		return refused, err
	}
	for _, c := range tx.changes {
		tx.markDone(c)
	}
	if deleteLater {
		return nil, tx.deleteObsoleteRefs(ctx)
	}
	return nil, nil
}

// pushInSteps orders the updates so that stopping anywhere loses nothing: first the main branch,
// then the ref that decides each change, and last the refs that are no longer needed.
func (tx *transaction) pushInSteps(ctx context.Context) (gitdb.Refusals, error) {
	if tx.main.Old != tx.main.New {
		if refused, err := tx.repo.push(ctx, tx.objects, []gitdb.Update{tx.main}, false); err != nil || len(refused) > 0 {
			return refused, err
		}
	}
	var deciding []gitdb.Update
	for _, c := range tx.changes {
		deciding = append(deciding, c.updates[0])
	}
	refused, err := tx.repo.push(ctx, tx.objects, deciding, false)
	if err != nil {
		return nil, err
	}
	for _, c := range tx.changes {
		if _, failed := refused[c.updates[0].Name]; !failed {
			tx.markDone(c)
		}
	}
	return refused, tx.deleteObsoleteRefs(ctx)
}

// deleteObsoleteRefs cleans up after the changes that are done. A ref that stays is only a warning.
func (tx *transaction) deleteObsoleteRefs(ctx context.Context) error {
	var deletions []gitdb.Update
	for _, c := range tx.changes {
		if c.done {
			deletions = append(deletions, c.updates[1:]...)
		}
	}
	if len(deletions) == 0 {
		return nil
	}
	kept, err := tx.repo.push(ctx, tx.objects, deletions, false)
	for _, c := range tx.changes {
		for _, u := range c.updates {
			if reason, ok := kept[u.Name]; ok {
				c.result.Warnings = append(c.result.Warnings, fmt.Sprintf("%s was not deleted: %s", u.Name, reason))
			}
		}
	}
	return err
}

// blamesCleanup reports whether the server objects to deleting a ref that is no longer needed.
func (tx *transaction) blamesCleanup(refused gitdb.Refusals) bool {
	return slices.ContainsFunc(unfinished(tx.changes), func(c *pendingOp) bool {
		return slices.ContainsFunc(c.updates[1:], func(u gitdb.Update) bool { return refused[u.Name] != "" })
	})
}

func (tx *transaction) markDone(c *pendingOp) {
	if c.done = true; c.after == nil {
		return
	}
	tx.store.cacheDirectory(c.after.commit, c.after.pkg, c.after.directory)
	c.result.Entry, c.result.Err = tx.store.entry(c.after)
}

// lostRace reports whether a refused ref has moved since the transaction was prepared.
func (tx *transaction) lostRace(refused gitdb.Refusals) bool {
	return slices.ContainsFunc(tx.updates(true), func(u gitdb.Update) bool {
		_, isRefused := refused[u.Name]
		return isRefused && tx.hash(u.Name) != u.Old
	})
}

// failRefused fails the changes that the repository keeps refusing, so that the rest can go through.
func (tx *transaction) failRefused(refused gitdb.Refusals, tries, maxTries int) (gaveUp bool) {
	pending, allBlamed := unfinished(tx.changes), true
	for _, c := range pending {
		updates := c.updates
		if c.onMain != nil || tx.main.Old.IsZero() {
			updates = append([]gitdb.Update{tx.main}, updates...)
		}
		blamed := slices.IndexFunc(updates, func(u gitdb.Update) bool { return refused[u.Name] != "" })
		switch {
		case blamed >= 0 && tries >= maxTries:
			c.fail(fmt.Errorf("%s was refused: %s", updates[blamed].Name, refused[updates[blamed].Name]))
		case tries >= triesIfUnexplained:
			c.fail(errors.New("the server refuses the push and does not say why; it may have a stale lock file, so see its log"))
		}
		gaveUp, allBlamed = gaveUp || c.done, allBlamed && blamed >= 0
	}
	for _, c := range pending {
		c.refusedWithOthers = gaveUp && allBlamed && tx.isRemote()
	}
	return gaveUp
}

func (c *pendingOp) created() bool {
	return c.op.Action == update.Create && c.done && c.result.Err == nil
}

// withdrawDuplicates closes a gap in git's compare-and-set. A push can demand that its draft branch
// is absent, but not that nobody has meanwhile made the same draft and moved it to a later stage.
func (v *snapshot) withdrawDuplicates(ctx context.Context, changes []*pendingOp) error {
	var updates []gitdb.Update
	for _, c := range changes {
		if !c.created() || v.hash(c.after.ref()) != c.after.commit {
			continue
		}
		revisions, err := v.revisionsOf(c.after.pkg)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(revisions, func(r *revision) bool { return r.workspace == c.after.workspace && r.lifecycle != c.after.lifecycle }) {
			updates = append(updates, gitdb.Update{Name: c.after.ref(), Old: c.after.commit})
			c.fail(errWorkspaceTaken)
		}
	}
	if len(updates) == 0 {
		return nil
	}
	_, err := v.repo.push(ctx, v.db.NewBuilder(), updates, false)
	return err
}
