package tasks_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/tasks"
)

type files = map[string]regraft.File

func newPackage(t *testing.T, content files) *regraft.Package {
	t.Helper()
	pkg, err := regraft.NewPackage(content)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// checkRecorded takes the patch through JSON, as a stored one goes.
func checkRecorded(t *testing.T, before, after *regraft.Package) {
	t.Helper()
	data := encode(t, tasks.NewPatch(before, after))
	task := decode(t, string(data))
	if err := tasks.Validate(list{initTask, task}); err != nil {
		t.Fatal(err)
	}
	if got, err := task.Patch.Apply(before); err != nil || !got.Equal(after) {
		t.Errorf("%s gave %q, %v; want %q", data, got.Map(), err, after.Map())
	}
}

var texts = []string{
	"", "\n", "a", "a\n", "a\nb\nc\n", "a\nb\nc", "a\r\nb\r\nc\r\n", "a\r\nB\nc\r", "\ufeffa\nb\n", "-- a\n++ b\n@@ -1 +1 @@\n\\ c\n",
	"\n\n\na\n\n", "x\n" + strings.Repeat("same\n", 20) + "y\n", "X\n" + strings.Repeat("same\n", 20) + "Y",
}

func TestPatchTurnsAnyFileIntoAnyOther(t *testing.T) {
	states := []files{
		{}, {"f/below": {Content: "a\n"}},
		{"f": {Content: "\x00\x01"}}, {"f": {Content: "caf\xe9\n"}}, {"f": {Content: "\x00\x01", Mode: regraft.Executable}},
		{"f": {Content: "a\n", Mode: regraft.Executable}}, {"f": {Content: "a", Mode: regraft.Symlink}}, {"f": {Content: "b", Mode: regraft.Symlink}},
	}
	for _, text := range texts {
		states = append(states, files{"f": {Content: text}})
	}
	for _, before := range states {
		for _, after := range states {
			checkRecorded(t, newPackage(t, before), newPackage(t, after))
		}
	}
}

func TestGitAppliesOurDiffs(t *testing.T) {
	git := testenv.Program(t, "git")
	before, after := files{}, files{}
	names := []string{"top", "dir/plain", "dir/with space", "dir/größe", "dir/-dash'"}
	for i, from := range texts {
		for j, to := range texts {
			path := names[(i+j)%len(names)] + string(rune('a'+i)) + string(rune('a'+j))
			before[path], after[path] = regraft.File{Content: from}, regraft.File{Content: to}
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, newPackage(t, before).FS()); err != nil {
		t.Fatal(err)
	}
	var diffs strings.Builder
	for _, change := range tasks.NewPatch(newPackage(t, before), newPackage(t, after)).Patch.Files {
		diffs.WriteString(change.Contents)
	}
	apply := exec.CommandContext(t.Context(), git, "-c", "core.autocrlf=false", "apply")
	apply.Dir, apply.Stdin = dir, strings.NewReader(diffs.String())
	if output, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	got, err := regraft.FromFS(os.DirFS(dir))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(newPackage(t, after).Map(), got.Map()); diff != "" {
		t.Error(diff)
	}
}

func TestApply(t *testing.T) {
	const content = "a\n\nsecret\n"
	diff := func(text string) tasks.FilePatch {
		return tasks.FilePatch{File: "f", Type: tasks.PatchFile, Contents: text}
	}
	for name, test := range map[string]struct {
		change      tasks.FilePatch
		want, fault string
	}{
		"Porch's header":          {change: diff("--- f\n+++ f\n@@ -1,2 +1,2 @@\n-a\n+A\n \n"), want: "A\n\nsecret\n"},
		"a trimmed context line":  {change: diff("@@ -1,2 +1,2 @@ heading\n-a\n+A\n\n"), want: "A\n\nsecret\n"},
		"an insertion":            {change: diff("@@ -1,0 +2 @@\n+b\n"), want: "a\nb\n\nsecret\n"},
		"deleting a missing file": {change: tasks.FilePatch{File: "g", Type: tasks.DeleteFile}, want: content},
		"other context":           {change: diff("@@ -3 +3 @@\n-secret2\n+x\n"), fault: "does not fit at line 3"},
		"another line":            {change: diff("@@ -2 +2 @@\n-a\n+x\n"), fault: "does not fit at line 2"},
		"past the end":            {change: diff("@@ -9,0 +9 @@\n+x\n"), fault: "does not fit"},
		"hunks out of order":      {change: diff("@@ -3 +3 @@\n-secret\n+x\n@@ -1 +1 @@\n-a\n+x\n"), fault: "does not fit at line 1"},
		"an end in the middle":    {change: diff("@@ -1 +1 @@\n-a\n+x\n\\ No newline at end of file\n"), fault: "end at another line"},
		"cut short":               {change: diff("@@ -1,3 +1,3 @@\n-a\n"), fault: "line 3 of the patch"},
		"a rename":                {change: diff("diff --git a/f b/g\nrename from f\n"), fault: "line 2 of the patch"},
		"two files":               {change: diff("@@ -1 +1 @@\n-a\n+x\n--- g\n+++ g\n"), fault: "line 4 of the patch"},
		"a missing file":          {change: tasks.FilePatch{File: "g", Type: tasks.PatchFile}, fault: "not there"},
		"an existing file":        {change: tasks.FilePatch{File: "f", Type: tasks.CreateFile}, fault: "there already"},
		"into .git":               {change: tasks.FilePatch{File: ".git/config", Type: tasks.CreateFile}, fault: "unsafe path"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := (&tasks.Patch{Files: []tasks.FilePatch{test.change}}).Apply(newPackage(t, files{"f": {Content: content}}))
			var inFile *regraft.FileError
			switch {
			case test.fault == "" && (err != nil || got.Map()["f"] != test.want):
				t.Errorf("got %q, %v; want %q", got.Map(), err, test.want)
			case test.fault != "" && (!errors.As(err, &inFile) || !strings.Contains(err.Error(), test.fault) || strings.Contains(err.Error(), "secret")):
				t.Errorf("got %v, want an error that names the file, says %q and quotes no line", err, test.fault)
			}
		})
	}
}

// FuzzPatch records the change between two texts, and also applies the second as if it were a diff.
func FuzzPatch(f *testing.F) {
	for i, text := range texts {
		f.Add(text, texts[(i+1)%len(texts)])
	}
	f.Add("a\nb", "--- f\n+++ f\n@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+c\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		before := newPackage(t, files{"f": {Content: first}})
		checkRecorded(t, before, newPackage(t, files{"f": {Content: second}}))
		patch := tasks.Patch{Files: []tasks.FilePatch{{File: "f", Type: tasks.PatchFile, Contents: second}}}
		if got, err := patch.Apply(before); err == nil && len(got.Map()["f"]) > len(first)+len(second) {
			t.Errorf("the patch made more than it was given: %q", got.Map())
		}
	})
}
