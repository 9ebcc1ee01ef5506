package update_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

type strategyFunc func(update.Request) (*update.Result, error)

func (f strategyFunc) Update(_ context.Context, req update.Request) (*update.Result, error) {
	return f(req)
}

func present(text string) regraft.Value { return regraft.Value{Text: text, Present: true} }

func TestConflictOfACallersStrategyCanBeSettled(t *testing.T) {
	v2 := webV1.with("settings.yaml", "info", "warn")
	b := newBlueprints(t, webV1, v2, v2.with("app.yaml", "web:1.0", "web:3.0"))
	for want, conflict := range map[string]regraft.Conflict{
		"!ours":      {Location: regraft.Location{File: "settings.yaml"}, Upstream: present(v2["settings.yaml"])},
		"ours: kept": {Location: regraft.Location{File: "settings.yaml", Path: "data.level"}, Upstream: present("warn")},
	} {
		conflict.ID, conflict.Subject, conflict.Kind, conflict.Kept = "0123456789ab", "settings", regraft.BothChanged, regraft.Local
		holdBack := strategyFunc(func(req update.Request) (*update.Result, error) {
			return &update.Result{Package: req.Local.Content, Conflicts: []regraft.Conflict{conflict}}, nil
		})
		held := must(b.Update(ctx, edit(b.clone("v1"), "settings.yaml", "", "  ours: kept\n"), regraft.Ref{Version: "v2"}, holdBack))
		for _, rev := range []update.Revision{revisionOf(held), revisionOf(b.update(revisionOf(held), "v3"))} {
			wantConflicts(t, must(b.Conflicts(ctx, rev)), "warn")
			settled := must(b.settle(rev, conflict.ID, regraft.Upstream))
			wantFile(t, settled.Package, "settings.yaml", "level: warn", "kpt-merge", want)
			wantReproducible(t, settled)
			wantConflicts(t, must(b.Conflicts(ctx, edit(rev, "settings.yaml", "info", "debug"))))
		}
	}
}

func TestCallersStrategyRunsOnceAndIsRenderedOnce(t *testing.T) {
	garbling := webV1.with("Kptfile", "", "pipeline:\n  mutators:\n  - "+starlarkStep("suffix", "for r in ctx.resource_list[\"items\"]:\n"+
		"  if r[\"kind\"] == \"ConfigMap\":\n    r[\"data\"][\"level\"] += \"-once\"")+"\n")
	b := newBlueprints(t, garbling, garbling.with("app.yaml", "web:1.0", "web:2.0")).rendering()
	for name, strategy := range map[string]strategyFunc{
		"from Local": func(req update.Request) (*update.Result, error) {
			wantFile(t, req.Local.Content, "settings.yaml", "info-once")
			wantFile(t, req.Unrendered, "settings.yaml", "!once")
			return &update.Result{Package: edit(req.Local, "OWNERS", "", "shop\n").Content}, nil
		},
		"around Merge": func(req update.Request) (*update.Result, error) {
			req.Local = edit(req.Local, "OWNERS", "", "shop\n")
			return update.Merge().Update(ctx, req)
		},
	} {
		calls := 0
		res := must(b.Update(ctx, b.clone("v1"), regraft.Ref{Version: "v2"}, strategyFunc(func(req update.Request) (*update.Result, error) {
			calls++
			return strategy(req)
		})))
		wantEqual(t, name+": calls", calls, 1)
		wantConflicts(t, res.Conflicts)
		wantFile(t, res.Package, "settings.yaml", "info-once\n")
		wantFile(t, res.Package, "OWNERS", "shop")
	}
}

// unsteady fails to fetch one version while it has an error.
type unsteady struct {
	regraft.Source
	version string
	err     *error
}

func (u unsteady) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if *u.err != nil && lock.Version == u.version {
		return nil, *u.err
	}
	return u.Source.Fetch(ctx, lock)
}

func TestOutageNeitherReplacesAListNorStaysInABatch(t *testing.T) {
	releases := replay.Releases{"v1": must(regraft.FromMap(webV1)), "v2": must(regraft.FromMap(webV2)), "v3": must(regraft.FromMap(webV3))}
	var outage error
	engine, batch := update.New(unsteady{releases, "v1", &outage}), update.Batch(ctx)
	rev := revisionOf(must(engine.Clone(ctx, regraft.Ref{Repo: "web", Version: "v1"}, "shop")))
	rev = edit(revisionOf(must(engine.Update(ctx, rev, regraft.Ref{Version: "v2"}, nil))), "OWNERS", "", "shop\n")

	must(update.New(releases).Update(batch, rev, regraft.Ref{Version: "v3"}, nil))
	for _, outage = range []error{regraft.ErrUnreachable, regraft.ErrUnauthorized, errors.New("unknown")} {
		wantError(t, failure(engine.Update(batch, rev, regraft.Ref{Version: "v3"}, nil)), outage)
	}
	outage = nil
	wantEqual(t, "tasks", fmt.Sprint(typesOf(must(engine.Update(batch, rev, regraft.Ref{Version: "v3"}, nil)).Tasks)), "[clone update patch update]")
}

func TestAlwaysHoldsInAnUpdate(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3.with("app.yaml", "256Mi", "384Mi"))
	res := b.update(edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi"), "v2", update.OnConflict(merge.KeepLocal), update.Always())
	wantReproducible(t, res)
	next := b.update(revisionOf(res), "v3", update.OnConflict(merge.TakeUpstream))
	wantConflicts(t, next.Conflicts)
	wantFile(t, next.Package, "app.yaml", "512Mi")
}

func TestCRDsGiveTheEngineListKeys(t *testing.T) {
	crd := must(regraft.FromMap(files{"crd.yaml": `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  names: {kind: Pool}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          zones: {x-kubernetes-list-map-keys: [zone]}
`}))
	v1 := webV1.with("pool.yaml", "", "apiVersion: example.com/v1\nkind: Pool\nmetadata:\n  name: pool\nzones:\n- {zone: a, size: 1}\n")
	b := newBlueprints(t, v1, v1.with("pool.yaml", "", "- {zone: b, size: 2}\n"))
	rev := edit(b.clone("v1"), "pool.yaml", "", "- {zone: b, size: 3}\n")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		res := must(b.Update(ctx, rev, regraft.Ref{Version: "v2"}, strategy, update.WithCRDs(crd)))
		wantConflicts(t, res.Conflicts, "zones[zone=b].size: 3 against 2")
		wantConflicts(t, must(b.Conflicts(ctx, revisionOf(res), update.WithCRDs(crd))), "3 against 2")
	})
}

func TestReplayHasTheConflictsOfTheFinalState(t *testing.T) {
	b := newBlueprints(t, webV1, webV1.with("app.yaml", "replicas: 1", "replicas: 3")).rendering()
	for final, want := range map[string][]string{"1": nil, "3": nil, "7": {"7 against 3"}} {
		rev := b.withInput(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 5")
		rev = revisionOf(must(b.request(rev, tasks.NewEval("set-labels:v0.2", map[string]string{"team": "shop"}))))
		res := must(b.reclone(b.withInput(rev, "app.yaml", "replicas: 5", "replicas: "+final), "v2"))
		wantConflicts(t, res.Conflicts, want...)
		wantFile(t, res.Package, "app.yaml", "replicas: "+max(final, "3"), "team: shop")
		wantReproducible(t, res)
	}
}

func TestConflictWithAReplayedEvalCanBeSettled(t *testing.T) {
	b := newBlueprints(t, webV1, webV1.with("app.yaml", "replicas: 1", "replicas: 1 # kpt-set: ${replicas}")).rendering()
	rev := b.withInput(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 9")
	res := must(b.reclone(revisionOf(must(b.request(rev, tasks.NewEval("apply-setters:v0.2", map[string]string{"replicas": "3"})))), "v2"))
	wantConflicts(t, res.Conflicts, "spec.replicas: 9 against 3")
	wantConflicts(t, must(b.Conflicts(ctx, revisionOf(res))), "spec.replicas: 9 against 3")
	settled := must(b.settle(revisionOf(res), res.Conflicts[0].ID, regraft.Upstream))
	wantFile(t, settled.Package, "app.yaml", "replicas: 3")
	wantReproducible(t, settled)
}
