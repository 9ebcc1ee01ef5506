package localdir_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

func faulty(dir string, system localdir.FileSystem, at int, dies bool) *localdir.FaultyDisk {
	return &localdir.FaultyDisk{Dir: dir, FileSystem: system, At: at, Dies: dies}
}

func onEachFileSystem(t *testing.T, test func(t *testing.T, system localdir.FileSystem)) {
	for _, system := range []localdir.FileSystem{localdir.Native, localdir.OnlyLinks, localdir.NoLinks} {
		t.Run(string(system), func(t *testing.T) {
			t.Parallel() // a recovery waits for the disk
			test(t, system)
		})
	}
}

// afterEachCrash calls inspect with what a write leaves that dies at each of its steps in turn.
func afterEachCrash(t *testing.T, system localdir.FileSystem, before, after *regraft.Package, inspect func(dir string)) {
	for step := 0; ; step++ {
		dir := dirOf(t, before)
		disk := faulty(dir, system, step, true)
		if err := disk.Write(before, after); !disk.Struck {
			check(t, err)
			if step < 3*after.Len() {
				t.Fatalf("the write has only %d steps, so some are not watched", step)
			}
			return
		}
		t.Log("died at step", step)
		inspect(dir)
	}
}

// wantReadable checks what any other program finds in dir in the midst of a write between the old package and the new, either way.
func wantReadable(t *testing.T, dir string, after *regraft.Package) {
	t.Helper()
	found := visible(dir)
	for _, pkg := range []*regraft.Package{found, oldPackage()} {
		for path := range pkg.All() {
			file, _ := found.File(path)
			if file != oldFiles[path] && file != newFiles[path] {
				t.Fatalf("%s is missing, or neither old nor new: %+v", path, file)
			}
		}
	}
	if kptfile, _ := found.File("Kptfile"); kptfile.Content == after.Map()["Kptfile"] && !found.Equal(after) {
		t.Fatalf("the Kptfile is written, and other files are not: %v", found.Map())
	}
	_, hasOldHome := found.File("gone/deep/a.yaml")
	if _, hasNewHome := found.File("added/日本/b.bin"); !hasOldHome && !hasNewHome {
		t.Fatal("a resource that moves to a new file is in neither file")
	}
}

// visible returns the files in dir, without those of a write.
func visible(dir string) *regraft.Package {
	found := onDisk(dir)
	for path := range found.All() {
		if strings.HasPrefix(path, ".regraft-write") {
			found = must(found.Edit(nil, path))
		}
	}
	return found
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
	onEachFileSystem(t, func(t *testing.T, system localdir.FileSystem) {
		afterEachCrash(t, system, oldPackage(), newPackage(), func(dir string) {
			wantReadable(t, dir, newPackage())
			wantLoads(t, dir, oldPackage(), newPackage())
		})
	})
}

func TestCrashDuringRecovery(t *testing.T) {
	onEachFileSystem(t, func(t *testing.T, system localdir.FileSystem) {
		random := rand.New(rand.NewPCG(1, 2))
		afterEachCrash(t, system, oldPackage(), newPackage(), func(dir string) {
			for range 3 {
				_ = faulty(dir, system, random.IntN(8), true).Recover()
				wantReadable(t, dir, newPackage())
			}
			wantLoads(t, dir, oldPackage(), newPackage())
		})
	})
}

// locked returns a small package at a version, which has one file that no other version has.
func locked(version string) *regraft.Package {
	return must(regraft.FromMap(map[string]string{
		"Kptfile": kptfile + "upstreamLock:\n  type: git\n  git: {repo: r, directory: /, ref: main, commit: " + version + "}\n",
		"a":       "a " + version, "b": "b " + version, "only-" + version: version,
	}))
}

func TestOneEditAfterACrashIsKept(t *testing.T) {
	before, after := locked("v1"), locked("v2")
	edits := map[string]func(regraft.File) files{
		"append": func(file regraft.File) files { return files{"": {Content: file.Content + "# edit\n"}} },
		"chmod":  func(file regraft.File) files { return files{"": {Content: file.Content, Mode: regraft.Executable}} },
		"delete": func(regraft.File) files { return nil },
	}
	for _, c := range []struct{ edit, path string }{
		{"append", "Kptfile"}, {"append", "a"}, {"append", "only-v1"}, {"append", "only-v2"}, {"chmod", "a"}, {"delete", "b"},
	} {
		t.Run(c.edit+" "+c.path, func(t *testing.T) {
			t.Parallel()
			afterEachCrash(t, localdir.Native, before, after, func(dir string) {
				file, exists := onDisk(dir).File(c.path)
				if !exists {
					return
				}
				want := before
				if was, _ := before.File(c.path); was != file {
					want = after
				}
				check(t, os.Remove(filepath.Join(dir, c.path)))
				want = must(want.Edit(nil, c.path))
				if edited, stays := edits[c.edit](file)[""]; stays {
					check(t, os.CopyFS(dir, must(regraft.NewPackage(files{c.path: edited})).FS()))
					want = must(want.Edit(files{c.path: edited}))
				}
				wantLoads(t, dir, want)
			})
		})
	}
}

func TestEditsOfBothSidesAfterACrashAreRefused(t *testing.T) {
	onEachFileSystem(t, func(t *testing.T, system localdir.FileSystem) {
		refused := false
		afterEachCrash(t, system, locked("v1"), locked("v2"), func(dir string) {
			left := onDisk(dir).Map()
			a, b := left["a"]+" edit", left["b"]+" edit"
			put(t, dir, "a", a)
			put(t, dir, "b", b)
			if left["a"] != "a v2" || left["b"] != "b v1" {
				wantLoads(t, dir, with(with(locked(strings.TrimPrefix(left["a"], "a ")), "a", a), "b", b))
				return
			}
			refused = true
			wayOut := regexp.MustCompile(`a has changed; keep a copy of it, move (\S+) to its place`)
			message := wantRefused(t, dir, wayOut.String())
			check(t, os.Rename(filepath.Join(dir, wayOut.FindStringSubmatch(message)[1]), filepath.Join(dir, "a")))
			wantLoads(t, dir, with(locked("v1"), "b", b))
		})
		if !refused {
			t.Error("no step leaves one file new and the other old")
		}
	})
}

// wantRefused checks that a dry run and a load both fail and change nothing. It returns the error's text.
func wantRefused(t *testing.T, dir, pattern string) string {
	t.Helper()
	left := onDisk(dir)
	_, _, peekErr := localdir.Peek(t.Context(), dir)
	_, err := localdir.Load(t.Context(), dir)
	if peekErr == nil || err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		t.Fatalf("Peek gave %v and Load %v, want errors that say %q", peekErr, err, pattern)
	}
	wantOnDisk(t, dir, left)
	return err.Error()
}

// replaceFiles does what a checkout does, which leaves the files of a write alone.
func replaceFiles(t *testing.T, dir string, pkg *regraft.Package) {
	for path := range visible(dir).All() {
		check(t, os.Remove(filepath.Join(dir, path)))
	}
	check(t, os.CopyFS(dir, pkg.FS()))
}

func TestCheckoutAfterACrashStands(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		afterEachCrash(t, localdir.Native, locked("v1"), locked("v2"), func(dir string) {
			wasWhole := visible(dir).Equal(locked("v2"))
			replaceFiles(t, dir, locked(version))
			if wasWhole { // so nothing tells the checkout from the write
				wantLoads(t, dir, locked(version), locked("v1"))
			} else {
				wantLoads(t, dir, locked(version))
			}
		})
	}
}

func TestUpdateByAnotherToolAfterACrashIsNotUndone(t *testing.T) {
	afterEachCrash(t, localdir.Native, locked("v1"), locked("v2"), func(dir string) {
		left := visible(dir).Map()
		if left["a"] == "a v2" && left["b"] == "b v1" {
			put(t, dir, "b", "b  v2")
			put(t, dir, "Kptfile", locked("v2").Map()["Kptfile"]+"# as the other tool prints it\n")
			wantRefused(t, dir, "changed the lock")
		}
	})
}

func TestEditDuringAWriteIsKept(t *testing.T) {
	onEachFileSystem(t, func(t *testing.T, system localdir.FileSystem) {
		// Without links, nothing can see an edit that comes between the last look at a file and the rename over it.
		hasBlindStep := system == localdir.NoLinks
		for step, struck := 0, true; struck; step++ {
			dir, edited := dirOf(t, locked("v1")), ""
			disk := faulty(dir, system, step, false)
			disk.Instead = func() {
				edited = onDisk(dir).Map()["b"] + " edit"
				put(t, dir, "b", edited)
			}
			err := disk.Write(locked("v1"), locked("v2"))
			switch struck = disk.Struck; {
			case edited == "b v1 edit" && errors.Is(err, update.ErrStale):
				wantOnDisk(t, dir, with(locked("v1"), "b", edited))
			case edited == "b v2 edit" && err == nil:
				wantOnDisk(t, dir, with(locked("v2"), "b", edited))
			case edited == "b v1 edit" && err == nil && hasBlindStep:
				hasBlindStep = false
			case struck:
				t.Errorf("step %d: after the edit %q the write gave %v", step, edited, err)
			}
		}
	})
}

func TestCrashWhileAnEditedFileIsAside(t *testing.T) {
	onEachFileSystem(t, func(t *testing.T, system localdir.FileSystem) {
		edited := with(locked("v1"), "b", "edited after the load")
		for step, struck := 0, true; struck; step++ {
			dir := dirOf(t, edited)
			disk := faulty(dir, system, step, true)
			_ = disk.Write(locked("v1"), locked("v2"))
			struck = disk.Struck
			wantLoads(t, dir, edited)
		}
	})
}

func TestWriteAfterAnotherDied(t *testing.T) {
	afterEachCrash(t, localdir.Native, oldPackage(), newPackage(), func(dir string) {
		if peeked, _, _ := localdir.Peek(t.Context(), dir); peeked.Equal(oldPackage()) {
			check(t, localdir.Write(t.Context(), dir, oldPackage(), newPackage()))
			wantOnDisk(t, dir, newPackage())
		}
	})
}

func TestFullDiskAtEveryStep(t *testing.T) {
	onEachFileSystem(t, func(t *testing.T, system localdir.FileSystem) {
		for step, struck := 0, true; struck; step++ {
			dir := dirOf(t, oldPackage())
			disk := faulty(dir, system, step, false)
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
	})
}

// The sample has added only-v2 and replaced a, and has yet to replace b and the Kptfile and to delete only-v1.
func TestJournalVersion2Opens(t *testing.T) {
	sample := onDisk("testdata/interrupted-v2")
	wantLoads(t, dirOf(t, sample), locked("v1"))
	wantLoads(t, dirOf(t, with(sample, "a", "edit")), with(locked("v2"), "a", "edit"))
	wantRefused(t, dirOf(t, with(sample, ".regraft-write", "")), "is damaged")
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
		"of version 3":           {".regraft-write", `{"version":3}`},
		"unsafe path":            {".regraft-write", `{"version":1,"files":[{"path":".git/config","old":"file:0"}]}`},
	} {
		dir := interruptedSample(t)
		put(t, dir, damage[0], damage[1])
		wantRefused(t, dir, want)
	}
}

// TestKill kills a real process that writes one package over and over.
func TestKill(t *testing.T) {
	if dir := os.Getenv("LOCALDIR_KILL_DIR"); dir != "" {
		fmt.Println("writing")
		for {
			before := must(localdir.Load(t.Context(), dir))
			check(t, localdir.Write(t.Context(), dir, before, opposite(before)))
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
		before, _, err := localdir.Peek(t.Context(), dir)
		check(t, err)
		wantReadable(t, dir, opposite(before))
		wantLoads(t, dir, oldPackage(), newPackage())
	}
}

func opposite(pkg *regraft.Package) *regraft.Package {
	if pkg.Equal(oldPackage()) {
		return newPackage()
	}
	return oldPackage()
}
