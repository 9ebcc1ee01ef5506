package update_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// A setter fills in the name of a list item, which is all that identifies that item.
func TestItemThatASetterNamesIsNeverDoubled(t *testing.T) {
	v1 := withSetters(webV1).with("logs.yaml", "", "  refs:\n  - kind: Address\n    name: example-ip # kpt-set: ${project}-ip\n")
	b := newBlueprints(t, v1, v1.with("app.yaml", "web:1.0", "web:2.0"), v1.with("logs.yaml", "${project}-ip", "${project}-address"),
		v1.with("logs.yaml", " # kpt-set: ${project}-ip", "")).rendering()
	wantOnly := func(res *update.Result, name string) {
		t.Helper()
		wantFile(t, res.Package, "logs.yaml", "name: "+name)
		wantEqual(t, "items", strings.Count(res.Package.Map()["logs.yaml"], "kind: Address"), 1)
	}
	wantOnly(must(b.Render(ctx, edit(b.acme(), "setters.yaml", "acme", "other"))), "other-ip")
	wantOnly(must(b.Render(ctx, edit(b.acme(), "setters.yaml", "acme", "example"))), "example-ip")

	edited := b.update(edit(b.acme(), "logs.yaml", "acme-ip", "mine"), "v2")
	wantOnly(edited, "mine")
	wantConflicts(t, edited.Conflicts, "mine against acme-ip")
	wantOnly(must(b.settle(revisionOf(edited), edited.Conflicts[0].ID, regraft.Upstream)), "acme-ip")

	renamed := b.update(b.acme(), "v3")
	wantOnly(renamed, "acme-address")
	wantConflicts(t, renamed.Conflicts)

	lost := b.update(b.acme(), "v4")
	wantOnly(lost, "acme-ip")
	wantConflicts(t, lost.Conflicts, "acme-ip against example-ip")
	wantOnly(must(b.settle(revisionOf(lost), lost.Conflicts[0].ID, regraft.Upstream)), "example-ip")
}
