package update_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

// files is a package's text by path.
type files map[string]string

// with returns a copy in which a file has text in place of old. An empty old appends the text.
func (f files) with(path, old, text string) files {
	if !strings.Contains(f[path], old) {
		panic(fmt.Sprintf("%s does not hold %q:\n%s", path, old, f[path]))
	}
	changed := maps.Clone(f)
	if changed[path] = strings.Replace(f[path], old, text, 1); old == "" {
		changed[path] = f[path] + text
	}
	return changed
}

func (f files) without(path string) files {
	changed := maps.Clone(f)
	delete(changed, path)
	return changed
}

const localConfig = "  annotations:\n    config.kubernetes.io/local-config: \"true\"\n"

func kptfile(name string) string {
	return "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: " + name + "\n" + localConfig
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n  namespace: example\ndata:\n  " + data + "\n"
}

const networkPolicy = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata:\n  name: deny\n  namespace: example\nspec:\n  podSelector: {}\n"

// webV1 to webV3 are releases of a blueprint. Each changes the image, and v2 the memory too.
var (
	webV1 = files{"Kptfile": kptfile("web"), "settings.yaml": configMap("settings", "level: info"), "app.yaml": `apiVersion: apps/v1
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
          image: web:1.0
          resources:
            limits:
              memory: 128Mi
`}
	webV2 = webV1.with("app.yaml", "web:1.0", "web:2.0").with("app.yaml", "128Mi", "256Mi")
	webV3 = webV2.with("app.yaml", "web:2.0", "web:3.0")
)

// blueprints is a real git repository, and an engine that reads it.
type blueprints struct {
	*gittest.Repo
	*update.Engine
}

func newBlueprints(tb testing.TB, releases ...files) blueprints {
	return publish(gittest.New(tb), releases)
}

// exampleBlueprints has the releases as v1, v2 and so on of the package "web".
func exampleBlueprints(releases ...files) (_ blueprints, cleanUp func()) {
	dir := must(os.MkdirTemp("", "regraft"))
	return publish(gittest.Init(dir, func(err error) { log.Panic(err) }), releases), func() { _ = os.RemoveAll(dir) }
}

func publish(repo *gittest.Repo, releases []files) blueprints {
	for i, release := range releases {
		repo.Release("web", fmt.Sprint("v", i+1), release)
	}
	return blueprints{repo, update.New(gitrepo.NewSource())}
}

var renderer = render.New()

func (b blueprints) rendering(opts ...update.Option) blueprints {
	return blueprints{b.Repo, update.New(gitrepo.NewSource(), append(opts, update.WithRenderer(renderer))...)}
}

func (b blueprints) ref(dir, version string) regraft.Ref {
	return regraft.Ref{Repo: b.Dir, Directory: "/" + dir, Version: version}
}

func (b blueprints) clone(version string) update.Revision {
	return revisionOf(must(b.Clone(ctx, b.ref("web", version), "shop")))
}

func (b blueprints) update(rev update.Revision, version string, opts ...update.Option) *update.Result {
	return must(b.Update(ctx, rev, regraft.Ref{Version: version}, nil, opts...))
}

func revisionOf(res *update.Result) update.Revision {
	return update.Revision{Content: res.Package, Tasks: res.Tasks}
}

// edit changes a file by hand, which leaves no task.
func edit(rev update.Revision, path, old, text string) update.Revision {
	rev.Content = must(regraft.FromMap(files(rev.Content.Map()).with(path, old, text)))
	return rev
}

func remove(rev update.Revision, paths ...string) update.Revision {
	rev.Content = must(rev.Content.Edit(nil, paths...))
	return rev
}

// line returns the first line of a file that holds a word.
func line(pkg *regraft.Package, path, word string) string {
	for text := range strings.Lines(pkg.Map()[path]) {
		if strings.Contains(text, word) {
			return strings.TrimSpace(text)
		}
	}
	return "(no " + word + ")"
}

func typesOf(list []tasks.Task) (types []tasks.Type) {
	for _, task := range list {
		types = append(types, task.Type)
	}
	return types
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, isUnwanted := strings.CutPrefix(part, "!"); strings.Contains(text, unwanted) == isUnwanted {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// wantFile checks that a file holds each part, and none that starts with "!".
func wantFile(t *testing.T, pkg *regraft.Package, path string, parts ...string) {
	t.Helper()
	file, ok := pkg.File(path)
	if !ok {
		t.Errorf("there is no %s", path)
	}
	wantText(t, file.Content, parts...)
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err, want error, parts ...string) {
	t.Helper()
	if err == nil || want != nil && !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v %q", err, want, parts)
	}
	wantText(t, err.Error(), parts...)
}

// wantConflicts compares each as "FILE PATH: LOCAL against UPSTREAM".
func wantConflicts(t *testing.T, conflicts []regraft.Conflict, want ...string) {
	t.Helper()
	var got []string
	for _, c := range conflicts {
		got = append(got, fmt.Sprintf("%s %s: %s against %s", c.File, c.Path, c.Local, c.Upstream))
	}
	if len(got) != len(want) {
		t.Fatalf("got the conflicts %q, want %q", got, want)
	}
	for i := range got {
		wantText(t, got[i], want[i])
	}
}

// wantReproducible runs a result's list afresh.
func wantReproducible(t *testing.T, res *update.Result) {
	t.Helper()
	ran, err := replay.Runner{Source: gitrepo.NewSource(), Renderer: renderer}.Run(ctx, res.Tasks)
	if err != nil {
		t.Fatal(err)
	}
	if wantEqual(t, "what the list produces", ran.Package.Map(), res.Package.Map()); len(ran.Drifted) > 0 {
		t.Errorf("the tasks %v did not run as pinned", ran.Drifted)
	}
}

// eachWay runs a test with the two strategies that keep edits.
func eachWay(t *testing.T, test func(t *testing.T, strategy update.Strategy)) {
	for _, name := range []string{"merge", "replay"} {
		t.Run(name, func(t *testing.T) { test(t, must(update.StrategyNamed(name))) })
	}
}
