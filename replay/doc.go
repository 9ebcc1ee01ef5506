// Package replay runs task lists, and moves them onto another upstream as git rebases commits.
//
// [Runner.Run] gives the content that a list stands for, and [Runner.Extend] adds to a list.
// [Runner.Replay] clones a new upstream and does the tasks again: a function runs anew, so it
// reaches resources that are new upstream, and a patch is carried over by a three-way merge, so it
// cannot fail to apply.
//
// Nothing here writes anywhere, or changes a list that it is given. A task that fails is a
// [*tasks.Error] with its index.
//
// Package update offers a replay as a strategy, together with guardrails and conflict records.
package replay
