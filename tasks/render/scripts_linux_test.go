package render_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/regraft/regraft/tasks/render"
)

// status returns the fields of a process's stat file from its state on, or nil if the process has ended.
func status(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(text[strings.LastIndex(string(text), ")")+1:])); len(fields) > 0 && fields[0] != "Z" {
		return fields
	}
	return nil
}

// scriptProcesses finds the children of one renderer by their memory limit, which is their last argument.
func scriptProcesses(limits render.ScriptLimits) []int {
	var pids []int
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if args, _ := os.ReadFile(file); strings.HasSuffix(string(args), fmt.Sprintf("script-process\x00%d\x00", limits.Memory)) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(file)))))
		}
	}
	return pids
}

// distinctLimits returns limits that no other test has, in this process or another.
func distinctLimits() render.ScriptLimits {
	return render.ScriptLimits{Memory: 1<<30 + time.Now().UnixNano()%(1<<30), Processes: 2}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until", what)
		}
	}
}

// awaitBusyScript returns a child that has worked for longer than it takes to start.
func awaitBusyScript(t *testing.T, limits render.ScriptLimits) (pid int) {
	t.Helper()
	const userTime = 11
	await(t, "a script runs", func() bool {
		for _, pid = range scriptProcesses(limits) {
			if fields := status(pid); fields != nil && must(strconv.Atoi(fields[userTime])) > 30 {
				return true
			}
		}
		return false
	})
	return pid
}

func TestScriptProcessesAreReusedAndRetired(t *testing.T) {
	t.Parallel()
	limits := distinctLimits()
	renderer := render.New(render.WithIsolatedScripts(limits))
	var fleet errgroup.Group
	for range 50 {
		fleet.Go(func() error {
			_, err := renderer.Render(t.Context(), script(setZone))
			return err
		})
	}
	if err := fleet.Wait(); err != nil {
		t.Fatal(err)
	}
	first := scriptProcesses(limits)
	_, err := renderer.Render(t.Context(), script("fail('no')"))
	wantError(t, err, "fail: no")
	if now := scriptProcesses(limits); len(first) == 0 || len(first) > limits.Processes || !slices.Equal(now, first) {
		t.Fatalf("50 scripts left the processes %v, and one more %v", first, now)
	}

	for _, pid := range first {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
	}
	wantScriptsRun(t, renderer)
	await(t, "the idle process ends", func() bool { return len(scriptProcesses(limits)) == 0 })
}

func TestCancelKillsAScript(t *testing.T) {
	limits := distinctLimits()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := render.New(render.WithIsolatedScripts(limits)).Render(ctx, script(oneLongStep))
		ended <- err
	}()
	pid := awaitBusyScript(t, limits)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || status(pid) != nil {
		t.Errorf("got %v, and the script's process is %v", err, status(pid))
	}
}

func TestScriptEndsWithItsKilledParent(t *testing.T) {
	const asParent = "RENDER_TEST_SCRIPT_MEMORY"
	if memory, err := strconv.ParseInt(os.Getenv(asParent), 10, 64); err == nil {
		t.Fatal(render.New(render.WithIsolatedScripts(render.ScriptLimits{Memory: memory})).Render(t.Context(), script(oneLongStep)))
	}
	limits := distinctLimits()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), fmt.Sprint(asParent, "=", limits.Memory))
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	pid := awaitBusyScript(t, limits)
	_, _ = parent.Process.Kill(), parent.Wait()
	await(t, "the script's process ends", func() bool { return status(pid) == nil })
}

// BenchmarkRunawayScript reports the most memory that any child has held under a limit of 128 MiB. Run it alone.
func BenchmarkRunawayScript(b *testing.B) {
	renderer := render.New(render.WithIsolatedScripts(render.ScriptLimits{Memory: 128 << 20}))
	for b.Loop() {
		for _, source := range []string{"[0] * (1 << 26)", "'x' * 1000000000", "x = [0]\nwhile True:\n  x = x + x", "x = []\nwhile True:\n  x.append({})"} {
			if _, err := renderer.Render(b.Context(), script(source)); !errors.Is(err, render.ErrScriptMemory) {
				b.Fatalf("%s: got %v", source, err)
			}
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
}
