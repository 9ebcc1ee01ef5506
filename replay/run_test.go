package replay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/tasks/render"
)

func (f *fixture) decode(text string) (list []tasks.Task) {
	f.Helper()
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		f.Fatal(err)
	}
	return list
}

func TestRunPorchTasks(t *testing.T) {
	f := newFixture(t)
	locks := map[string]regraft.Lock{"b.app.v1": f.release("v1", web(1, "1")), "b.app.v2": f.release("v2", web(1, "2")), "b.app.v3": f.release("v3", web(1, "3"))}
	f.runner.Locate = func(_ context.Context, name string) (regraft.Lock, error) { return locks[name], nil }

	history := f.run(f.decode(`[
		{"type":"clone","clone":{"upstreamRef":{"upstreamRef":{"name":"b.app.v1"}},"strategy":"resource-merge"}},
		{"type":"eval","eval":{"image":"render","config":null,"match":{}}},
		{"type":"patch","patch":{"patches":[{"file":"cm.yaml","patchType":"CreateFile","contents":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: cm\n"}]}},
		{"type":"eval","eval":{"image":"set-annotations:v0.1.4","match":{"kind":"ConfigMap"},
			"config":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"},"data":{"owner":"ours"}}}},
		{"type":"update","update":{"upstreamRef":{"upstreamRef":{"name":"b.app.v2"}}}},
		{"type":"render"}]`)...)
	f.holds(history, "Kptfile", "name: team", "updateStrategy: resource-merge", locks["b.app.v2"].Commit)
	f.holds(history, "web.yaml", "server:2", "kpt-merge: example/web", "!owner")
	f.holds(history, "cm.yaml", "owner: ours")

	locks["d.team.v1"] = f.repo.Release("team", "v1", history.Package.Map())
	if copied := f.run(f.decode(`[{"type":"edit","edit":{"sourceRef":{"name":"d.team.v1"}}}]`)...); !copied.Package.Equal(history.Package) {
		t.Errorf("the edit gave %q", copied.Package.Map())
	}
	upgrade := f.decode(`[{"type":"upgrade","upgrade":{"oldUpstreamRef":{"name":"b.app.v2"},"newUpstreamRef":{"name":"b.app.v3"},"localPackageRevisionRef":{"name":"d.team.v1"}}}]`)
	upgraded := f.run(upgrade...)
	f.holds(upgraded, "web.yaml", "server:3")
	f.holds(upgraded, "cm.yaml", "owner: ours")

	upgrade[0].Upgrade.Strategy = "copy-merge"
	_, err := f.runner.Run(t.Context(), upgrade)
	f.fails(err, 0, "copy-merge")
	_, err = replay.Runner{}.Run(t.Context(), f.decode(`[{"type":"edit","edit":{"sourceRef":{"name":"d.team.v1"}}}]`))
	f.fails(err, 0, `revision "d.team.v1"`)
}

func TestInitKeepsTextAsText(t *testing.T) {
	f := newFixture(t)
	const description = "a: b\n# c"
	res := f.run(tasks.Task{Type: tasks.TypeInit, Init: &tasks.Init{Description: description, Keywords: []string{"yes"}}})
	var kptfile struct {
		Info struct {
			Description string
			Keywords    []any
		}
	}
	if err := yaml.Unmarshal([]byte(res.Package.Map()["Kptfile"]), &kptfile); err != nil || kptfile.Info.Description != description || kptfile.Info.Keywords[0] != "yes" {
		t.Errorf("the Kptfile reads as %+v, %v", kptfile, err)
	}
	f.holds(res, "Kptfile", "name: team")
}

func TestPinsOutliveMovedTagsAndDecisions(t *testing.T) {
	f := newFixture(t, web(1, "1"), web(2, "2"))
	f.runner.Policy = merge.TakeUpstream
	res := f.then(f.patch(f.clone(), "web.yaml", "replicas: 1", "replicas: 9"), tasks.NewUpdate(f.ref("v2")))
	f.conflicts(res, "task 2: spec.replicas both-changed, kept upstream")
	f.release("v1", web(7, "moved"))
	f.release("v2", web(8, "moved"))
	f.ok(res, nil)

	// The locks and decisions are enough by themselves, as long as merging does not change.
	res.Tasks[0].Pin.Delta, res.Tasks[2].Pin.Delta, f.runner.Policy = nil, nil, nil
	if again := f.run(res.Tasks...); !again.Package.Equal(res.Package) || len(again.Drifted) > 0 {
		t.Errorf("without deltas: %q, drifted %v", again.Package.Map(), again.Drifted)
	}
}

func TestAPinIsVoidOnceItsTaskNamesAnotherUpstream(t *testing.T) {
	f := newFixture(t, web(1, "1"), web(1, "2"))
	clone := tasks.NewClone(f.ref("v2"))
	clone.Pin = f.clone().Tasks[0].Pin
	f.holds(f.run(clone), "web.yaml", "server:2")
}

func TestAFunctionThatChangesItsMindIsDrift(t *testing.T) {
	f := newFixture(t, web(1, "1"))
	runs := 0
	f.runner.Renderer = render.New(render.WithFunc("stamp", func(_ context.Context, list *render.ResourceList) error {
		runs++
		return list.Items[len(list.Items)-1].PipeE(yaml.SetLabel("run", fmt.Sprint(runs)))
	}))
	first, err := f.runner.Run(t.Context(), []tasks.Task{tasks.NewClone(f.ref("v1")), tasks.NewEval("stamp", nil)})
	if err != nil {
		t.Fatal(err)
	}
	if second, err := f.runner.Run(t.Context(), first.Tasks); err != nil || !slices.Equal(second.Drifted, []int{1}) {
		t.Errorf("the second run gave %+v, %v", second, err)
	}
}

// fixedSource has the releases that the lists in testdata were made from, by commit.
type fixedSource struct{ regraft.Source }

func (fixedSource) Fetch(_ context.Context, lock regraft.Lock) (*regraft.Package, error) {
	return regraft.FromMap(map[string]files{
		"1111111": {"web.yaml": deployment("web", 1, "1"), "old.txt": "old\n"},
		"2222222": {"web.yaml": deployment("web", 2, "2"), "new.txt": "new\n"},
		"3333333": {"web.yaml": deployment("web", 3, "3"), "Kptfile": `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: app
pipeline:
  mutators:
  - {image: "set-namespace:v0.4.1", configMap: {namespace: rendered}}
  - {image: "set-labels:v0.2.0", configMap: {tier: gold}}
`},
	}[lock.Commit])
}

func TestStoredPinsOfVersion1StillRun(t *testing.T) {
	data, err := os.ReadFile("testdata/pins-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t)
	list := f.decode(string(data))
	res, err := replay.Runner{Source: fixedSource{}}.Run(t.Context(), list)
	if err != nil || len(res.Drifted) > 0 || res.Package.Digest() != list[len(list)-1].Pin.Digest {
		t.Fatalf("got %+v, %v", res, err)
	}
	f.holds(res, "web.yaml", "replicas: 9", "server:2", "namespace: rendered")
	f.holds(res, "new.txt", "new")
}

func TestAStoredPinStillSkipsItsSteps(t *testing.T) {
	data, err := os.ReadFile("testdata/pins-v1-skipped.json")
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t)
	f.runner.Source = fixedSource{}
	res, err := f.runner.Run(t.Context(), f.decode(string(data)))
	if err != nil {
		t.Fatal(err)
	}
	f.holds(res, "web.yaml", "namespace: rendered", "!tier")
}
