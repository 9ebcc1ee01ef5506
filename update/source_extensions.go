package update

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

// ReleaseLister is a [regraft.Source] that knows which releases are withdrawn, and which upgrade paths are
// declared. For any other source the engine reads that from the Kptfiles of the releases.
type ReleaseLister interface {
	// Releases is [regraft.Source.Versions], with what the publisher says about each version.
	Releases(ctx context.Context, ref regraft.Ref) ([]selector.Release, error)
}

// History is a [regraft.Source] that has commits, as git does. The engine uses it to keep a package from
// moving to an older commit, to stay within a series of tags, and to adopt an untagged commit.
//
// The source's Resolve must read "refs/tags/NAME" as the tag NAME, whatever else has that name.
type History interface {
	// Tags returns the whole name of every tag of a commit in ref's repository, in any order.
	Tags(ctx context.Context, ref regraft.Ref) ([]string, error)
	// Relate says for each of others, in the same order, what its commit is to the commit of lock.
	// If the repository has lost lock's commit, the error is [regraft.ErrNotFound].
	Relate(ctx context.Context, lock regraft.Lock, others []regraft.Lock) ([]Relation, error)
	// ReadFile returns one file of the package that lock names, or [regraft.ErrNotFound].
	ReadFile(ctx context.Context, lock regraft.Lock, name string) (regraft.File, error)
	// Closest finds the states of ref's directory that are most like content, in the whole history. It returns
	// at most limit of them, the closest first; of equally close ones, those with a tag and then the newer.
	Closest(ctx context.Context, ref regraft.Ref, content *regraft.Package, limit int) ([]HistoryMatch, error)
}

// Relation says what one commit is to another.
type Relation int

// The relations.
const (
	// Unrelated is a commit on another line of development, or one whose history is incomplete.
	Unrelated Relation = iota
	Ancestor
	SameCommit
	Descendant
)

// HistoryMatch is a content that a package's directory has had, as [History.Closest] finds it.
type HistoryMatch struct {
	// Tags has a lock for each tag with this content, the newest commit first.
	Tags []regraft.Lock
	// Commit is the newest commit with this content. Its Version is the commit too.
	Commit regraft.Lock
	// Recency is higher for a match whose Commit is newer.
	Recency int
}

// Router is a [regraft.Source] that passes calls on to other sources. The engine looks for a [History] or
// a [ReleaseLister] in the source that serves a package.
type Router interface {
	// SourceFor returns the source that serves ref, or nil if the router itself does.
	SourceFor(ctx context.Context, ref regraft.Ref) (regraft.Source, error)
}

// extensionOf returns the source that serves ref as a T, or a nil T if the source is none.
func extensionOf[T any](ctx context.Context, source regraft.Source, ref regraft.Ref) (extension T, err error) {
	for source != nil && err == nil {
		if extension, ok := source.(T); ok {
			return extension, nil
		}
		router, isRouter := source.(Router)
		if !isRouter {
			break
		}
		source, err = router.SourceFor(ctx, ref)
	}
	return extension, err
}
