package bulk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/localdir"
)

// withSubpackage returns a downstream of v2 that holds a downstream of v1, whose Kptfile asks for a version.
func (w *world) withSubpackage(name, asked string) update.Revision {
	rev, files := w.clone(name, "v2"), map[string]regraft.File{}
	for path, file := range w.clone("inner", "v1", edit{"Kptfile", "v1\n  updateStrategy", asked + "\n  updateStrategy"}).Content.All() {
		files["inner/"+path] = file
	}
	rev.Content, rev.Tasks = must(rev.Content.Edit(files)), nil
	return rev
}

func TestAnEditedSubpackageRefIsNotUpToDate(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]func(*world, ...update.Revision){
		"git": (*world).publish,
		"directory": func(w *world, revisions ...update.Revision) {
			dir := w.TempDir()
			for _, rev := range revisions {
				w.check(os.CopyFS(filepath.Join(dir, rev.Package), rev.Content.FS()))
			}
			w.store = localdir.NewStore(dir)
		},
		"branches": func(w *world, revisions ...update.Revision) {
			f := w.withForge(nil)
			for _, rev := range revisions {
				w.check(os.CopyFS(filepath.Join(f.checkout, rev.Package), rev.Content.FS()))
			}
			f.push("main")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			keep(w, w.withSubpackage("edited", "v3"), w.withSubpackage("plain", "v1"))
			w.runIdle(plan, outcomes{"edited": "Pending", "plain": "UpToDate"})
			w.upgrade.Spec.Approval = bulk.Automatic
			done := outcomes{"edited": "Published", "plain": "UpToDate"}
			w.run(apply, done)
			w.runIdle(apply, done)
			if got := w.published("edited").Content.Map()["inner/web.yaml"]; !strings.Contains(got, "web:3.0") {
				t.Errorf("the subpackage has\n%s", got)
			}
		})
	}
}

func TestAnEditedSubpackageRefBesideADraftIsHeld(t *testing.T) {
	w := newWorld(t)
	w.publish(w.withSubpackage("site", "v3"))
	w.beginDraft("site", "mine", moreReplicas)
	w.runIdle(apply, outcomes{"site": "Held: also a draft"})
}
