package compat_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample is one archive in testdata, as the README there describes.
type sample struct {
	name, group string
	archive     *txtar.Archive
}

// eachSample runs a test for each archive in the named folders of testdata.
func eachSample(t *testing.T, test func(*testing.T, sample), groups ...string) {
	t.Parallel()
	for _, group := range groups {
		paths := must(filepath.Glob(filepath.Join("testdata", group, "*.txtar")))
		if len(paths) == 0 {
			t.Fatalf("found no samples in %s", group)
		}
		for _, path := range paths {
			s := sample{strings.TrimSuffix(filepath.Base(path), ".txtar"), group, must(txtar.ParseFile(path))}
			t.Run(group+"/"+s.name, func(t *testing.T) { test(t, s) })
		}
	}
}

// text returns a member of the archive, or "".
func (s sample) text(name string) string {
	for _, member := range s.archive.Files {
		if member.Name == name {
			return string(member.Data)
		}
	}
	return ""
}

func (s sample) lines(name string) []string { return linesOf(s.text(name)) }

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func (s sample) has(folder string) bool {
	return slices.ContainsFunc(s.archive.Files, func(f txtar.File) bool { return strings.HasPrefix(f.Name, folder+"/") })
}

// folder returns a folder of the archive as a package.
func (s sample) folder(name string) *regraft.Package {
	return s.overlay(must(regraft.FromMap(nil)), name)
}

// overlay returns pkg with the files of a folder put in, and those marked as deleted taken out.
func (s sample) overlay(pkg *regraft.Package, folder string) *regraft.Package {
	put, deleted := map[string]regraft.File{}, []string{}
	for _, member := range s.archive.Files {
		name, isInside := strings.CutPrefix(member.Name, folder+"/")
		if !isInside {
			continue
		}
		name, traits, _ := strings.Cut(name, " (")
		file := regraft.File{Content: string(member.Data)}
		if strings.Contains(traits, "no final newline") {
			file.Content = strings.TrimSuffix(file.Content, "\n")
		}
		if strings.Contains(traits, "executable") {
			file.Mode = regraft.Executable
		}
		if strings.Contains(traits, "deleted") {
			deleted = append(deleted, name)
		} else {
			put[name] = file
		}
	}
	return must(pkg.Edit(put, deleted...))
}

// engine returns an engine whose upstream is the sample's releases. It renders, except for merge cases.
func (s sample) engine() *update.Engine {
	releases := replay.Releases{"v1": s.folder("v1"), "v2": s.folder("v2"), "v3": s.overlay(s.folder("v2"), "v3")}
	for _, version := range []string{"db-v1", "db-v2", "db-v3"} {
		if s.has(version) {
			releases[version] = s.folder(version)
		}
	}
	if s.group == "cases" {
		return update.New(releases)
	}
	return update.New(releases, update.WithRenderer(render.New()))
}

// stored returns the revision that the first release left.
func (s sample) stored() update.Revision {
	rev := update.Revision{Content: s.folder("stored")}
	if list := s.text("tasks.json"); list != "" {
		must(0, json.Unmarshal([]byte(list), &rev.Tasks))
	}
	return rev
}

// isCorrected reports whether testdata/corrected.txt says that today's merge does not raise a conflict of the sample.
func (s sample) isCorrected(id string) bool {
	return slices.ContainsFunc(linesOf(string(must(os.ReadFile("testdata/corrected.txt")))), func(line string) bool {
		return strings.HasPrefix(line, s.name+" "+id+" ")
	})
}

func revisionOf(res *update.Result) update.Revision {
	return update.Revision{Content: res.Package, Tasks: res.Tasks}
}

// describe returns a sorted line for each conflict: "ID SUBJECT KIND PLACE".
func describe(conflicts []regraft.Conflict) (lines []string) {
	for _, c := range conflicts {
		c.Line = 0
		lines = append(lines, fmt.Sprintf("%s %s %s %s", c.ID, c.Subject, c.Kind, c.Location))
	}
	slices.Sort(lines)
	return lines
}

func idOf(line string) string { return strings.Fields(line)[0] }

func wantLines(t *testing.T, what string, want, got []string) {
	t.Helper()
	if !slices.Equal(want, got) {
		t.Errorf("%s (-want +got):\n%s", what, cmp.Diff(want, got))
	}
}

// wantValues compares packages but for layout, comments and the Kptfile's bookkeeping.
func wantValues(t *testing.T, want, got *regraft.Package) {
	t.Helper()
	if changes := merge.Diff(want, got); len(changes) > 0 {
		t.Errorf("values differ: %v\n%s", changes, cmp.Diff(want.Map(), got.Map()))
	}
}

func wantBytes(t *testing.T, want, got *regraft.Package) {
	t.Helper()
	if !want.Equal(got) {
		t.Errorf("files differ (-want +got):\n%s", cmp.Diff(want.Map(), got.Map()))
	}
}
