package storetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

func listAndRead(f *fixture) {
	if entries := f.list(); len(entries) != 0 {
		f.Fatalf("a new store lists %+v", entries)
	}
	// Such packages are easily taken for one. Porch refuses "web" in a workspace that the others have already.
	for _, pkg := range []string{"web", "east/web", "west/web"} {
		f.editable(pkg)
	}
	entries := f.list()
	if len(entries) != 3 {
		f.Fatalf("listed %+v, want three revisions", entries)
	}
	for _, entry := range entries {
		f.holds(entry, "v1")
		if !f.can.Drafts && entry.Lifecycle != regraft.Published {
			f.Errorf("%s is %q in a store without drafts", entry.Package, entry.Lifecycle)
		}
	}
	missing := regraft.RevisionInfo{Repository: f.Repository, Package: "absent", Workspace: "first", Lifecycle: regraft.Draft}
	if _, err := f.Store.Read(f.Context(), missing); !errors.Is(err, regraft.ErrNotFound) && !errors.Is(err, update.ErrStale) {
		f.Errorf("reading a package that is not there: got %v, want ErrNotFound", err)
	}
}

func replace(f *fixture) {
	first, bystander := f.editable("web"), f.editable("db")
	second := f.do(f.replaceOp(first, "v2"))
	f.holds(second, "v2")
	f.holds(bystander, "v1")
	if second.Token == first.Token {
		f.Error("the token stayed, though the content changed")
	}
	f.refuse(f.replaceOp(first, "v3"), update.ErrStale)
	if f.can.DraftHistory {
		f.holds(first, "v1")
	} else if rev, err := f.Store.Read(f.Context(), first.RevisionInfo); err == nil {
		f.holds(first, "v1")
	} else if !errors.Is(err, update.ErrStale) {
		f.Errorf("reading an earlier state: got %v and %v, want ErrStale", rev.Content.Map(), err)
	}
}

func keepsBytes(f *fixture) {
	op := f.replaceOp(f.editable("web"), "v2")
	odd := map[string]regraft.File{"docs/größe.txt": {Content: "no final newline"}, "logo.png": {Content: "\x89PNG\x00\xff"}}
	if f.can.ExactBytes {
		maps.Copy(odd, map[string]regraft.File{
			"run.sh":       {Content: "#!/bin/sh\n", Mode: regraft.Executable},
			"link":         {Content: "run.sh", Mode: regraft.Symlink},
			"windows.yaml": {Content: "\ufeffa:   1\r\n\r\n# note\r\n"},
			"empty.yaml":   {},
			"config.d":     {Content: "sorts between a directory's name and its files"},
		})
	}
	var err error
	op.Content, err = op.Content.Edit(odd)
	f.must(err)
	result := f.write(op)[0]
	if !f.can.ExactBytes && (errors.Is(result.Err, errors.ErrUnsupported) || len(result.Warnings) > 0) {
		return // what it cannot keep, it need only not spoil in silence
	}
	f.must(result.Err)
	got := f.read(result.Entry).Content
	for path, want := range odd {
		if file, ok := got.File(path); !ok || file != want {
			f.Errorf("%s: read %+v, want %+v", path, file, want)
		}
	}
}

func keepsTasks(f *fixture) {
	op := f.replaceOp(f.editable("web"), "v2")
	patch := tasks.Task{Type: tasks.TypePatch, Patch: &tasks.Patch{Files: []tasks.FilePatch{
		{File: "notes-v2.md", Type: tasks.CreateFile, Contents: "kpt:{}\n\n\"quoted\"\r\n"},
	}}}
	patch.Pin = &tasks.Pin{Version: tasks.PinVersion, Digest: op.Content.Digest()}
	op.Tasks = append(op.Tasks, tasks.NewEval("set-labels:v0.2", map[string]string{"tier": "web"}), patch)
	// A store that keeps no lists must still take one, since an engine makes them by default.
	entry := f.do(op)
	f.holds(entry, "v2")
	if !f.can.Tasks {
		return
	}
	check := func(entry update.Entry) {
		if got := f.read(entry).Tasks; !slices.EqualFunc(got, op.Tasks, tasks.Task.Equal) {
			f.Errorf("the %s revision has the tasks %+v, want %+v", entry.Lifecycle, got, op.Tasks)
		}
	}
	check(entry)
	if f.can.Drafts {
		check(f.do(moveOp(entry, regraft.Published, update.Entry{})))
	}
}

func keepsRecord(f *fixture) {
	op := f.replaceOp(f.editable("web"), "v2")
	op.Upgrade = &update.UpgradeRecord{
		Version: update.UpgradeRecordVersion, Name: "web-v2", Target: commit, Digest: op.Content.Digest(),
		From:      update.UpgradeOrigin{Number: 1, Digest: f.sample("v1").Digest(), Draft: "a token: 'odd'\n#"},
		Decisions: map[string]regraft.Side{"0123abcd": regraft.Upstream},
	}
	entry, want := f.do(op), *op.Upgrade
	want.Digest = f.read(entry).Content.Digest()
	check := func(when string, entry update.Entry) {
		f.Helper()
		if !reflect.DeepEqual(entry.Upgrade, &want) {
			f.Fatalf("%s, the record is %+v, want %+v", when, entry.Upgrade, want)
		}
	}
	check("once written", entry)
	entry = f.do(f.replaceOp(entry, "v3"))
	check("after an edit", entry)
	f.holds(entry, "v3")

	// A digest that is not the content's marks the content as edited, so it has to stay.
	op = f.replaceOp(entry, "v4")
	want.Undone = true
	op.Upgrade = new(want)
	entry = f.do(op)
	check("once written with an earlier digest", entry)
	if !f.can.Drafts {
		return
	}
	entry = f.do(moveOp(entry, regraft.Proposed, update.Entry{}))
	check("once proposed", entry)
	entry = f.do(moveOp(entry, regraft.Published, update.Entry{}))
	check("once published", entry)
	if next := f.do(f.createOp("web", "second", entry, "v4")); next.Upgrade != nil {
		f.Errorf("the next revision has the record %+v", next.Upgrade)
	}
}

func batchHasOwnOutcomes(f *fixture) {
	if results := f.write(); len(results) != 0 {
		f.Errorf("an empty batch gave %+v", results)
	}
	a, b, c := f.editable("a"), f.editable("b"), f.editable("c")
	edited := f.do(f.replaceOp(b, "v2"))
	results := f.write(f.replaceOp(c, "v3"), f.replaceOp(b, "v4"), f.replaceOp(a, "v5"))
	f.must(errors.Join(results[0].Err, results[2].Err))
	if !errors.Is(results[1].Err, update.ErrStale) {
		f.Errorf("a stale operation among sound ones: got %v, want ErrStale", results[1].Err)
	}
	f.holds(results[0].Entry, "v3")
	f.holds(results[2].Entry, "v5")
	if want := []update.Entry{results[2].Entry, edited, results[0].Entry}; !reflect.DeepEqual(f.list(), want) {
		f.Errorf("listed %+v, want %+v", f.list(), want)
	}
	// What shared a batch must not share its fate.
	f.do(f.replaceOp(results[0].Entry, "v6"))
	f.holds(f.do(f.replaceOp(results[2].Entry, "v7")), "v7")
}

// race performs each operation at the same time through a store of its own.
func (f *fixture) race(ops ...update.Operation) []update.WriteResult {
	results, start := make([]update.WriteResult, len(ops)), make(chan struct{})
	var group sync.WaitGroup
	for i, op := range ops {
		store := f.reopened()
		group.Go(func() {
			<-start
			if written, err := store.Write(f.Context(), []update.Operation{op}); err != nil {
				results[i].Err = err
			} else {
				results[i] = written[0]
			}
		})
	}
	close(start)
	group.Wait()
	return results
}

// winner returns the index of the one operation that happened.
func (f *fixture) winner(results []update.WriteResult, refusal error) int {
	f.Helper()
	var winners []int
	for i, result := range results {
		if result.Err == nil {
			winners = append(winners, i)
		} else if !errors.Is(result.Err, refusal) {
			f.Errorf("a loser got %v, want %v", result.Err, refusal)
		}
	}
	if len(winners) != 1 {
		f.Fatalf("%d of the racing operations happened, want one", len(winners))
	}
	return winners[0]
}

func racingWriters(f *fixture) {
	entry := f.editable("web")
	won := f.winner(f.race(f.replaceOp(entry, "v2"), f.replaceOp(entry, "v3"), f.replaceOp(entry, "v4")), update.ErrStale)
	f.holds(f.list()[0], fmt.Sprint("v", won+2))
}

func cancelled(f *fixture) {
	entry := f.editable("web")
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	if _, err := f.Store.List(ctx); !errors.Is(err, context.Canceled) {
		f.Errorf("List: got %v, want context.Canceled", err)
	}
	results, err := f.Store.Write(ctx, []update.Operation{f.replaceOp(entry, "v2")})
	if err == nil {
		err = results[0].Err
	}
	if !errors.Is(err, context.Canceled) {
		f.Errorf("Write: got %v, want context.Canceled", err)
	}
	f.holds(f.list()[0], "v1")
}

func refusesTheRest(f *fixture) {
	entry := f.editable("web")
	f.refuse(update.Operation{Action: "rename", Revision: entry.RevisionInfo}, errors.ErrUnsupported)
	empty := f.replaceOp(entry, "v2")
	empty.Content = nil
	f.refuse(empty, regraft.ErrNoKptfile)
	for _, path := range []string{"../web", ".git/web"} {
		op := f.createOp(path, "first", update.Entry{}, "v2")
		if !f.can.Drafts {
			op.Action, op.Revision.Token = update.Replace, entry.Token
		}
		f.refuse(op, nil)
	}
	if !f.can.Drafts {
		f.refuse(f.createOp("web", "second", entry, "v2"), errors.ErrUnsupported)
		f.refuse(moveOp(entry, regraft.DeletionProposed, update.Entry{}), errors.ErrUnsupported)
		f.refuse(deleteOp(entry), errors.ErrUnsupported)
	}
}
