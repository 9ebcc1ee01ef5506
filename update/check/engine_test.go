//go:build unix

package check_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestAFixIsPartOfTheTaskList(t *testing.T) {
	rev, cleanUp := renamedUpstream()
	defer cleanUp()
	source, renderer := gitrepo.NewSource(), render.New()
	engine := update.New(source, update.WithRenderer(renderer), update.WithChecker(checker), update.WithFixes())
	for _, strategy := range []update.Strategy{update.Merge(), update.Replay()} {
		res := must(engine.Update(t.Context(), rev, regraft.Ref{Version: "v2"}, strategy))
		runner := replay.Runner{Source: source, Renderer: renderer}
		if !strings.Contains(res.Package.Map()["scaler.yaml"], "name: site") || !must(runner.Run(t.Context(), res.Tasks)).Package.Equal(res.Package) {
			t.Errorf("%s: the fix is not in both the package and its list", res.Strategy)
		}
	}
}

// BenchmarkUpdate updates a package, a tenth of whose resources get a new image, and one of which goes.
func BenchmarkUpdate(b *testing.B) {
	for _, size := range []int{300, 3000} {
		v1, v2 := files{"Kptfile": kptfile}, files{"Kptfile": kptfile}
		for i := range size {
			name := fmt.Sprintf("app-%04d", i)
			text := deployment(name)
			if i%2 == 1 {
				text = resource("v1", "Service", name, fmt.Sprintf("spec:\n  selector: {app: app-%04d}\n  ports: [{port: 80, targetPort: http}]", i-1))
			}
			v1[name+".yaml"], v2[name+".yaml"] = text, text
			if i%10 == 0 {
				v2[name+".yaml"] = strings.Replace(text, "server:1", "server:2", 1)
			}
		}
		repo := gittest.New(b)
		repo.Release("web", "v1", v1)
		repo.Release("web", "v2", v2.with("app-0001.yaml"))
		engine := update.New(gitrepo.NewSource(), update.WithoutTasks())
		rev := update.Revision{Content: must(engine.Clone(b.Context(), regraft.Ref{Repo: repo.Dir, Directory: "/web", Version: "v1"}, "shop")).Package}
		for _, checks := range []update.Checker{nil, checker} {
			b.Run(fmt.Sprintf("resources=%d/checks=%t", size, checks != nil), func(b *testing.B) {
				start := cpuTime()
				for b.Loop() {
					must(engine.Update(b.Context(), rev, regraft.Ref{Version: "v2"}, nil, update.WithChecker(checks)))
				}
				b.ReportMetric(float64(cpuTime()-start)/float64(b.N), "cpu-ns/op")
			})
		}
	}
}

// cpuTime is steadier than the clock on a busy machine.
func cpuTime() (nanoseconds int64) {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
