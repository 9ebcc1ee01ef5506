package bulk_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

// wantUpdatedOnce runs the upgrade once more, and checks that each site then has just one new revision.
func (w *world) wantUpdatedOnce(sites int) {
	w.Helper()
	w.run(apply, nil)
	if counts := w.run(approve, nil).Counts; int(counts.Published) != sites {
		w.Errorf("got %+v, want all published", counts)
	}
	entries := w.list()
	if len(entries) != 2*sites {
		w.Errorf("%d packages have %d revisions", sites, len(entries))
	}
	for _, entry := range entries {
		w.wantText(w.read(entry), map[int]string{1: "web:1.0", 2: "web:2.0"}[entry.Number], "replicas: 3", "namespace: "+entry.Package+"\n")
		if entry.Number != 1 && entry.Number != 2 {
			w.Errorf("%s has a revision numbered %d", entry.Package, entry.Number)
		}
	}
}

var errKilled = errors.New("killed")

func TestDeathAtRandomWrites(t *testing.T) {
	const sites = 12
	for seed := range uint64(5) {
		w, random := newWorld(t), rand.New(rand.NewPCG(seed, 8))
		w.addSites(sites)
		for _, take := range []step{apply, apply, approve, apply, approve} {
			// Any part of the last batch may have happened.
			writes := random.IntN(3)
			dying := watchedStore{Store: w.store, onWrite: func(ops []update.Operation) error {
				if writes--; writes >= 0 {
					return nil
				}
				for _, op := range ops {
					if random.IntN(2) == 0 {
						w.write(op)
					}
				}
				return errKilled
			}}
			report, err := take(bulk.New(dying, w.engine, bulk.WithBatchSize(3)), t.Context(), w.upgrade)
			if writes < 0 != errors.Is(err, errKilled) || report.Counts.Total != sites {
				t.Fatalf("seed %d: got %v and %+v", seed, err, report)
			}
		}
		w.wantUpdatedOnce(sites)
	}
}

// TestKill kills a real process a moment after it has begun one of its writes.
func TestKill(t *testing.T) {
	const sites = 40
	if dir := os.Getenv("BULK_KILL_REPO"); dir != "" {
		w := &world{TB: t, engine: update.New(gitrepo.NewSource()), options: []bulk.Option{bulk.WithBatchSize(4)}, upgrade: upgradeToV2()}
		w.store = watchedStore{Store: gitrepo.NewStore(dir), onWrite: func([]update.Operation) error { _, err := fmt.Println(); return err }}
		w.run(map[string]step{"apply": apply, "approve": approve}[os.Getenv("BULK_KILL_STEP")], nil)
		return
	}
	testenv.Program(t, "git")
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 8))
	w.addSites(sites)
	for _, name := range []string{"apply", "apply", "apply", "approve", "apply", "approve", "approve", "approve"} {
		child := exec.Command(os.Args[0], "-test.run=^TestKill$")
		child.Env = append(os.Environ(), "BULK_KILL_REPO="+w.repo.Dir, "BULK_KILL_STEP="+name)
		output := bufio.NewScanner(must(child.StdoutPipe()))
		w.check(child.Start())
		for range 1 + random.IntN(2) {
			output.Scan()
		}
		time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond)
		_ = child.Process.Kill()
		_ = child.Wait()
		w.repo.Git(t, "fsck", "--strict", "--no-dangling")
	}
	w.wantUpdatedOnce(sites)
}

func TestTwoRunsAtOnce(t *testing.T) {
	const sites = 20
	for name, overHTTP := range map[string]bool{"on disk": false, "over HTTP": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addSites(sites)
			url := w.repo.Dir
			if overHTTP {
				url = w.repo.Serve(t)
			}
			var group sync.WaitGroup
			for _, batchSize := range []int{7, 9} {
				fleet := bulk.New(gitrepo.NewStore(url, gitrepo.WithCacheDir(t.TempDir())), w.engine, bulk.WithBatchSize(batchSize))
				group.Go(func() {
					for _, take := range []step{apply, approve} {
						if report, err := take(fleet, t.Context(), w.upgrade); err != nil || report.Counts.Failed > 0 {
							t.Errorf("got %v and %+v", err, report)
						}
					}
				})
			}
			group.Wait()
			w.wantUpdatedOnce(sites)
		})
	}
}

func TestCancelStopsPromptly(t *testing.T) {
	const sites = 30
	w := newWorld(t)
	w.addSites(sites)
	ctx, cancel := context.WithCancel(t.Context())
	var seen []bulk.Progress
	fleet := bulk.New(w.store, w.engine, bulk.WithBatchSize(10), bulk.WithConcurrency(1), bulk.WithProgress(func(progress bulk.Progress) {
		if seen = append(seen, progress); progress.Done == 12 {
			cancel()
		}
	}))
	report, err := fleet.Apply(ctx, w.upgrade)
	if !errors.Is(err, context.Canceled) || report.Counts.Drafted != 10 || report.Counts.Waiting != 20 {
		t.Errorf("got %v and %+v, want the first batch drafted", err, report.Counts)
	}
	first := bulk.Progress{Step: bulk.Apply, Done: 1, Total: sites, Counts: bulk.Counts{Total: sites}}
	afterBatch := bulk.Progress{Step: bulk.Apply, Done: 10, Total: sites, Counts: bulk.Counts{Total: sites, Drafted: 10}, Written: 10}
	if len(seen) > 14 || seen[0] != first || seen[10] != afterBatch {
		t.Errorf("got the progress %+v", seen)
	}
	w.wantUpdatedOnce(sites)
}

// BenchmarkRollout times apply and approve together.
func BenchmarkRollout(b *testing.B) {
	for _, sites := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(sites), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				w := newWorld(b)
				w.addSites(sites)
				w.store = gitrepo.NewStore(w.repo.Dir)
				b.StartTimer()
				w.run(apply, nil)
				if counts := w.run(approve, nil).Counts; int(counts.Published) != sites {
					b.Fatalf("got %+v", counts)
				}
			}
		})
	}
}
