// Package readhint lets the reader of a revision tell a store what it will not look at. A store may ignore a hint.
package readhint

import (
	"context"

	"github.com/regraft/regraft"
)

type tasksKey struct{}

// TasksOnlyIf returns a context in which a store may leave out the task list of content that needsTasks rejects.
// Decoding a list takes longer than reading the files that it produces.
func TasksOnlyIf(ctx context.Context, needsTasks func(content *regraft.Package) bool) context.Context {
	return context.WithValue(ctx, tasksKey{}, needsTasks)
}

// WantsTasks reports whether the reader of content needs its task list.
func WantsTasks(ctx context.Context, content *regraft.Package) bool {
	needsTasks, isHinted := ctx.Value(tasksKey{}).(func(*regraft.Package) bool)
	return !isHinted || needsTasks(content)
}
