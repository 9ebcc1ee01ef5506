package update_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

func TestEveryWayToMove(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3)
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		for _, move := range [][2]string{{"v1", "v2"}, {"v1", "v3"}, {"v3", "v1"}, {"v1", "latest"}, {"v1", "main"}} {
			rev := edit(b.clone(move[0]), "app.yaml", "replicas: 1", "replicas: 4 # ours")
			res := must(b.Update(ctx, rev, regraft.Ref{Version: move[1]}, strategy))
			fresh := edit(b.clone(move[1]), "app.yaml", "replicas: 1", "replicas: 4 # ours")
			wantEqual(t, fmt.Sprint(move), res.Package.Map(), fresh.Content.Map())
			wantEqual(t, "outcome", res.Outcome(), update.Updated)
			wantReproducible(t, res)
		}
	})
}

func TestBranchThatMoves(t *testing.T) {
	b := newBlueprints(t, webV1)
	rev := b.clone("main")
	b.Commit("main", "other", files{"a.txt": "a"})
	if res := b.update(rev, ""); res.Outcome() != update.Unchanged || len(res.Tasks) != 1 {
		t.Errorf("a commit outside the package changed it:\n%s", res.Diff())
	}
	commit := b.Commit("main", "web", webV2)
	res := b.update(rev, "")
	wantFile(t, res.Package, "app.yaml", "web:2.0")
	wantFile(t, res.Package, "Kptfile", commit, "ref: main")
}

func TestCloneOfACloneTakesThreeUpdates(t *testing.T) {
	withNamespace := func(f files) files {
		return f.with("Kptfile", "", "pipeline:\n  mutators:\n    - image: set-namespace:v0.4.1\n      configMap:\n        namespace: example\n")
	}
	renamed := webV3.with("app.yaml", "name: web\n  namespace", "name: frontend\n  namespace")
	last := renamed.with("app.yaml", "web:3.0", "web:4.0").with("policy.yaml", "", networkPolicy)
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		b := newBlueprints(t, withNamespace(webV1), withNamespace(webV2), withNamespace(renamed), withNamespace(last)).rendering()
		moveTo := func(rev update.Revision, from, to string) update.Revision {
			return revisionOf(must(b.Edit(ctx, rev, edit(rev, "Kptfile", "namespace: "+from, "namespace: "+to).Content)))
		}
		middle := edit(moveTo(b.clone("v1"), "example", "org"), "app.yaml", "replicas: 1", "replicas: 2")
		b.Release("org", "v1", middle.Content.Map())
		leaf := moveTo(revisionOf(must(b.Clone(ctx, b.ref("org", "v1"), "team"))), "org", "team")
		leaf = edit(leaf, "app.yaml", "          resources:", "          args: [--fast]\n          resources:")
		for _, version := range []string{"v2", "v3", "v4"} {
			for _, rev := range []*update.Revision{&middle, &leaf} {
				res := must(b.Update(ctx, *rev, regraft.Ref{Version: version}, strategy))
				wantConflicts(t, res.Conflicts)
				wantReproducible(t, res)
				if *rev = revisionOf(res); rev == &middle {
					b.Release("org", version, middle.Content.Map())
				}
			}
		}
		wantFile(t, leaf.Content, "app.yaml", "name: frontend", "namespace: team", "replicas: 2", "--fast", "web:4.0", "!---")
		wantFile(t, leaf.Content, "policy.yaml", "namespace: team")
		wantEqual(t, "files", leaf.Content.Len(), 4)
	})
}

func TestKptsStrategies(t *testing.T) {
	b := newBlueprints(t, webV1, webV2.without("settings.yaml"))
	edited := edit(edit(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4"), "OWNERS", "", "shop\n")
	as := func(rev update.Revision, name string) (*update.Result, error) {
		return b.Update(ctx, edit(rev, "Kptfile", "resource-merge", name), regraft.Ref{Version: "v2"}, nil)
	}
	wantError(t, failure(as(edited, "fast-forward")), update.ErrEdited, "spec.replicas", "OWNERS")
	wantError(t, failure(as(edited, "rebase")), nil, "Kptfile", `no strategy "rebase"`)
	wantFile(t, must(as(edit(b.clone("v1"), "app.yaml", "spec:", "# ours\nspec:"), "fast-forward")).Package, "app.yaml", "# ours", "web:2.0")
	for name, want := range map[string][]string{"force-delete-replace": {"Kptfile", "app.yaml"}, "copy-merge": {"Kptfile", "OWNERS", "app.yaml"}} {
		res := must(as(edited, name))
		wantEqual(t, name, slices.Sorted(maps.Keys(res.Package.Map())), want)
		wantFile(t, res.Package, "app.yaml", "replicas: 1", "web:2.0")
		wantFile(t, res.Package, "Kptfile", "name: shop", "updateStrategy: "+name)
		wantText(t, fmt.Sprint(res.Warnings), "discards the local edits in", "app.yaml")
		wantReproducible(t, res)
	}
}

func TestPolicies(t *testing.T) {
	b := newBlueprints(t, webV1, webV2)
	rev := edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		with := func(policy merge.Policy) (*update.Result, error) {
			return b.Update(ctx, rev, regraft.Ref{Version: "v2"}, strategy, update.OnConflict(policy))
		}
		for memory, policy := range map[string]merge.Policy{"512Mi": merge.KeepLocal, "256Mi": merge.TakeUpstream} {
			res := must(with(policy))
			wantConflicts(t, res.Conflicts, "512Mi against 256Mi")
			wantFile(t, res.Package, "app.yaml", memory)
			wantFile(t, res.Package, "Kptfile", "!regraft/")
			wantReproducible(t, res)
		}
		if refusal, ok := errors.AsType[*merge.ConflictError](failure(with(merge.Fail))); !ok || len(refusal.Conflicts) != 1 {
			t.Errorf("got %v, want a ConflictError with the conflict", refusal)
		}
	})
}

func TestBadInputNamesTheWayOut(t *testing.T) {
	b := newBlueprints(t, webV1, webV2)
	b.Commit("elsewhere", "db", webV1)
	rev := b.clone("v1")
	to := func(rev update.Revision, version string) error {
		return failure(b.Update(ctx, rev, regraft.Ref{Version: version}, nil))
	}
	commit := must(rev.Content.Kptfile()).Lock.Commit
	wantError(t, to(remove(rev, "Kptfile"), "v2"), regraft.ErrNoKptfile, "adopt")
	wantError(t, to(update.Revision{Content: must(regraft.FromMap(webV1))}, "v2"), update.ErrNoBase, "adopt")
	wantError(t, to(edit(rev, "Kptfile", "    commit: "+commit+"\n", ""), "v2"), update.ErrNoBase, "adopt")
	wantError(t, to(edit(rev, "Kptfile", commit, strings.Repeat("12ab", 10)), "v2"), update.ErrNoBase, "12ab")
	wantError(t, to(edit(rev, "Kptfile", "kpt.dev/v1", "kpt.dev/v1alpha1"), "v2"), regraft.ErrOldKptfile, "to migrate")
	wantError(t, to(edit(rev, "app.yaml", "replicas: 1", "replicas: [1"), "v2"), nil, "app.yaml:")
	wantError(t, to(rev, "v22"), regraft.ErrNotFound, "v2")
	wantError(t, to(rev, "elsewhere"), regraft.ErrNotFound, "web")

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	wantError(t, failure(b.Update(cancelled, rev, regraft.Ref{Version: "v2"}, nil)), context.Canceled)
}

func TestBlueprintThatMoved(t *testing.T) {
	old, moved := newBlueprints(t, webV1), gittest.New(t)
	moved.Release("web", "v1", webV1) // the same commit, as a mirror has it
	moved.Release("apps/web", "v2", webV2)
	rev := edit(old.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4")
	for _, state := range []string{"still there", "gone"} {
		eachWay(t, func(t *testing.T, strategy update.Strategy) {
			res := must(publish(moved, nil).Update(ctx, rev, regraft.Ref{Repo: moved.Dir, Directory: "/apps/web", Version: "v2"}, strategy))
			wantFile(t, res.Package, "app.yaml", "replicas: 4", "web:2.0")
			wantFile(t, res.Package, "Kptfile", "directory: /apps/web", "!"+old.Dir)
			wantReproducible(t, res)
		})
		if err := os.RemoveAll(old.Dir); err != nil {
			t.Fatal(state, err)
		}
	}
}

func TestStandInForALostBase(t *testing.T) {
	b := newBlueprints(t, webV1, webV2)
	rev := edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi")
	rev = edit(rev, "Kptfile", must(rev.Content.Kptfile()).Lock.Commit, strings.Repeat("12ab", 10))
	res := b.update(rev, "v2", update.WithBase(regraft.Ref{Version: "v1"}))
	wantFile(t, res.Package, "app.yaml", "512Mi", "web:2.0")
	wantConflicts(t, must(b.Conflicts(ctx, revisionOf(res))), "512Mi against 256Mi")
	wantReproducible(t, res)
}

func TestAdopt(t *testing.T) {
	b := newBlueprints(t, webV1, webV2, webV3)
	copied := webV2.with("app.yaml", "replicas: 1", "replicas: 4").with("app.yaml", "name: web\n  namespace", "name: shop\n  namespace")
	for name, content := range map[string]files{"with a Kptfile": copied, "without one": copied.without("Kptfile")} {
		res := must(b.Adopt(ctx, update.Revision{Content: must(regraft.FromMap(content))}, b.ref("web", "")))
		wantEqual(t, name, fmt.Sprint(res.To.Version, " ", len(res.Edits)), "web/v2 2")
		wantFile(t, res.Package, "app.yaml", "kpt-merge: example/web")
		wantEqual(t, "the text without its marks", must(krm.Unmark(res.Package)).Map()["app.yaml"], copied["app.yaml"])
		wantReproducible(t, res)
		wantFile(t, b.update(revisionOf(res), "v3").Package, "app.yaml", "name: shop", "replicas: 4", "web:3.0", "!---")
	}
}

func TestKptfilesThatAreMissingOrOld(t *testing.T) {
	const outdated = "apiVersion: kpt.dev/v1alpha1\nkind: Kptfile\nmetadata:\n  name: web\npackageMetadata:\n  shortDescription: old\nopenAPI:\n  definitions: {}\n"
	b := newBlueprints(t, webV1.without("Kptfile").with("Kptfile", "", outdated), webV2, webV3.without("Kptfile"))
	wantError(t, failure(b.Clone(ctx, b.ref("web", "v1"), "shop")), regraft.ErrOldKptfile, "to migrate")
	wantError(t, failure(b.Update(ctx, b.clone("v2"), regraft.Ref{Version: "v1"}, nil)), regraft.ErrOldKptfile, "to migrate")

	migrated := must(b.Adopt(ctx, update.Revision{Content: must(regraft.FromMap(webV1))}, b.ref("web", "v1")))
	res := b.update(revisionOf(migrated), "v2")
	wantConflicts(t, res.Conflicts)
	wantFile(t, res.Package, "Kptfile", "kpt.dev/v1\n", "!openAPI", "!packageMetadata")
	wantFile(t, b.update(revisionOf(res), "v3").Package, "Kptfile", "ref: web/v3")
	wantFile(t, b.clone("v3").Content, "Kptfile", "name: shop", "commit:")

	lone := b.update(update.Revision{Content: must(regraft.FromMap(files{"Kptfile": stub("shop", b.ref("web", "v2"))}))}, "")
	wantFile(t, lone.Package, "app.yaml", "web:2.0", "kpt-merge:")
	wantFile(t, lone.Package, "Kptfile", "name: shop", "commit:")
	wantReproducible(t, lone)
}

func TestInventoryBelongsToOneCopy(t *testing.T) {
	withInventory := func(f files, id string) files {
		return f.with("Kptfile", "", "inventory:\n  inventoryID: "+id+"\n").
			with("group.yaml", "", "apiVersion: kpt.dev/v1alpha1\nkind: ResourceGroup\nmetadata:\n  name: "+id+"\n")
	}
	b := newBlueprints(t, withInventory(webV1, "first"), withInventory(webV2, "second"), webV3)
	clone := must(b.Clone(ctx, b.ref("web", "v1"), "shop"))
	wantText(t, fmt.Sprint(clone.Package.Map()), "!first")
	wantEqual(t, "warnings", len(clone.Warnings), 2)
	wantText(t, fmt.Sprint(b.update(revisionOf(clone), "v2").Package.Map()), "!second")

	deployed := update.Revision{Content: must(regraft.FromMap(withInventory(clone.Package.Map(), "ours")))}
	for _, name := range []string{"merge", "replay", "fast-forward", "force-delete-replace", "copy-merge"} {
		for version, warnings := range map[string]int{"v2": 0, "v3": 2} {
			res := must(b.Update(ctx, deployed, regraft.Ref{Version: version}, must(update.StrategyNamed(name))))
			wantFile(t, res.Package, "Kptfile", "inventoryID: ours")
			wantFile(t, res.Package, "group.yaml", "name: ours")
			wantEqual(t, name+": warnings", len(res.Warnings), warnings)
		}
	}
}

func TestReportsHoldNoSecret(t *testing.T) {
	secret := func(f files, password string) files {
		return f.with("secret.yaml", "", "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  user: "+password+"-user\n  password: "+password+"\n").
			with("settings.yaml", "", "  url: https://robot:"+password+"@example.com/"+password[:1]+"\n")
	}
	b := newBlueprints(t, secret(webV1, "apple"), secret(webV2, "banana"))
	res := b.update(edit(b.clone("v1"), "secret.yaml", "password: apple", "password: cherry"), "v2")
	report := res.Diff() + res.Summary() + string(must(json.Marshal(res.Changes))) + string(must(json.Marshal(res.Conflicts))) + res.Package.Map()["Kptfile"]
	wantText(t, report, "+          image: web:2.0", "stringData.password", "example.com/b", "!apple", "!banana", "!cherry")
}

func TestGitAppliesThePreview(t *testing.T) {
	b := newBlueprints(t, webV1, webV2.without("settings.yaml").with("deep/policy.yaml", "", networkPolicy))
	res, dir := b.update(b.clone("v1"), "v2"), t.TempDir()
	if err := os.CopyFS(dir, res.Before.FS()); err != nil {
		t.Fatal(err)
	}
	gittest.Run(t, dir, strings.NewReader(res.Diff()), "apply")
	wantEqual(t, "files", must(regraft.FromFS(os.DirFS(dir))).Map(), res.Package.Map())
}
