package storetest

import (
	"errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func lifecycle(f *fixture) {
	var none update.Entry
	entry := f.addEditable("web")
	move := func(to regraft.Lifecycle, number int) {
		f.Helper()
		from := entry
		entry = f.mustWrite(moveOp(from, to, none))
		if entry.Lifecycle != to || entry.Number != number || entry.Workspace != from.Workspace || len(f.list()) != 1 {
			f.Fatalf("after a move to %s the list is %+v, want that one revision with the number %d", to, f.list(), number)
		}
		f.wantEdition(entry, "v1")
		f.wantRefusal(moveOp(from, to, none), update.ErrStale)
	}
	f.wantRefusal(moveOp(entry, regraft.DeletionProposed, none), nil)
	if f.capabilities.Branches {
		entry = f.mustWrite(moveOp(f.propose(entry), regraft.Published, none))
		if entry.Lifecycle != regraft.Published || entry.Number != 1 || len(f.list()) != 1 {
			f.Fatalf("once published the list is %+v, want that one revision with the number 1", f.list())
		}
		f.wantEdition(entry, "v1")
		f.wantRefusal(f.replaceOp(entry, "v2"), nil)
		f.wantRefusal(moveOp(entry, regraft.Draft, none), nil)
		f.wantRefusal(moveOp(entry, regraft.DeletionProposed, none), errors.ErrUnsupported)
		publishesWhatWasReviewed(f, entry)
		return
	}
	move(regraft.Proposed, 0)
	f.wantRefusal(f.replaceOp(entry, "v2"), nil)
	move(regraft.Draft, 0)
	move(regraft.Proposed, 0)
	move(regraft.Published, 1)
	f.wantRefusal(f.replaceOp(entry, "v2"), nil)
	f.wantRefusal(moveOp(entry, regraft.Draft, none), nil)
	move(regraft.DeletionProposed, 1)
	move(regraft.Published, 1)
	publishesWhatWasReviewed(f, entry)
}

func publishesWhatWasReviewed(f *fixture, entry update.Entry) {
	reviewed := f.mustWrite(f.createOp("web", "second", entry, "v2"))
	f.mustWrite(f.replaceOp(reviewed, "v3"))
	f.wantRefusal(moveOp(reviewed, regraft.Published, entry), update.ErrStale)
}

func workspacesAreUnique(f *fixture) {
	first := f.addPublished("team/web")
	if !f.capabilities.Branches {
		f.wantRefusal(f.createOp("team/web", first.Workspace, first, "v2"), update.ErrExists)
	}
	op := f.createOp("team/web", "second", first, "v2")
	draft := f.mustWrite(op)
	f.wantRefusal(op, update.ErrExists)
	f.propose(draft)
	f.wantRefusal(op, update.ErrExists)

	op = f.createOp("team/web", "third", first, "v3")
	f.onlyWinner(f.writeConcurrently(op, op), update.ErrExists)
	if entries := f.list(); len(entries) != 3 {
		f.Errorf("listed %+v, want three revisions", entries)
	}
}

func deletes(f *fixture) {
	first := f.addPublished("web")
	f.wantRefusal(deleteOp(first), nil)
	create := f.createOp("web", "second", first, "v2")
	draft := f.mustWrite(create)
	edited := f.mustWrite(f.replaceOp(draft, "v3"))
	f.wantRefusal(deleteOp(draft), update.ErrStale)
	f.mustWrite(deleteOp(edited))
	f.wantRefusal(f.replaceOp(edited, "v4"), update.ErrStale)

	// The workspace is free again.
	f.mustWrite(deleteOp(f.propose(f.mustWrite(create))))
	entries := f.list()
	if len(entries) != 1 {
		f.Fatalf("listed %+v, want the published revision alone", entries)
	}
	f.wantEdition(entries[0], "v1")
}

func staleParent(f *fixture) {
	first := f.addPublished("web")
	slow := f.mustWrite(f.createOp("web", "slow", first, "v2"))
	second := f.mustWrite(moveOp(f.mustWrite(f.successorOp("quick", first, "v3")), regraft.Published, first))
	if second.Number != 2 {
		f.Errorf("the second revision has the number %d", second.Number)
	}
	if listed := f.find("web", slow.Workspace); listed.Parent != 0 && listed.Parent != first.Number {
		f.Errorf("a draft that was begun from the first revision has the parent %d", listed.Parent)
	}
	f.wantRefusal(moveOp(slow, regraft.Published, first), update.ErrStale)
	f.wantRefusal(f.createOp("web", "late", first, "v4"), update.ErrStale)
}

func keepsHistory(f *fixture) {
	first := f.addPublished("web")
	early := f.mustWrite(f.successorOp("second", first, "v2"))
	second := f.mustWrite(moveOp(f.mustWrite(f.replaceOp(early, "v3")), regraft.Published, first))
	f.wantEdition(second, "v3")
	if f.capabilities.History {
		f.wantEdition(f.findPublished("web", first.Number), "v1")
	}
	if f.capabilities.DraftHistory {
		if got := f.read(early).Content; f.comparableFiles(got)[regraft.KptfileName] != early.Lock.String() {
			f.Errorf("an earlier state of a draft that is published by now: read %q, want the edition v2", got.Map())
		}
	}
}

func racingPublishers(f *fixture) {
	var ops []update.Operation
	for _, pkg := range []string{"a", "b", "c"} {
		ops = append(ops, moveOp(f.addEditable(pkg), regraft.Published, update.Entry{}))
	}
	for _, result := range f.writeConcurrently(ops...) {
		f.must(result.Err) // different packages do not stand in each other's way
	}
	first := f.findPublished("a", 1)
	publish := moveOp(f.mustWrite(f.successorOp("second", first, "v2")), regraft.Published, first)
	f.onlyWinner(f.writeConcurrently(publish, publish), update.ErrStale)
	entries := f.list()
	if len(entries) != 4 && f.capabilities.History {
		f.Fatalf("listed %+v, want four revisions", entries)
	}
	for _, entry := range entries {
		f.wantEdition(entry, map[int]string{1: "v1", 2: "v2"}[entry.Number])
	}
}
