package gitrepo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/storetest"
)

func TestStoreConforms(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]func(*testing.T, *gittest.Repo) string{
		"local": func(_ *testing.T, repo *gittest.Repo) string { return repo.Dir },
		"http":  func(t *testing.T, repo *gittest.Repo) string { return repo.Serve(t) },
		"without atomic push": func(t *testing.T, repo *gittest.Repo) string {
			repo.Git(t, "config", "receive.advertiseAtomic", "false")
			return repo.Serve(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) storetest.Subject {
				repo := gittest.New(t)
				url, cache := url(t, repo), gitrepo.WithCacheDir(t.TempDir())
				return storetest.Subject{
					Store:      gitrepo.NewStore(url, gitrepo.WithCacheDir(t.TempDir())),
					Repository: "repo",
					Reopen:     func() update.Store { return gitrepo.NewStore(url, cache) },
				}
			})
		})
	}
}

func TestFormat1Opens(t *testing.T) {
	t.Parallel()
	store := gitrepo.NewStore(imported(t, "store-v1.fast-export").Dir)
	for workspace, lifecycle := range map[string]regraft.Lifecycle{"first": regraft.Published, "second": regraft.Draft} {
		entry := find(t, store, "eu/web", workspace)
		equal(t, "stage", entry.Lifecycle, lifecycle)
		equal(t, "record", entry.Upgrade, &update.UpgradeRecord{Version: 1, Name: workspace, Target: "target", Digest: "digest"})
		equal(t, "token", entry.Token, entry.Self.Commit+":"+map[string]string{"first": "refs/tags/eu/web/v1", "second": "refs/heads/drafts/eu/web/second"}[workspace])
		revision := read(t, store, entry)
		equal(t, "files", revision.Content.Map(), edition(workspace))
		equal(t, "pin", revision.Tasks[0].Pin, &tasks.Pin{Version: 1, Decisions: map[string]regraft.Side{"c0ffee": regraft.Upstream}})
	}
}

func TestFormat1IsWhatIsWritten(t *testing.T) {
	t.Parallel()
	repo, sample := gittest.New(t), imported(t, "store-v1.fast-export")
	store, op := gitrepo.NewStore(repo.Dir), create(t, "eu/web", "first")
	op.Tasks[0].Pin = &tasks.Pin{Version: 1, Decisions: map[string]regraft.Side{"c0ffee": regraft.Upstream}}
	op.Upgrade = &update.UpgradeRecord{Version: 1, Name: "first", Target: "target", Digest: "digest"}
	do(t, store, move(do(t, store, op), regraft.Published))
	history := []string{"log", "--topo-order", "--format=%T %an <%ae>%n%B", "eu/web/v1"}
	equal(t, "history", repo.Git(t, history...), sample.Git(t, history...))
}

func TestLaterFormatIsRefused(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	message := "Later\n\n" + `kpt:{"package":"app","workspaceName":"later","revision":"0","regraft":{"version":2,"tasks":[]}}`
	repo.Branch("drafts/app/later", repo.Git(t, "commit-tree", "-p", "main", "-m", message, "main^{tree}"))
	entries, err := gitrepo.NewStore(repo.Dir).List(t.Context())
	fails(t, err, update.ErrPartial, "drafts/app/later", "use a newer regraft")
	equal(t, "revisions that are listed all the same", len(entries), 1)
}

func TestHandEditsOnADraftKeepItsRecordAndTasks(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	store, op := gitrepo.NewStore(repo.Dir), create(t, "app", "next")
	op.Upgrade = &update.UpgradeRecord{Version: 1, Name: "rollout"}
	before := do(t, store, op)
	repo.Commit("drafts/app/next", "app", edition("by-hand"))

	fails(t, write(t, store, move(before, regraft.Published))[0].Err, update.ErrStale)
	published := do(t, store, move(find(t, store, "app", "next"), regraft.Published))
	equal(t, "record", published.Upgrade, op.Upgrade)
	equal(t, "main", repo.Git(t, "ls-tree", "--name-only", "main"), "app")

	// A fresh copy, after collection, has only what the tag leads to.
	repo.Git(t, "gc", "--quiet", "--prune=now")
	store = newStore(t, repo.Serve(t))
	revision := read(t, store, published)
	equal(t, "files", revision.Content.Map(), edition("by-hand"))
	equal(t, "tasks", revision.Tasks, op.Tasks)
	equal(t, "the draft as it was", read(t, store, before).Content.Map(), edition("next"))
}

func TestPublishingNeverOverwritesAHandEditOnMain(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	store := gitrepo.NewStore(repo.Dir)
	draft, other := do(t, store, create(t, "app", "next")), do(t, store, create(t, "other", "next"))
	hotfix := repo.Commit("main", "app", edition("hotfix"))
	results := write(t, store, move(draft, regraft.Published), move(other, regraft.Published))
	fails(t, results[0].Err, nil, "main has changes", "tag that commit")
	check(t, results[1].Err)
	equal(t, "app on main", repo.Git(t, "rev-parse", "main:app"), repo.Git(t, "rev-parse", hotfix+":app"))

	repo.Tag("app/v2", hotfix)
	equal(t, "number", do(t, store, move(draft, regraft.Published)).Number, 3)
}

func TestDeletingTheLatestRevisionPutsMainBack(t *testing.T) {
	t.Parallel()
	repo, first := blueprint(t)
	repo.AnnotatedTag("app/v1", first.Commit)
	store := gitrepo.NewStore(repo.Dir)
	remove := func(entry update.Entry) {
		do(t, store, update.Operation{Action: update.Delete, Revision: do(t, store, move(entry, regraft.DeletionProposed)).RevisionInfo})
		repo.Git(t, "fsck", "--strict")
	}
	remove(do(t, store, move(do(t, store, create(t, "app", "next")), regraft.Published)))
	equal(t, "main", repo.Git(t, "rev-parse", "main^{tree}"), repo.Git(t, "rev-parse", first.Commit+"^{tree}"))

	spared := do(t, store, move(do(t, store, move(find(t, store, "app", "v1"), regraft.DeletionProposed)), regraft.Published))
	equal(t, "the kind of the spared tag", repo.Git(t, "cat-file", "-t", "app/v1"), "tag")
	remove(spared)
	equal(t, "files on main", repo.Git(t, "ls-tree", "main"), "")
	equal(t, "refs", refNames(t, repo), []string{"main"})
}

func TestNamesThatGitOrPorchCannotTake(t *testing.T) {
	t.Parallel()
	repo, lock := blueprint(t)
	repo.Release("eu/web", "v1", edition("v1"))
	repo.Branch("drafts/taken", lock.Commit)
	store, before := gitrepo.NewStore(repo.Dir), refNames(t, repo)
	for _, test := range []struct{ pkg, workspace, says string }{
		{"app", "v2.0", "a workspace must be"},
		{"app", "a/b", "a workspace must be"},
		{"app", "", "a workspace must be"},
		{"Web_1", "one", "the last part of a new package"},
		{"", "one", "relative path"},
		{"../up", "one", "relative path"},
		{"/rooted", "one", "relative path"},
		{".regraft/rules", "one", "relative path"},
		{"a.lock/b", "one", "relative path"},
		{"two\nlines/a", "one", "relative path"},
		{"app/inner", "one", `inside the package "app"`},
		{"eu", "one", `would hold the package "eu/web"`},
		{"taken", "one", "git cannot have both"},
	} {
		op := create(t, "any", "one")
		op.Revision.Package, op.Revision.Workspace = test.pkg, test.workspace
		fails(t, write(t, store, op)[0].Err, nil, test.says)
	}
	equal(t, "refs", refNames(t, repo), before)

	results := write(t, store, create(t, "us/db", "one"), create(t, "us", "one"), create(t, "us/db", "two"))
	check(t, results[0].Err)
	fails(t, results[1].Err, nil, "would hold")
	fails(t, results[2].Err, nil, "same package")
}

func TestSettingsComeFromTheMainBranch(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	settings := func(options ...gitrepo.Option) map[string]string {
		pkg, err := gitrepo.NewStore(repo.Dir, options...).Settings(t.Context())
		check(t, err)
		return pkg.Map()
	}
	equal(t, "none", settings(), map[string]string{})
	repo.Branch("drafts/app/loosen", repo.Commit("main", ".regraft", map[string]string{"guardrails.yaml": "strict"}))
	repo.Commit("drafts/app/loosen", ".regraft", map[string]string{"guardrails.yaml": "loose"})
	store := gitrepo.NewStore(repo.Dir)
	do(t, store, move(find(t, store, "app", "loosen"), regraft.Published))
	equal(t, "after a draft changed them", settings(), map[string]string{".regraft/guardrails.yaml": "strict"})

	repo.Commit("live", ".regraft", map[string]string{"guardrails.yaml": "live"})
	equal(t, "on another branch", settings(gitrepo.WithBranch("live")), map[string]string{".regraft/guardrails.yaml": "live"})
	_, err := gitrepo.NewStore(repo.Dir, gitrepo.WithBranch("lvie")).Settings(t.Context())
	fails(t, err, regraft.ErrNotFound, "lvie")
}

func TestCheckedOutBranchIsLeftAlone(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	clone := t.TempDir()
	gittest.Run(t, clone, nil, "clone", repo.Dir, ".")
	store := gitrepo.NewStore(clone)
	draft := do(t, store, create(t, "app", "next"))
	fails(t, write(t, store, move(draft, regraft.Published))[0].Err, nil, "checked out", "bare repository")
	equal(t, "status", gittest.Run(t, clone, nil, "status", "--porcelain"), "")
	gittest.Run(t, clone, nil, "switch", "--detach")
	do(t, store, move(draft, regraft.Published))
}

func TestSubmoduleIsNotLost(t *testing.T) {
	t.Parallel()
	repo, lock := blueprint(t)
	clone := t.TempDir()
	gittest.Run(t, clone, nil, "clone", repo.Dir, ".")
	gittest.Run(t, clone, nil, "update-index", "--add", "--cacheinfo", "160000,"+lock.Commit+",app/vendored")
	gittest.Run(t, clone, nil, "commit", "-m", "Add a submodule")
	gittest.Run(t, clone, nil, "tag", "app/v2")
	store := gitrepo.NewStore(clone)
	_, err := store.Read(t.Context(), find(t, store, "app", "v2").RevisionInfo)
	fails(t, err, nil, "vendored", "submodule")
}

func creates(tb testing.TB, count int, workspace string) []update.Operation {
	ops := make([]update.Operation, count)
	for i := range ops {
		ops[i] = create(tb, fmt.Sprint("site-", i), workspace)
		ops[i].Content = packageOf(tb, edition(fmt.Sprint(workspace, "-", i)))
	}
	return ops
}

func publishDrafts(tb testing.TB, store *gitrepo.Store) []update.WriteResult {
	return write(tb, store, publications(tb, store)...)
}

func publications(tb testing.TB, store *gitrepo.Store) (ops []update.Operation) {
	for _, entry := range list(tb, store) {
		if entry.Lifecycle == regraft.Draft {
			ops = append(ops, move(entry, regraft.Published))
		}
	}
	return ops
}

func TestOneCommitAndOnePackCarryABatch(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	store := gitrepo.NewStore(repo.Dir)
	write(t, store, creates(t, 600, "one")...)
	publishDrafts(t, store)
	equal(t, "commits", repo.Git(t, "rev-list", "--count", "--all"), "5")
	equal(t, "refs", len(refNames(t, repo)), 602)
	if counts := repo.Git(t, "count-objects", "-v"); !strings.Contains(counts, "\npacks: 2\n") {
		t.Errorf("want two packs:\n%s", counts)
	}
	equal(t, "a file", repo.Git(t, "show", "site-599/v1:site-599/Kptfile")+"\n", edition("one-599")["Kptfile"])
	repo.Git(t, "fsck", "--strict")
}

func TestDraftsKnowWhatTheyWereBegunFrom(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	store := gitrepo.NewStore(repo.Dir)
	first := do(t, store, move(do(t, store, create(t, "web", "one")), regraft.Published))
	early := do(t, store, create(t, "web", "early"))
	repo.Branch("drafts/web/by-hand", first.Self.Commit)
	repo.Commit("drafts/web/by-hand", "web", edition("by-hand"))
	do(t, store, move(do(t, store, create(t, "web", "two")), regraft.Published))
	do(t, store, move(early, regraft.Proposed))
	back := create(t, "web", "back")
	back.Content = read(t, store, first).Content
	do(t, store, back)

	got := map[string]int{}
	for _, entry := range list(t, store) {
		got[entry.Workspace] = entry.Parent
	}
	equal(t, "parents", got, map[string]int{"one": 0, "two": 0, "early": 1, "by-hand": 1, "back": 2})
}
