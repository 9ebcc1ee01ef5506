package gitrepo_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// longHistory returns a repository of 20 packages with ten files each. Each of its 20,000 commits changes one value,
// and every hundredth is a release, from v1.1.0 to v1.200.0.
func longHistory(b *testing.B) *gittest.Repo {
	const packages, files, values = 20, 10, 40
	random, settings := rand.New(rand.NewPCG(1, 1)), make([][values]uint32, packages*files)
	var stream strings.Builder
	put := func(path, content string) {
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	putSettings := func(file int) {
		content := fmt.Appendf(nil, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: part-%d\ndata:\n", file)
		for key, value := range settings[file] {
			content = fmt.Appendf(content, "  setting-%d: x%08x\n", key, value)
		}
		put(fmt.Sprintf("app-%d/part-%d.yaml", file/files, file), string(content))
	}
	for n := 1; n <= 20_000; n++ {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter A <a@example.com> %d +0000\ndata 16\nChange a setting\n", 1_700_000_000+n*60)
		for file := 0; n == 1 && file < len(settings); file++ {
			for key := range values {
				settings[file][key] = random.Uint32()
			}
			putSettings(file)
			put(fmt.Sprintf("app-%d/Kptfile", file/files), edition("any")["Kptfile"])
		}
		file := random.IntN(len(settings))
		settings[file][random.IntN(values)] = random.Uint32()
		putSettings(file)
		if n%100 == 0 {
			fmt.Fprintf(&stream, "tag v1.%d.0\nfrom refs/heads/main\ntagger A <a@example.com> %d +0000\ndata 7\nRelease\n", n/100, 1_700_000_000+n*60)
		}
	}
	repo := gittest.New(b)
	gittest.Run(b, repo.Dir, strings.NewReader(stream.String()), "fast-import", "--quiet")
	repo.Git(b, "repack", "-adfq")
	return repo
}

// BenchmarkBytesFetched reports the bytes of the HTTP bodies, in both directions, that one command costs.
// The cache starts empty.
func BenchmarkBytesFetched(b *testing.B) {
	var traffic atomic.Int64
	url, ctx := serveCounting(b, longHistory(b), &traffic), b.Context()
	at := func(version string) regraft.Ref { return regraft.Ref{Repo: url, Directory: "/app-0", Version: version} }
	clone := func(source *gitrepo.Source, version string) update.Revision {
		result, err := update.New(source).Clone(ctx, at(version), "site")
		check(b, err)
		return update.Revision{Content: result.Package}
	}
	updateTo := func(source *gitrepo.Source, site update.Revision, version string) {
		result, err := update.New(source).Update(ctx, site, at(version), update.Merge())
		check(b, err)
		kptfile, err := result.Package.Kptfile()
		check(b, err)
		equal(b, "version", kptfile.Lock.Version, "v1.200.0")
	}
	status := func(source *gitrepo.Source, site update.Revision, updates int) {
		status, err := update.New(source).Status(ctx, site)
		check(b, err)
		equal(b, "updates", len(status.Updates), updates)
	}
	cloneAlone := func(version string) update.Revision { return clone(newSource(b, gitrepo.Access{}), version) }
	current, recent, oldest, onBranch := cloneAlone("v1.200.0"), cloneAlone("v1.195.0"), cloneAlone("v1.1.0"), cloneAlone("main")
	for _, command := range []struct {
		name string
		run  func(*gitrepo.Source)
	}{
		{"whole-history", func(s *gitrepo.Source) {
			_, err := s.Closest(ctx, at(""), current.Content, 1)
			check(b, err)
		}},
		{"get/newest", func(s *gitrepo.Source) { clone(s, "v1.200.0") }},
		{"get/branch", func(s *gitrepo.Source) { clone(s, "main") }},
		{"update-to-tag/5-behind", func(s *gitrepo.Source) { updateTo(s, recent, "v1.200.0") }},
		{"update-to-tag/199-behind", func(s *gitrepo.Source) { updateTo(s, oldest, "v1.200.0") }},
		{"update-to-latest/5-behind", func(s *gitrepo.Source) { updateTo(s, recent, update.Latest) }},
		{"update-to-latest/199-behind", func(s *gitrepo.Source) { updateTo(s, oldest, update.Latest) }},
		{"status/up-to-date", func(s *gitrepo.Source) { status(s, current, 0) }},
		{"status/5-behind", func(s *gitrepo.Source) { status(s, recent, 5) }},
		{"status/on-branch", func(s *gitrepo.Source) { status(s, onBranch, 1) }},
	} {
		b.Run(command.name, func(b *testing.B) {
			traffic.Store(0)
			for b.Loop() {
				command.run(newSource(b, gitrepo.Access{}))
			}
			b.ReportMetric(float64(traffic.Load())/float64(b.N), "fetched-B/op")
		})
	}
}
