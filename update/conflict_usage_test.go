package update_test

import (
	"regexp"
	"testing"

	"github.com/regraft/regraft"
)

func TestAFirstReleaseConflictOverAResourceWithAUsageMarkStaysOpen(t *testing.T) {
	const bucket = "apiVersion: storage.cnrm.cloud.google.com/v1beta1\nkind: StorageBucket\nmetadata:\n  name: logs\n" +
		"  annotations:\n    cnrm.cloud.google.com/blueprint: cnrm/bucket/v1\nspec:\n  location: us\n"
	b := newBlueprints(t, webV1.with("bucket.yaml", "", bucket), webV1)
	rev := edit(edit(b.clone("v1"), "bucket.yaml", "bucket/v1", "bucket/v1,krm-pkg"), "bucket.yaml", ": us", ": eu")
	rev = revisionOf(b.update(rev, "v2"))
	const seenByFirstRelease = `"seen":"213f4bb6"`
	rev = edit(rev, "Kptfile", regexp.MustCompile(`"seen":"\w+"`).FindString(rev.Content.Map()["Kptfile"]), seenByFirstRelease)

	open := must(b.Conflicts(ctx, rev))
	wantConflicts(t, open, "bucket.yaml")
	_, stays := must(b.settle(rev, open[0].ID, regraft.Upstream)).Package.File("bucket.yaml")
	wantEqual(t, "the file stays after settling for upstream", stays, false)
	wantConflicts(t, must(b.Conflicts(ctx, edit(rev, "bucket.yaml", ": eu", ": asia"))))
}
