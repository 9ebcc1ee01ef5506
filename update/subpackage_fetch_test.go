package update_test

import (
	"fmt"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func (b blueprints) withOwnDatabase(rev update.Revision, dir string) update.Revision {
	return withSubpackage(rev, dir, must(b.Clone(ctx, b.ref("db", "v1"), "db")).Package)
}

func TestASubpackageWhoseRefWasEditedIsFetched(t *testing.T) {
	own, inherited := withDatabase(t, "", ""), withDatabase(t, "v1", "v1", "v3", "v2")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		for name, test := range map[string]struct {
			b         blueprints
			rev       update.Revision
			target    string
			conflicts []string
		}{
			"the user's own":                  {own, own.withOwnDatabase(own.clone("v1"), "db"), "v2", nil},
			"the parent stays where it is":    {own, own.withOwnDatabase(own.clone("v1"), "db"), "v1", nil},
			"the blueprint's":                 {inherited, inherited.clone("v1"), "v2", nil},
			"the blueprint asks for the same": {inherited, inherited.clone("v1"), "v3", nil},
			"the blueprint asks for another":  {inherited, inherited.clone("v1"), "v4", []string{"db/Kptfile upstream"}},
		} {
			t.Run(name, func(t *testing.T) {
				rev := edit(edit(test.rev, "db/db.yaml", "small", "large"), "db/Kptfile", "ref: v1", "ref: v3")
				res := must(test.b.Update(ctx, rev, regraft.Ref{Version: test.target}, strategy))
				wantConflicts(t, res.Conflicts, test.conflicts...)
				wantDatabase(t, test.b, res, 3)
				wantText(t, res.Summary(), "db/db.yaml")
				wantEqual(t, "before", res.Before.Map(), rev.Content.Map())
				wantEqual(t, "a second update", test.b.update(revisionOf(res), test.target).Outcome(), update.Unchanged)
			})
		}
	})
}

func TestAConflictOfAFetchedSubpackageCanBeSettled(t *testing.T) {
	b := withDatabase(t, "", "", "")
	rev := edit(edit(b.withOwnDatabase(b.clone("v1"), "db"), "db/db.yaml", "db:1", "db:own"), "db/Kptfile", "ref: v1", "ref: v2")
	res := b.update(rev, "v2")
	wantConflicts(t, res.Conflicts, "db/db.yaml data.image: db:own against db:2")
	wantConflicts(t, res.Earlier)
	later := b.update(revisionOf(res), "v3")
	wantConflicts(t, later.Earlier, "db:own against db:2")
	taken := must(b.settle(revisionOf(later), res.Conflicts[0].ID, regraft.Upstream))
	wantFile(t, taken.Package, "db/db.yaml", "db:2")
	wantFile(t, taken.Package, "db/Kptfile", "updateStrategy: resource-merge", "!regraft/")
	wantFile(t, taken.Package, "Kptfile", "!regraft/")
}

const setNamespace = "pipeline:\n  mutators:\n    - image: set-namespace:v0.4.1\n      configMap:\n        namespace: %s\n"

func TestALoneKptfileIsFetchedAndRenderedWithItsParent(t *testing.T) {
	b := withDatabase(t, "").rendering()
	rev := edit(b.clone("v1"), "Kptfile", "", fmt.Sprintf(setNamespace, "shop"))
	rev = edit(revisionOf(must(b.Render(ctx, rev))), "ledger/Kptfile", "", stub("ledger", b.ref("db", "v2")))
	res := b.update(rev, "")
	wantConflicts(t, res.Conflicts)
	wantFile(t, res.Package, "ledger/db.yaml", "db:2", "namespace: shop")
	wantFile(t, res.Package, "ledger/Kptfile", "name: ledger", "upstreamLock")
	wantReproducible(t, res)

	// What the parent derived in it is no edit, so a release that changes the same field does not conflict.
	b.Release("db", "v4", files{"Kptfile": kptfile("db"), "db.yaml": configMap("db", "size: small")}.with("db.yaml", "example", "data"))
	res = b.update(edit(revisionOf(res), "ledger/Kptfile", "ref: v2", "ref: v4"), "")
	wantConflicts(t, res.Conflicts)
	wantFile(t, res.Package, "ledger/db.yaml", "!image", "namespace: shop")
}

func TestSubpackagesThatCannotBeFetched(t *testing.T) {
	b := withDatabase(t, "", "")
	missing := edit(b.clone("v1"), "db/Kptfile", "", stub("db", b.ref("db", "v9")))
	wantError(t, failure(b.Update(ctx, missing, regraft.Ref{Version: "v2"}, nil)), regraft.ErrNotFound, "subpackage db", "v9")

	res := b.update(edit(missing, "db/own.txt", "", "mine"), "v2")
	wantText(t, fmt.Sprint(res.Warnings), "db: this subpackage has files but no lock")
}

func TestReplacingAParentKeepsTheEditsInAFetchedSubpackage(t *testing.T) {
	b := withDatabase(t, "", "")
	rev := edit(edit(b.withOwnDatabase(b.clone("v1"), "db"), "db/db.yaml", "small", "large"), "db/Kptfile", "ref: v1", "ref: v2")
	for _, strategy := range []update.Strategy{update.ForceDeleteReplace(), update.FastForward()} {
		wantDatabase(t, b, must(b.Update(ctx, rev, regraft.Ref{Version: "v2"}, strategy)), 2)
	}
}

func TestConflictsOfSubpackagesAreTheParents(t *testing.T) {
	b := withDatabase(t, "", "")
	rev := b.clone("v1")
	for _, dir := range []string{"db", "db/replica", "other"} {
		rev = b.repin(edit(b.withOwnDatabase(rev, dir), dir+"/db.yaml", "db:1", "db:own"), dir, "v2")
	}
	open := must(b.Conflicts(ctx, rev))
	wantConflicts(t, open, "db/db.yaml data.image", "db/replica/db.yaml data.image", "other/db.yaml data.image")
	res := b.update(rev, "v2")
	wantEqual(t, "earlier conflicts", res.Earlier, open)
	wantEqual(t, "outcome", res.Outcome(), update.Conflicted)

	taken := must(b.settle(revisionOf(res), open[0].ID, regraft.Upstream))
	wantConflicts(t, taken.Conflicts, "db/db.yaml", "db/replica/db.yaml", "other/db.yaml")
	wantConflicts(t, taken.Earlier)
	wantFile(t, taken.Package, "db/replica/db.yaml", "db:2")
	wantReproducible(t, taken)
}
