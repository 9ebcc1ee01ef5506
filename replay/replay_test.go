package replay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update/gitrepo"
)

type files = map[string]string

// fixture is the directory app of a real git repository, and a runner that reads it.
type fixture struct {
	testing.TB
	repo   *gittest.Repo
	runner replay.Runner
}

// newFixture publishes the releases as v1, v2 and so on.
func newFixture(tb testing.TB, releases ...files) *fixture {
	f := &fixture{tb, gittest.New(tb), replay.Runner{Source: gitrepo.NewSource(), Renderer: render.New(), Name: "team"}}
	for i, release := range releases {
		f.release(fmt.Sprint("v", i+1), release)
	}
	return f
}

func (f *fixture) release(version string, content files) regraft.Lock {
	all := files{"Kptfile": "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\n"}
	maps.Copy(all, content)
	return f.repo.Release("app", version, all)
}

func (f *fixture) ref(version string) regraft.Ref {
	return regraft.Ref{Repo: f.repo.Dir, Directory: "/app", Version: version}
}

// ok wants a result whose list, once stored, gives the same bytes to a runner that knows nothing of
// how they came about.
func (f *fixture) ok(res *replay.Result, err error) *replay.Result {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
	var stored []tasks.Task
	if data, err := json.Marshal(res.Tasks); err != nil || json.Unmarshal(data, &stored) != nil {
		f.Fatalf("the list cannot be stored: %v", err)
	}
	again, err := replay.Runner{Source: f.runner.Source, Renderer: render.New()}.Run(f.Context(), stored)
	if err != nil || !again.Package.Equal(res.Package) || len(again.Drifted) > 0 {
		f.Fatalf("the list gives %+v, %v", again, err)
	}
	return res
}

func (f *fixture) run(list ...tasks.Task) *replay.Result {
	f.Helper()
	return f.ok(f.runner.Run(f.Context(), list))
}

func (f *fixture) clone() *replay.Result { return f.run(tasks.NewClone(f.ref("v1"))) }

func (f *fixture) then(res *replay.Result, task tasks.Task) *replay.Result {
	f.Helper()
	return f.ok(f.runner.Extend(f.Context(), res.Tasks, res.Package, task))
}

// patchOf replaces the first from in a file. For a new file, from is empty.
func (f *fixture) patchOf(pkg *regraft.Package, name, from, to string) tasks.Task {
	f.Helper()
	file, _ := pkg.File(name)
	edited, err := pkg.Edit(map[string]regraft.File{name: {Content: strings.Replace(file.Content, from, to, 1)}})
	if err != nil || edited.Equal(pkg) {
		f.Fatalf("%s has no %q: %v", name, from, err)
	}
	return tasks.NewPatch(pkg, edited)
}

func (f *fixture) patch(res *replay.Result, name, from, to string) *replay.Result {
	f.Helper()
	return f.then(res, f.patchOf(res.Package, name, from, to))
}

func (f *fixture) replay(res *replay.Result, onto string, through ...string) (*replay.Result, error) {
	req := replay.Request{Tasks: res.Tasks, Onto: f.ref(onto)}
	for _, version := range through {
		req.Through = append(req.Through, f.ref(version))
	}
	return f.runner.Replay(f.Context(), req)
}

// holds wants each text in a file, or with a "!" before it, not in the file.
func (f *fixture) holds(res *replay.Result, name string, texts ...string) {
	f.Helper()
	file, ok := res.Package.File(name)
	for _, text := range texts {
		if text, banned := strings.CutPrefix(text, "!"); !ok || strings.Contains(file.Content, text) == banned {
			f.Errorf("%s has %q: %t\n%s", name, text, banned, file.Content)
		}
	}
}

func (f *fixture) conflicts(res *replay.Result, want ...string) {
	f.Helper()
	var got []string
	for _, c := range res.Conflicts {
		got = append(got, fmt.Sprintf("task %d: %s %s, kept %s", c.Task, c.Path, c.Kind, c.Kept))
	}
	if !slices.Equal(got, want) {
		f.Fatalf("conflicts: %q; want %q", got, want)
	}
}

func (f *fixture) fails(err error, index int, text string) {
	f.Helper()
	if fault, ok := errors.AsType[*tasks.Error](err); !ok || fault.Index != index || !strings.Contains(err.Error(), text) {
		f.Errorf("error: %v; want %q of task %d", err, text, index)
	}
}

func deployment(name string, replicas int, tag string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %s
  namespace: example
spec:
  replicas: %d
  minReadySeconds: 5
  template:
    spec:
      serviceAccountName: runner
      containers:
      - name: main
        image: server:%s
`, name, replicas, tag)
}

func web(replicas int, tag string) files { return files{"web.yaml": deployment("web", replicas, tag)} }

func TestConflictsNameTheirTaskAndFollowThePolicy(t *testing.T) {
	f := newFixture(t, web(1, "1"), web(2, "2"))
	old := f.patch(f.clone(), "web.yaml", "minReadySeconds: 5", "minReadySeconds: 6")
	old = f.patch(f.patch(old, "web.yaml", "replicas: 1", "replicas: 9"), "web.yaml", "", "# two more\n# lines\n")
	before, _ := json.Marshal(old.Tasks)

	res := f.ok(f.replay(old, "v2"))
	f.conflicts(res, "task 2: spec.replicas both-changed, kept local")
	f.holds(res, "web.yaml", "replicas: 9", "minReadySeconds: 6", "server:2", "# two more")
	conflict := res.Conflicts[0]
	if line := strings.Split(res.Package.Map()["web.yaml"], "\n")[conflict.Line-1]; line != "  replicas: 9" || conflict.Settled {
		t.Errorf("the conflict %+v points at %q", conflict, line)
	}

	f.runner.Policy = func(c regraft.Conflict) (regraft.Side, error) {
		return map[int]regraft.Side{2: regraft.Upstream}[c.Task], nil
	}
	res = f.ok(f.replay(old, "v2"))
	f.holds(res, "web.yaml", "replicas: 2")
	if got := res.Tasks[2].Pin.Decisions[conflict.ID]; got != regraft.Upstream || len(res.Absorbed) > 0 {
		t.Errorf("the pin records %q, and %v count as absorbed", got, res.Absorbed)
	}

	f.runner.Policy = merge.Fail
	_, err := f.replay(old, "v2")
	if _, ok := errors.AsType[*merge.ConflictError](err); !ok {
		t.Errorf("error: %v", err)
	}
	f.fails(err, 2, "spec.replicas")

	f.runner.Decisions = map[string]regraft.Side{conflict.ID: regraft.Local}
	f.conflicts(f.ok(f.replay(old, "v2")), "task 2: spec.replicas both-changed, kept local")
	if after, _ := json.Marshal(old.Tasks); string(after) != string(before) {
		t.Errorf("the old list has changed:\n%s", cmp.Diff(before, after))
	}
}

func TestAnAbsorbedPatchStaysEmpty(t *testing.T) {
	cache := deployment("cache", 1, "1")
	f := newFixture(t, web(1, "1"), files{"web.yaml": deployment("web", 9, "2"), "cache.yaml": cache}, web(1, "3"))
	old := f.patch(f.patch(f.patch(f.clone(), "web.yaml", "replicas: 1", "replicas: 9"), "own.txt", "", "ours\n"), "cache.yaml", "", cache)

	res := f.ok(f.replay(old, "v2"))
	if !slices.Equal(res.Absorbed, []int{1, 3}) || len(res.Tasks) != 4 || len(res.Tasks[1].Patch.Files)+len(res.Tasks[3].Patch.Files) > 0 {
		t.Errorf("absorbed: %v, in %+v", res.Absorbed, res.Tasks)
	}
	if res = f.ok(f.replay(res, "v3")); len(res.Absorbed) > 0 || len(res.Tasks) != 4 {
		t.Errorf("absorbed again: %v, in %+v", res.Absorbed, res.Tasks)
	}
}

func TestIterativeReplay(t *testing.T) {
	const rewritten = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: frontend\n  namespace: example\nspec:\n  replicas: 1\n" +
		"  paused: false\n  strategy:\n    type: Recreate\n  template:\n    spec:\n      containers:\n      - name: nginx\n        image: nginx\n"
	for name, between := range map[string][]files{
		"renamed, then rewritten":         {{"web.yaml": deployment("frontend", 1, "1")}},
		"renamed twice":                   {{"web.yaml": deployment("www", 1, "1")}, {"www.yaml": deployment("frontend", 1, "1")}},
		"a release equals the override":   {{"web.yaml": deployment("frontend", 9, "1")}},
		"a release conflicts for a while": {{"web.yaml": deployment("frontend", 3, "1")}},
		"a release is broken":             {{"web.yaml": "a: [\n"}, {"web.yaml": deployment("frontend", 1, "1")}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, web(1, "1"), files{"front.yaml": rewritten})
			var through []string
			for i, release := range between {
				through = append(through, fmt.Sprint("v1.", i+1))
				f.release(through[i], release)
			}
			old := f.then(f.clone(), tasks.NewEval("set-namespace:v0.4.1", map[string]string{"namespace": "ours"}))
			old = f.patch(old, "web.yaml", "replicas: 1", "replicas: 9")
			f.conflicts(f.ok(f.replay(old, "v2")), "task 2:  deleted-upstream, kept local")

			res := f.ok(f.replay(old, "v2", through...))
			f.conflicts(res)
			f.holds(res, "front.yaml", "replicas: 9", "namespace: ours", "nginx", "!web", "!regraft")
			if res.Package.Len() != 2 {
				t.Errorf("the old resource is still there: %q", res.Package.Map())
			}
		})
	}
}

func TestAFunctionDoesNotNewlyOverwriteAPatchInSilence(t *testing.T) {
	withSetters := func(content string, fields ...string) files {
		for _, field := range fields {
			key, _, _ := strings.Cut(field, ":")
			content = strings.Replace(content, field, field+" # kpt-set: ${"+key+"}", 1)
		}
		return files{"web.yaml": content}
	}
	f := newFixture(t, withSetters(deployment("web", 1, "1"), "minReadySeconds: 5"),
		withSetters(deployment("web", 1, "2"), "minReadySeconds: 5", "replicas: 1"),
		withSetters(deployment("web", 1, "3"), "minReadySeconds: 5", "replicas: 1"))
	old := f.patch(f.patch(f.clone(), "web.yaml", "replicas: 1", "replicas: 9"), "web.yaml", "minReadySeconds: 5", "minReadySeconds: 6")
	old = f.then(old, tasks.NewEval("apply-setters:v0.2", map[string]string{"replicas": "3", "minReadySeconds": "30"}))

	res := f.ok(f.replay(old, "v2"))
	f.conflicts(res, "task 3: spec.replicas overwritten, kept local")
	f.holds(res, "web.yaml", "replicas: 9", "minReadySeconds: 30")
	if c := res.Conflicts[0]; c.Step != "apply-setters:v0.2" || c.Input != "replicas" {
		t.Errorf("the conflict names %q and %q", c.Step, c.Input)
	}
	f.holds(f.ok(f.replay(res, "v3")), "web.yaml", "replicas: 9", "server:3")

	f.runner.Policy = merge.TakeUpstream
	f.holds(f.ok(f.replay(old, "v2")), "web.yaml", "replicas: 3")
}

func TestAPinnedRenderRunsAgainOrIsCarriedOver(t *testing.T) {
	kptfile := "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\npipeline:\n  mutators:\n  - image: set-namespace:v0.4.1\n" +
		"    configMap: {namespace: rendered}\n  validators:\n  - image: example.com/never-runs:v1\n"
	f := newFixture(t, files{"Kptfile": kptfile, "web.yaml": deployment("web", 1, "1")},
		files{"Kptfile": kptfile, "web.yaml": deployment("web", 1, "2"), "db.yaml": deployment("db", 1, "1")})
	clone := tasks.NewClone(f.ref("v1"))
	f.holds(f.run(clone), "web.yaml", "namespace: example")
	clone.Pin = &tasks.Pin{Version: 1, Upstream: f.ref("v1").String(), Rendered: true,
		Mandated: []regraft.Function{{Image: "set-annotations:v0.1.4", ConfigMap: map[string]string{"owner": "platform"}}}}
	old := f.run(clone)

	f.holds(f.ok(f.replay(old, "v2")), "db.yaml", "namespace: rendered", "owner: platform")
	f.runner.Renderer = nil
	carried := f.ok(f.replay(old, "v2"))
	f.holds(carried, "web.yaml", "namespace: rendered", "server:2")
	f.holds(carried, "db.yaml", "namespace: example")
	f.runner.Renderer = render.New()
	f.holds(f.ok(f.replay(carried, "v2")), "db.yaml", "namespace: rendered")
}

func TestReplayFailures(t *testing.T) {
	f := newFixture(t, files{"db/db.yaml": deployment("db", 1, "1")}, web(1, "2"))
	eval := tasks.NewEval("set-namespace:v0.4.1", map[string]string{"namespace": "ours"})
	eval.Eval.Subpackage = "db"
	old := f.then(f.clone(), eval)

	_, err := f.replay(old, "v2")
	f.fails(err, 1, `no directory "db"`)
	_, err = f.replay(old, "v9")
	if f.fails(err, 0, "v9"); !errors.Is(err, regraft.ErrNotFound) || errors.Is(err, replay.ErrNotReproducible) {
		t.Errorf("error: %v", err)
	}
	_, err = f.replay(f.then(old, tasks.NewUpdate(f.ref("v2"))), "v1")
	f.fails(err, 2, "merge again")
	_, err = f.replay(f.run(tasks.Task{Type: tasks.TypeInit, Init: &tasks.Init{}}), "v1")
	f.fails(err, 0, "starts with a clone")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = f.runner.Replay(cancelled, replay.Request{Tasks: old.Tasks, Onto: f.ref("v1")}); !errors.Is(err, context.Canceled) || errors.Is(err, replay.ErrNotReproducible) {
		t.Errorf("error: %v", err)
	}
	f.runner.Renderer = nil
	if _, err = f.replay(old, "v1"); !errors.Is(err, replay.ErrNotReproducible) || !errors.Is(err, regraft.ErrFunctionUnavailable) {
		t.Errorf("error: %v", err)
	}
}

// BenchmarkReplay moves 300 resources to a release that changes a tenth of them. Every tenth task
// is an eval, and the others are patches.
func BenchmarkReplay(b *testing.B) {
	release := func(tag string) files {
		content := files{}
		for i := range 300 {
			content[fmt.Sprintf("svc-%d.yaml", i/3)] += "---\n" + deployment(fmt.Sprint("svc-", i), 1, map[bool]string{true: tag, false: "1"}[i%10 == 0])
		}
		return content
	}
	for _, count := range []int{20, 200} {
		b.Run(fmt.Sprint(count, " tasks"), func(b *testing.B) {
			f := newFixture(b, release("1"), release("2"))
			old := f.clone()
			for i := 1; i < count; i++ {
				task := tasks.NewEval("set-namespace:v0.4.1", map[string]string{"namespace": fmt.Sprint("ns-", i)})
				if i%10 != 5 {
					task = f.patchOf(old.Package, fmt.Sprintf("svc-%d.yaml", i%100), "replicas: 1\n", "replicas: 9\n")
				}
				var err error
				if old, err = f.runner.Extend(b.Context(), old.Tasks, old.Package, task); err != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				if res, err := f.replay(old, "v2"); err != nil || len(res.Tasks) != count || len(res.Conflicts) > 0 {
					b.Fatal(err)
				}
			}
		})
	}
}
