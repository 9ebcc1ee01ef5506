package update_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

func (b blueprints) request(rev update.Revision, more ...tasks.Task) (*update.Result, error) {
	return b.UpdateTasks(ctx, rev, append(slices.Clone(rev.Tasks), more...))
}

func (b blueprints) reclone(rev update.Revision, version string, opts ...update.Option) (*update.Result, error) {
	requested := slices.Clone(rev.Tasks)
	requested[0].Clone = &tasks.Clone{Upstream: requested[0].Clone.Upstream.At(b.ref("web", version))}
	return b.UpdateTasks(ctx, rev, requested, opts...)
}

func wantRefusal(t *testing.T, err error, index int, reason tasks.Reason) {
	t.Helper()
	if refusal, ok := errors.AsType[*tasks.Error](err); !ok || refusal.Index != index || refusal.Reason != reason {
		t.Errorf("got %v, want %s at task %d", err, reason, index)
	}
}

func TestRandomHistories(t *testing.T) {
	const releases = 12
	all := []files{webV1}
	for i := 1; i < releases; i++ {
		next := all[i-1].with(fmt.Sprintf("new-%d.yaml", i), "", configMap(fmt.Sprint("new-", i), "a: b"))
		next["settings.yaml"] = configMap("settings", fmt.Sprint("level: upstream-", i/2))
		all = append(all, next.without(fmt.Sprintf("new-%d.yaml", i-3)))
	}
	repo := newBlueprints(t, all...)
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, b := rand.New(rand.NewPCG(seed, 0)), repo.rendering()
			policy := update.OnConflict(func(regraft.Conflict) (regraft.Side, error) {
				return []regraft.Side{"", regraft.Local, regraft.Upstream}[random.IntN(3)], nil
			})
			rev, version, merged := b.clone("v1"), 1, false
			var labels, notes []string
			for step := range 12 {
				var res *update.Result
				target := fmt.Sprint("v", version+1)
				switch choice := random.IntN(7); {
				case choice == 0:
					notes = append(notes, fmt.Sprint("# note ", step, "\n"))
					rev = edit(rev, "app.yaml", "", notes[len(notes)-1])
					continue
				case choice == 1:
					content := edit(rev, "settings.yaml", line(rev.Content, "settings.yaml", "level:"), fmt.Sprint("level: ours-", step)).Content
					res = must(b.Edit(ctx, rev, content))
				case choice == 2 || version == releases:
					labels = append(labels, fmt.Sprint("step-", step))
					res = must(b.request(rev, tasks.NewEval("set-labels:v0.2", map[string]string{labels[len(labels)-1]: "ran"})))
				case merged || choice == 3:
					before := must(b.RecordDrift(ctx, rev)).Tasks
					res, merged = must(b.Update(ctx, rev, regraft.Ref{Version: target}, update.Merge(), policy)), true
					wantEqual(t, "tasks after a merge", typesOf(res.Tasks), append(typesOf(before), tasks.TypeUpdate))
					version++
				default:
					before := must(b.RecordDrift(ctx, rev)).Tasks
					res = must(b.reclone(rev, target, policy))
					wantEqual(t, "tasks after a replay", typesOf(res.Tasks), typesOf(before))
					wantFile(t, res.Package, fmt.Sprintf("new-%d.yaml", version), labels...)
					version++
				}
				if err := tasks.Validate(res.Tasks); err != nil {
					t.Fatal(err)
				}
				wantReproducible(t, res)
				wantFile(t, res.Package, "app.yaml", notes...)
				wantText(t, fmt.Sprint(res.Warnings), "!is replaced")
				rev = revisionOf(res)
			}
		})
	}
}

func TestReplayKeepsEditsThatNoTaskRecorded(t *testing.T) {
	b := newBlueprints(t, webV1, webV2)
	rev := remove(edit(edit(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4"), "OWNERS", "", "shop\r\n"), "settings.yaml")
	res := must(b.reclone(rev, "v2"))
	wantEqual(t, "tasks", typesOf(res.Tasks), []tasks.Type{tasks.TypeClone, tasks.TypePatch})
	wantEqual(t, "files", res.Package.Map(), b.update(rev, "v2").Package.Map())
	wantFile(t, res.Package, "app.yaml", "replicas: 4", "web:2.0")

	absorbed := must(b.reclone(edit(b.clone("v1"), "app.yaml", "128Mi", "256Mi"), "v2"))
	wantText(t, fmt.Sprint(absorbed.Warnings), "task 1 (patch) is empty")
}

func TestListOutlivesItsTags(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3)
	res := b.update(b.clone("v1"), "v2")
	b.Tag("web/v1", res.To.Commit)
	b.DeleteRef("refs/tags/web/v2")
	wantReproducible(t, res)
}

func TestReplayFindsTheReleasesInBetween(t *testing.T) {
	data := func(value string) string {
		return strings.ReplaceAll("a: X\n  b: X\n  c: X\n  d: X\n  e: X", "X", value)
	}
	named := func(name, value string) files { return webV1.with("job.yaml", "", configMap(name, data(value))) }
	b := newBlueprints(t, named("old", "1"), named("new", "1"), webV1.with("job.yaml", "", configMap("new", "all: different")))
	rev := edit(b.clone("v1"), "job.yaml", "", "  ours: kept\n")
	wantConflicts(t, b.update(rev, "v3").Conflicts, "job.yaml")
	res := must(b.reclone(rev, "v3"))
	wantConflicts(t, res.Conflicts)
	wantFile(t, res.Package, "job.yaml", "name: new", "all: different", "ours: kept", "!name: old")
}

func TestListsThatAreReplaced(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3).rendering()
	rev := edit(b.clone("v2"), "app.yaml", "replicas: 1", "replicas: 4")
	unappliable := tasks.NewPatch(must(regraft.FromMap(files{"gone.txt": "a\n"})), must(regraft.FromMap(files{"gone.txt": "b\n"})))
	for cause, list := range map[string][]tasks.Task{
		"starts with an edit": {{Type: tasks.TypeEdit, Edit: &tasks.Edit{Source: tasks.NameRef{Name: "earlier"}}}},
		"does not lead to":    b.clone("v1").Tasks,
		"cannot be run":       {tasks.NewClone(b.ref("web", "v2")), unappliable},
	} {
		eachWay(t, func(t *testing.T, strategy update.Strategy) {
			rev.Tasks = list
			res := must(b.Update(ctx, rev, regraft.Ref{Version: "v3"}, strategy))
			wantText(t, fmt.Sprint(res.Warnings), "is replaced", cause)
			wantFile(t, res.Package, "app.yaml", "replicas: 4", "web:3.0")
			wantReproducible(t, res)
		})
	}
}

func TestUpdateTasks(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3).rendering()
	named := func(revision string) tasks.Upstream { return tasks.Upstream{Revision: tasks.NameRef{Name: revision}} }
	located := b.rendering(update.WithRevisions(func(ctx context.Context, revision string) (regraft.Lock, error) {
		return b.Resolve(ctx, b.ref("web", strings.TrimPrefix(revision, "blueprints.web.")), regraft.Lock{})
	}))
	list := []tasks.Task{{Type: tasks.TypeClone, Clone: &tasks.Clone{Upstream: named("blueprints.web.v1")}}, tasks.NewEval("set-labels:v0.2", map[string]string{"team": "shop"})}
	wantError(t, failure(b.request(update.Revision{}, list...)), nil, "task 0", "only Porch knows")
	rev := revisionOf(must(located.request(update.Revision{RevisionInfo: regraft.RevisionInfo{Package: "apps/shop"}}, list...)))
	wantFile(t, rev.Content, "Kptfile", "name: shop")
	wantEqual(t, "the same list", must(b.request(rev)).Outcome(), update.Unchanged)

	list[0].Clone = &tasks.Clone{Upstream: named("blueprints.web.v2")}
	replayed := must(located.UpdateTasks(ctx, rev, list))
	wantEqual(t, "base", must(tasks.Base(replayed.Tasks, nil)), tasks.PinnedUpstream{Upstream: named("blueprints.web.v2"), Lock: replayed.To})

	rev = edit(revisionOf(replayed), "app.yaml", "replicas: 1", "replicas: 4")
	merged := must(b.request(rev, tasks.NewEval("set-labels:v0.2", map[string]string{"tier": "front"}), tasks.NewUpdate(b.ref("web", "v3"))))
	wantEqual(t, "tasks", fmt.Sprint(typesOf(merged.Tasks)), "[clone eval patch eval update]")
	wantFile(t, merged.Package, "app.yaml", "team: shop", "tier: front", "replicas: 4", "web:3.0")
	wantReproducible(t, merged)

	wantRefusal(t, failure(b.request(rev, tasks.NewEval("example.com/unknown:v1", nil))), 2, tasks.ReasonFailed)
	wantRefusal(t, failure(b.request(rev, tasks.NewUpdate(b.ref("web", "v9")))), 2, tasks.ReasonFailed)
	wantRefusal(t, failure(b.reclone(rev, "v3", update.Forbid(tasks.Replay))), 0, tasks.ReasonForbidden)
	wantRefusal(t, failure(b.Update(ctx, revisionOf(merged), regraft.Ref{Version: "v1"}, update.Replay())), 4, tasks.ReasonReplayAfterMerge)
	again := must(b.request(revisionOf(merged), tasks.NewUpdate(b.ref("web", "v3"))))
	wantEqual(t, "tasks after an update that brings nothing", len(again.Tasks), len(merged.Tasks)+1)
	wantReproducible(t, again)
}

func TestDrift(t *testing.T) {
	b := newBlueprints(t, webV1)
	clean := b.clone("v1")
	wantEqual(t, "drift of a fresh clone", must(b.Drift(ctx, clean)).Files, nil)
	rev := edit(edit(clean, "app.yaml", "replicas: 1", "replicas: 4"), "settings.yaml", "", "# a comment\n")
	drift := must(b.Drift(ctx, rev))
	wantEqual(t, "drift", fmt.Sprint(drift.Files, len(drift.Changes), drift.Changes[0].Path), "[app.yaml settings.yaml] 1spec.replicas")
	wantEqual(t, "reverted", must(b.RevertDrift(ctx, rev)).Package.Map(), clean.Content.Map())
	recorded := must(b.RecordDrift(ctx, rev))
	wantEqual(t, "recorded", recorded.Package.Map(), rev.Content.Map())
	wantEqual(t, "drift once it is recorded", must(b.Drift(ctx, revisionOf(recorded))).Files, nil)
}
