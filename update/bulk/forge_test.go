package bulk_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// forge is a world whose fleet is in an ordinary repository, with a checkout in which people use git.
type forge struct {
	*world
	checkout, url string
}

// newForge commits a downstream of v1 for each name, with its edits.
func newForge(tb testing.TB, packages map[string][]edit) *forge {
	return newWorld(tb).withForge(packages)
}

func (w *world) withForge(packages map[string][]edit) *forge {
	f := &forge{world: w, checkout: w.TempDir(), url: w.repo.Dir}
	f.store = gitrepo.NewBranchStore(f.url)
	f.git("init", "-q", "-b", "main")
	f.git("remote", "add", "origin", f.repo.Dir)
	f.put("README.md", "Our sites\n")
	for name, edits := range packages {
		f.addPackage(name, edits...)
	}
	f.push("main")
	return f
}

// serve makes the store reach the repository over HTTP, where a hook may refuse pushes. People push past the hook.
func (f *forge) serve(hook string) {
	script := "#!/bin/sh\n[ -n \"$REMOTE_ADDR\" ] || exit 0\n" + hook + "\n"
	f.check(os.MkdirAll(filepath.Join(f.repo.Dir, "hooks"), 0o755))
	f.check(os.WriteFile(filepath.Join(f.repo.Dir, "hooks", "pre-receive"), []byte(script), 0o755))
	f.url = f.repo.Serve(f)
	f.store = f.newStore()
}

const protectMain = `if grep ' refs/heads/main$' >/dev/null; then echo "main is protected" >&2; exit 1; fi`

func (f *forge) newStore() update.Store {
	return gitrepo.NewBranchStore(f.url, gitrepo.WithCacheDir(f.TempDir()))
}

func (f *forge) git(args ...string) string {
	f.Helper()
	return gittest.Run(f, f.checkout, nil, args...)
}

func (f *forge) put(file, content string) {
	f.check(os.MkdirAll(filepath.Dir(filepath.Join(f.checkout, file)), 0o755))
	f.check(os.WriteFile(filepath.Join(f.checkout, file), []byte(content), 0o644))
}

func (f *forge) addPackage(name string, edits ...edit) {
	f.check(os.CopyFS(filepath.Join(f.checkout, name), f.clone(name, "v1", edits...).Content.FS()))
}

func (f *forge) visit(branch string) {
	f.Helper()
	f.git("fetch", "-qp")
	f.git("checkout", "-q", "--detach", "origin/"+branch)
}

// push commits what has changed to a branch, and returns the commit.
func (f *forge) push(branch string) string {
	f.Helper()
	f.git("add", "-A")
	f.git("commit", "-q", "-m", "Edit by hand")
	f.git("push", "-q", "origin", "HEAD:refs/heads/"+branch)
	return f.git("rev-parse", "HEAD")
}

// commit is a person who edits a package on a branch.
func (f *forge) commit(branch, pkg string, change edit) string {
	f.Helper()
	f.visit(branch)
	file := filepath.Join(pkg, change.file)
	content, _ := os.ReadFile(filepath.Join(f.checkout, file))
	if !strings.Contains(string(content), change.old) {
		f.Fatalf("%s on %s has no %q:\n%s", file, branch, change.old, content)
	}
	f.put(file, strings.Replace(string(content), change.old, change.new, 1))
	return f.push(branch)
}

// merge merges a branch as a forge does, by "merge", "squash" or "rebase", and does not delete it.
func (f *forge) merge(branch, method string) {
	f.Helper()
	switch method {
	case "merge":
		f.visit("main")
		f.git("merge", "-q", "--no-ff", "--no-edit", "origin/"+branch)
	case "squash":
		f.visit("main")
		f.git("merge", "-q", "--squash", "origin/"+branch)
		f.git("commit", "-q", "--no-edit")
	case "rebase":
		f.visit(branch)
		f.git("rebase", "-q", "--force-rebase", "origin/main")
	}
	f.git("push", "-q", "origin", "HEAD:refs/heads/main")
}

func (f *forge) refs() string { return f.repo.Git(f, "for-each-ref") }

// wantBranches checks the upgrade's branches, by the last part of their names.
func (f *forge) wantBranches(want ...string) {
	f.Helper()
	got := strings.Fields(f.repo.Git(f, "for-each-ref", "--format=%(refname:lstrip=4)", "refs/heads/upgrade"))
	if !slices.Equal(got, want) {
		f.Fatalf("the upgrade has the branches %q, want %q", got, want)
	}
}

func (f *forge) wantOn(branch, pkg string, texts ...string) {
	f.Helper()
	if content := f.repo.Git(f, "show", branch+":"+pkg+"/web.yaml"); !containsAll(content, texts...) {
		f.Errorf("%s on %s lacks one of %q:\n%s", pkg, branch, texts, content)
	}
}

func (f *forge) wantAncestor(commit, branch string) {
	f.Helper()
	f.repo.Git(f, "merge-base", "--is-ancestor", commit, branch)
}

// runIdle takes a step that must move no ref.
func (f *forge) runIdle(take step, want outcomes) {
	f.Helper()
	before := f.refs()
	f.run(take, want)
	if after := f.refs(); after != before {
		f.Fatalf("the refs changed from\n%s\nto\n%s", before, after)
	}
}

func sites(region string, n int, edits ...edit) map[string][]edit {
	packages := map[string][]edit{}
	for i := range n {
		packages[fmt.Sprintf("%s/site-%d", region, i)] = edits
	}
	return packages
}
