package pkgupdate

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
)

// firstRelease is the commit that benchmarks compare with.
const firstRelease = "03a5941"

func runIn(b *testing.B, dir, program string, args ...string) time.Duration {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// buildBoth returns this command, and that of the first release from the project's own history.
func buildBoth(b *testing.B) (now, first string) {
	dir := b.TempDir()
	now, first = filepath.Join(dir, "now"), os.Getenv("REGRAFT_FIRST_RELEASE")
	runIn(b, testenv.Root(), "go", "build", "-o", now, "./examples/pkgupdate")
	if first == "" {
		first = filepath.Join(dir, "first")
		runIn(b, testenv.Root(), "git", "archive", "-o", filepath.Join(dir, "first.tar"), firstRelease)
		runIn(b, dir, "tar", "-xf", "first.tar")
		runIn(b, dir, "go", "build", "-o", first, "./examples/pkgupdate")
	}
	return now, first
}

// renderedRelease has setters and a namespace in each resource. Its tag goes into every tenth one.
func renderedRelease(resources int, tag string) map[string]string {
	files := map[string]string{
		"Kptfile": kptfile + "pipeline:\n  mutators:\n  - image: apply-setters:v0.2\n    configPath: setters.yaml\n" +
			"  - image: set-namespace:v0.4.1\n    configMap: {namespace: shop}\n",
		"setters.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: setters\n  annotations:\n" +
			"    config.kubernetes.io/local-config: \"true\"\ndata:\n  team: example\n",
	}
	for i := range resources {
		files[fmt.Sprintf("app-%d.yaml", i/3)] += fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%d
  namespace: example
spec:
  replicas: 1
  template:
    spec:
      serviceAccountName: example-runner # kpt-set: ${team}-runner
      containers:
      - name: main
        image: server:%s
        env:
        - name: LEVEL
          value: info
`, i, map[bool]string{true: tag, false: "1"}[i%10 == 0])
	}
	return files
}

// comparison previews updates with this command and with the first release's, in turn.
type comparison struct{ now, first string }

func newComparison(b *testing.B) comparison {
	var c comparison
	c.now, c.first = buildBoth(b)
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	return c
}

// run takes the old release, customises it and renders it. It reports the ratio of the processor times of the updates.
func (c comparison) run(b *testing.B, old, next map[string]string, inputs, edits func(name, content string) string) {
	repo, dir := gittest.New(b), b.TempDir()
	repo.Release("web", "v1", old)
	repo.Release("web", "v2", next)
	rewrite := func(change func(name, content string) string) {
		for name := range old {
			file := filepath.Join(dir, "shop", name)
			if content, err := os.ReadFile(file); err == nil && change != nil {
				must(0, os.WriteFile(file, []byte(change(name, string(content))), 0o644))
			}
		}
	}
	runIn(b, dir, c.now, "get", repo.Dir+"//web@v1", "shop")
	rewrite(inputs)
	preview := []string{"update", "--dry-run", "shop@v2"}
	for _, command := range [][]string{{c.now, "render", "shop"}, append([]string{c.first}, preview...)} {
		cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		if err := cmd.Run(); err != nil {
			b.Skipf("%s fails: %v", command, err)
		}
	}
	rewrite(edits)
	var timeNow, timeFirst time.Duration
	for b.Loop() {
		timeNow += runIn(b, dir, c.now, preview...)
		timeFirst += runIn(b, dir, c.first, preview...)
	}
	b.ReportMetric(timeNow.Seconds()*1000/float64(b.N), "ms-now")
	b.ReportMetric(timeNow.Seconds()/timeFirst.Seconds(), "x-first")
}

var (
	upstreamBlocks = regexp.MustCompile(`(?m)^upstream(Lock)?:.*\n([ \t].*\n)*`)
	nameSetters    = regexp.MustCompile(`(?m)^(  [\w.-]*(?:-name|-id|team)): +\w.*$`)
)

func fillInSetters(name, content string) string {
	if filepath.Base(name) != "setters.yaml" {
		return content
	}
	return nameSetters.ReplaceAllString(content, "$1: acme")
}

// BenchmarkRenderedReleases updates rendered copies of real packages.
func BenchmarkRenderedReleases(b *testing.B) {
	releases, c := must(filepath.Glob(filepath.Join(testenv.Shared(b, "data", "history"), "*", "old"))), newComparison(b)
	read := func(dir string) map[string]string {
		files := must(regraft.FromFS(os.DirFS(dir))).Map()
		for name, content := range files {
			if filepath.Base(name) == regraft.KptfileName { // nothing may be fetched from elsewhere
				files[name] = upstreamBlocks.ReplaceAllString(content+"\n", "")
			}
		}
		return files
	}
	for _, old := range releases {
		dir := filepath.Dir(old)
		b.Run(filepath.Base(dir), func(b *testing.B) { c.run(b, read(old), read(filepath.Join(dir, "new")), fillInSetters, nil) })
	}
}

// BenchmarkRenderedWorstCase has functions write to every resource, while upstream changes few of them.
func BenchmarkRenderedWorstCase(b *testing.B) {
	c := newComparison(b)
	byHand := func(name, content string) string {
		if strings.HasSuffix(name, "5.yaml") {
			return strings.Replace(content, "replicas: 1", "replicas: 4", 1)
		}
		return content
	}
	for _, resources := range []int{30, 300} {
		old, next := renderedRelease(resources, "1"), renderedRelease(resources, "2")
		b.Run(fmt.Sprint(resources, "/inputs"), func(b *testing.B) { c.run(b, old, next, fillInSetters, nil) })
		b.Run(fmt.Sprint(resources, "/edits"), func(b *testing.B) { c.run(b, old, next, fillInSetters, byHand) })
	}
}
