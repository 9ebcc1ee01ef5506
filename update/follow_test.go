package update_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestAPackageFollowsARange(t *testing.T) {
	for _, name := range []string{"merge", "replay", "fast-forward", "force-delete-replace", "copy-merge"} {
		t.Run(name, func(t *testing.T) {
			repo, engine := newTagged(t, "v1.0.0", "v1.9.0", "v2.0.0"), update.New(gitrepo.NewSource())
			rev := revisionOf(must(engine.Clone(t.Context(), repo.at("v1.0.0"), "site")))
			step := func(version, wantVersion, wantRange string, opts ...update.Option) *update.Result {
				t.Helper()
				res := must(engine.Update(t.Context(), rev, regraft.Ref{Version: version}, must(update.StrategyNamed(name)), opts...))
				kptfile := must(res.Package.Kptfile())
				wantEqual(t, "version and range", kptfile.Upstream.Version+" "+kptfile.Annotations["regraft/follow"], wantVersion+" "+wantRange)
				wantFile(t, res.Package, "built.txt", wantVersion)
				rev = revisionOf(res)
				wantEqual(t, "drift", must(engine.Drift(t.Context(), rev)).Files, nil)
				return res
			}
			step("", "v1.9.0", "^1", update.Follow("^1"))
			wantEqual(t, "nothing new", step("", "v1.9.0", "^1").Outcome(), update.Unchanged)
			// A branch is never taken for the range.
			repo.Branch("1.x", repo.locks["v2.0.0"].Commit)
			wantEqual(t, "only the range", step("", "v1.9.0", "1.x", update.Follow("1.x")).Outcome(), update.Updated)

			repo.Tag("v1.10.0", repo.Commit("main", "web", files{"Kptfile": kptfile("web"), "built.txt": "v1.10.0\n"}))
			available := must(engine.AvailableFor(t.Context(), rev))
			wantEqual(t, "allowed and beyond", fmt.Sprint(available.Allowed, available.Beyond), "[v1.10.0] [v2.0.0]")
			step("", "v1.10.0", "1.x")

			wantText(t, fmt.Sprint(step("v2.0.0", "v2.0.0", "1.x").Warnings), "outside")
			wantText(t, fmt.Sprint(step("", "v2.0.0", "1.x").Warnings), "outside")
			step("", "v2.0.0", "", update.Follow(""))
			wantFile(t, rev.Content, "Kptfile", "!regraft/")
		})
	}
}

func TestARangeBelongsToOneCopy(t *testing.T) {
	repo, engine := newTagged(t, "v1.0.0 follow: '^7'", "v1.1.0 follow: '^8'", "v1.2.0"), update.New(gitrepo.NewSource())
	rev := revisionOf(must(engine.Clone(t.Context(), repo.at("v1.0.0"), "site")))
	wantFile(t, rev.Content, "Kptfile", "!regraft/follow")
	wantFile(t, must(engine.Update(t.Context(), rev, repo.at("v1.1.0"), nil)).Package, "Kptfile", "!regraft/follow")

	copied := update.Revision{Content: must(gitrepo.NewSource().Fetch(t.Context(), repo.locks["v1.0.0"]))}
	wantFile(t, must(engine.Adopt(t.Context(), copied, repo.at(""))).Package, "Kptfile", "ref: v1.0.0", "!regraft/follow")

	rev = revisionOf(must(engine.Update(t.Context(), rev, repo.at("v1.0.0"), nil, update.Follow("^1"))))
	for _, version := range []string{"v1.1.0", "v1.2.0"} {
		res := must(engine.Update(t.Context(), rev, repo.at(version), nil))
		wantConflicts(t, res.Conflicts)
		wantEqual(t, "range", must(res.Package.Kptfile()).Annotations["regraft/follow"], "^1")
	}
}

func TestABadRangeIsRefused(t *testing.T) {
	repo, engine := newTagged(t, "v1.0.0", "v1.1.0"), update.New(gitrepo.NewSource())
	rev := revisionOf(must(engine.Clone(t.Context(), repo.at("v1.0.0"), "site")))
	wantText(t, fmt.Sprint(failure(engine.Update(t.Context(), rev, regraft.Ref{}, nil, update.Follow("^one")))), "column 2")
	wantError(t, failure(engine.Update(t.Context(), rev, regraft.Ref{}, nil, update.Follow("^3"))), regraft.ErrNotFound, "outside ^3")

	damaged := edit(revisionOf(must(engine.Update(t.Context(), rev, regraft.Ref{}, nil, update.Follow("~1.0")))), "Kptfile", "~1.0", "one")
	wantText(t, fmt.Sprint(failure(engine.Update(t.Context(), damaged, regraft.Ref{}, nil))), "Kptfile", "regraft/follow")
	wantText(t, fmt.Sprint(failure(engine.AvailableFor(t.Context(), damaged))), "Kptfile", "regraft/follow")
	wantFile(t, must(engine.Update(t.Context(), damaged, regraft.Ref{}, nil, update.Follow("^1"))).Package, "built.txt", "v1.1.0")
}

func TestAnUpdateThatCannotTellChangesNothing(t *testing.T) {
	repo, engine := newTagged(t, "v1.0.0", "#c<v1.0.0", "v1.1.0"), update.New(gitrepo.NewSource())
	rev := revisionOf(must(engine.Clone(t.Context(), repo.at("fork-1"), "site")))
	res := must(engine.Update(t.Context(), rev, regraft.Ref{Version: update.Latest}, nil))
	wantEqual(t, "outcome", res.Outcome(), update.Unchanged)
	wantText(t, res.CannotTell, "v1.1.0")
	wantText(t, must(engine.AvailableFor(t.Context(), rev)).CannotTell, "v1.1.0")
}

func TestAStoredRangeOfVersion1IsFollowed(t *testing.T) {
	repo := newTagged(t, "v1.0.0", "v1.9.0", "v2.0.0")
	stored := strings.ReplaceAll(string(must(os.ReadFile("testdata/Kptfile-follow-v1"))), "REPO", repo.Dir)
	rev := update.Revision{Content: must(regraft.FromMap(files{"Kptfile": stored}))}
	res := must(update.New(gitrepo.NewSource()).Update(t.Context(), rev, regraft.Ref{}, nil))
	wantFile(t, res.Package, "Kptfile", "regraft/follow: ^1", "ref: v1.9.0")
}

func ExampleFollow() {
	b, cleanUp := exampleBlueprints(webV1, webV2, webV3)
	defer cleanUp()

	res := must(b.Update(ctx, b.clone("v1"), regraft.Ref{}, nil, update.Follow("<3")))
	available := must(b.AvailableFor(ctx, revisionOf(res)))
	fmt.Println("on", res.To.Version, "following", available.Follow, "with", available.Beyond, "beyond")
	// Output: on web/v2 following <3 with [v3] beyond
}
