package bulk_test

import (
	"context"
	"encoding/json"
	"errors"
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

// failingStore fails its second write, before or after that has reached the store.
type failingStore struct {
	update.Store
	writes     int
	losesReply bool
}

var errWriteFailed = errors.New("the connection was lost")

func (s *failingStore) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	if s.writes++; s.writes != 2 {
		return s.Store.Write(ctx, ops)
	}
	if !s.losesReply {
		return nil, errWriteFailed
	}
	_, err := s.Store.Write(ctx, ops)
	return nil, errors.Join(errWriteFailed, err)
}

func TestFailedWriteDropsTheBatchPlannedAhead(t *testing.T) {
	const sites = 12
	for _, losesReply := range []bool{false, true} {
		w := newWorld(t)
		w.addSites(sites)
		store := &failingStore{Store: w.store, losesReply: losesReply}
		report, err := bulk.New(store, w.engine, bulk.WithBatchSize(3), bulk.WithConcurrency(4)).Apply(t.Context(), w.upgrade)
		if !errors.Is(err, errWriteFailed) || store.writes != 2 || report.Counts.Drafted != 3 || report.Counts.Waiting != 9 {
			t.Errorf("got %v and %+v after %d writes, want the first batch drafted", err, report.Counts, store.writes)
		}
		w.wantUpdatedOnce(sites)
	}
}
