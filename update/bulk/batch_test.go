package bulk_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

// TestOutputIsTheSameOnAnyNumberOfThreads compares every form of every report, and all that the store then holds.
func TestOutputIsTheSameOnAnyNumberOfThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	w := newWorld(t)
	var revisions []update.Revision
	for i := range 24 {
		change := []edit{moreReplicas, {"web.yaml", "128Mi", fmt.Sprint(i, "Gi")}, brokenYAML, label("site", fmt.Sprint("s", i))}[i%4]
		revisions = append(revisions, w.clone(fmt.Sprint("site-", i), "v1", change))
	}
	w.publish(revisions...)
	// A commit has the time in it, and a draft's token has the commit.
	commits := regexp.MustCompile(`[0-9a-f]{40}:refs/`)
	outputOn := func(threads int, budget *int32) string {
		runtime.GOMAXPROCS(threads)
		copied := t.TempDir() + "/fleet.git"
		w.repo.Git(t, "clone", "-q", "--mirror", ".", copied)
		w.store, w.options, w.upgrade.Spec.FailureBudget = gitrepo.NewStore(copied), []bulk.Option{bulk.WithBatchSize(7)}, budget
		var output strings.Builder
		for _, take := range []step{plan, apply, approve, undo} {
			report := w.run(take, nil)
			fmt.Fprintf(&output, "%s%s%s\n", table(report), markdown(report), must(json.MarshalIndent(report, "", " ")))
			for _, entry := range w.list() {
				rev := w.read(entry)
				fmt.Fprintf(&output, "%s %s %s %s\n", entry.Token, rev.Content.Digest(), must(json.Marshal(entry.Upgrade)), must(json.Marshal(rev.Tasks)))
			}
		}
		return commits.ReplaceAllString(output.String(), "refs/")
	}
	for _, budget := range []*int32{nil, new(int32(2))} {
		want := outputOn(1, budget)
		if !containsAll(want, "Published", "Conflicted", "Failed") && budget == nil {
			t.Errorf("the fleet lacks an outcome:\n%s", want)
		}
		for _, threads := range []int{2, 9} {
			if diff := cmp.Diff(want, outputOn(threads, budget)); diff != "" {
				t.Errorf("on %d threads (-one +many):\n%s", threads, diff)
			}
		}
	}
}
