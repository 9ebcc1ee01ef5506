package merge_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
)

// mergeCase is a txtar archive with base/, upstream/, local/ and want/, as testdata/README.md describes.
type mergeCase struct {
	headers                     map[string]string
	base, upstream, local, want *regraft.Package
}

func loadCase(t *testing.T, path string) mergeCase {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	c := mergeCase{headers: map[string]string{}}
	for line := range strings.Lines(string(archive.Comment)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		c.headers[key] = value
	}
	files := map[string]regraft.File{}
	for _, member := range archive.Files {
		is := func(trait string) bool { return slices.Contains(strings.Fields(c.headers[trait]), member.Name) }
		file := regraft.File{Content: string(member.Data)}
		if is("nonewline") {
			file.Content = strings.TrimSuffix(file.Content, "\n")
		}
		if is("crlf") {
			file.Content = strings.ReplaceAll(file.Content, "\n", "\r\n")
		}
		if is("bom") {
			file.Content = "\ufeff" + file.Content
		}
		if is("exec") {
			file.Mode = regraft.Executable
		}
		files[member.Name] = file
	}
	all := must(regraft.NewPackage(files))
	c.base, c.upstream, c.local, c.want = all.Sub("base"), all.Sub("upstream"), all.Sub("local"), all.Sub("want")
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unmarked(pkg *regraft.Package) *regraft.Package { return must(krm.Unmark(pkg)) }

func wantSame(t *testing.T, want, got *regraft.Package) {
	t.Helper()
	if !want.Equal(got) {
		t.Errorf("packages differ in modes or content (-want +got):\n%s", cmp.Diff(want.Map(), got.Map()))
	}
}

func (c mergeCase) check(t *testing.T, local *regraft.Package) {
	t.Helper()
	res, err := merge.Packages(c.base, c.upstream, local)
	if want, fails := c.headers["error"]; fails {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got error %v, want one that says %q", err, want)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if c.headers["compare"] != "values" {
		wantSame(t, unmarked(c.want), unmarked(res.Package))
	} else if changes := merge.Diff(c.want, res.Package); len(changes) > 0 {
		t.Errorf("values differ: %v", changes)
	}
	if got := strconv.Itoa(len(res.Conflicts)); got != c.headers["conflicts"] {
		t.Errorf("got %s conflicts, want %s: %v", got, c.headers["conflicts"], res.Conflicts)
	}
	if got := strings.Join(res.Warnings, "\n"); !strings.Contains(got, c.headers["warning"]) || got != "" && c.headers["warning"] == "" {
		t.Errorf("got warnings %q, want %q", got, c.headers["warning"])
	}
}

func eachCase(t *testing.T, test func(*testing.T, mergeCase)) {
	paths := must(filepath.Glob("../testdata/cases/*.txtar"))
	if len(paths) == 0 {
		t.Fatal("found no cases")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) { test(t, loadCase(t, path)) })
	}
}

func TestCases(t *testing.T) {
	eachCase(t, func(t *testing.T, c mergeCase) { c.check(t, c.local) })
}

// A clone has a mark on each resource. Local renames are left out, since their marks would name the old resource.
func TestCasesWithMarks(t *testing.T) {
	eachCase(t, func(t *testing.T, c mergeCase) {
		if c.headers["marks"] == "none" {
			return
		}
		marked := must(krm.Mark(c.local))
		if !slices.ContainsFunc(merge.Diff(c.base, c.local), func(change regraft.Change) bool { return change.Path == "metadata.name" }) {
			c.check(t, marked)
		}
	})
}
