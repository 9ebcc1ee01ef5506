package storetest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// fixture has the steps that tests share. Each fails the test unless it succeeds.
type fixture struct {
	*testing.T
	Subject
	capabilities update.Capabilities
}

const kptfile = `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: sample
  labels:
    edition: %[1]s
  annotations:
    config.kubernetes.io/local-config: "true"
upstream:
  type: git
  git:
    repo: https://example.com/blueprints.git
    directory: sample
    ref: sample/%[1]s
upstreamLock:
  type: git
  git:
    repo: https://example.com/blueprints.git
    directory: sample
    ref: sample/%[1]s
    commit: %[2]s
`

const commit = "0123456789abcdef0123456789abcdef01234567"

// sample returns a package in which a label, the lock, a value and a file's name show the edition.
func (f *fixture) sample(edition string) *regraft.Package {
	pkg, err := regraft.FromMap(map[string]string{
		regraft.KptfileName:        fmt.Sprintf(kptfile, edition, commit),
		"config/settings.yaml":     "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  edition: " + edition + "\n",
		"notes-" + edition + ".md": "Notes on " + edition + "\n",
	})
	f.must(err)
	return pkg
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) reopenStore() update.Store {
	if f.Reopen == nil {
		return f.Store
	}
	return f.Reopen()
}

// list returns the subject's revisions as another process sees them, in a fixed order.
func (f *fixture) list() []update.Entry {
	f.Helper()
	entries, err := f.reopenStore().List(f.Context())
	f.must(err)
	entries = slices.DeleteFunc(entries, func(entry update.Entry) bool { return entry.Repository != f.Repository })
	slices.SortFunc(entries, func(a, b update.Entry) int {
		return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Workspace, b.Workspace), b.Number-a.Number)
	})
	return entries
}

// find returns a zero entry if there is none.
func (f *fixture) find(pkg, workspace string) update.Entry {
	f.Helper()
	for _, entry := range f.list() {
		if entry.Package == pkg && entry.Workspace == workspace {
			return entry
		}
	}
	return update.Entry{}
}

// findPublished returns a zero entry if there is none.
func (f *fixture) findPublished(pkg string, number int) update.Entry {
	f.Helper()
	for _, entry := range f.list() {
		if entry.Package == pkg && entry.Number == number {
			return entry
		}
	}
	return update.Entry{}
}

func (f *fixture) read(entry update.Entry) update.Revision {
	f.Helper()
	rev, err := f.reopenStore().Read(f.Context(), entry.RevisionInfo)
	f.must(err)
	return rev
}

func (f *fixture) write(ops ...update.Operation) []update.WriteResult {
	f.Helper()
	results, err := f.Store.Write(f.Context(), ops)
	f.must(err)
	if len(results) != len(ops) {
		f.Fatalf("%d operations gave %d results", len(ops), len(results))
	}
	return results
}

// mustWrite performs an operation, and checks that the list agrees with its result.
func (f *fixture) mustWrite(op update.Operation) update.Entry {
	f.Helper()
	result := f.write(op)[0]
	f.must(result.Err)
	if op.Action != update.Delete {
		if listed := f.find(result.Package, result.Workspace); !reflect.DeepEqual(listed, result.Entry) {
			f.Fatalf("%s returned\n%+v\nbut the list has\n%+v", op.Action, result.Entry, listed)
		}
	}
	return result.Entry
}

// wantRefusal checks that an operation fails with want, or at all if that is nil, and changes nothing.
func (f *fixture) wantRefusal(op update.Operation, want error) {
	f.Helper()
	before := f.list()
	if err := f.write(op)[0].Err; err == nil || want != nil && !errors.Is(err, want) {
		f.Fatalf("%s %s of a %s revision: got %v, want a refusal (%v)", op.Action, op.Lifecycle, op.Revision.Lifecycle, err, want)
	}
	if after := f.list(); !reflect.DeepEqual(before, after) {
		f.Fatalf("a refused %s changed\n%+v\nto\n%+v", op.Action, before, after)
	}
}

func (f *fixture) createOp(pkg, workspace string, parent update.Entry, edition string) update.Operation {
	return update.Operation{
		Action:   update.Create,
		Revision: regraft.RevisionInfo{Repository: f.Repository, Package: pkg, Workspace: workspace},
		Parent:   parent.RevisionInfo,
		Content:  f.sample(edition),
		Tasks:    []tasks.Task{{Type: tasks.TypeInit, Init: &tasks.Init{}}},
	}
}

// successorOp drafts the revision after a published one. A store with branches numbers a revision,
// and finds its predecessor, by the upgrade record.
func (f *fixture) successorOp(workspace string, parent update.Entry, edition string) update.Operation {
	op := f.createOp(parent.Package, workspace, parent, edition)
	if f.capabilities.Branches {
		op.Upgrade = &update.UpgradeRecord{
			Version: update.UpgradeRecordVersion, Name: workspace, Digest: op.Content.Digest(),
			From: update.UpgradeOrigin{Number: parent.Number, Token: parent.Token},
		}
	}
	return op
}

func (f *fixture) replaceOp(entry update.Entry, edition string) update.Operation {
	op := f.createOp("", "", update.Entry{}, edition)
	op.Action, op.Revision = update.Replace, entry.RevisionInfo
	return op
}

func moveOp(entry update.Entry, to regraft.Lifecycle, parent update.Entry) update.Operation {
	return update.Operation{Action: update.Move, Revision: entry.RevisionInfo, Lifecycle: to, Parent: parent.RevisionInfo}
}

func deleteOp(entry update.Entry) update.Operation {
	return update.Operation{Action: update.Delete, Revision: entry.RevisionInfo}
}

// addEditable makes a package of edition v1, and returns the revision that Replace works on.
func (f *fixture) addEditable(pkg string) update.Entry {
	f.Helper()
	if f.capabilities.Drafts {
		return f.mustWrite(f.createOp(pkg, "first", update.Entry{}, "v1"))
	}
	f.Add(pkg, f.sample("v1"))
	for _, entry := range f.list() {
		if entry.Package == pkg {
			return entry
		}
	}
	f.Fatalf("%s was added, and is not listed", pkg)
	return update.Entry{}
}

// propose moves a draft to Proposed. In a store with branches, which has to refuse that, the draft stays one.
func (f *fixture) propose(draft update.Entry) update.Entry {
	f.Helper()
	op := moveOp(draft, regraft.Proposed, update.Entry{})
	if f.capabilities.Branches {
		f.wantRefusal(op, errors.ErrUnsupported)
		return draft
	}
	return f.mustWrite(op)
}

func (f *fixture) addPublished(pkg string) update.Entry {
	f.Helper()
	return f.mustWrite(moveOp(f.addEditable(pkg), regraft.Published, update.Entry{}))
}

// wantEdition checks that a revision is listed and read as the given edition of the sample.
func (f *fixture) wantEdition(entry update.Entry, edition string) {
	f.Helper()
	wantLock := regraft.Lock{Ref: regraft.Ref{Repo: "https://example.com/blueprints.git", Directory: "sample", Version: "sample/" + edition}, Commit: commit}
	if entry.Lock != wantLock || entry.Labels["edition"] != edition || entry.Token == "" {
		f.Errorf("listed as %+v, want a token and the lock and label of %s", entry.RevisionInfo, edition)
	}
	rev, want := f.read(entry), f.sample(edition)
	if rev.Package != entry.Package || rev.Workspace != entry.Workspace || rev.Token != entry.Token {
		f.Errorf("asked for %+v, and read %+v", entry.RevisionInfo, rev.RevisionInfo)
	}
	if f.capabilities.ExactBytes && !rev.Content.Equal(want) || !maps.Equal(f.comparableFiles(rev.Content), f.comparableFiles(want)) {
		f.Errorf("read\n%q\nwant\n%q", rev.Content.Map(), want.Map())
	}
}

// comparableFiles returns what every store must keep of a sample: its paths, its lock, its value and its text.
func (f *fixture) comparableFiles(pkg *regraft.Package) map[string]string {
	f.Helper()
	kptfile, err := pkg.Kptfile()
	f.must(err)
	files := pkg.Map()
	var settings struct{ Data map[string]string }
	f.must(yaml.Unmarshal([]byte(files["config/settings.yaml"]), &settings))
	files[regraft.KptfileName], files["config/settings.yaml"] = kptfile.Lock.String(), fmt.Sprint(settings.Data)
	return files
}
