// Package tasks describes how a package revision was made: as a list of tasks that reproduces it.
//
// A [Task] reads and writes the JSON of Porch, both today's v1alpha1 and the 2022-23 form in which
// the list was the whole history. What regraft adds is in one extra field, the [Pin].
//
// Begin a list with [NewClone], and check it with [Validate]. [Classify] says how a list was changed.
//
// Everything here is a pure function, cheap enough for an API server to call on each request.
// Package replay runs a list.
package tasks
