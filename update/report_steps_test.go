package update_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// changesIn sums up the changes to the files whose names start with a prefix.
func changesIn(res *update.Result, prefix string) (lines []string) {
	for _, c := range res.Changes {
		if strings.HasPrefix(c.File, prefix) {
			lines = append(lines, fmt.Sprintf("%s %s %s: %s to %s, by %s", c.Kind, c.File, c.Path, c.Local.Text, c.Result.Text, c.Cause))
		}
	}
	return lines
}

func TestAFetchedSubpackageIsReportedInOneDiff(t *testing.T) {
	b := withDatabase(t).rendering()
	b.Release("web", "v1", webV1.with("Kptfile", "", fmt.Sprintf(setNamespace, "one")))
	b.Release("web", "v2", webV1.with("Kptfile", "", fmt.Sprintf(setNamespace, "two")))
	rev := revisionOf(must(b.Render(ctx, b.withOwnDatabase(b.clone("v1"), "db"))))
	rev = edit(edit(rev, "db/Kptfile", "ref: v1", "ref: v2"), "ledger/Kptfile", "", stub("ledger", b.ref("db", "v2")))
	res := b.update(rev, "v2")
	wantEqual(t, "changes", changesIn(res, "db/db.yaml"), []string{
		"modified db/db.yaml metadata.namespace: one to two, by function",
		"modified db/db.yaml data.image: db:1 to db:2, by upstream",
	})
	added := changesIn(res, "ledger/db.yaml")
	wantEqual(t, "changes to the new file", len(added), 1)
	wantText(t, added[0], "added", "namespace: two", "by upstream")
}

func TestAppendedTasksAndAnUpdateAreReportedInOneDiff(t *testing.T) {
	b := newBlueprints(t, webV1, webV2).rendering()
	rev := revisionOf(must(b.Clone(ctx, b.ref("web", "v1"), "shop")))
	edited := edit(edit(rev, "app.yaml", "replicas: 1", "replicas: 4"), "app.yaml", "128Mi", "1Gi")
	requested := append(slices.Clone(rev.Tasks), tasks.NewPatch(rev.Content, edited.Content), tasks.NewUpdate(b.ref("web", "v2")))
	conflicted := must(b.UpdateTasks(ctx, rev, requested))
	res := must(b.UpdateTasks(ctx, rev, requested, update.WithDecisions(map[string]regraft.Side{conflicted.Conflicts[0].ID: regraft.Upstream})))
	wantEqual(t, "changes", changesIn(res, ""), []string{
		"modified app.yaml spec.replicas: 1 to 4, by edit",
		"modified app.yaml spec.template.spec.containers[name=web].image: web:1.0 to web:2.0, by upstream",
		"modified app.yaml spec.template.spec.containers[name=web].resources.limits.memory: 128Mi to 256Mi, by upstream",
	})
}

func TestARangeIsStoredWhileASubpackageIsFetched(t *testing.T) {
	b := withDatabase(t, "", "")
	rev := edit(b.withOwnDatabase(b.clone("v1"), "db"), "db/Kptfile", "ref: v1", "ref: v2")
	res := b.update(rev, "", update.Follow("latest"))
	wantEqual(t, "before", res.Before.Map(), rev.Content.Map())
	wantFile(t, res.Package, "Kptfile", "regraft/follow: latest", "ref: v2")
}

func TestAWithdrawnReleaseOfASubpackageIsTakenWithAWarning(t *testing.T) {
	b := withDatabase(t, "")
	b.Release("db", "v4", files{"Kptfile": kptfile("db") + "    regraft/withdrawn-versions: 2.x\n"})
	res := b.update(edit(b.withOwnDatabase(b.clone("v1"), "db"), "db/Kptfile", "ref: v1", "ref: v2"), "")
	wantText(t, fmt.Sprint(res.Warnings), "db: db/v2 is withdrawn")
}

func TestAPlainFileThatMovedIsReportedAsMoved(t *testing.T) {
	v1 := webV1.with("db/Kptfile", "", kptfile("db")).with("db/db.yaml", "", configMap("db", "size: small")).
		with("db/NOTES", "", "a\nb\nc\n").with("db/OWNERS", "", "shop\n")
	b := newBlueprints(t, v1, v1.moved("db", "store").with("store/NOTES", "b\nc\n", "x\ny\n"))
	res := b.update(b.clone("v1"), "v2")
	wantEqual(t, "changes in the old directory", changesIn(res, "db/"), nil)
	wantEqual(t, "changes", append(changesIn(res, "store/NOTES"), changesIn(res, "store/OWNERS")...), []string{
		"moved store/NOTES : db/NOTES to store/NOTES, by upstream",
		"modified store/NOTES : b\nc to x\ny, by upstream",
		"moved store/OWNERS : db/OWNERS to store/OWNERS, by upstream",
	})
}
