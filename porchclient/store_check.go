package porchclient

import (
	"context"
	"errors"
	"maps"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
)

// check looks at what Porch made of the files, and returns the condition that holds the draft, if
// it must be held. Porch runs the package's own pipeline last, which may undo anything.
func (w *draftWrite) check(ctx context.Context, stored *regraft.Package) ([]regraft.Condition, error) {
	if earlier := failedCheck(w.op.Content); earlier != nil {
		// This content comes from a held draft, so what was lost then can no longer be seen.
		return earlier, nil
	}
	stored, err := withoutNotes(stored)
	if err != nil {
		return nil, err
	}
	for name := range w.send.All() {
		_, isExpected := w.expected.File(name)
		if _, isStored := stored.File(name); isExpected && !isStored {
			w.warn("%s: Porch dropped this file, as it does a YAML file with no resource in it", name)
		}
	}

	if w.op.Check != nil {
		switch err := w.op.Check(ctx, stored); {
		case err == nil:
		case isRetryable(err) || ctx.Err() != nil:
			return nil, err
		default:
			return []regraft.Condition{unmetCondition(checkedGate, "GuardrailFailed", "after Porch's render, "+redact.URL(err.Error()))}, nil
		}
	}

	undone, err := w.undoneEdits(ctx, stored)
	if err != nil || undone == "" {
		return nil, err
	}
	return []regraft.Condition{unmetCondition(checkedGate, "EditUndone", "Porch's render undid a local edit at "+undone+
		"; make the package's pipeline yield that value, or set this condition to True to accept the loss")}, nil
}

// undoneEdits says where Porch did not keep what sets the package apart from its upstream.
func (w *draftWrite) undoneEdits(ctx context.Context, content *regraft.Package) (string, error) {
	if w.lock.IsZero() {
		return "", nil
	}
	expected, stored := valuesOf(w.expected), valuesOf(content)
	either := maps.Clone(stored)
	maps.Copy(either, expected)
	isAltered := func(key valueKey) bool { return !stored.equalAt(expected, key) }
	if either.placesWhere(isAltered) == "" {
		return "", nil
	}
	fetched, err := w.store.source.Fetch(ctx, w.lock)
	if err != nil && !errors.Is(err, regraft.ErrNotFound) {
		return "", err
	}
	upstream, sent := valuesOf(fetched), valuesOf(w.send)
	return either.placesWhere(func(key valueKey) bool {
		// What the preview's own render wrote is no edit.
		return isAltered(key) && !expected.equalAt(upstream, key) && expected.equalAt(sent, key)
	}), nil
}
