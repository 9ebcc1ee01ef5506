package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/regraft/regraft/update"
)

const (
	// maxRaces is how often in a row another writer may get there first.
	maxRaces = 100
	// A refusal that no moved ref explains can be another writer's lock, so it is tried again.
	// A lock is the likely cause when the server blames no ref.
	triesIfBlamed, triesIfUnexplained = 3, 10
	// maxRefusedParts ends the splitting of a batch of which the server has taken no part at all.
	maxRefusedParts = 64
)

var errTooManyRaces = fmt.Errorf("other writers got there first %d times; try again when they are done", maxRaces)

// operation is an [update.Operation] that is being written, with its result.
type operation struct {
	op     *update.Operation
	result *update.WriteResult
	done   bool
	// refusedWithOthers says that the server refused the whole push, so the cause may be another package.
	refusedWithOthers bool
}

func (o *operation) fail(err error) {
	o.done, *o.result = true, update.WriteResult{Err: aboutRevision(o.op.Revision, err)}
}

// writeAll has write perform the operations, while no other regraft writes to a local repository.
func (s *storeRepo) writeAll(
	ctx context.Context, ops []update.Operation, write func(*openRepo, []*operation) error,
) ([]update.WriteResult, error) {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	repo, err := s.open(ctx)
	if err != nil {
		return nil, inRepository(s.url, err)
	}
	results, packages := make([]update.WriteResult, len(ops)), map[string]bool{}
	var pending []*operation
	for i := range ops {
		o := &operation{op: &ops[i], result: &results[i]}
		if packages[o.op.Revision.Package] {
			o.fail(errors.New("an earlier operation of this write is for the same package; write them one after the other"))
			continue
		}
		packages[o.op.Revision.Package], pending = true, append(pending, o)
	}
	if len(pending) == 0 {
		return results, nil
	}
	unlock, err := repo.repo.lock(ctx)
	if err != nil {
		return nil, inRepository(s.url, err)
	}
	defer unlock()
	if err := write(repo, pending); err != nil {
		return nil, inRepository(s.url, err)
	}
	return results, nil
}

// writeSplitting writes a batch. If the server refuses it as a whole, it writes each half, and so
// on, until the operations to which the server objects are alone.
func writeSplitting(batch []*operation, write func(part []*operation, maxTries int) error) error {
	parts, maxTries, anyAccepted := [][]*operation{batch}, triesIfBlamed, false
	for i := 0; i < len(parts) && (anyAccepted || i < maxRefusedParts); i++ {
		for _, o := range parts[i] {
			o.done, o.refusedWithOthers, *o.result = false, false, update.WriteResult{}
		}
		if err := write(parts[i], maxTries); err != nil {
			return err
		}
		anyAccepted = anyAccepted || slices.ContainsFunc(parts[i], func(o *operation) bool { return o.result.Err == nil })
		refused := slices.DeleteFunc(slices.Clone(parts[i]), func(o *operation) bool { return !o.refusedWithOthers })
		if half := len(refused) / 2; half > 0 {
			parts, maxTries = append(parts, refused[:half], refused[half:]), 1
		}
	}
	return nil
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
