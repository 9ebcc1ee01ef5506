package bulk_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

func (w *world) mandateLabel() {
	renderer := render.New()
	settings := must(guardrail.Parse("guardrails.yaml",
		"apiVersion: regraft/v1\nkind: Guardrails\nmutators: [{image: 'set-labels:v0.2', configMap: {owner: platform}}]\n"))
	w.engine = update.New(gitrepo.NewSource(), update.WithRenderer(renderer), update.WithGuardrails(guardrail.New(renderer, settings)))
}

func TestUndoKeepsWhatTheUpgradeWasFirstToMandate(t *testing.T) {
	w := newWorld(t)
	w.add("a", moreReplicas)
	w.mandateLabel()
	w.upgrade.Spec.Approval = bulk.Automatic
	w.run(apply, outcomes{"a": "Published"})
	w.run(undo, outcomes{"a": "Undone"})
	w.wantText(w.published("a"), "web:1.0", "replicas: 3", "owner: platform")

	f := newForge(t, map[string][]edit{"a": nil, "b": nil})
	f.run(apply, nil)
	f.mandateLabel()
	f.run(apply, outcomes{"a": "Drafted", "b": "Drafted"})
	f.wantOn(restBranch, "a", "owner: platform")
	f.merge(restBranch, "squash")
	f.commit("main", "b", moreReplicas)
	f.run(undo, outcomes{"a": "Drafted", "b": "Drafted"})
	f.wantOn(undoBranch, "a", "web:1.0", "owner: platform")
	f.wantOn(undoBranch, "b", "web:1.0", "owner: platform", "replicas: 3")
}

func TestAPlanShowsWhatRenderingChanges(t *testing.T) {
	w := renderedWorld(t)
	w.publish(w.renderedClone("lima", "v2"), w.renderedClone("oslo", "v2"))
	w.mandateLabel()
	report := w.run(plan, outcomes{"lima": "Pending", "oslo": "Pending"})
	if len(report.Changes) != 1 || !report.Changes[0].ResultsDiffer {
		t.Fatalf("want one group whose rendered values differ:\n%s", table(report))
	}
	for _, text := range []string{table(report), markdown(report), string(must(json.Marshal(report)))} {
		if !containsAll(text, "ServiceAccount", "lima", "mandated", "set-labels", "platform") {
			t.Errorf("got\n%s", text)
		}
	}
	t.Log(table(report))
}

func TestAReversalFollowsAnInputThatChangedLater(t *testing.T) {
	t.Parallel()
	f := renderedWorld(t).withForge(nil)
	commit := func(content *regraft.Package) {
		for name, text := range content.Map() {
			f.put("lima/"+name, text)
		}
		f.push("main")
	}
	commit(f.renderedClone("lima", "v1", moreReplicas).Content)
	f.run(apply, nil)
	f.run(approve, outcomes{"lima": "Published"})

	f.visit("main")
	now := f.published("lima")
	moved := must(f.engine.Edit(t.Context(), now, f.edited(now.Content, edit{"package-context.yaml", "name: lima", "name: cusco"})))
	kptfile := must(os.ReadFile(filepath.Join(f.checkout, "lima", "Kptfile")))
	commit(must(moved.Package.Edit(map[string]regraft.File{"Kptfile": {Content: string(kptfile)}})))

	f.run(undo, outcomes{"lima": "Drafted"})
	f.wantOn(undoBranch, "lima", "web:1.0", "namespace: cusco", "replicas: 3")
	if got := f.repo.Git(t, "grep", "-l", "namespace: cusco", undoBranch); !containsAll(got, "legacy.yaml") || containsAll(got, "account.yaml") {
		t.Errorf("the new namespace is in\n%s", got)
	}
}
