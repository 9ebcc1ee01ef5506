package update

import (
	"context"

	"github.com/regraft/regraft"
)

// DivergenceLister is a [Store] with a main branch, or a directory, that people can change without making a revision.
type DivergenceLister interface {
	// ListDivergences returns the packages that the main branch does not hold as a revision has them.
	ListDivergences(ctx context.Context) ([]Divergence, error)
}

// Divergence is a package on which a store's main branch and its revisions disagree.
type Divergence struct {
	// RevisionInfo describes the latest published revision or, for [OnlyOnMain] and [SubpackageOnMain], the directory.
	regraft.RevisionInfo
	Kind DivergenceKind
}

// DivergenceKind says how a main branch departs from a package's revisions.
type DivergenceKind string

// The kinds of divergence.
const (
	// EditedOnMain means that the main branch has content that no revision has.
	EditedOnMain DivergenceKind = "edited"
	// RemovedFromMain means that the package was deleted or moved after it was last published.
	RemovedFromMain DivergenceKind = "removed"
	// OnlyOnMain means that the package has no published revision.
	OnlyOnMain DivergenceKind = "unpublished"
	// SubpackageOnMain means that the package has an upstream, but no revisions: it is a subpackage of another.
	SubpackageOnMain DivergenceKind = "subpackage"
)
