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
	// A store could confuse these names. Porch refuses "web" in a workspace that the others have already.
	for _, pkg := range []string{"web", "east/web", "west/web"} {
		f.addEditable(pkg)
	}
	entries := f.list()
	if len(entries) != 3 {
		f.Fatalf("listed %+v, want three revisions", entries)
	}
	for _, entry := range entries {
		f.wantEdition(entry, "v1")
		if !f.capabilities.Drafts && entry.Lifecycle != regraft.Published {
			f.Errorf("%s is %q in a store without drafts", entry.Package, entry.Lifecycle)
		}
	}
	missing := regraft.RevisionInfo{Repository: f.Repository, Package: "absent", Workspace: "first", Lifecycle: regraft.Draft}
	if _, err := f.Store.Read(f.Context(), missing); !errors.Is(err, regraft.ErrNotFound) && !errors.Is(err, update.ErrStale) {
		f.Errorf("reading a package that is not there: got %v, want ErrNotFound", err)
	}
}

func replace(f *fixture) {
	first, bystander := f.addEditable("web"), f.addEditable("db")
	second := f.mustWrite(f.replaceOp(first, "v2"))
	f.wantEdition(second, "v2")
	f.wantEdition(bystander, "v1")
	if second.Token == first.Token {
		f.Error("the token stayed, though the content changed")
	}
	f.wantRefusal(f.replaceOp(first, "v3"), update.ErrStale)
	if f.capabilities.DraftHistory {
		f.wantEdition(first, "v1")
	} else if rev, err := f.Store.Read(f.Context(), first.RevisionInfo); err == nil {
		f.wantEdition(first, "v1")
	} else if !errors.Is(err, update.ErrStale) {
		f.Errorf("reading an earlier state: got %v and %v, want ErrStale", rev.Content.Map(), err)
	}
}

func keepsBytes(f *fixture) {
	op := f.replaceOp(f.addEditable("web"), "v2")
	odd := map[string]regraft.File{"docs/größe.txt": {Content: "no final newline"}, "logo.png": {Content: "\x89PNG\x00\xff"}}
	if f.capabilities.ExactBytes {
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
	if !f.capabilities.ExactBytes && (errors.Is(result.Err, errors.ErrUnsupported) || len(result.Warnings) > 0) {
		return // a store that cannot keep such files only has to say so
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
	op := f.replaceOp(f.addEditable("web"), "v2")
	patch := tasks.Task{Type: tasks.TypePatch, Patch: &tasks.Patch{Files: []tasks.FilePatch{
		{File: "notes-v2.md", Type: tasks.CreateFile, Contents: "kpt:{}\n\n\"quoted\"\r\n"},
	}}}
	patch.Pin = &tasks.Pin{Version: tasks.PinVersion, Digest: op.Content.Digest()}
	op.Tasks = append(op.Tasks, tasks.NewEval("set-labels:v0.2", map[string]string{"tier": "web"}), patch)
	// A store that keeps no lists must still take one, since an engine makes them by default.
	entry := f.mustWrite(op)
	f.wantEdition(entry, "v2")
	if !f.capabilities.Tasks {
		return
	}
	check := func(entry update.Entry) {
		if got := f.read(entry).Tasks; !slices.EqualFunc(got, op.Tasks, tasks.Task.Equal) {
			f.Errorf("the %s revision has the tasks %+v, want %+v", entry.Lifecycle, got, op.Tasks)
		}
	}
	check(entry)
	if f.capabilities.Drafts {
		check(f.mustWrite(moveOp(entry, regraft.Published, update.Entry{})))
	}
}

func keepsRecord(f *fixture) {
	op := f.replaceOp(f.addEditable("web"), "v2")
	op.Upgrade = &update.UpgradeRecord{
		Version: update.UpgradeRecordVersion, Name: "web-v2", Target: commit, Digest: op.Content.Digest(),
		From:      update.UpgradeOrigin{Number: 1, Digest: f.sample("v1").Digest(), Draft: "a token: 'odd'\n#"},
		Decisions: map[string]regraft.Side{"0123abcd": regraft.Upstream},
	}
	entry, want := f.mustWrite(op), *op.Upgrade
	want.Digest = f.read(entry).Content.Digest()
	check := func(when string, entry update.Entry) {
		f.Helper()
		if !reflect.DeepEqual(entry.Upgrade, &want) {
			f.Fatalf("%s, the record is %+v, want %+v", when, entry.Upgrade, want)
		}
	}
	check("once written", entry)
	entry = f.mustWrite(f.replaceOp(entry, "v3"))
	check("after an edit", entry)
	f.wantEdition(entry, "v3")

	// A digest that is not the content's marks the content as edited, so it has to stay.
	op = f.replaceOp(entry, "v4")
	want.Undone = true
	op.Upgrade = new(want)
	entry = f.mustWrite(op)
	check("once written with an earlier digest", entry)
	if !f.capabilities.Drafts {
		return
	}
	entry = f.propose(entry)
	check("once proposed", entry)
	entry = f.mustWrite(moveOp(entry, regraft.Published, update.Entry{}))
	check("once published", entry)
	if next := f.mustWrite(f.createOp("web", "second", entry, "v4")); next.Upgrade != nil {
		f.Errorf("the next revision has the record %+v", next.Upgrade)
	}
}

func batchHasOwnOutcomes(f *fixture) {
	if results := f.write(); len(results) != 0 {
		f.Errorf("an empty batch gave %+v", results)
	}
	a, b, c := f.addEditable("a"), f.addEditable("b"), f.addEditable("c")
	edited := f.mustWrite(f.replaceOp(b, "v2"))
	results := f.write(f.replaceOp(c, "v3"), f.replaceOp(b, "v4"), f.replaceOp(a, "v5"))
	f.must(errors.Join(results[0].Err, results[2].Err))
	if !errors.Is(results[1].Err, update.ErrStale) {
		f.Errorf("a stale operation among sound ones: got %v, want ErrStale", results[1].Err)
	}
	f.wantEdition(results[0].Entry, "v3")
	f.wantEdition(results[2].Entry, "v5")
	if want := []update.Entry{results[2].Entry, edited, results[0].Entry}; !reflect.DeepEqual(f.list(), want) {
		f.Errorf("listed %+v, want %+v", f.list(), want)
	}
	// Revisions that were written in one batch stay independent.
	f.mustWrite(f.replaceOp(results[0].Entry, "v6"))
	f.wantEdition(f.mustWrite(f.replaceOp(results[2].Entry, "v7")), "v7")
}

// writeConcurrently performs each operation at the same time through a store of its own.
func (f *fixture) writeConcurrently(ops ...update.Operation) []update.WriteResult {
	results, start := make([]update.WriteResult, len(ops)), make(chan struct{})
	var group sync.WaitGroup
	for i, op := range ops {
		store := f.reopenStore()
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

// onlyWinner returns the index of the one operation that happened.
func (f *fixture) onlyWinner(results []update.WriteResult, refusal error) int {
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
	entry := f.addEditable("web")
	won := f.onlyWinner(f.writeConcurrently(f.replaceOp(entry, "v2"), f.replaceOp(entry, "v3"), f.replaceOp(entry, "v4")), update.ErrStale)
	f.wantEdition(f.list()[0], fmt.Sprint("v", won+2))
}

func cancelled(f *fixture) {
	entry := f.addEditable("web")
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
	f.wantEdition(f.list()[0], "v1")
}

func refusesUnsupported(f *fixture) {
	entry := f.addEditable("web")
	f.wantRefusal(update.Operation{Action: "rename", Revision: entry.RevisionInfo}, errors.ErrUnsupported)
	if !f.capabilities.Branches {
		f.wantRefusal(update.Operation{Action: update.SyncBranches, Revision: entry.RevisionInfo, Upgrade: &update.UpgradeRecord{Name: "web-v2"}}, errors.ErrUnsupported)
	}
	empty := f.replaceOp(entry, "v2")
	empty.Content = nil
	f.wantRefusal(empty, regraft.ErrNoKptfile)
	for _, path := range []string{"../web", ".git/web"} {
		op := f.createOp(path, "first", update.Entry{}, "v2")
		if !f.capabilities.Drafts {
			op.Action, op.Revision.Token = update.Replace, entry.Token
		}
		f.wantRefusal(op, nil)
	}
	if !f.capabilities.Drafts {
		f.wantRefusal(f.createOp("web", "second", entry, "v2"), errors.ErrUnsupported)
		f.wantRefusal(moveOp(entry, regraft.DeletionProposed, update.Entry{}), errors.ErrUnsupported)
		f.wantRefusal(deleteOp(entry), errors.ErrUnsupported)
	}
}
