package update

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
)

// Drift is how the content of a revision departs from what its tasks produce.
type Drift struct {
	// Files differ in any byte, and Changes are the values in them that do.
	Files   []string
	Changes []regraft.Change
	// Tasks holds the indexes of those that gave other bytes than their pins record.
	Tasks []int
}

// Drift runs the list of a revision, and compares. One with no list has no drift.
func (e *Engine) Drift(ctx context.Context, rev Revision, opts ...Option) (*Drift, error) {
	produced, err := e.with(opts).produce(Batch(ctx), rev)
	if err != nil {
		return nil, err
	}
	drift := &Drift{Changes: diff.Changes(produced.Package, rev.Content, allValues), Tasks: produced.Drifted}
	for _, file := range tasks.NewPatch(produced.Package, rev.Content).Patch.Files {
		if n := len(drift.Files); n == 0 || drift.Files[n-1] != file.File {
			drift.Files = append(drift.Files, file.File)
		}
	}
	return drift, nil
}

func (e *Engine) produce(ctx context.Context, rev Revision) (*replay.Result, error) {
	if len(rev.Tasks) == 0 {
		return &replay.Result{Package: rev.Content}, nil
	}
	runner := e.runner(rev, lockOf(rev.Content))
	runner.Decisions, runner.Policy = nil, nil
	return runner.Run(ctx, rev.Tasks)
}

// RevertDrift returns a revision with the content that its tasks produce.
func (e *Engine) RevertDrift(ctx context.Context, rev Revision, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	produced, err := e.produce(ctx, rev)
	if err != nil {
		return nil, err
	}
	res := &Result{
		Before: rev.Content, Package: produced.Package, Tasks: produced.Tasks, From: lockOf(rev.Content), To: lockOf(produced.Package),
		Changes: diff.Changes(rev.Content, produced.Package, allValues),
	}
	if res.Findings, err = e.Check(ctx, res.Package); err != nil {
		return nil, err
	}
	return res, nil
}

// RecordDrift returns a revision with its content as it is, and a list that produces that: its own with
// one more patch, or else a synthetic one: a clone of its base and one patch.
func (e *Engine) RecordDrift(ctx context.Context, rev Revision, opts ...Option) (*Result, error) {
	kptfile, err := rev.Content.Kptfile()
	if err != nil {
		return nil, err
	}
	h, err := e.with(opts).historyOf(Batch(ctx), rev, Snapshot{Lock: kptfile.Lock})
	if err != nil {
		return nil, err
	}
	return &Result{Before: rev.Content, Package: rev.Content, Tasks: h.tasks, From: kptfile.Lock, To: kptfile.Lock, Warnings: h.warnings}, nil
}
