package storetest

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func lifecycle(f *fixture) {
	var none update.Entry
	entry := f.editable("web")
	move := func(to regraft.Lifecycle, number int) {
		f.Helper()
		from := entry
		entry = f.do(moveOp(from, to, none))
		if entry.Lifecycle != to || entry.Number != number || entry.Workspace != from.Workspace || len(f.list()) != 1 {
			f.Fatalf("after a move to %s the list is %+v, want that one revision with the number %d", to, f.list(), number)
		}
		f.holds(entry, "v1")
		f.refuse(moveOp(from, to, none), update.ErrStale)
	}
	f.refuse(moveOp(entry, regraft.DeletionProposed, none), nil)
	move(regraft.Proposed, 0)
	f.refuse(f.replaceOp(entry, "v2"), nil)
	move(regraft.Draft, 0)
	move(regraft.Proposed, 0)
	move(regraft.Published, 1)
	f.refuse(f.replaceOp(entry, "v2"), nil)
	f.refuse(moveOp(entry, regraft.Draft, none), nil)
	move(regraft.DeletionProposed, 1)
	move(regraft.Published, 1)

	// What was reviewed is what gets published.
	reviewed := f.do(f.createOp("web", "second", entry, "v2"))
	f.do(f.replaceOp(reviewed, "v3"))
	f.refuse(moveOp(reviewed, regraft.Published, entry), update.ErrStale)
}

func workspacesAreUnique(f *fixture) {
	first := f.published("team/web")
	f.refuse(f.createOp("team/web", first.Workspace, first, "v2"), update.ErrExists)
	op := f.createOp("team/web", "second", first, "v2")
	draft := f.do(op)
	f.refuse(op, update.ErrExists)
	f.do(moveOp(draft, regraft.Proposed, update.Entry{}))
	f.refuse(op, update.ErrExists)

	op = f.createOp("team/web", "third", first, "v3")
	f.winner(f.race(op, op), update.ErrExists)
	if entries := f.list(); len(entries) != 3 {
		f.Errorf("listed %+v, want three revisions", entries)
	}
}

func deletes(f *fixture) {
	first := f.published("web")
	f.refuse(deleteOp(first), nil)
	create := f.createOp("web", "second", first, "v2")
	draft := f.do(create)
	edited := f.do(f.replaceOp(draft, "v3"))
	f.refuse(deleteOp(draft), update.ErrStale)
	f.do(deleteOp(edited))
	f.refuse(f.replaceOp(edited, "v4"), update.ErrStale)

	// The workspace is free again.
	f.do(deleteOp(f.do(moveOp(f.do(create), regraft.Proposed, update.Entry{}))))
	entries := f.list()
	if len(entries) != 1 {
		f.Fatalf("listed %+v, want the published revision alone", entries)
	}
	f.holds(entries[0], "v1")
}

func staleParent(f *fixture) {
	first := f.published("web")
	slow := f.do(f.createOp("web", "slow", first, "v2"))
	second := f.do(moveOp(f.do(f.createOp("web", "quick", first, "v3")), regraft.Published, first))
	if second.Number != 2 {
		f.Errorf("the second revision has the number %d", second.Number)
	}
	if listed := f.find("web", slow.Workspace); listed.Parent != 0 && listed.Parent != first.Number {
		f.Errorf("a draft that was begun from the first revision has the parent %d", listed.Parent)
	}
	f.refuse(moveOp(slow, regraft.Published, first), update.ErrStale)
	f.refuse(f.createOp("web", "late", first, "v4"), update.ErrStale)
}

func keepsHistory(f *fixture) {
	first := f.published("web")
	early := f.do(f.createOp("web", "second", first, "v2"))
	second := f.do(moveOp(f.do(f.replaceOp(early, "v3")), regraft.Published, first))
	f.holds(second, "v3")
	if f.can.History {
		listed := f.find("web", first.Workspace)
		f.holds(listed, "v1")
	}
	if f.can.DraftHistory {
		if got := f.read(early).Content; f.essence(got)[regraft.KptfileName] != early.Lock.String() {
			f.Errorf("an earlier state of a draft that is published by now: read %q, want the edition v2", got.Map())
		}
	}
}

func racingPublishers(f *fixture) {
	var ops []update.Operation
	for _, pkg := range []string{"a", "b", "c"} {
		ops = append(ops, moveOp(f.editable(pkg), regraft.Published, update.Entry{}))
	}
	for _, result := range f.race(ops...) {
		f.must(result.Err) // different packages do not stand in each other's way
	}
	first := f.find("a", ops[0].Revision.Workspace)
	publish := moveOp(f.do(f.createOp("a", "second", first, "v2")), regraft.Published, first)
	f.winner(f.race(publish, publish), update.ErrStale)
	entries := f.list()
	if len(entries) != 4 && f.can.History {
		f.Fatalf("listed %+v, want four revisions", entries)
	}
	for _, entry := range entries {
		f.holds(entry, map[int]string{1: "v1", 2: "v2"}[entry.Number])
	}
}
