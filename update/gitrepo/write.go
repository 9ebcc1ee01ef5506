package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
	"github.com/regraft/regraft/update/gitrepo/internal/wire"
)

const (
	// maxBatch is the most operations in one commit and push. Each commit costs a root tree, while
	// Porch parses a commit's whole message for each package in it.
	maxBatch = 500
	// maxRaces is how often in a row another writer may get there first.
	maxRaces = 100
	// A refusal that no moved ref explains can be another writer's lock, so it is tried again.
	// A lock is the likely cause when the server blames no ref.
	triesIfBlamed, triesIfUnexplained = 3, 10
)

// Write performs the operations in batches. Each batch is one push, and as few commits as can be.
// If another writer gets there first, its operations are checked again and those that still hold
// are pushed anew.
//
// A new workspace, and the last part of a new package, must be DNS labels, or Porch could not serve
// them. Publishing is refused if it would overwrite changes that only the main branch has.
func (s *Store) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	v, err := s.open(ctx)
	if err != nil {
		return nil, inRepository(s.url, err)
	}
	results, packages := make([]update.WriteResult, len(ops)), map[string]bool{}
	var changes []*pendingOp
	for i := range ops {
		c := &pendingOp{op: &ops[i], result: &results[i]}
		if packages[c.op.Revision.Package] {
			c.fail(errors.New("an earlier operation of this write is for the same package; write them one after the other"))
			continue
		}
		packages[c.op.Revision.Package] = true
		changes = append(changes, c)
	}
	for batch := range slices.Chunk(changes, maxBatch) {
		if err := v.write(ctx, batch); err != nil {
			return nil, inRepository(s.url, err)
		}
	}
	return results, nil
}

// pendingOp is an operation that is being written, with its result.
type pendingOp struct {
	op     *update.Operation
	result *update.WriteResult
	done   bool
	// effect is computed again for each attempt.
	effect
}

func (c *pendingOp) fail(err error) {
	c.done, *c.result = true, update.WriteResult{Err: aboutRevision(c.op.Revision, err)}
}

func unfinished(changes []*pendingOp) []*pendingOp {
	return slices.DeleteFunc(slices.Clone(changes), func(c *pendingOp) bool { return c.done })
}

func (v *snapshot) write(ctx context.Context, changes []*pendingOp) error {
	unlock, err := v.repo.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := v.refresh(ctx); err != nil {
		return err
	}
	for pending, races, tries := changes, 0, 0; len(pending) > 0; pending = unfinished(pending) {
		tx, err := v.prepare(ctx, pending)
		if err != nil {
			return err
		}
		if len(tx.changes) == 0 {
			break
		}
		refused, err := tx.push(ctx)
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
		case !tx.lostRace(refused):
			if tries++; tx.failRefused(refused, tries) {
				tries = 0
			}
		case races == maxRaces:
			return fmt.Errorf("other writers got there first %d times; try again when they are done", races)
		default:
			races++
		}
	}
	return v.withdrawDuplicates(ctx, changes)
}

// backOff waits for a random time, so that writers that collided do not collide again.
func backOff(ctx context.Context, attempt int) error {
	longest := 20 * time.Millisecond << min(attempt, 6)
	select {
	case <-time.After(longest/2 + rand.N(longest/2)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// push finishes the changes that get through, and returns the refs that held up the others.
func (tx *transaction) push(ctx context.Context) (gitdb.Refusals, error) {
	if !tx.store.notAtomic.Load() {
		refused, err := tx.repo.push(ctx, tx.objects, tx.updates(), true)
		if !errors.Is(err, wire.ErrNotAtomic) {
			if err == nil && len(refused) == 0 {
				for _, c := range tx.changes {
					tx.markDone(c)
				}
			}
			return refused, err
		}
		tx.store.notAtomic.Store(true)
	}
	return tx.pushInSteps(ctx)
}

// pushInSteps orders the updates so that stopping anywhere loses nothing: first the main branch,
// then the ref that decides each change, and last the refs that are no longer needed.
func (tx *transaction) pushInSteps(ctx context.Context) (gitdb.Refusals, error) {
	if tx.main.Old != tx.main.New {
		if refused, err := tx.repo.push(ctx, tx.objects, []gitdb.Update{tx.main}, false); err != nil || len(refused) > 0 {
			return refused, err
		}
	}
	var deciding, tidying []gitdb.Update
	for _, c := range tx.changes {
		deciding = append(deciding, c.updates[0])
	}
	refused, err := tx.repo.push(ctx, tx.objects, deciding, false)
	if err != nil {
		return nil, err
	}
	for _, c := range tx.changes {
		if _, failed := refused[c.updates[0].Name]; !failed {
			tidying = append(tidying, c.updates[1:]...)
			tx.markDone(c)
		}
	}
	if len(tidying) == 0 {
		return refused, nil
	}
	kept, err := tx.repo.push(ctx, tx.objects, tidying, false)
	for _, c := range tx.changes {
		for _, u := range c.updates {
			if reason, ok := kept[u.Name]; ok {
				c.result.Warnings = append(c.result.Warnings, fmt.Sprintf("%s was not deleted: %s", u.Name, reason))
			}
		}
	}
	return refused, err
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
	return slices.ContainsFunc(tx.updates(), func(u gitdb.Update) bool {
		_, isRefused := refused[u.Name]
		return isRefused && tx.hash(u.Name) != u.Old
	})
}

// failRefused fails the changes that the repository keeps refusing, so that the rest can go through.
func (tx *transaction) failRefused(refused gitdb.Refusals, tries int) (gaveUp bool) {
	for _, c := range unfinished(tx.changes) {
		updates := c.updates
		if c.onMain != nil || tx.main.Old.IsZero() {
			updates = append([]gitdb.Update{tx.main}, updates...)
		}
		blamed := slices.IndexFunc(updates, func(u gitdb.Update) bool { return refused[u.Name] != "" })
		switch {
		case blamed >= 0 && tries >= triesIfBlamed:
			c.fail(fmt.Errorf("%s was refused: %s", updates[blamed].Name, refused[updates[blamed].Name]))
		case tries >= triesIfUnexplained:
			c.fail(errors.New("the server refuses the push and does not say why; it may have a stale lock file, so see its log"))
		}
		gaveUp = gaveUp || c.done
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
