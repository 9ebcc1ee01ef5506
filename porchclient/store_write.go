package porchclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// draftWrite is the work of putting one operation's content into a draft.
type draftWrite struct {
	store *Store
	op    update.Operation
	lock  regraft.Lock
	// send is what Porch gets, and expected what it should hold after rendering that.
	send, expected *regraft.Package
	// replaced is what the draft held before, or nil for a new draft.
	replaced *regraft.Package
	// hasNoUserEdits means that the draft can be recreated without losing anyone's work.
	hasNoUserEdits bool
	warnings       []string
	// stored is what Porch held in the end.
	stored *regraft.Package
}

func (s *Store) newDraftWrite(op update.Operation) (*draftWrite, error) {
	if err := checkStorable(op.Content); err != nil {
		return nil, err
	}
	kptfile, err := op.Content.Kptfile()
	if err != nil {
		return nil, err
	}
	w := &draftWrite{store: s, op: op, lock: kptfile.Lock, send: op.Content, expected: op.Content}
	if op.Unrendered != nil {
		// Only Content has the Kptfile as it is in the end, with the conflicts on record.
		file, _ := op.Content.File(regraft.KptfileName)
		if w.send, err = op.Unrendered.Edit(map[string]regraft.File{regraft.KptfileName: file}); err != nil {
			return nil, err
		}
	}
	for name, file := range w.send.All() {
		if file.Mode == regraft.Executable {
			w.warn("%s: Porch does not keep the executable bit", name)
		}
	}
	return w, nil
}

func (w *draftWrite) warn(format string, args ...any) {
	w.warnings = append(w.warnings, fmt.Sprintf(format, args...))
}

// replace writes to a draft that is already there, by PUT alone.
func (s *Store) replace(ctx context.Context, op update.Operation, draft *Revision) (update.WriteResult, error) {
	if err := draft.requireLifecycle("replaced", regraft.Draft); err != nil {
		return update.WriteResult{}, err
	}
	if draft.Owner != "" && (!s.variantDrafts || draft.variant() == "") {
		return update.WriteResult{}, fmt.Errorf("%s is managed by %s; change that instead", draft.Name, draft.Owner)
	}
	w, err := s.newDraftWrite(op)
	if err != nil {
		return update.WriteResult{}, err
	}
	if s.porchStrategy != "" && w.lock.Commit != draft.Lock.Commit {
		return update.WriteResult{}, fmt.Errorf("cannot use Porch's strategy %s on the draft %s; publish or delete that first", s.porchStrategy, draft.Name)
	}
	current, err := s.readAt(ctx, draft.RevisionInfo)
	if err != nil {
		return update.WriteResult{}, err
	}
	w.replaced = current.Content
	record := draft.record()
	if op.Upgrade == nil {
		w.op.Upgrade = record
	} else if record != nil && record.From.Draft == "" && record.Name == op.Upgrade.Name && !op.Upgrade.Undone {
		content, err := withoutInternalNotes(current.Content)
		w.hasNoUserEdits = err == nil && content.Digest() == record.Digest && op.Content.Digest() == op.Upgrade.Digest
	}
	if draft.variant() != "" {
		if err := w.keepVariant(ctx, draft, current.Content); err != nil {
			return update.WriteResult{}, err
		}
	}
	return w.writeFiles(ctx, draft, current)
}

// writeFiles writes twice. Porch has no dry run, so the first write, behind a readiness gate, shows how
// Porch renders the files. The second sends the same files with the result of checking that render.
func (w *draftWrite) writeFiles(ctx context.Context, draft *Revision, res *Resources) (update.WriteResult, error) {
	conflicts, err := conflictConditions(w.send)
	if err != nil {
		return update.WriteResult{}, err
	}
	trial := notes{revision: revisionNote(draft.Package, draft.Workspace), record: w.op.Upgrade, unfinished: w.hasNoUserEdits, conditions: conflicts}
	if !w.hasNoUserEdits {
		trial.conditions = append(trial.conditions, unmetCondition(checkedGate, "Unchecked",
			"regraft has not checked what Porch stored; if this stays, review the draft and set this condition to True"))
		// Such a draft is not written again from scratch, so it must not be left between the two writes.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), w.store.client.timeout)
		defer cancel()
	}
	if res, err = w.put(ctx, res, trial); err != nil {
		return update.WriteResult{}, err
	}

	failed, err := w.check(ctx, res.Content)
	if err != nil {
		return update.WriteResult{}, err
	}
	final := notes{revision: trial.revision, record: w.op.Upgrade, conditions: append(conflicts, failed...)}
	seen, err := notes{conditions: failed}.addTo(res.Content)
	if err != nil {
		return update.WriteResult{}, err
	}
	if final.record != nil && final.record.Digest == w.op.Content.Digest() {
		record := *final.record
		record.Digest, final.record = seen.Digest(), &record
	}
	if res, err = w.put(ctx, res, final); err != nil {
		return update.WriteResult{}, err
	}
	if w.stored, err = withoutInternalNotes(res.Content); err == nil && !w.stored.Equal(seen) {
		w.warn("the package's pipeline gives another result each time, so the draft will count as edited")
	}

	written, err := w.store.client.Get(ctx, draft.Name)
	if err != nil {
		return update.WriteResult{}, err
	}
	// If someone has changed the draft since, the next operation on it must be stale.
	written.Token = res.Token
	result := update.WriteResult{Entry: newEntry(written), Warnings: w.warnings}
	if failed != nil {
		result.Held = failed[0].Message
	}
	return result, nil
}

func (w *draftWrite) put(ctx context.Context, res *Resources, n notes) (*Resources, error) {
	next := *res
	var err error
	if next.Content, err = n.addTo(w.send); err != nil {
		return nil, err
	}
	sent, err := next.Content.Kptfile()
	if err != nil {
		return nil, err
	}
	stored, err := w.store.client.writeResources(ctx, &next, func(stored *regraft.Package) bool {
		// Whoever edits a draft leaves the notes as they are, so only a change in them shows that
		// a write was ours. The next write or the record's digest deals with any edit on top.
		kptfile, err := stored.Kptfile()
		return err == nil && maps.Equal(kptfile.Annotations, sent.Annotations) && slices.Equal(kptfile.ReadinessGates, sent.ReadinessGates)
	})
	if errors.Is(err, ErrLifecycle) {
		err = fmt.Errorf("%w: %w", update.ErrStale, err)
	}
	return stored, err
}
