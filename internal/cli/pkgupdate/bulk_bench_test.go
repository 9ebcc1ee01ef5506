package pkgupdate

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

var (
	fleetSizes     = flag.String("packages", "200,2000", "the `sizes` of the fleets in BenchmarkFleet, with commas between")
	fleetResources = flag.Int("resources", 30, "the resources in each package of BenchmarkFleet, three to a file")
)

const fleetUpgrade = `apiVersion: config.porch.kpt.dev/v1alpha1
kind: BulkPackageUpgrade
metadata:
  name: web-v2
spec:
  targetPackages:
    parentPackage: web
  targetVersion: v2
`

const fleetService = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  namespace: SITE
spec:
  replicas: REPLICAS
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      containers:
        - name: server
          image: example.com/NAME:TAG
          env:
            - name: LOG_LEVEL
              value: info
          ports:
            - containerPort: 8443
          resources:
            limits:
              memory: 256Mi
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
  namespace: SITE
spec:
  selector:
    app: NAME
  ports:
    - port: 443
      targetPort: 8443
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
  namespace: SITE
data:
  release: "TAG"
`

// fleet is a blueprint "web" whose v2 changes every fifth file, and downstreams of v1 that have edited every file.
type fleet struct {
	testing.TB
	size, resources int
	blueprints      *gittest.Repo
	lock            regraft.Lock
}

func newFleet(tb testing.TB, size, resources int) fleet {
	f := fleet{TB: tb, size: size, resources: resources, blueprints: gittest.New(tb)}
	f.lock = f.blueprints.Release("web", "v1", f.files("example", "1", "1"))
	f.blueprints.Release("web", "v2", f.files("example", "1", "2"))
	return f
}

func (f fleet) files(site, replicas, tag string) map[string]string {
	files := map[string]string{"Kptfile": kptfile}
	for i := range f.resources / 3 {
		name, service := fmt.Sprint("service-", i), fleetService
		for _, pair := range [][2]string{{"NAME", name}, {"SITE", site}, {"REPLICAS", replicas}, {"TAG", map[bool]string{true: tag, false: "1"}[i%5 == 0]}} {
			service = strings.ReplaceAll(service, pair[0], pair[1])
		}
		files[name+".yaml"] = service
	}
	return files
}

func (f fleet) site(i int) (name string, files map[string]string) {
	name = fmt.Sprintf("site-%06d", i)
	files = f.files(name, "3", "1")
	upstream := fmt.Sprintf("  type: git\n  git:\n    repo: %s\n    directory: /web\n    ref: %s\n", f.blueprints.Dir, f.lock.Version)
	files["Kptfile"] += "upstream:\n" + upstream + "upstreamLock:\n" + upstream + "    commit: " + f.lock.Commit + "\n"
	return name, files
}

// inGit returns a repository that has the packages side by side on its main branch, with Porch's tags.
func (f fleet) inGit() string {
	repo := gittest.New(f)
	store := gitrepo.NewStore(repo.Dir)
	write := func(ops []update.Operation) []update.WriteResult {
		results := must(store.Write(f.Context(), ops))
		for _, result := range results {
			must(0, result.Err)
		}
		return results
	}
	const perWrite = 10_000
	for first := 0; first < f.size; first += perWrite {
		ops := make([]update.Operation, min(perWrite, f.size-first))
		for i := range ops {
			name, files := f.site(first + i)
			ops[i] = update.Operation{Action: update.Create, Revision: regraft.RevisionInfo{Package: name, Workspace: "first"}, Content: must(regraft.FromMap(files))}
		}
		for i, draft := range write(ops) {
			ops[i] = update.Operation{Action: update.Move, Revision: draft.RevisionInfo, Lifecycle: regraft.Published}
		}
		write(ops)
	}
	return repo.Dir
}

func (f fleet) inDirectory() string {
	root := f.TempDir()
	for i := range f.size {
		name, files := f.site(i)
		must(0, os.Mkdir(filepath.Join(root, name), 0o755))
		for file, content := range files {
			must(0, os.WriteFile(filepath.Join(root, name, file), []byte(content), 0o644))
		}
	}
	return root
}

// cost is what one or more runs of the command took.
type cost struct {
	elapsed, processor time.Duration
	// peakKiB is the most resident memory of any run. It is zero on a system without /proc.
	peakKiB int
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// measureCommand watches the peak in /proc, since the figure that wait returns includes the parent's memory.
func measureCommand(b *testing.B, program string, args ...string) (spent cost, output []byte) {
	var stdout, stderr bytes.Buffer
	cmd, start, ended := exec.CommandContext(b.Context(), program, args...), time.Now(), make(chan error)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(0, cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for poll := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-poll:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if found := peakMemory.FindSubmatch(status); found != nil {
				spent.peakKiB = must(strconv.Atoi(string(found[1])))
			}
		case err := <-ended:
			if err != nil {
				b.Fatalf("%q: %v\n%s%.2000s", args, err, &stderr, &stdout)
			}
			spent.elapsed, spent.processor = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return spent, stdout.Bytes()
		}
	}
}

// fleetStep is a command line in which STORE and UPGRADE stand for paths, and the JSON that it prints for each package.
type fleetStep struct{ name, line, outcome string }

func bulkSteps(store string, steps ...string) (lines []fleetStep) {
	outcomes := map[string]string{"plan": "Pending", "apply": "Drafted", "approve": "Published"}
	if store == "dir" {
		outcomes["apply"] = "Published"
	}
	for _, step := range steps {
		lines = append(lines, fleetStep{step, "bulk " + step + " --json -f UPGRADE --" + store + " STORE", `"status": "` + outcomes[step] + `"`})
	}
	return lines
}

// BenchmarkFleet upgrades fleets of several sizes with the real command. For each it reports the seconds of every step,
// the peak of memory, and the time and processor time as multiples of those of the first size.
func BenchmarkFleet(b *testing.B) {
	command, upgrade := filepath.Join(b.TempDir(), "pkgupdate"), filepath.Join(b.TempDir(), "upgrade.yaml")
	runIn(b, testenv.Root(), "go", "build", "-o", command, "./examples/pkgupdate")
	must(0, os.WriteFile(upgrade, []byte(fleetUpgrade), 0o644))
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	for _, job := range []struct {
		name  string
		store func(fleet) string
		steps []fleetStep
	}{
		{"git", fleet.inGit, bulkSteps("git", "plan", "apply", "approve")},
		{"repo", fleet.inGit, bulkSteps("repo", "plan", "apply", "approve")},
		{"dir", fleet.inDirectory, bulkSteps("dir", "plan", "apply")},
		{"update", fleet.inDirectory, []fleetStep{
			{"status", "status --json STORE/...", `"overrides": `}, {"update", "update --json STORE/...@v2", `"updated"`},
		}},
	} {
		var totals []cost
		for size := range strings.SplitSeq(*fleetSizes, ",") {
			b.Run(job.name+"/"+size, func(b *testing.B) {
				var total cost
				for b.Loop() {
					f := newFleet(b, must(strconv.Atoi(size)), *fleetResources)
					total = f.measure(b, command, strings.NewReplacer("STORE", job.store(f), "UPGRADE", upgrade), job.steps)
				}
				totals = append(totals, total)
				b.ReportMetric(float64(total.elapsed), "ns/op") // without the making of the fleet
				b.ReportMetric(total.processor.Seconds(), "cpu-s")
				b.ReportMetric(float64(total.peakKiB>>10), "peak-MiB")
				b.ReportMetric(total.elapsed.Seconds()/totals[0].elapsed.Seconds(), "x-time")
				b.ReportMetric(total.processor.Seconds()/totals[0].processor.Seconds(), "x-cpu")
			})
		}
	}
}

// measure takes the steps, and checks that each brings every package to its outcome.
func (f fleet) measure(b *testing.B, command string, paths *strings.Replacer, steps []fleetStep) (total cost) {
	for _, step := range steps {
		args := strings.Fields(step.line)
		for i := range args {
			args[i] = paths.Replace(args[i])
		}
		spent, output := measureCommand(b, command, args...)
		if got := bytes.Count(output, []byte(step.outcome)); got != f.size {
			b.Fatalf("%s printed %s for %d of %d packages:\n%.2000s", step.name, step.outcome, got, f.size, output)
		}
		b.ReportMetric(spent.elapsed.Seconds(), step.name+"-s")
		total = cost{total.elapsed + spent.elapsed, total.processor + spent.processor, max(total.peakKiB, spent.peakKiB)}
	}
	return total
}
