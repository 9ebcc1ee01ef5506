package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
)

// Strategy combines a package with a new version of its upstream.
// It must be safe for concurrent use.
type Strategy interface {
	// Update sets the result's Package and Strategy, and whatever it has to report. The [Engine]
	// does the rest: it moves the lock, renders, records open conflicts and extends the task list.
	Update(ctx context.Context, req Request) (*Result, error)
}

// StrategyNamed returns the strategy merge, replay, fast-forward, force-delete-replace or copy-merge.
// No name, and kpt's resource-merge, mean merge.
func StrategyNamed(name string) (Strategy, error) {
	switch name {
	case "", "merge", "resource-merge":
		return Merge(), nil
	case "replay":
		return Replay(), nil
	case "fast-forward":
		return FastForward(), nil
	case "force-delete-replace":
		return ForceDeleteReplace(), nil
	case "copy-merge":
		return CopyMerge(), nil
	}
	return nil, fmt.Errorf("there is no strategy %q; choose merge, replay, fast-forward, force-delete-replace or copy-merge", name)
}

// Merge returns the strategy that carries upstream's changes into the package and keeps every edit,
// as package merge describes.
func Merge() Strategy { return mergeStrategy{} }

type mergeStrategy struct{}

type preparedKey struct{ base, target *regraft.Package }

func (mergeStrategy) Update(ctx context.Context, req Request) (*Result, error) {
	prepare := func() (*merge.Prepared, error) { return merge.Prepare(req.Base.Content, req.Target.Content) }
	var prepared *merge.Prepared
	var err error
	if req.ownSides {
		prepared, err = prepare()
	} else {
		prepared, err = batch.Once(ctx, preparedKey{req.Base.Content, req.Target.Content}, prepare)
	}
	if err != nil {
		return nil, err
	}
	merged, err := prepared.Apply(req.Local.Content, merge.WithDecisions(req.Decisions), merge.OnConflict(req.Policy))
	if err != nil {
		return nil, err
	}
	return &Result{Package: merged.Package, Strategy: "merge", Changes: merged.Changes, Conflicts: merged.Conflicts, Warnings: merged.Warnings}, nil
}

// mergeAs merges in the name of another strategy.
func mergeAs(ctx context.Context, name string, req Request) (*Result, error) {
	res, err := Merge().Update(ctx, req)
	if err != nil {
		return nil, err
	}
	res.Strategy = name
	return res, nil
}

// ErrEdited means that [FastForward] met a package with local edits.
var ErrEdited = errors.New("the package has local edits")

// FastForward returns the strategy that updates only a package that nobody has edited, and otherwise
// fails with [ErrEdited]. Comments, layout, the package's name, its inventory, subpackages with an
// upstream of their own and what functions derived are no obstacle, and stay.
func FastForward() Strategy { return fastForward{} }

type fastForward struct{}

func (fastForward) Update(ctx context.Context, req Request) (*Result, error) {
	if !req.Base.Content.Equal(req.Target.Content) {
		edits, err := req.edits(ctx)
		if err != nil {
			return nil, err
		}
		var places []string
		for _, edit := range edits {
			places = append(places, edit.Location.String())
		}
		if len(places) > 0 {
			return nil, fmt.Errorf("%w, so it cannot be fast-forwarded (%s); choose the strategy merge to keep them", ErrEdited, someOf(places, "; "))
		}
	}
	return mergeAs(ctx, "fast-forward", req)
}

// edits returns how the local package departs from the base.
func (r Request) edits(ctx context.Context) ([]regraft.Change, error) {
	local, err := r.withoutDerived(ctx)
	if err == nil {
		local, err = r.inheritedPart(local)
	}
	if err != nil {
		return nil, err
	}
	return editsBetween(r.Base.Content, local), nil
}

func editsBetween(base, local *regraft.Package) []regraft.Change {
	return slices.DeleteFunc(merge.Diff(base, local), func(change regraft.Change) bool {
		return krm.IsKptfile(change.File) && change.Path == "metadata.name"
	})
}

// inheritedPart returns local without what no update touches: inventories, and the subpackages that
// the user took from elsewhere.
func (r Request) inheritedPart(local *regraft.Package) (_ *regraft.Package, err error) {
	for dir := range r.pins {
		if !hasKptfile(r.Base.Content, dir) && !hasKptfile(r.Target.Content, dir) {
			if local, err = withSubtree(local, dir, nil); err != nil {
				return nil, err
			}
		}
	}
	return withoutInventories(local)
}

// someOf lists the first few items.
func someOf(items []string, separator string) string {
	const shown = 5
	if more := len(items) - shown; more > 0 {
		items = append(items[:shown:shown], fmt.Sprintf("%d more", more))
	}
	return strings.Join(items, separator)
}
