package bulk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

func (w *world) editOnMain(name string, change edit) {
	w.repo.CommitPackage("main", name, w.edited(w.published(name).Content, change))
}

func TestPorchLayoutLooksAtMain(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"plain", "edited", "retired", "retired-later"} {
		w.add(name)
	}
	w.repo.Tag("elsewhere/v1", w.repo.CommitPackage("side", "elsewhere", w.clone("elsewhere", "v1").Content))
	w.repo.CommitPackage("main", "untagged", w.clone("untagged", "v1").Content)
	w.repo.Commit("main", "unrelated", map[string]string{"Kptfile": blueprintKptfile})
	w.editOnMain("edited", moreReplicas)
	w.repo.Commit("main", "retired", map[string]string{"README.md": "Gone\n"})

	want := outcomes{
		"plain": "Pending", "elsewhere": "Pending", "retired-later": "Pending",
		"edited": "Held: edits on the main branch", "retired": "Skipped: deleted or moved",
	}
	if warnings := w.run(plan, want).Warnings; len(warnings) != 1 || !strings.HasPrefix(warnings[0], "untagged is left out") {
		t.Errorf("got the warnings %q", warnings)
	}
	w.run(apply, nil)
	w.repo.Commit("main", "retired-later", map[string]string{"README.md": "Gone\n"})
	want["plain"], want["elsewhere"], want["retired-later"] = "Published", "Published", want["retired"]
	w.run(approve, want)

	w.editOnMain("plain", moreReplicas)
	w.upgrade.Spec.TargetPackages = bulk.Targets{List: []string{"plain", "untagged"}}
	w.runIdle(undo, outcomes{"plain": "Skipped: on the main branch", "untagged": "Failed: tag it"})
}

func (w *world) serveWithHook(hook string) {
	w.check(os.MkdirAll(filepath.Join(w.repo.Dir, "hooks"), 0o755))
	w.check(os.WriteFile(filepath.Join(w.repo.Dir, "hooks", "pre-receive"), []byte("#!/bin/sh\n"+hook+"\n"), 0o755))
	w.store = gitrepo.NewStore(w.repo.Serve(w), gitrepo.WithCacheDir(w.TempDir()))
}

func TestAnUndoThatTheServerRefusesLeavesNoDraft(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.addSites(3)
	w.upgrade.Spec.Approval = bulk.Automatic
	w.run(apply, nil)
	w.serveWithHook(`! grep ' refs/tags/site-1/'`)
	w.run(undo, outcomes{"site-0": "Undone", "site-1": "Failed: refused", "site-2": "Undone"})
	w.wantNoDraft("site-1")
}

func TestAServerThatDeniesDeletesStopsNoApproval(t *testing.T) {
	for name, hook := range map[string]string{"by its settings": "", "by a hook": `! grep ' 0\{40\} '`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.addSites(2)
			if hook == "" {
				w.repo.Git(t, "config", "receive.denyDeletes", "true")
			}
			w.serveWithHook(hook)
			w.run(apply, nil)
			published := outcomes{"site-0": "Published", "site-1": "Published"}
			if text := table(w.run(approve, published)); !strings.Contains(text, "was not deleted") {
				t.Errorf("got\n%s", text)
			}
			w.runIdle(apply, published)
			w.run(undo, outcomes{"site-0": "Undone", "site-1": "Undone"})
		})
	}
}

func TestARunWithNothingToWriteFreesDeadLocks(t *testing.T) {
	w := newWorld(t)
	w.add("a")
	w.run(apply, nil)
	for _, file := range []string{"regraft-writing", "packed-refs.lock"} {
		w.check(os.WriteFile(filepath.Join(w.repo.Dir, file), []byte("locked by regraft\n"), 0o644))
	}
	w.run(apply, outcomes{"a": "Drafted"})
	w.repo.Git(t, "pack-refs", "--all")
}
