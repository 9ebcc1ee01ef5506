package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/merge"
)

// shownInMessage is the number of items that a message lists before it counts the rest.
const shownInMessage = 5

// Merge returns the strategy that carries upstream's changes into the package and keeps every edit,
// as package merge describes.
func Merge() Strategy { return mergeStrategy{} }

type mergeStrategy struct{ builtin }

func (mergeStrategy) Update(ctx context.Context, req Request) (*Result, error) {
	return mergeAs(ctx, "merge", req)
}

type preparedKey upstreamsKey

// mergeAs merges in the name of a strategy.
func mergeAs(ctx context.Context, name string, req Request) (*Result, error) {
	local, err := req.content()
	if err != nil {
		return nil, err
	}
	base, target := req.Base.Content, req.Target.Content
	size := func(*merge.Prepared) int { return parsedSize(base, target) }
	prepared, err := batch.OnceSized(ctx, preparedKey{base, target}, size, func() (*merge.Prepared, error) {
		return merge.Prepare(base, target, model.WithCache[merge.Option](sharedCache(ctx, base, target)))
	})
	if err != nil {
		return nil, err
	}
	merged, err := prepared.Apply(local, append(req.mergeOptions(), merge.WithDecisions(req.Decisions), merge.OnConflict(req.Policy))...)
	if err != nil {
		return nil, err
	}
	return &Result{Package: merged.Package, Strategy: name, Changes: merged.Changes, Conflicts: merged.Conflicts, Warnings: merged.Warnings}, nil
}

// ErrEdited means that [FastForward] met a package with local edits.
var ErrEdited = errors.New("the package has local edits")

// FastForward returns the strategy that updates only a package that nobody has edited, and otherwise
// fails with [ErrEdited]. Comments, layout, the package's name, its inventory, subpackages with an
// upstream of their own and what functions derived are no obstacle, and stay.
func FastForward() Strategy { return fastForward{} }

type fastForward struct{ builtin }

func (fastForward) Update(ctx context.Context, req Request) (*Result, error) {
	if !req.Base.Content.Equal(req.Target.Content) {
		inherited, err := inheritedPart(req)
		if err != nil {
			return nil, err
		}
		var places []string
		for _, edit := range editsBetween(req.Base.Content, inherited) {
			places = append(places, edit.Location.String())
		}
		if len(places) > 0 {
			return nil, fmt.Errorf("%w, so it cannot be fast-forwarded (%s); choose the strategy merge to keep them",
				ErrEdited, prose.Abridge(places, shownInMessage, "; "))
		}
	}
	return mergeAs(ctx, "fast-forward", req)
}

// editsBetween returns how a package departs from its base, its name aside.
func editsBetween(base, local *regraft.Package) []regraft.Change {
	options := diff.Values()
	options.IgnoreInKptfile |= model.PackageName
	return slices.DeleteFunc(diff.Changes(base, local, options), func(change regraft.Change) bool {
		return model.IsOmittedSymlink(base, local, change.File)
	})
}

// inheritedPart returns a request's package without what no update touches: inventories, and the
// subpackages that the user took from elsewhere.
func inheritedPart(req Request) (*regraft.Package, error) {
	local, err := req.content()
	if err != nil {
		return nil, err
	}
	subpackages, err := subpackagesOf(local)
	if err != nil {
		return nil, err
	}
	for dir := range subpackages {
		if !model.HasKptfile(req.Base.Content, dir) && !model.HasKptfile(req.Target.Content, dir) {
			if local, err = withSubtree(local, dir, nil); err != nil {
				return nil, err
			}
		}
	}
	return downstream.WithoutInventories(local)
}
