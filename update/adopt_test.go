package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// atStep is a package of three resources whose images are at some step.
func atStep(step int) files {
	state := files{"Kptfile": kptfile("web")}
	for _, name := range []string{"api", "db", "web"} {
		state[name+".yaml"] = configMap(name, fmt.Sprintf("image: %s:%d\n  owner: nobody\n  zone: a", name, step))
	}
	return state
}

func adopt(t *testing.T, engine *update.Engine, repo *gittest.Repo, copied files) (*update.Result, error) {
	rev := update.Revision{Content: must(regraft.FromMap(copied))}
	return engine.Adopt(t.Context(), rev, regraft.Ref{Repo: repo.Dir, Directory: "/web"})
}

func TestAdoptFindsAnUntaggedCommit(t *testing.T) {
	repo, engine := gittest.New(t), update.New(gitrepo.NewSource())
	repo.Release("web", "v1", atStep(0))
	var commits []string
	for step := range 40 {
		commits = append(commits, repo.Commit("main", "web", atStep(step+1)))
	}
	repo.Release("web", "v2", atStep(99))
	edited, crlf, utf16 := atStep(20).with("db.yaml", "nobody", "shop"), files{}, files{}
	for name, text := range edited {
		crlf[name], utf16[name] = strings.ReplaceAll(text, "\n", "\r\n"), savedas.UTF16(text)
	}
	for name, copied := range map[string]files{
		"edited":            edited,
		"saved with CRLF":   crlf,
		"saved as UTF-16":   utf16,
		"without a Kptfile": edited.without("Kptfile"),
		"in one file":       {"Kptfile": edited["Kptfile"], "all.yaml": edited["api.yaml"] + "---\n" + edited["db.yaml"] + "---\n" + edited["web.yaml"]},
	} {
		res := must(adopt(t, engine, repo, copied))
		wantEqual(t, name, res.To.Commit, commits[19])
		if res.Similarity < 0.8 || res.Similarity >= 1 {
			t.Errorf("%s: the similarity is %v, with the edits %v", name, res.Similarity, res.Edits)
		}
		updated := must(engine.Update(t.Context(), revisionOf(res), regraft.Ref{Version: update.Latest}, nil))
		wantConflicts(t, updated.Conflicts)
		var texts string
		for _, file := range updated.Package.All() {
			texts += textfile.Plain(file.Content)
		}
		wantText(t, texts, "db:99", "owner: shop")
	}
	wantEqual(t, "an exact copy's similarity", must(adopt(t, engine, repo, atStep(7))).Similarity, 1.0)
}

func TestAdoptAmongEquals(t *testing.T) {
	// The copy's image is one that no state has, so all states are equally close.
	copied := atStep(1000)
	for name, test := range map[string]struct{ steps, want string }{
		"the newest commit":           {"#a #b #c", "#c"},
		"a tag before a newer commit": {"#a v1.0.0 #c", "v1.0.0"},
		"the newest tag":              {"v1.0.0 v1.1.0 #c", "v1.1.0"},
		"never another directory's":   {"#a db/v1 #c", "#c"},
		"never another series'":       {"web-v1.0.0 db-v2.0.0", "web-v1.0.0"},
		"a tag without a version":     {"stable #b", "stable"},
	} {
		repo, commits := gittest.New(t), map[string]string{}
		for i, step := range strings.Fields(test.steps) {
			commits[step] = repo.Commit("main", "web", atStep(i))
			if !strings.HasPrefix(step, "#") {
				repo.Tag(step, commits[step])
			}
		}
		repo.Branch("feature", commits[test.want])
		repo.Commit("feature", "web", atStep(50))
		wantEqual(t, name, must(adopt(t, update.New(gitrepo.NewSource()), repo, copied)).To.Commit, commits[test.want])
	}

	repo := gittest.New(t)
	commit := repo.Release("web", "v1.0.0-rc.1", atStep(1)).Commit
	for _, tag := range []string{"web/v1.0.0", "v7.0.0", "stable"} {
		repo.Tag(tag, commit)
	}
	repo.Release("db", "v2", atStep(2))
	for _, source := range []regraft.Source{gitrepo.NewSource(), plainSource{gitrepo.NewSource()}} {
		wantEqual(t, "among tags with one content", must(adopt(t, update.New(source), repo, atStep(1))).To.Version, "web/v1.0.0")
	}
}

func TestAdoptRefusesAnUnrelatedUpstream(t *testing.T) {
	repo := gittest.New(t)
	repo.Release("web", "v1", atStep(1).with("package-context.yaml", "", packageContext).with("README.md", "", "# Web\n"))
	unrelated := files{
		"Kptfile": kptfile("web"), "README.md": "# Web\n", "package-context.yaml": packageContext,
		"api.yaml": "apiVersion: v1\nkind: Service\nmetadata:\n  name: mail\nspec:\n  type: NodePort\n",
	}
	wantError(t, failure(adopt(t, update.New(gitrepo.NewSource()), repo, unrelated)), regraft.ErrNotFound, "no resource")
	_, err := update.New(gitrepo.NewSource()).Adopt(t.Context(), update.Revision{Content: must(regraft.FromMap(atStep(1)))},
		regraft.Ref{Repo: repo.Dir, Directory: "/wbe"})
	wantError(t, err, regraft.ErrNotFound, "/web")
}

func TestAdoptSeesThroughARender(t *testing.T) {
	release := func(step int) files {
		state := files{
			"Kptfile":      kptfile("web") + "pipeline:\n  mutators:\n    - image: apply-setters:v0.2\n      configPath: setters.yaml\n",
			"setters.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: setters\n" + localConfig + "data:\n  team: team\n",
		}
		for _, role := range []string{"admin", "reader", "writer"} {
			state["members.yaml"] += fmt.Sprintf("---\napiVersion: example.com/v1\nkind: Member\nmetadata:\n  name: team-%[1]s # kpt-set: ${team}-%[1]s\n"+
				"  namespace: team # kpt-set: ${team}\nspec:\n  member: team@example.com # kpt-set: ${team}@example.com\n", role)
			// Each step adds only values that a render changes.
			for i := range step {
				state["members.yaml"] += fmt.Sprintf("  group%[1]d: team-%[1]d # kpt-set: ${team}-%[1]d\n", i)
			}
		}
		return state
	}
	repo, engine := gittest.New(t), update.New(gitrepo.NewSource(), update.WithRenderer(render.New()))
	for step := range 20 {
		repo.Release("web", fmt.Sprint("v", step), release(step))
	}
	own := update.Revision{Content: must(regraft.FromMap(release(15).with("setters.yaml", "team: team", "team: acme")))}
	for name, copied := range map[string]files{"rendered": must(engine.Render(t.Context(), own)).Package.Map(), "not yet rendered": own.Content.Map()} {
		res := must(adopt(t, engine, repo, copied))
		wantEqual(t, name, fmt.Sprint(res.To.Version, " ", len(res.Edits), " ", res.Edits[0].Path), "web/v15 1 data.team")
		wantFile(t, res.Package, "members.yaml", "kpt-merge: team/team-reader")
		wantReproducible(t, res)
		updated := must(engine.Update(t.Context(), revisionOf(res), regraft.Ref{Version: update.Latest}, nil))
		wantConflicts(t, updated.Conflicts)
		wantFile(t, updated.Package, "members.yaml", "group18: acme-18", "!name: team-")
	}
}

func BenchmarkAdoptAmong20000Commits(b *testing.B) {
	repo := gittest.New(b)
	var stream strings.Builder
	for step := range 20_000 {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Blueprints <blueprints@example.com> %d +0000\ndata 0\n", 1_700_000_000+step)
		for name, text := range atStep(step) {
			fmt.Fprintf(&stream, "M 644 inline web/%s\ndata %d\n%s\n", name, len(text), text)
		}
	}
	gittest.Run(b, repo.Dir, strings.NewReader(stream.String()), "fast-import", "--quiet")
	rev := update.Revision{Content: must(regraft.FromMap(atStep(12_345).with("db.yaml", "nobody", "shop")))}
	for b.Loop() {
		res := must(update.New(gitrepo.NewSource()).Adopt(b.Context(), rev, regraft.Ref{Repo: repo.Dir, Directory: "/web"}))
		if len(res.Edits) != 1 {
			b.Fatalf("got the edits %v", res.Edits)
		}
	}
}
