package bulk_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

func TestUndo(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"published", "later", "newer-draft"} {
		w.add(name, moreReplicas)
	}
	w.add("drafted", moreMemory)
	w.add("edited", moreMemory)
	w.publish(w.clone("current", "v2"))
	before := w.published("published")
	w.run(apply, nil)
	w.run(approve, nil)
	upgraded := w.published("published")
	w.move(w.beginDraft("later", "mine", edit{"README.md", "App", "Ours"}), regraft.Published)
	w.beginDraft("newer-draft", "mine")
	w.editDraft("edited", moreReplicas)

	want := outcomes{
		"published": "Undone", "drafted": "Undone", "current": "Skipped: holds nothing",
		"later": "Skipped: a later revision", "newer-draft": "Skipped: a newer draft", "edited": "Skipped: spec.replicas",
	}
	w.run(undo, want)
	now := w.published("published")
	w.wantContent(now, before.Content)
	if now.Number != 3 || !slices.EqualFunc(now.Tasks, before.Tasks, tasks.Task.Equal) {
		t.Errorf("the earlier content is v%d with the tasks %+v", now.Number, now.Tasks)
	}
	w.wantContent(w.read(update.Entry{RevisionInfo: upgraded.RevisionInfo}), upgraded.Content)
	w.wantNoDraft("published")
	w.wantNoDraft("drafted")
	w.wantText(w.draft("edited"), "web:2.0", "replicas: 3")
	want["drafted"] = "Skipped: holds nothing"
	w.runIdle(undo, want)
}

func TestUndoOfAReusedDraft(t *testing.T) {
	for name, keepsDraftHistory := range map[string]bool{"by token": true, "by patch": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.store = watchedStore{Store: w.store, declare: func(can *update.Capabilities) { can.DraftHistory = keepsDraftHistory }}
			before := map[string]*regraft.Package{}
			for _, name := range []string{"draft", "proposed", "published"} {
				w.add(name)
				w.beginDraft(name, "mine", moreMemory, moreReplicas)
				before[name] = w.draft(name).Content
			}
			w.upgrade.Spec.OnConflict, w.upgrade.Spec.PublishEditsOf = "upstream", []string{"published"}
			w.run(apply, outcomes{"draft": "Drafted", "proposed": "Drafted", "published": "Drafted"})
			w.wantText(w.draft("draft"), "256Mi", "replicas: 3")
			w.move(w.draft("proposed").RevisionInfo, regraft.Proposed)
			w.run(approve, outcomes{"draft": "Held", "proposed": "Held", "published": "Published"})

			undone := outcomes{"draft": "Undone", "proposed": "Undone", "published": "Undone"}
			w.run(undo, undone)
			w.wantContent(w.draft("draft"), before["draft"])
			w.wantContent(w.draft("proposed"), before["proposed"])
			w.wantContent(w.published("published"), before["published"])
			w.runIdle(undo, undone)
			w.run(apply, outcomes{"draft": "Drafted", "proposed": "Drafted", "published": "Drafted"})
		})
	}
}

func TestRecordNeverHoldsASecret(t *testing.T) {
	w := newWorld(t)
	w.store = watchedStore{Store: w.store, declare: func(can *update.Capabilities) { can.DraftHistory = false }}
	w.add("a")
	w.beginDraft("a", "mine", edit{"key.yaml", "", "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: hunter2}\n"})
	w.run(apply, nil)
	if _, drafts := w.state("a"); len(drafts[0].Upgrade.From.Edits) > 0 {
		t.Errorf("the record has %+v", drafts[0].Upgrade.From.Edits)
	}
	w.runIdle(undo, outcomes{"a": "Skipped: no longer has its content"})
}

func TestUndoThatWasInterrupted(t *testing.T) {
	interrupted := func() *world {
		w := newWorld(t)
		w.add("a")
		w.upgrade.Spec.Approval = bulk.Automatic
		w.run(apply, nil)
		dying := watchedStore{Store: w.store, onWrite: func(ops []update.Operation) error {
			if ops[0].Action == update.Move {
				return errors.New("killed")
			}
			return nil
		}}
		if _, err := bulk.New(dying, w.engine).Undo(t.Context(), w.upgrade); err == nil {
			t.Fatal("the undo was not interrupted")
		}
		w.runIdle(approve, outcomes{"a": "Held: undo"})
		return w
	}
	w := interrupted()
	w.run(undo, outcomes{"a": "Undone"})
	w.wantText(w.published("a"), "web:1.0")

	w = interrupted()
	w.run(plan, outcomes{"a": "Published"})
	w.run(apply, outcomes{"a": "Published"})
	w.wantNoDraft("a")
	w.wantText(w.published("a"), "web:2.0")
}

func TestUndoLeavesADraftWithAnyKindOfEdit(t *testing.T) {
	edits := map[string]edit{
		"inventory":       {"Kptfile", "upstream:", "inventory: {name: inv, namespace: shop}\nupstream:"},
		"strategy":        {"Kptfile", "upstream:\n", "upstream:\n  updateStrategy: fast-forward\n"},
		"kptfile-comment": {"Kptfile", "upstream:", "# Ask before you move this.\nupstream:"},
		"comment":         {"web.yaml", "replicas: 1", "replicas: 1 # enough"},
		"mark":            {"web.yaml", "metadata:", "metadata: # kpt-merge: other/web\n#"},
		"new-file":        {"empty.txt", "", ""},
	}
	w, want := newWorld(t), outcomes{"condition": "Undone"}
	for name := range edits {
		w.add(name)
		want[name] = "Skipped: someone has edited"
	}
	w.add("condition")
	w.run(apply, nil)
	for name, change := range edits {
		w.editDraft(name, change)
	}
	w.editDraft("condition", edit{"Kptfile", "upstream:", "status:\n  conditions:\n  - {type: Reviewed, status: 'True'}\nupstream:"})
	w.run(undo, want)
}
