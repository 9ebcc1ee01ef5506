package bulk_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func TestApproveHoldsOthersEdits(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"before", "empty", "after", "comment", "new-file", "annotation", "proposed"} {
		w.add(name)
	}
	w.beginDraft("before", "mine", moreReplicas)
	w.beginDraft("empty", "mine")
	w.run(apply, nil)
	w.editDraft("after", moreReplicas)
	w.editDraft("comment", edit{"web.yaml", "spec:", "# not sure yet\nspec:"})
	w.editDraft("new-file", edit{"notes.txt", "", "to do\n"})
	w.editDraft("annotation", edit{"Kptfile", "  annotations:\n", "  annotations:\n    regraft/mandated: none\n"})
	w.move(w.draft("proposed").RevisionInfo, regraft.Proposed)
	want := outcomes{
		"before": "Held: before the upgrade", "empty": "Published", "after": "Held: spec.replicas", "comment": "Held: web.yaml",
		"new-file": "Held: notes.txt", "annotation": "Held: Kptfile", "proposed": "Published",
	}
	w.run(approve, want)

	w.upgrade.Spec.PublishEditsOf = []string{"before", "after"}
	want["before"], want["after"] = "Published", "Published"
	w.run(approve, want)
	w.wantText(w.published("before"), "web:2.0", "replicas: 3")
}

func TestConflictSettledOutsideTheUpgrade(t *testing.T) {
	for _, applyBetween := range []bool{false, true} {
		w := newWorld(t)
		for _, name := range []string{"by-hand", "resolved", "kept", "more"} {
			w.add(name, moreMemory)
		}
		id := w.run(apply, nil).Conflicts[0].ID
		w.editDraft("by-hand", edit{"web.yaml", "512Mi", "384Mi"})
		w.editDraft("more", edit{"web.yaml", "512Mi", "384Mi"}, moreReplicas)
		for name, side := range map[string]regraft.Side{"resolved": regraft.Upstream, "kept": regraft.Local} {
			draft := w.draft(name)
			res := must(w.engine.Settle(t.Context(), draft, map[string]regraft.Side{id: side}))
			w.write(update.Operation{Action: update.Replace, Revision: draft.RevisionInfo, Content: res.Package, Tasks: res.Tasks})
		}
		if drafted := (outcomes{"by-hand": "Drafted", "resolved": "Drafted", "kept": "Drafted", "more": "Drafted"}); applyBetween {
			w.run(apply, drafted)
			w.runIdle(apply, drafted)
			if kptfile := w.draft("by-hand").Content.Map()["Kptfile"]; strings.Contains(kptfile, id) {
				t.Errorf("a settled conflict is still on record:\n%s", kptfile)
			}
		}
		w.run(approve, outcomes{"by-hand": "Published", "resolved": "Published", "kept": "Published", "more": "Held: spec.replicas"})
		for name, memory := range map[string]string{"by-hand": "384Mi", "resolved": "256Mi", "kept": "512Mi"} {
			w.wantText(w.published(name), memory)
		}
		w.run(undo, outcomes{"by-hand": "Undone", "resolved": "Undone", "kept": "Undone", "more": "Skipped: spec.replicas"})
	}
}

func TestTextConflictSettledByHand(t *testing.T) {
	w := newEmptyWorld(t)
	for version, title := range map[string]string{"v1": "App", "v2": "The app"} {
		files := release("1.0", "128Mi")
		files["README.md"] = "# " + title + "\n\none\ntwo\nthree\nfour\n"
		w.blueprints.Release("app", version, files)
	}
	w.add("settled", edit{"README.md", "App", "Ours"})
	w.add("more", edit{"README.md", "App", "Ours"})
	w.run(apply, outcomes{"settled": "Conflicted", "more": "Conflicted"})
	w.editDraft("settled", edit{"README.md", "Ours", "Our app"})
	w.editDraft("more", edit{"README.md", "Ours", "Our app"}, edit{"README.md", "four", "five"})
	w.run(approve, outcomes{"settled": "Published", "more": "Held: README.md"})
}

func TestApproveHoldsADraftThatWasOvertaken(t *testing.T) {
	w := newWorld(t)
	w.add("untouched")
	w.add("edited")
	w.run(apply, nil)
	w.editDraft("edited", edit{"README.md", "App", "Ours"})
	for _, name := range []string{"untouched", "edited"} {
		w.move(w.beginDraft(name, "quick", moreReplicas), regraft.Published)
	}
	w.runIdle(approve, outcomes{"untouched": "Held: no longer based", "edited": "Held: no longer based"})
	w.run(apply, outcomes{"untouched": "Drafted", "edited": "Held: no longer based"})
	w.run(approve, outcomes{"untouched": "Published", "edited": "Held"})
	w.wantText(w.published("untouched"), "web:2.0", "replicas: 3")
	w.wantNoDraft("untouched")
}

func TestApproveWaitsForReadinessGates(t *testing.T) {
	w := newWorld(t)
	w.add("a", edit{"Kptfile", "upstream:", "info:\n  readinessGates:\n    - conditionType: Tested\nupstream:"})
	w.run(apply, nil)
	w.runIdle(approve, outcomes{"a": "Held: readiness gate Tested"})
	w.editDraft("a", edit{"Kptfile", "upstream:", "status:\n  conditions:\n    - {type: Tested, status: \"False\", message: it is slow}\nupstream:"})
	w.runIdle(approve, outcomes{"a": "Held: it is slow"})
	w.editDraft("a", edit{"Kptfile", `"False"`, `"True"`})
	w.run(approve, outcomes{"a": "Published"})
}

func withContract(contract string) map[string]string {
	files := release(contract, "128Mi")
	files["Kptfile"] += "    regraft/contract: " + contract + "\n"
	return files
}

func TestApproveHoldsAChangeOfContract(t *testing.T) {
	w := newEmptyWorld(t)
	w.blueprints.Release("app", "v1", withContract("v1alpha3"))
	w.blueprints.Release("app", "v2", withContract("v1beta1"))
	w.add("a")
	w.run(apply, nil)
	w.runIdle(approve, outcomes{"a": "Held: from v1alpha3 to v1beta1, which its whole group has to do together; upgrade the group as providers"})
}
