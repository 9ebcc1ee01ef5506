package bulk_test

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

const blueprintKptfile = `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: app
  annotations:
    config.kubernetes.io/local-config: "true"
`

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: example
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: web
          image: web:%s
          resources:
            limits:
              memory: %s
`

func release(image, memory string) map[string]string {
	return map[string]string{"Kptfile": blueprintKptfile, "web.yaml": fmt.Sprintf(deployment, image, memory), "README.md": "# App\n"}
}

// world is a blueprint "app" with three releases, and a git store for its downstreams.
// v2 changes the image and the memory, and v3 the image again.
type world struct {
	testing.TB
	blueprints, repo *gittest.Repo
	store            update.Store
	engine           *update.Engine
	upgrade          bulk.Upgrade
	options          []bulk.Option
}

func newEmptyWorld(tb testing.TB, opts ...update.Option) *world {
	w := &world{TB: tb, blueprints: gittest.New(tb), repo: gittest.New(tb), engine: update.New(gitrepo.NewSource(), opts...)}
	w.store = gitrepo.NewStore(w.repo.Dir)
	w.upgrade = upgradeToV2()
	return w
}

func newWorld(tb testing.TB) *world {
	w := newEmptyWorld(tb)
	w.blueprints.Release("app", "v1", release("1.0", "128Mi"))
	w.blueprints.Release("app", "v2", release("2.0", "256Mi"))
	w.blueprints.Release("app", "v3", release("3.0", "256Mi"))
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// edit replaces text in one file of a package.
type edit struct{ file, old, new string }

var (
	moreMemory   = edit{"web.yaml", "128Mi", "512Mi"} // conflicts with v2
	moreReplicas = edit{"web.yaml", "replicas: 1", "replicas: 3"}
	brokenYAML   = edit{"web.yaml", "replicas: 1", "replicas: [1"}
)

func label(key, value string) edit {
	return edit{"Kptfile", "  annotations:", fmt.Sprintf("  labels: {%s: %s}\n  annotations:", key, value)}
}

func (w *world) edited(pkg *regraft.Package, edits ...edit) *regraft.Package {
	w.Helper()
	for _, e := range edits {
		file, _ := pkg.File(e.file)
		if !strings.Contains(file.Content, e.old) {
			w.Fatalf("%s has no %q:\n%s", e.file, e.old, file.Content)
		}
		file.Content = strings.Replace(file.Content, e.old, e.new, 1)
		pkg = must(pkg.Edit(map[string]regraft.File{e.file: file}))
	}
	return pkg
}

func (w *world) clone(name, version string, edits ...edit) update.Revision {
	w.Helper()
	res, err := w.engine.Clone(w.Context(), regraft.Ref{Repo: w.blueprints.Dir, Directory: "app", Version: version}, path.Base(name))
	w.check(err)
	return update.Revision{RevisionInfo: regraft.RevisionInfo{Package: name}, Content: w.edited(res.Package, edits...), Tasks: res.Tasks}
}

func (w *world) write(ops ...update.Operation) []update.WriteResult {
	w.Helper()
	results, err := w.store.Write(w.Context(), ops)
	w.check(err)
	for _, result := range results {
		w.check(result.Err)
	}
	return results
}

func (w *world) publish(revisions ...update.Revision) {
	w.Helper()
	ops := make([]update.Operation, len(revisions))
	for i, rev := range revisions {
		rev.Workspace = "first"
		ops[i] = update.Operation{Action: update.Create, Revision: rev.RevisionInfo, Content: rev.Content, Tasks: rev.Tasks}
	}
	for i, draft := range w.write(ops...) {
		ops[i] = update.Operation{Action: update.Move, Revision: draft.RevisionInfo, Lifecycle: regraft.Published}
	}
	w.write(ops...)
}

// add publishes a downstream of v1.
func (w *world) add(name string, edits ...edit) {
	w.Helper()
	w.publish(w.clone(name, "v1", edits...))
}

// addSites publishes n downstreams of v1 with an edit that does not conflict.
func (w *world) addSites(n int) {
	w.Helper()
	revisions, first := make([]update.Revision, n), w.clone("site", "v1", moreReplicas)
	for i := range revisions {
		name := fmt.Sprintf("site-%d", i)
		revisions[i] = first
		revisions[i].Package, revisions[i].Content = name, w.edited(first.Content, edit{"web.yaml", "namespace: example", "namespace: " + name})
	}
	w.publish(revisions...)
}

func (w *world) list() []update.Entry {
	w.Helper()
	entries, err := w.store.List(w.Context())
	w.check(err)
	return entries
}

// state returns a package's latest published revision, and its drafts and proposals.
func (w *world) state(name string) (published update.Entry, pending []update.Entry) {
	w.Helper()
	for _, entry := range w.list() {
		switch {
		case entry.Package != name:
		case entry.Number == 0:
			pending = append(pending, entry)
		case entry.Number > published.Number:
			published = entry
		}
	}
	return published, pending
}

func (w *world) read(entry update.Entry) update.Revision {
	w.Helper()
	rev, err := w.store.Read(w.Context(), entry.RevisionInfo)
	w.check(err)
	return rev
}

func (w *world) published(name string) update.Revision {
	w.Helper()
	published, _ := w.state(name)
	return w.read(published)
}

func (w *world) draft(name string) update.Revision {
	w.Helper()
	_, pending := w.state(name)
	if len(pending) != 1 {
		w.Fatalf("%s has %d drafts, want one", name, len(pending))
	}
	return w.read(pending[0])
}

// beginDraft is a person who begins a draft of a package.
func (w *world) beginDraft(name, workspace string, edits ...edit) regraft.RevisionInfo {
	w.Helper()
	parent := w.published(name)
	return w.write(update.Operation{
		Action: update.Create, Revision: regraft.RevisionInfo{Package: name, Workspace: workspace}, Parent: parent.RevisionInfo,
		Content: w.edited(parent.Content, edits...), Tasks: parent.Tasks,
	})[0].RevisionInfo
}

func (w *world) editDraft(name string, edits ...edit) {
	w.Helper()
	draft := w.draft(name)
	w.write(update.Operation{Action: update.Replace, Revision: draft.RevisionInfo, Content: w.edited(draft.Content, edits...), Tasks: draft.Tasks})
}

func (w *world) move(info regraft.RevisionInfo, to regraft.Lifecycle) {
	w.Helper()
	w.write(update.Operation{Action: update.Move, Revision: info, Lifecycle: to})
}

func (w *world) fleet() *bulk.Fleet { return bulk.New(w.store, w.engine, w.options...) }

type step func(*bulk.Fleet, context.Context, bulk.Upgrade) (*bulk.Report, error)

var (
	plan    step = (*bulk.Fleet).Plan
	apply   step = (*bulk.Fleet).Apply
	approve step = (*bulk.Fleet).Approve
	undo    step = (*bulk.Fleet).Undo
)

// outcomes holds by package its outcome and, after a colon, words that its reason must have.
type outcomes map[string]string

// run takes a step and, unless want is nil, checks the outcome of every package.
func (w *world) run(take step, want outcomes) *bulk.Report {
	w.Helper()
	report, err := take(w.fleet(), w.Context(), w.upgrade)
	w.check(err)
	got := outcomes{}
	for _, pkg := range report.Packages {
		got[pkg.Name] = string(pkg.Status) + ": " + pkg.Reason
		if outcome, words, _ := strings.Cut(want[pkg.Name], ": "); outcome == string(pkg.Status) && strings.Contains(pkg.Reason, words) {
			got[pkg.Name] = want[pkg.Name]
		}
	}
	if want != nil && !maps.Equal(got, want) {
		w.Fatalf("%s (-want +got):\n%s", report.Step, cmp.Diff(want, got))
	}
	return report
}

// runIdle is run for a step that must leave the store as it is.
func (w *world) runIdle(take step, want outcomes) *bulk.Report {
	w.Helper()
	before := w.list()
	report := w.run(take, want)
	if diff := cmp.Diff(before, w.list(), cmpopts.IgnoreUnexported(tasks.FilePatch{})); diff != "" {
		w.Fatalf("%s changed the store:\n%s", report.Step, diff)
	}
	return report
}

func (w *world) wantText(rev update.Revision, texts ...string) {
	w.Helper()
	for _, text := range texts {
		if content := rev.Content.Map()["web.yaml"]; !strings.Contains(content, text) {
			w.Errorf("%s %s lacks %q:\n%s", rev.Package, rev.Workspace, text, content)
		}
	}
}

func (w *world) wantContent(got update.Revision, want *regraft.Package) {
	w.Helper()
	if !got.Content.Equal(want) {
		w.Errorf("%s %s (-want +got):\n%s", got.Package, got.Workspace, cmp.Diff(want.Map(), got.Content.Map()))
	}
}

func (w *world) wantNoDraft(name string) {
	w.Helper()
	if _, pending := w.state(name); len(pending) > 0 {
		w.Errorf("%s has the drafts %+v", name, pending)
	}
}

// watchedStore lets a test step in around a real store.
type watchedStore struct {
	update.Store
	declare func(*update.Capabilities)
	onList  func([]update.Entry) ([]update.Entry, error)
	onRead  func()
	onWrite func(ops []update.Operation) error
}

func (s watchedStore) Capabilities() update.Capabilities {
	can := s.Store.Capabilities()
	if s.declare != nil {
		s.declare(&can)
	}
	return can
}

func (s watchedStore) List(ctx context.Context) ([]update.Entry, error) {
	entries, err := s.Store.List(ctx)
	if err == nil && s.onList != nil {
		return s.onList(entries)
	}
	return entries, err
}

func (s watchedStore) Read(ctx context.Context, info regraft.RevisionInfo) (update.Revision, error) {
	if s.onRead != nil {
		s.onRead()
	}
	return s.Store.Read(ctx, info)
}

func (s watchedStore) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	if s.onWrite != nil {
		if err := s.onWrite(ops); err != nil {
			return nil, err
		}
	}
	return s.Store.Write(ctx, ops)
}
