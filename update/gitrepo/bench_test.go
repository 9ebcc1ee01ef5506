package gitrepo_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// site returns a package of ten files, of which a release changes two.
func site(name, release string) map[string]string {
	files := map[string]string{"Kptfile": edition(release)["Kptfile"] + "  annotations:\n    site: " + name + "\n"}
	for i := range 10 {
		var text strings.Builder
		for line := range 40 {
			fmt.Fprintf(&text, "setting-%d: %s-%d\n", line, name, i)
		}
		if i < 2 {
			text.WriteString("release: " + release + "\n")
		}
		files[fmt.Sprintf("service-%d.yaml", i)] = text.String()
	}
	return files
}

// BenchmarkColdFetch does what one small update asks of a source, in a process that has just started.
func BenchmarkColdFetch(b *testing.B) {
	repo := gittest.New(b)
	for version := range 50 {
		repo.Release("app", fmt.Sprint("v", version), site("app", fmt.Sprint(version)))
	}
	for _, storage := range []string{"loose", "packed"} {
		b.Run(storage+"/regraft", func(b *testing.B) {
			for b.Loop() {
				source, batch := gitrepo.NewSource(), update.Batch(b.Context())
				for _, version := range []string{"v1", "v2"} {
					_, err := get(batch, source, repo.Dir, version)
					check(b, err)
				}
			}
		})
		b.Run(storage+"/go-git", func(b *testing.B) {
			for b.Loop() {
				opened, err := git.PlainOpen(repo.Dir)
				check(b, err)
				for _, version := range []string{"v1", "v2"} {
					readWithGoGit(b, opened, "app/"+version)
				}
			}
		})
		repo.Git(b, "gc", "--quiet")
	}
}

func readWithGoGit(b *testing.B, repo *git.Repository, tag string) {
	ref, err := repo.Reference(plumbing.NewTagReferenceName(tag), false)
	check(b, err)
	commit, err := repo.CommitObject(ref.Hash())
	check(b, err)
	files, err := commit.Files()
	check(b, err)
	check(b, files.ForEach(func(file *object.File) error {
		_, err := file.Contents()
		return err
	}))
}

// BenchmarkFleet asks of a store what a bulk upgrade does, with a new store for each step.
func BenchmarkFleet(b *testing.B) {
	for _, transport := range []string{"local", "http"} {
		for _, size := range []int{1000, 2000, 10_000} {
			b.Run(fmt.Sprint(transport, "/", size), func(b *testing.B) { benchmarkFleet(b, transport, size) })
		}
	}
}

func benchmarkFleet(b *testing.B, transport string, size int) {
	repo, cache := gittest.New(b), gitrepo.WithCacheDir(b.TempDir())
	ops := creates(b, size, "first")
	for i := range ops {
		ops[i].Content = packageOf(b, site(ops[i].Revision.Package, "first"))
	}
	write(b, gitrepo.NewStore(repo.Dir), ops...)
	publishDrafts(b, gitrepo.NewStore(repo.Dir))
	url := repo.Dir
	if transport == "http" {
		url = repo.Serve(b)
		list(b, gitrepo.NewStore(url, cache))
	}

	round, spent := 0, map[string]time.Duration{}
	// step reads each revision that pick has an operation for, and writes in batches.
	step := func(name string, pick func(update.Entry) (update.Operation, bool)) {
		start, store := time.Now(), gitrepo.NewStore(url, cache)
		var ops []update.Operation
		for _, entry := range list(b, store) {
			if op, picked := pick(entry); picked {
				read(b, store, entry)
				ops = append(ops, op)
			}
		}
		for batch := range slices.Chunk(ops, 500) {
			for _, result := range write(b, store, batch...) {
				check(b, result.Err)
			}
		}
		spent[name] += time.Since(start)
	}
	for b.Loop() {
		round++
		step("draft", func(entry update.Entry) (update.Operation, bool) {
			if entry.Number != round {
				return update.Operation{}, false
			}
			op := create(b, entry.Package, fmt.Sprint("round-", round))
			op.Parent, op.Content = entry.RevisionInfo, packageOf(b, site(entry.Package, fmt.Sprint(round)))
			return op, true
		})
		step("publish", func(entry update.Entry) (update.Operation, bool) {
			return move(entry, regraft.Published), entry.Lifecycle == regraft.Draft
		})
	}
	for name, took := range spent {
		b.ReportMetric(took.Seconds()/float64(round), name+"-s")
	}
}
