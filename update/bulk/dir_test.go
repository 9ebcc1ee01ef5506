package bulk_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/localdir"
)

// inDirectory keeps the world's fleet in a directory, as clones of v1 with one edit each.
func (w *world) inDirectory(edits map[string]edit) {
	dir := w.TempDir()
	for name, change := range edits {
		w.check(os.CopyFS(filepath.Join(dir, name), w.clone(filepath.Base(name), "v1", change).Content.FS()))
	}
	w.store = localdir.NewStore(dir)
}

func TestDirectory(t *testing.T) {
	w := newWorld(t)
	w.inDirectory(map[string]edit{"dev/a": moreReplicas, "prod/b": moreMemory, "prod/c": moreMemory})
	w.upgrade.Spec.Waves = []bulk.Wave{{Name: "dev", Packages: []string{"dev/a"}}}
	w.runIdle(plan, outcomes{"dev/a": "Pending", "prod/b": "Conflicted", "prod/c": "Conflicted"})
	w.run(apply, outcomes{"dev/a": "Published", "prod/b": "Waiting: reviewed", "prod/c": "Waiting"})
	written := outcomes{"dev/a": "Published", "prod/b": "Conflicted", "prod/c": "Conflicted"}
	w.run(apply, written)
	id := w.runIdle(apply, written).Conflicts[0].ID

	w.upgrade.Spec.Decisions = []bulk.Decision{{ID: id, Keep: regraft.Local}, {ID: id, Keep: regraft.Upstream, Packages: []string{"prod/c"}}}
	done := outcomes{"dev/a": "Published", "prod/b": "Published", "prod/c": "Published"}
	w.run(apply, done)
	w.runIdle(apply, done)
	w.wantText(w.published("dev/a"), "web:2.0", "replicas: 3")
	w.wantText(w.published("prod/b"), "web:2.0", "512Mi")
	w.wantText(w.published("prod/c"), "web:2.0", "256Mi")

	for _, take := range []step{approve, undo} {
		if _, err := take(w.fleet(), t.Context(), w.upgrade); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v, want ErrUnsupported", err)
		}
	}
}

func TestDirectoryNamesTheSubpackagesThatItLeavesOut(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	for _, name := range []string{"a", "a/inner", "site/apps/shop"} {
		w.check(os.CopyFS(filepath.Join(dir, name), w.clone(name, "v1").Content.FS()))
	}
	w.check(os.WriteFile(filepath.Join(dir, "site", "Kptfile"), []byte(blueprintKptfile), 0o644))
	w.store = localdir.NewStore(dir)
	if text := table(w.run(plan, outcomes{"a": "Pending"})); !containsAll(text, "site/apps/shop is left out: it is a subpackage", "a/inner is left out") {
		t.Errorf("got\n%s", text)
	}
	w.upgrade.Spec.TargetPackages = bulk.Targets{List: []string{"site/apps/shop"}}
	w.run(plan, outcomes{"site/apps/shop": "Failed: is a subpackage"})
}

func TestDirectoryWithABlueprintThatMoved(t *testing.T) {
	w := newWorld(t)
	w.inDirectory(map[string]edit{"a": moreMemory})
	w.blueprints.Release("apps/web", "v7", release("7.0", "256Mi"))
	w.upgrade.Spec.TargetUpstream, w.upgrade.Spec.TargetVersion = w.blueprints.Dir+"//apps/web", "v7"
	w.run(apply, outcomes{"a": "Conflicted"})
	w.upgrade.Spec.OnConflict = "upstream"
	w.run(apply, outcomes{"a": "Published"})
	w.wantText(w.published("a"), "web:7.0", "256Mi")
}

func TestDirectoryHoldsAChangeOfContract(t *testing.T) {
	w := newEmptyWorld(t)
	w.blueprints.Release("app", "v1", withContract("v1alpha3"))
	w.blueprints.Release("app", "v2", withContract("v1beta1"))
	w.inDirectory(map[string]edit{"a": moreReplicas})
	w.runIdle(apply, outcomes{"a": "Held: as providers"})
}
