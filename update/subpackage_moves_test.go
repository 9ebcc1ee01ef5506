package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// moved returns a copy in which a directory has another name, or none if to is empty.
func (f files) moved(from, to string) files {
	changed := files{}
	for name, text := range f {
		if rest, isInside := strings.CutPrefix(name, from+"/"); !isInside {
			changed[name] = text
		} else if to != "" {
			changed[to+"/"+rest] = text
		}
	}
	return changed
}

func move(rev update.Revision, from, to string) update.Revision {
	rev.Content = must(regraft.FromMap(files(rev.Content.Map()).moved(from, to)))
	return rev
}

var (
	withPlainV1 = webV1.with("db/Kptfile", "", kptfile("db")+fmt.Sprintf(setNamespace, "data")).with("db/db.yaml", "", configMap("db", "size: small"))
	withPlainV2 = withPlainV1.with("db/backup.yaml", "", configMap("backup", "hour: two")).with("db/db.yaml", "", "  image: db:2\n")
)

// customisedDatabase is a rendered copy of v1, with an input and an edit in its subpackage.
func (b blueprints) customisedDatabase() update.Revision {
	rev := edit(edit(b.clone("v1"), "db/Kptfile", "namespace: data", "namespace: ledger"), "db/db.yaml", "small", "large")
	return revisionOf(must(b.Render(ctx, rev)))
}

func TestInputsAndNewFilesFollowARenamedSubpackage(t *testing.T) {
	b := newBlueprints(t, withPlainV1, withPlainV2, withPlainV2.moved("db", "data/main")).rendering()
	rev := b.customisedDatabase()
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		for _, test := range []struct{ local, target, want string }{{"db", "v3", "data/main"}, {"ledger", "v2", "ledger"}, {"ledger", "v3", "ledger"}} {
			res := must(b.Update(ctx, move(rev, "db", test.local), regraft.Ref{Version: test.target}, strategy))
			wantConflicts(t, res.Conflicts)
			wantFile(t, res.Package, test.want+"/db.yaml", "namespace: ledger", "size: large", "db:2")
			wantFile(t, res.Package, test.want+"/backup.yaml", "namespace: ledger")
			wantEqual(t, "files", res.Package.Len(), len(withPlainV2))
			wantReproducible(t, res)
		}
	})
}

func TestADeletedSubpackageIsSettledAsAWhole(t *testing.T) {
	b := newBlueprints(t, withPlainV1, withPlainV2, withPlainV1.moved("db", "")).rendering()
	rev := b.customisedDatabase()
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		deleted := must(b.Update(ctx, move(rev, "db", ""), regraft.Ref{Version: "v2"}, strategy))
		wantConflicts(t, deleted.Conflicts, "db/backup.yaml: ConfigMap example/backup")
		wantEqual(t, "files of one that was deleted here", deleted.Package.Sub("db").Len(), 0)
		wantConflicts(t, must(b.Conflicts(ctx, revisionOf(deleted))), "db/backup.yaml")
		restored := must(b.settle(revisionOf(deleted), deleted.Conflicts[0].ID, regraft.Upstream))
		wantFile(t, restored.Package, "db/backup.yaml", "namespace: data")
		wantFile(t, restored.Package, "db/db.yaml", "namespace: data", "db:2")

		kept := must(b.Update(ctx, rev, regraft.Ref{Version: "v3"}, strategy))
		wantConflicts(t, kept.Conflicts, "db/db.yaml: ConfigMap")
		wantEqual(t, "files of one that upstream deleted", kept.Package.Sub("db").Map(), rev.Content.Sub("db").Map())
		wantConflicts(t, must(b.Conflicts(ctx, revisionOf(kept))), "db/db.yaml")
		removed := must(b.settle(revisionOf(kept), kept.Conflicts[0].ID, regraft.Upstream))
		wantEqual(t, "files after settling for upstream", removed.Package.Sub("db").Len(), 0)

		unedited := must(b.Update(ctx, revisionOf(must(b.Render(ctx, b.clone("v1")))), regraft.Ref{Version: "v3"}, strategy))
		wantConflicts(t, unedited.Conflicts)
		wantEqual(t, "files of a rendered one with no edit", unedited.Package.Sub("db").Len(), 0)
	})
}

func TestARenamedSubpackageKeepsItsFilesAndLockTogether(t *testing.T) {
	b := withDatabase(t, "v1", "v2")
	b.Release("web", "v3", webV2.with("data/Kptfile", "", stub("db", b.ref("db", "v2"))))
	rev := b.repin(edit(b.clone("v1"), "db/db.yaml", "small", "large"), "db", "v3")
	for _, test := range []struct{ local, target, want string }{{"db", "v3", "data"}, {"ledger", "v2", "ledger"}} {
		res := b.update(move(rev, "db", test.local), test.target)
		wantConflicts(t, res.Conflicts, test.want+"/Kptfile upstream")
		wantFile(t, res.Package, test.want+"/db.yaml", "db:3", "large")
		taken := must(b.settle(revisionOf(res), res.Conflicts[0].ID, regraft.Upstream))
		wantFile(t, taken.Package, test.want+"/db.yaml", "db:2", "large")
		wantFile(t, taken.Package, test.want+"/Kptfile", "ref: v2", "!v3")
	}
}

func TestARenamedSubpackageOnABranchKeepsItsBase(t *testing.T) {
	b := withDatabase(t)
	b.Commit("stable", "db", files{"Kptfile": kptfile("db"), "db.yaml": configMap("db", "image: db:1")})
	b.Release("web", "v1", webV1.with("db/Kptfile", "", stub("db", b.ref("db", "stable"))))
	rev := move(b.clone("v1"), "db", "ledger")
	b.Commit("stable", "db", files{"Kptfile": kptfile("db"), "db.yaml": configMap("db", "image: db:2")})
	b.Release("web", "v2", webV2.with("db/Kptfile", "", stub("db", b.ref("db", "stable"))))
	res := b.update(rev, "v2")
	wantConflicts(t, res.Conflicts)
	wantFile(t, res.Package, "ledger/db.yaml", "db:2")
}

// Each subpackage has a ConfigMap "setters", so only its directory tells which one moved where.
func TestSettersOfRenamedSubpackages(t *testing.T) {
	release := func(setter, comment string) files {
		all := webV1
		for _, name := range []string{"db", "cache"} {
			all = all.with(name+"/Kptfile", "", kptfile(name)+"pipeline:\n  mutators:\n    - image: apply-setters:v0.2.0\n      configPath: setters.yaml\n").
				with(name+"/setters.yaml", "", configMap("setters", setter+": small")).
				with(name+"/app.yaml", "", configMap(name, "size: small"+comment))
		}
		return all
	}
	rename := func(f files) files { return f.moved("db", "data").moved("cache", "redis") }
	for side, renameUpstream := range map[string]func(files) files{"upstream": rename, "local": func(f files) files { return f }} {
		t.Run(side, func(t *testing.T) {
			b := newBlueprints(t, release("size", " # kpt-set: ${size}"),
				renameUpstream(release("tier", " # kpt-set: ${tier}")), renameUpstream(release("other", ""))).rendering()
			rev := revisionOf(must(b.Render(ctx, edit(b.clone("v1"), "db/setters.yaml", "small", "large"))))
			if side == "local" {
				rev = move(move(rev, "db", "data"), "cache", "redis")
			}

			renamed := b.update(rev, "v2")
			wantConflicts(t, renamed.Conflicts)
			wantFile(t, renamed.Package, "data/setters.yaml", "tier: large")
			wantFile(t, renamed.Package, "data/app.yaml", "size: large")
			wantFile(t, renamed.Package, "redis/app.yaml", "size: small")
			wantText(t, renamed.Summary()+fmt.Sprint(renamed.Warnings), "!removed", "!added", "!is new")

			lost := b.update(rev, "v3")
			wantConflicts(t, lost.Conflicts, "data/app.yaml data.size: large against small")
			wantFile(t, lost.Package, "data/app.yaml", "size: large")
			taken := must(b.settle(revisionOf(lost), lost.Conflicts[0].ID, regraft.Upstream))
			wantFile(t, taken.Package, "data/app.yaml", "size: small")
			wantFile(t, taken.Package, "data/setters.yaml", "!large")
		})
	}
}
