package localdir_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/localdir"
)

func faulty(t *testing.T, dir string, at int, dies bool) *localdir.FaultyDisk {
	root := must(os.OpenRoot(dir))
	t.Cleanup(func() { _ = root.Close() })
	return &localdir.FaultyDisk{Root: root, At: at, Dies: dies}
}

// afterEachCrash calls inspect with what a write leaves that dies at each of its steps in turn.
func afterEachCrash(t *testing.T, inspect func(dir string)) {
	for step := 0; ; step++ {
		dir := dirOf(t, oldPackage())
		disk := faulty(t, dir, step, true)
		if err := disk.Write(oldPackage(), newPackage()); !disk.Struck {
			check(t, err)
			if step < 30 {
				t.Fatalf("the write has only %d steps, so some are not watched", step)
			}
			return
		}
		t.Log("died at step", step)
		inspect(dir)
	}
}

// wantLoads checks that a dry run foresees what loading does, and that loading ends in one of wants.
func wantLoads(t *testing.T, dir string, wants ...*regraft.Package) {
	t.Helper()
	left := onDisk(dir)
	peeked, interrupted, err := localdir.Peek(t.Context(), dir)
	check(t, err)
	if !onDisk(dir).Equal(left) {
		t.Fatal("Peek changed the directory")
	}
	loaded, err := localdir.Load(t.Context(), dir)
	check(t, err)
	if !peeked.Equal(loaded) || interrupted == left.Equal(loaded) {
		t.Fatalf("Peek gave %v (interrupted: %v), and Load %v", peeked.Map(), interrupted, loaded.Map())
	}
	for _, want := range wants {
		if loaded.Equal(want) {
			wantOnDisk(t, dir, want)
			return
		}
	}
	t.Fatalf("neither old nor new: %v", loaded.Map())
}

func TestCrashAtEveryStep(t *testing.T) {
	afterEachCrash(t, func(dir string) { wantLoads(t, dir, oldPackage(), newPackage()) })
}

func TestCrashDuringRecovery(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	afterEachCrash(t, func(dir string) {
		for range 3 {
			_ = faulty(t, dir, random.IntN(8), true).Recover()
		}
		wantLoads(t, dir, oldPackage(), newPackage())
	})
}

func TestEditsAfterACrashAreKept(t *testing.T) {
	afterEachCrash(t, func(dir string) {
		edited := []*regraft.Package{oldPackage(), newPackage()}
		for path, file := range onDisk(dir).All() {
			if file.Mode != regraft.Regular || strings.HasPrefix(path, ".regraft-write") {
				continue
			}
			put(t, dir, path, file.Content+"edit")
			for side, pkg := range edited {
				if was, _ := pkg.File(path); was == file {
					edited[side] = with(pkg, path, file.Content+"edit")
				} else {
					edited[side] = nil // this side would lose the edit
				}
			}
		}
		wantLoads(t, dir, edited...)
	})
}

func TestCheckoutAfterACrashGivesTheOldPackage(t *testing.T) {
	before, after := with(with(nil, "a", "old"), "b", "old"), with(with(nil, "a", "new"), "b", "new")
	for step := range 12 {
		dir := dirOf(t, before)
		_ = faulty(t, dir, step, true).Write(before, after)
		put(t, dir, "a", "old")
		put(t, dir, "b", "old")
		wantLoads(t, dir, before)
	}
}

func TestWriteAfterAnotherDied(t *testing.T) {
	afterEachCrash(t, func(dir string) {
		if peeked, _, _ := localdir.Peek(t.Context(), dir); peeked.Equal(oldPackage()) {
			check(t, localdir.Write(t.Context(), dir, oldPackage(), newPackage()))
			wantOnDisk(t, dir, newPackage())
		}
	})
}

func TestFullDiskAtEveryStep(t *testing.T) {
	for step, struck := 0, true; struck; step++ {
		dir := dirOf(t, oldPackage())
		disk := faulty(t, dir, step, false)
		err := disk.Write(oldPackage(), newPackage())
		if struck = disk.Struck; err == nil {
			wantLoads(t, dir, newPackage())
			continue
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("step %d: got %v, want the disk's error", step, err)
		}
		wantOnDisk(t, dir, oldPackage())
	}
}

// interruptedSample is a write in version 1 of the journal: a.yaml has been replaced, and b.yaml not.
func interruptedSample(t *testing.T) string {
	return dirOf(t, onDisk("testdata/interrupted-v1"))
}

func TestJournalVersion1Opens(t *testing.T) {
	wantLoads(t, interruptedSample(t), with(with(nil, "a.yaml", "old\n"), "sub/b.yaml", "old\n"))
}

func TestNestedPackagesAfterACrash(t *testing.T) {
	dir := interruptedSample(t)
	check(t, os.Mkdir(dir+"/sub", 0o755))
	if _, err := localdir.Load(t.Context(), dir+"/sub"); err == nil || !strings.Contains(err.Error(), "update that package first") {
		t.Errorf("a subpackage that is half written: got %v", err)
	}
	wantLoads(t, filepath.Dir(dir), with(with(nil, "pkg/a.yaml", "old\n"), "pkg/sub/b.yaml", "old\n"))
}

func TestRecoveryRefusesToGuess(t *testing.T) {
	for want, damage := range map[string][2]string{
		"sub/b.yaml has changed": {"sub/b.yaml", "written anew"},
		"is damaged":             {".regraft-write", `{"version":1,"fi`},
		"of version 2":           {".regraft-write", `{"version":2}`},
		"unsafe path":            {".regraft-write", `{"version":1,"files":[{"path":".git/config","old":"file:0"}]}`},
	} {
		dir := interruptedSample(t)
		put(t, dir, damage[0], damage[1])
		left := onDisk(dir)
		if _, err := localdir.Load(t.Context(), dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
		wantOnDisk(t, dir, left)
	}
}

// TestKill kills a real process that writes one package over and over.
func TestKill(t *testing.T) {
	if dir := os.Getenv("LOCALDIR_KILL_DIR"); dir != "" {
		fmt.Println("writing")
		for {
			before, after := must(localdir.Load(t.Context(), dir)), oldPackage()
			if before.Equal(after) {
				after = newPackage()
			}
			check(t, localdir.Write(t.Context(), dir, before, after))
		}
	}
	dir, random := dirOf(t, oldPackage()), rand.New(rand.NewPCG(1, 2))
	for range 15 {
		child := exec.Command(os.Args[0], "-test.run=^TestKill$")
		child.Env = append(os.Environ(), "LOCALDIR_KILL_DIR="+dir)
		output := bufio.NewReader(must(child.StdoutPipe()))
		check(t, child.Start())
		must(output.ReadString('\n'))
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
		check(t, child.Process.Kill())
		if exit := new(exec.ExitError); !errors.As(child.Wait(), &exit) || exit.Exited() {
			t.Fatalf("the writer ended by itself: %v", exit)
		}
		wantLoads(t, dir, oldPackage(), newPackage())
	}
}
