package update_test

import (
	"fmt"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// stub is a Kptfile that follows ref, and has no lock.
func stub(name string, ref regraft.Ref) string {
	return kptfile(name) + fmt.Sprintf("upstream:\n  type: git\n  git:\n    repo: %s\n    directory: %s\n    ref: %s\n", ref.Repo, ref.Directory, ref.Version)
}

// withDatabase has three releases of "db", and a release of "web" for each given pin of it. An empty pin leaves it out.
func withDatabase(t *testing.T, pins ...string) blueprints {
	b := newBlueprints(t)
	for i := 1; i <= 3; i++ {
		b.Release("db", fmt.Sprint("v", i), files{"Kptfile": kptfile("db"), "db.yaml": configMap("db", fmt.Sprintf("size: small\n  image: db:%d", i))})
	}
	for i, pin := range pins {
		release := webV1.with("app.yaml", "web:1", fmt.Sprint("web:", i+1))
		if pin != "" {
			release = release.with("db/Kptfile", "", stub("db", b.ref("db", pin)))
		}
		b.Release("web", fmt.Sprint("v", i+1), release)
	}
	return b
}

// repin updates a subpackage by itself.
func (b blueprints) repin(rev update.Revision, dir, version string) update.Revision {
	return withSubpackage(rev, dir, b.update(update.Revision{Content: rev.Content.Sub(dir)}, version).Package)
}

func withSubpackage(rev update.Revision, dir string, sub *regraft.Package) update.Revision {
	put := map[string]regraft.File{}
	for name, file := range sub.All() {
		put[dir+"/"+name] = file
	}
	rev.Content = must(rev.Content.Edit(put))
	return rev
}

// wantDatabase checks that files and lock agree on a release, and that the edit is there.
func wantDatabase(t *testing.T, b blueprints, res *update.Result, release int) {
	t.Helper()
	wantFile(t, res.Package, "db/db.yaml", fmt.Sprint("db:", release), "size: large")
	lock := must(b.Resolve(ctx, b.ref("db", fmt.Sprint("v", release)), regraft.Lock{}))
	wantEqual(t, "lock", must(res.Package.Sub("db").Kptfile()).Lock.Commit, lock.Commit)
	wantReproducible(t, res)
}

func TestSubpackagePins(t *testing.T) {
	b := withDatabase(t, "v1", "v2", "v1")
	rev := edit(b.clone("v1"), "db/db.yaml", "small", "large")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		to := func(rev update.Revision, version string) *update.Result {
			return must(b.Update(ctx, rev, regraft.Ref{Version: version}, strategy))
		}
		for name, test := range map[string]struct {
			local, target string
			want          int
		}{
			"the blueprint bumps it": {"v1", "v2", 2},
			"the user re-pinned it":  {"v3", "v3", 3},
			"both moved it alike":    {"v2", "v2", 2},
		} {
			t.Run(name, func(t *testing.T) {
				res := to(b.repin(rev, "db", test.local), test.target)
				wantConflicts(t, res.Conflicts)
				wantDatabase(t, b, res, test.want)
			})
		}

		both := to(b.repin(rev, "db", "v3"), "v2")
		wantConflicts(t, both.Conflicts, "db/Kptfile upstream")
		wantDatabase(t, b, both, 3)
		taken := must(b.settle(revisionOf(both), both.Conflicts[0].ID, regraft.Upstream))
		wantDatabase(t, b, taken, 2)
		wantFile(t, taken.Package, "Kptfile", "!regraft/")
	})
}

func TestSubpackageOnABranchKeepsItsBase(t *testing.T) {
	b := withDatabase(t)
	follow := func(version int) {
		b.Commit("stable", "db", files{"Kptfile": kptfile("db"), "db.yaml": configMap("db", fmt.Sprintf("size: small\n  image: db:%d", version))})
	}
	follow(1)
	b.Release("web", "v1", webV1.with("db/Kptfile", "", stub("db", b.ref("db", "stable"))))
	rev := edit(b.clone("v1"), "db/db.yaml", "small", "large")
	follow(2)
	b.Release("web", "v2", webV2.with("db/Kptfile", "", stub("db", b.ref("db", "stable"))))
	res := b.update(rev, "v2")
	wantConflicts(t, res.Conflicts)
	wantFile(t, res.Package, "db/db.yaml", "db:2", "size: large")
}

func TestSubpackagesThatComeAndGo(t *testing.T) {
	b := withDatabase(t, "", "v1", "", "v2")
	own := withSubpackage(b.clone("v1"), "cache", must(b.Clone(ctx, b.ref("db", "v1"), "cache")).Package)
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		to := func(rev update.Revision, version string) *update.Result {
			return must(b.Update(ctx, rev, regraft.Ref{Version: version}, strategy))
		}
		added := to(own, "v4")
		wantFile(t, added.Package, "db/db.yaml", "db:2")
		wantEqual(t, "the user's own", added.Package.Sub("cache").Map(), own.Content.Sub("cache").Map())

		wantEqual(t, "files of an unedited one that goes", to(b.clone("v2"), "v3").Package.Sub("db").Len(), 0)
		kept := to(edit(b.clone("v2"), "db/db.yaml", "small", "large"), "v3")
		wantConflicts(t, kept.Conflicts, "db/Kptfile upstream")
		wantDatabase(t, b, kept, 1)

		deleted := to(remove(b.clone("v2"), "db/Kptfile", "db/db.yaml"), "v4")
		wantConflicts(t, deleted.Conflicts, "db/Kptfile upstream")
		wantEqual(t, "files of one that was deleted here", deleted.Package.Sub("db").Len(), 0)
	})
}

func TestSubpackagesThatCannotBeTaken(t *testing.T) {
	b := withDatabase(t, "v9")
	wantError(t, failure(b.Clone(ctx, b.ref("web", "v1"), "")), regraft.ErrNotFound, "subpackage db", "v9")

	b.Release("a", "v1", files{"Kptfile": kptfile("a"), "b/Kptfile": stub("b", b.ref("b", "v1"))})
	b.Release("b", "v1", files{"Kptfile": kptfile("b"), "a/Kptfile": stub("a", b.ref("a", "v1"))})
	wantError(t, failure(b.Clone(ctx, b.ref("a", "v1"), "")), nil, "cycle")

	remote := update.New(gitrepo.NewSource(gitrepo.WithCacheDir(t.TempDir())))
	wantError(t, failure(remote.Clone(ctx, regraft.Ref{Repo: b.Serve(t), Directory: "a", Version: "v1"}, "")), regraft.ErrUnsafePath, "on this machine")
}
