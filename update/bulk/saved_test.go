package bulk_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/update"
)

func withKptfileInUTF16(rev update.Revision) update.Revision {
	saved := regraft.File{Content: savedas.UTF16(rev.Content.Map()["Kptfile"])}
	rev.Content = must(rev.Content.Edit(map[string]regraft.File{"Kptfile": saved}))
	return rev
}

func TestAKptfileInUTF16IsReadLikeAnyOther(t *testing.T) {
	w := newWorld(t)
	gate := edit{"Kptfile", "upstream:", "info:\n  readinessGates:\n    - conditionType: Tested\nupstream:"}
	w.publish(withKptfileInUTF16(w.clone("gated", "v1", gate)), withKptfileInUTF16(w.clone("resolved", "v1", moreMemory)))
	id := w.run(apply, nil).Conflicts[0].ID
	draft := w.draft("resolved")
	res := must(w.engine.Settle(t.Context(), draft, map[string]regraft.Side{id: regraft.Upstream}))
	w.write(update.Operation{Action: update.Replace, Revision: draft.RevisionInfo, Content: res.Package, Tasks: res.Tasks})
	w.run(approve, outcomes{"gated": "Held: readiness gate Tested", "resolved": "Published"})
}

func TestABranchStoreTakesItsRecordOutOfAKptfileInUTF16(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil})
	f.put("a/Kptfile", savedas.UTF16(string(must(os.ReadFile(filepath.Join(f.checkout, "a", "Kptfile"))))))
	f.push("main")
	f.run(apply, outcomes{"a": "Drafted"})
	if kptfile := must(f.draft("a").Content.Kptfile()); kptfile.Annotations["regraft/upgrade"] != "" {
		t.Errorf("the draft has the annotations %v", kptfile.Annotations)
	}
	f.run(approve, outcomes{"a": "Published"})
}
