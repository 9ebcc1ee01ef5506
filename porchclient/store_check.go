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

	return w.compareValues(ctx, stored)
}

// compareValues holds a draft in which Porch's render has undone a local edit, or has changed a value
// that the update left alone. Both happen where a value could not be unrendered.
func (w *draftWrite) compareValues(ctx context.Context, content *regraft.Package) ([]regraft.Condition, error) {
	expected, stored := valuesOf(w.expected), valuesOf(content)
	either := maps.Clone(stored)
	maps.Copy(either, expected)
	isAltered := func(key valueKey) bool { return !stored.equalAt(expected, key) }
	if w.lock.IsZero() && w.op.Unrendered == nil || either.placesWhere(isAltered) == "" {
		return nil, nil
	}
	var fetched *regraft.Package
	var err error
	if !w.lock.IsZero() {
		fetched, err = w.store.source.Fetch(ctx, w.lock)
	}
	if err != nil && !errors.Is(err, regraft.ErrNotFound) {
		return nil, err
	}
	upstream, sent := valuesOf(fetched), valuesOf(w.send)
	undone := either.placesWhere(func(key valueKey) bool {
		// What the preview's own render wrote is no edit.
		return isAltered(key) && !expected.equalAt(upstream, key) && expected.equalAt(sent, key)
	})
	if undone != "" {
		return []regraft.Condition{unmetCondition(checkedGate, "EditUndone", "Porch's render undid a local edit at "+undone+
			"; make the package's pipeline yield that value, or set this condition to True to accept the loss")}, nil
	}
	if w.op.Unrendered == nil {
		return nil, nil // nothing was rendered beforehand, so Porch is expected to change values
	}

	previous, err := w.readPrevious(ctx)
	if err != nil || previous == nil {
		return nil, err
	}
	before := valuesOf(previous)
	changed := either.placesWhere(func(key valueKey) bool { return isAltered(key) && expected.equalAt(before, key) })
	if changed == "" {
		return nil, nil
	}
	return []regraft.Condition{unmetCondition(checkedGate, "RenderDiffers", "Porch's render changed what the update did not, at "+changed+
		"; review the draft, and set this condition to True to accept it")}, nil
}

// readPrevious returns the content that the write replaces, or nil for a new package.
func (w *draftWrite) readPrevious(ctx context.Context) (*regraft.Package, error) {
	if w.replaced != nil || w.op.Parent.Token == "" {
		return w.replaced, nil
	}
	parent, err := w.store.readAt(ctx, w.op.Parent)
	if err != nil {
		return nil, err
	}
	return parent.Content, nil
}
