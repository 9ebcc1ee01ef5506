package pkgupdate

import (
	"bytes"
	"errors"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
)

// program is the built command.
type program string

// buildProgram builds the command, unless REGRAFT_COMMAND names one to measure in its place.
func buildProgram(b *testing.B) program {
	built := os.Getenv("REGRAFT_COMMAND")
	if built == "" {
		built = filepath.Join(b.TempDir(), "pkgupdate")
		runIn(b, testenv.Root(), "go", "build", "-o", built, "./examples/pkgupdate")
	}
	return program(built)
}

// measure runs a command line. Conflicts and findings are no failure.
func (p program) measure(b *testing.B, dir, line string) cost {
	b.Helper()
	// Linux starts a child's peak at its parent's, so the parent's is brought down first.
	debug.FreeOSMemory()
	must(0, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	var complaints bytes.Buffer
	cmd := exec.CommandContext(b.Context(), string(p), strings.Fields(line)...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &complaints, append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(dir, "cache"))
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() <= int(failed) || strings.Contains(complaints.String(), "goroutine ")) {
		b.Fatalf("%s: %v\n%.2000s", line, err, &complaints)
	}
	state := cmd.ProcessState
	return cost{processor: state.UserTime() + state.SystemTime(), peakKiB: int(state.SysUsage().(*syscall.Rusage).Maxrss)}
}

// customise returns a directory with the package "shop": the shape's first release, with the user's edits.
func (p program) customise(b *testing.B, s shape, size int) string {
	repo, dir, files := gittest.New(b), b.TempDir(), s.files(size)
	repo.Release("web", "v1", files)
	repo.Release("web", "v2", edit(files, upstreamWords, s.upstream))
	p.measure(b, dir, "get "+repo.Dir+"//web@v1 shop")
	shop := filepath.Join(dir, "shop")
	if strings.Contains(files[regraft.KptfileName], "pipeline:") {
		p.measure(b, dir, "render shop")
	}
	taken := must(regraft.FromFS(os.DirFS(shop))).Map()
	edited := edit(taken, localWords, s.local)
	edited[regraft.KptfileName] = taken[regraft.KptfileName] // its path of the repository may hold any word
	must(0, os.RemoveAll(shop))
	must(0, os.CopyFS(shop, must(regraft.FromMap(edited)).FS()))
	return dir
}

// workflow returns what a user runs around an update, in order.
func workflow(s shape) []string {
	file := slices.Min(slices.DeleteFunc(slices.Collect(maps.Keys(s.files(1))), func(name string) bool { return path.Base(name) == regraft.KptfileName }))
	return []string{"diff shop", "explain shop ./" + file, "update shop@v2", "check shop", "conflicts shop", "resolve shop --all upstream"}
}

var shrink = flag.Int("shrink", 1, "divide the sizes in benchmarks of growth and memory by this number")

// BenchmarkGrowth runs the workflow on each shape, and on a tenth of it. For each command it reports the
// ratio of the processor times, which is 10 for linear growth. It also reports the update's own time and peak.
func BenchmarkGrowth(b *testing.B) {
	p := buildProgram(b)
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			small, large := map[string]time.Duration{}, map[string]time.Duration{}
			size, peak := s.size / *shrink, 0
			for b.Loop() {
				smallDir, largeDir := p.customise(b, s, size/10), p.customise(b, s, size)
				for _, line := range workflow(s) {
					command, _, _ := strings.Cut(line, " ")
					small[command] += p.measure(b, smallDir, line).processor
					took := p.measure(b, largeDir, line)
					large[command], peak = large[command]+took.processor, max(peak, took.peakKiB<<10)
				}
			}
			for command := range large {
				b.ReportMetric(large[command].Seconds()/small[command].Seconds(), "x-"+command)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(large["update"].Seconds()*1000/float64(b.N), "ms-update")
			b.ReportMetric(float64(peak)/1e6, "MB-peak")
		})
	}
}

// BenchmarkMemory updates a package of one large file, and reports the peak of resident memory. It also reports
// how many bytes of memory each byte of the file takes, over the first half of the size and over the second.
// The two are alike if memory grows linearly.
func BenchmarkMemory(b *testing.B) {
	p := buildProgram(b)
	for _, s := range largeFiles {
		b.Run(s.name, func(b *testing.B) {
			size := s.size / *shrink
			var peaks [3]int
			for b.Loop() {
				for halves := range peaks {
					peaks[halves] = max(peaks[halves], p.measure(b, p.customise(b, s, halves*size/2), "update shop@v2").peakKiB<<10)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(peaks[2])/1e6, "MB-peak")
			b.ReportMetric(float64(peaks[1]-peaks[0])/float64(size/2), "B/B-first-half")
			b.ReportMetric(float64(peaks[2]-peaks[1])/float64(size/2), "B/B-second-half")
		})
	}
}
