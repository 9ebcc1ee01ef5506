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
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/sources"
)

// tagged is a repository with the package "web", and a lock for each name that a test gave to a commit.
type tagged struct {
	*gittest.Repo
	locks map[string]regraft.Lock
}

// newTagged makes one commit for each step. A step is "NAME", or "NAME ANNOTATION..." for a release that declares
// something. NAME is a tag, or "#NAME" for a commit with none. "NAME<OTHER" forks from the commit OTHER.
func newTagged(t *testing.T, steps ...string) tagged {
	r := tagged{gittest.New(t), map[string]regraft.Lock{}}
	for i, step := range steps {
		name, annotation, _ := strings.Cut(step, " ")
		name, parent, forks := strings.Cut(name, "<")
		branch := "main"
		if forks {
			branch = fmt.Sprint("fork-", i)
			r.Branch(branch, r.locks[parent].Commit)
		}
		content := "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: web\n"
		if annotation != "" {
			content += "  annotations:\n    regraft/" + annotation + "\n"
		}
		commit := r.Commit(branch, "web", map[string]string{"Kptfile": content, "built.txt": name + "\n"})
		version := commit
		if !strings.HasPrefix(name, "#") {
			version = name
			r.AnnotatedTag(name, commit)
		}
		r.locks[name] = regraft.Lock{Ref: r.at(version), Commit: commit}
	}
	return r
}

func (r tagged) at(version string) regraft.Ref {
	return regraft.Ref{Repo: r.Dir, Directory: "/web", Version: version}
}

// selects sums up where a target leads: the name of the commit, and then all that the engine has to say.
func (r tagged) selects(source regraft.Source, current, target string) string {
	selection, err := update.New(source).Select(context.Background(), r.at(target), r.locks[current])
	if err != nil {
		return "error: " + err.Error()
	}
	built, _ := must(source.Fetch(context.Background(), selection.Lock)).File("built.txt")
	said := selection.Warnings
	if selection.CannotTell != "" {
		said = append(said, "cannot tell: "+selection.CannotTell)
	}
	return strings.Join(append([]string{strings.TrimSpace(built.Content)}, said...), " | ")
}

// wantSelected checks the whole summary, or its parts where want has "...".
func wantSelected(t *testing.T, got, want string) {
	t.Helper()
	parts := strings.Split(want, "...")
	isMissing := func(part string) bool { return !strings.Contains(got, part) }
	if len(parts) == 1 && got != want || !strings.HasPrefix(got, parts[0]) || slices.ContainsFunc(parts, isMissing) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

type selectionCase struct{ name, steps, current, target, want string }

func (c selectionCase) repository(t *testing.T) tagged {
	return newTagged(t, strings.Split(c.steps, "; ")...)
}

func TestSelectionStaysInItsSeriesAndNeverGoesDown(t *testing.T) {
	const ingress = "controller-v1.8.0; helm-chart-4.1.0; #between; controller-v1.15.1; helm-chart-4.9.0"
	for _, c := range []selectionCase{
		{"prefix", ingress, "controller-v1.8.0", "latest", "controller-v1.15.1"},
		{"other prefix", ingress, "helm-chart-4.1.0", "latest", "helm-chart-4.9.0"},
		{"constraint", ingress, "controller-v1.8.0", "^1.9", "controller-v1.15.1"},
		{"bare version", ingress, "controller-v1.8.0", "v1.15.1", "controller-v1.15.1"},
		{"another series' version", ingress, "controller-v1.8.0", "^4", "error: ...is outside ^4"},
		{"no series to go by", ingress, "#between", "latest", "error: ...cannot tell...controller-v1.15.1, helm-chart-4.9.0"},
		{"an old plain tag", "v0.3.0; web-blueprint-v0.4.5; db-blueprint-v0.9.0", "web-blueprint-v0.4.5", "latest", "web-blueprint-v0.4.5"},
		{"new, by name", "v0.3.0; web-blueprint-v0.4.5; db-blueprint-v0.9.0", "", "latest", "web-blueprint-v0.4.5"},
		{"new, by directory", "web/v1; v7.0.0; db/v9", "", "latest", "web/v1"},
		{"v makes no series", "app-1.0.0; app-v1.1.0; app-1.2.0", "app-v1.1.0", "latest", "app-1.2.0"},
		{"at sign", "app@1.2.3; app@1.10.0; lib@2.0.0", "app@1.2.3", "latest", "app@1.10.0"},
		{"dates", "2025.11.20; 2026.01.05; 2026.02.01", "2026.01.05", "latest", "2026.02.01"},
		{"two numbers", "1.5; 1.9; 1.10", "1.5", "latest", "1.10"},
		{"any directory", "charts/x/1.0.0; charts/x/1.1.0; web/v5", "charts/x/1.0.0", "latest", "charts/x/1.1.0"},
		{"root tags beside the directory's", "v1.0.0; v2.0.0; web/v2.0.0; web/v3.0.0", "v1.0.0", "latest", "v2.0.0"},
		{"a higher number on an older commit", "v9.0.0; v1.0.0; v1.1.0", "v1.0.0", "latest", "v1.1.0"},
		{"a maintenance line", "v1.0.0; v1.0.1<v1.0.0; v1.1.0", "v1.0.1", "latest", "v1.1.0"},
		{"a stale tag named latest", "latest; v1.0.0; v1.1.0", "v1.0.0", "latest", "v1.1.0"},
		{"a commit before a release", "v1.0.0; #c; v1.1.0", "#c", "latest", "v1.1.0"},
		{"a commit after every release", "v1.0.0; v1.0.1<v1.0.0; v1.1.0; #c", "#c", "latest", "#c"},
		{"the same with a constraint", "v1.0.0; v1.1.0; #c", "#c", "^1", "#c"},
		{"a constraint that rules it out", "v1.0.0; v2.0.0; #c", "#c", "^1", "v1.0.0"},
		{"a tag without a version", "v1.0.0; nightly", "nightly", "latest", "nightly"},
		{"a commit on another line", "v1.0.0; #c<v1.0.0; v1.1.0", "#c", "latest", "#c | cannot tell: ...v1.1.0"},
		{"another line above a descendant", "v1.0.0; #c; v1.1.0; v2.0.0<v1.0.0", "#c", "latest", "v2.0.0"},
		{"no tags", "#a; #b", "#a", "latest", "error: ...cannot tell...no tags"},
		{"only another directory's tags", "#a; db/v2", "#a", "latest", "error: ...cannot tell"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantSelected(t, c.repository(t).selects(&sources.Mux{Git: gitrepo.NewSource()}, c.current, c.target), c.want)
		})
	}
}

// plainSource hides a source's optional interfaces.
type plainSource struct{ regraft.Source }

func TestSelectionKeepsToWhatThePublisherDeclares(t *testing.T) {
	const (
		withdrawn = "v1.0.0; v1.1.0; v1.2.0; v2.0.0 withdrawn-versions: '1.2.0'; v2.1.0"
		path      = "v1.0.0; v1.5.0; v1.6.0; v2.0.0 previous-version: '>=1.5.0'"
	)
	for _, c := range []selectionCase{
		{"withdrawn", withdrawn, "v1.0.0", "^1", "v1.1.0 | v1.2.0 is withdrawn"},
		{"withdrawn, for a new package", withdrawn, "", "^1", "v1.1.0 | v1.2.0 is withdrawn"},
		{"withdrawn and named", withdrawn, "v1.0.0", "v1.2.0", "v1.2.0 | v1.2.0 is withdrawn; it is taken because it was named"},
		{"withdrawn and pinned", withdrawn, "v1.0.0", "=1.2.0", "v1.2.0 | v1.2.0 is withdrawn..."},
		{"withdrawn and installed", withdrawn, "v1.2.0", "^1", "v1.2.0 | v1.2.0 is withdrawn"},
		{"only withdrawn ones match", withdrawn, "v1.0.0", "1.2", "error: ...v1.2.0 is withdrawn"},
		{"going down", withdrawn, "v2.1.0", "^1", "v1.1.0 | v1.2.0 is withdrawn"},
		{"withdrawn by a patch of an older line", "v1.0.0; v1.1.0; v1.0.1<v1.0.0 withdrawn-versions: '1.1.0'", "v1.0.0", "latest", "v1.0.1 | ..."},
		{"the newest word counts", "v1.0.0; v1.1.0; v2.0.0 withdrawn-versions: '1.1.0'; v2.1.0 withdrawn-versions: '2.0.0'", "v1.0.0", "^1", "v1.1.0"},
		{"withdrawn in a series", "app-1.0; app-1.1; app-1.2 withdrawn-versions: '>=1.1'", "app-1.0", "latest", "app-1.0 | app-1.2 is withdrawn"},
		{"path", path, "v1.0.0", "latest", "v1.6.0 | v2.0.0 can only be reached from >=1.5.0...goes on to v2.0.0"},
		{"path, second step", path, "v1.6.0", "latest", "v2.0.0"},
		{"path, named", path, "v1.0.0", "v2.0.0", "v2.0.0 | v2.0.0 can only be reached...named"},
		{"path, constraint beyond it", path, "v1.0.0", "^2", "error: ...can only be reached from >=1.5.0"},
		{"path, new package", path, "", "latest", "v2.0.0"},
		{"no path at all", "v1.0.0; v2.0.0 previous-version: '>=1.5.0'", "v1.0.0", "latest", "v1.0.0 | v2.0.0 can only be reached..."},
		{"minor steps", "v1.0.0; v1.2.0; v1.3.0 max-minor-step: '2'", "v1.0.0", "latest", "v1.2.0 | ...goes on to v1.3.0"},
		{"malformed", "v1.0.0; v1.1.0; v2.0.0 previous-version: soon", "v1.0.0", "latest", "v1.1.0 | v2.0.0 has a Kptfile...previous-version"},
	} {
		t.Run(c.name, func(t *testing.T) {
			repo := c.repository(t)
			wantSelected(t, repo.selects(gitrepo.NewSource(), c.current, c.target), c.want)
			wantSelected(t, repo.selects(plainSource{gitrepo.NewSource()}, c.current, c.target), c.want)
		})
	}
}

func TestADerivedBlueprintDoesNotInheritItsUpstreamsPolicy(t *testing.T) {
	platform := newTagged(t, "v5.0.0 previous-version: '>=4.0.0'")
	engine, team := update.New(gitrepo.NewSource()), gittest.New(t)
	content := must(engine.Clone(t.Context(), platform.at("v5.0.0"), "team")).Package.Map()
	first, second := team.Release("web", "v1", content), team.Release("web", "v2", content)
	selection := must(engine.Select(t.Context(), regraft.Ref{Repo: team.Dir, Directory: "/web", Version: update.Latest}, first))
	if selection.Lock != second || len(selection.Warnings) > 0 {
		t.Errorf("got %+v", selection)
	}
}

func TestWithoutHistoryOnlyEqualContentPlacesAFloatingTag(t *testing.T) {
	repo := newTagged(t, "v1.0.0", "v1.1.0", "edge")
	repo.Tag("stable", repo.locks["v1.0.0"].Commit)
	repo.locks["stable"] = regraft.Lock{Ref: repo.at("stable"), Commit: repo.locks["v1.0.0"].Commit}
	source := plainSource{gitrepo.NewSource()}
	wantSelected(t, repo.selects(source, "stable", "latest"), "v1.1.0")
	wantSelected(t, repo.selects(source, "edge", "latest"), "edge | cannot tell: edge is no release...")
}

// listingSource is a source whose catalog withdraws a release.
type listingSource struct{ *gitrepo.Source }

func (listingSource) Releases(context.Context, regraft.Ref) ([]selector.Release, error) {
	return []selector.Release{{Version: "v1.0.0"}, {Version: "v1.1.0"}, {Version: "v1.2.0", Withdrawn: true}}, nil
}

func TestASourceCanOfferReleaseMetadata(t *testing.T) {
	repo := newTagged(t, "web/v1.0.0", "web/v1.1.0", "web/v1.2.0", "web/v1.3.0")
	lister := listingSource{gitrepo.NewSource()}
	withoutHistory := struct {
		regraft.Source
		update.ReleaseLister
	}{lister, lister}
	for _, source := range []regraft.Source{lister, withoutHistory} {
		wantSelected(t, repo.selects(source, "web/v1.0.0", "latest"), "web/v1.1.0 | ...v1.2.0 is withdrawn")
	}
}

func TestASelectedTagIsNotTakenForABranch(t *testing.T) {
	repo := newTagged(t, "v1.0.0", "v1.1.0")
	repo.Branch("v1.1.0", repo.locks["v1.0.0"].Commit)
	engine := update.New(gitrepo.NewSource())
	rev := revisionOf(must(engine.Clone(t.Context(), repo.at("v1.0.0"), "site")))
	for _, version := range []string{update.Latest, "", update.Latest} {
		res := must(engine.Update(t.Context(), rev, regraft.Ref{Version: version}, nil))
		wantFile(t, res.Package, "built.txt", "v1.1.0")
		rev = revisionOf(res)
	}
}

func TestALockWhoseTagIsGoneOrShortKeepsItsSeries(t *testing.T) {
	repo := newTagged(t, "app-1.0.0", "app-1.1.0", "web/v1.0.0", "web/v1.1.0", "v3.0.0")
	repo.DeleteRef("refs/tags/app-1.0.0")
	repo.locks["short"] = regraft.Lock{Ref: repo.at("v1.0.0"), Commit: repo.locks["web/v1.0.0"].Commit}
	repo.locks["rewritten"] = regraft.Lock{Ref: repo.at("app-1.0.0"), Commit: strings.Repeat("1", 40)}
	wantSelected(t, repo.selects(gitrepo.NewSource(), "app-1.0.0", "latest"), "app-1.1.0")
	wantSelected(t, repo.selects(gitrepo.NewSource(), "rewritten", "latest"), "app-1.1.0")
	wantSelected(t, repo.selects(gitrepo.NewSource(), "short", "latest"), "web/v1.1.0")
}

func TestLatestInAMirrorKeepsItsSeriesAndNeverGoesDown(t *testing.T) {
	steps := []string{"app-1.0.0", "chart-4.0.0", "app-1.1.0", "app-1.2.0"}
	origin, mirror := newTagged(t, steps...), newTagged(t, steps...)
	mirror.locks = origin.locks
	wantSelected(t, mirror.selects(gitrepo.NewSource(), "app-1.1.0", "latest"), "app-1.2.0")
	mirror.DeleteRef("refs/tags/app-1.2.0")
	wantSelected(t, mirror.selects(gitrepo.NewSource(), "app-1.2.0", "latest"), "error: ...not known to be newer")
}

func TestSelectionOverHTTPStartsFromAnEmptyCache(t *testing.T) {
	repo := newTagged(t, "v9.0.0", "v1.0.0", "v1.1.0", "v1.2.0 withdrawn-versions: '1.2.0'")
	repo.Branch("v1.1.0", repo.locks["v1.0.0"].Commit)
	current := repo.locks["v1.0.0"]
	current.Repo = repo.Serve(t)
	repo.Repo, repo.locks["v1.0.0"] = &gittest.Repo{Dir: current.Repo}, current
	source := gitrepo.NewSource(gitrepo.WithCacheDir(t.TempDir()))
	wantSelected(t, repo.selects(source, "v1.0.0", "latest"), "v1.1.0 | v1.2.0 is withdrawn")
}

// randomHistory is a commit graph with tags, and a model of it that shares no code with the engine.
type randomHistory struct {
	tagged
	// contains has, by commit, the commit itself and its ancestors.
	contains map[string]map[string]bool
	tags     map[string]randomTag
}

type randomTag struct {
	series, commit string
	number         int
}

func newRandomHistory(t *testing.T, random *rand.Rand) randomHistory {
	h := randomHistory{tagged{gittest.New(t), map[string]regraft.Lock{}}, map[string]map[string]bool{}, map[string]randomTag{}}
	spellings := map[string][]string{
		"": {"v%d.%d.0", "%d.%d.0", "%d.%d"}, "controller-": {"v%d.%d.0"}, "web@": {"%d.%d.0"}, "web/": {"v%d.%d.0"}, "build-": {"202%d.0%d.01"},
	}
	prefixes := []string{"", "controller-", "web@", "web/", "build-"}
	random.Shuffle(len(prefixes), func(i, j int) { prefixes[i], prefixes[j] = prefixes[j], prefixes[i] })
	prefixes = prefixes[:1+random.IntN(3)]
	var commits []string
	for i := range 12 {
		var parents []string
		for range min(i, 1+random.IntN(5)/4) {
			parents = append(parents, commits[max(0, i-1-random.IntN(3))])
		}
		commit := h.CommitOn(parents, "web", map[string]string{"built.txt": fmt.Sprint(i)})
		commits, h.contains[commit] = append(commits, commit), map[string]bool{commit: true}
		for _, parent := range parents {
			for ancestor := range h.contains[parent] {
				h.contains[commit][ancestor] = true
			}
		}
		h.locks[commit] = regraft.Lock{Ref: h.at(commit), Commit: commit}
		// Numbers mostly grow with time, and sometimes do not.
		prefix, number := prefixes[random.IntN(len(prefixes))], 10+3*i+random.IntN(3)
		if random.IntN(5) == 0 {
			number = 10 + random.IntN(40)
		}
		name := prefix + fmt.Sprintf(spellings[prefix][random.IntN(len(spellings[prefix]))], number/10, number%10)
		if _, isTaken := h.tags[name]; !isTaken && random.IntN(3) > 0 {
			h.Tag(name, commit)
			h.tags[name], h.locks[name] = randomTag{prefix, commit, number}, regraft.Lock{Ref: h.at(name), Commit: commit}
			if random.IntN(4) == 0 {
				h.Branch(name, commits[0])
			}
		}
	}
	return h
}

func TestLatestHoldsOnRandomHistories(t *testing.T) {
	moves := 0
	for seed := range uint64(60) {
		h, engine := newRandomHistory(t, rand.New(rand.NewPCG(seed, 17))), update.New(gitrepo.NewSource())
		for name, current := range h.locks {
			lock, err := engine.Resolve(t.Context(), h.at(update.Latest), current)
			from, isRelease := h.tags[name]
			if errors.Is(err, regraft.ErrNotFound) && !isRelease {
				continue // no series to go by
			}
			fail := func(why string) { t.Errorf("seed %d: from %s to %s (%v): %s", seed, name, lock.Version, err, why) }
			to, isTag := h.tags[strings.TrimPrefix(lock.Version, "refs/tags/")]
			switch {
			case err != nil:
				fail("it failed")
			case lock.Commit != current.Commit && h.contains[current.Commit][lock.Commit]:
				fail("it went to an ancestor")
			case lock != current && (!isTag || to.commit != lock.Commit):
				fail("it did not take a tag as that tag")
			case isRelease && (to.series != from.series || to.number < from.number):
				fail("it left its series, or went down")
			}
			for other, tag := range h.tags {
				if isRelease && tag.series == from.series && tag.number > to.number && !h.contains[current.Commit][tag.commit] {
					fail("it passed over " + other)
				}
			}
			if lock != current {
				moves++
			}
		}
	}
	if moves < 300 {
		t.Errorf("only %d packages moved, so the histories test too little", moves)
	}
}

func TestATagThatIsNoCommitIsNoRelease(t *testing.T) {
	r := newTagged(t, "v1.0.0", "#c", "v1.1.0")
	r.Git(t, "tag", "v2.0.0", "main^{tree}")
	r.Git(t, "-c", "user.name=test", "-c", "user.email=test@example.com", "tag", "-m", "a key", "v3.0.0", "main:web/Kptfile")
	for _, repo := range []string{r.Dir, r.Serve(t)} {
		for _, name := range []string{"", "v1.0.0", "#c"} {
			target, current := r.at(update.Latest), r.locks[name]
			target.Repo = repo
			if name != "" {
				current.Repo = repo
			}
			engine := update.New(gitrepo.NewSource(gitrepo.WithCacheDir(t.TempDir())))
			wantEqual(t, "from "+name, must(engine.Select(ctx, target, current)).Lock.Version, "v1.1.0")
		}
	}
}

func TestAFullVersionWinsOverItsFloatingTags(t *testing.T) {
	r := newTagged(t, "v1.0.0", "v2.0.0")
	for _, floating := range []string{"v2", "v2.0", "2.0"} {
		r.Tag(floating, r.locks["v2.0.0"].Commit)
	}
	source := gitrepo.NewSource()
	engine := update.New(source)
	for _, name := range []string{"", "v1.0.0", "v2.0.0"} {
		wantEqual(t, "from "+name, must(engine.Select(ctx, r.at(update.Latest), r.locks[name])).Lock.Version, "v2.0.0")
	}
	copied := update.Revision{Content: must(source.Fetch(ctx, r.locks["v2.0.0"]))}
	wantEqual(t, "adopted", must(engine.Adopt(ctx, copied, r.at(""))).To.Version, "v2.0.0")
}
