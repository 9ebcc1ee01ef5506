package gitrepo_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// summary is what both Porch and the store say of a revision.
type summary struct {
	Package, Workspace string
	Number             int
	Lifecycle          regraft.Lifecycle
	Ref, Commit, Lock  string
	FirstTask          []tasks.Task
}

func bySelf(a, b summary) int { return strings.Compare(a.Ref, b.Ref) }

// porchListing returns the revisions in a recorded answer of Porch, without its placeholders.
func porchListing(t *testing.T, file, repository string) (listed []summary) {
	type lock struct{ Git struct{ Ref, Commit string } }
	var recording struct {
		Response struct {
			Body struct {
				Items []struct {
					Spec struct {
						Repository, PackageName, WorkspaceName string
						Revision                               int
						Lifecycle                              regraft.Lifecycle
						Tasks                                  []tasks.Task
					}
					Status struct{ SelfLock, UpstreamLock lock }
				}
			}
		}
	}
	data, err := os.ReadFile(filepath.Join("testdata", "porch", file))
	check(t, err)
	check(t, json.Unmarshal(data, &recording))
	for _, item := range recording.Response.Body.Items {
		if spec, self := item.Spec, item.Status.SelfLock.Git; spec.Repository == repository && spec.Revision >= 0 {
			listed = append(listed, summary{spec.PackageName, spec.WorkspaceName, spec.Revision, spec.Lifecycle, self.Ref, self.Commit, item.Status.UpstreamLock.Git.Commit, spec.Tasks})
		}
	}
	slices.SortFunc(listed, bySelf)
	return listed
}

func TestStoreListsWhatPorchLists(t *testing.T) {
	t.Parallel()
	for repository, recording := range map[string]string{
		"blueprints": "094-list-final.json", "deployments": "094-list-final.json", "handwritten": "096-handwritten-list.json",
	} {
		store := gitrepo.NewStore(imported(t, "porch/"+repository+".fast-export").Dir)
		var got []summary
		for _, e := range list(t, store) {
			list := read(t, store, e).Tasks
			got = append(got, summary{e.Package, e.Workspace, e.Number, e.Lifecycle, e.Self.Version, e.Self.Commit, e.Lock.Commit, list[:min(len(list), 1)]})
		}
		slices.SortFunc(got, bySelf)
		want := porchListing(t, recording, repository)
		if i := slices.IndexFunc(want, func(s summary) bool { return s.Package == "legacy" }); i >= 0 {
			// The commit has this field of 2022, which today's Porch no longer shows.
			want[i].FirstTask[0].Clone.Strategy = "resource-merge"
		}
		equal(t, repository, got, want)
	}
}

func find(t *testing.T, store *gitrepo.Store, pkg, workspace string) update.Entry {
	t.Helper()
	entries := list(t, store)
	i := slices.IndexFunc(entries, func(e update.Entry) bool { return e.Package == pkg && e.Workspace == workspace })
	if i < 0 {
		t.Fatalf("%s has no workspace %s", pkg, workspace)
	}
	return entries[i]
}

func taskTypes(revision update.Revision) (types []tasks.Type) {
	for _, task := range revision.Tasks {
		types = append(types, task.Type)
	}
	return types
}

func TestStoreReadsPorchsOtherDialects(t *testing.T) {
	t.Parallel()
	store := gitrepo.NewStore(imported(t, "porch/handwritten.fast-export").Dir)
	equal(t, "a whole history of tasks", taskTypes(read(t, store, find(t, store, "legacy", "old"))), []tasks.Type{"clone", "patch"})
	store = gitrepo.NewStore(imported(t, "porch/deployments-db.fast-export").Dir)
	equal(t, "the database cache's", taskTypes(read(t, store, find(t, store, "web-prod", "to-v2"))), []tasks.Type{"upgrade"})
}

func TestStoreCarriesOnWherePorchStopped(t *testing.T) {
	t.Parallel()
	repo := imported(t, "porch/deployments.fast-export")
	store := gitrepo.NewStore(repo.Dir, gitrepo.WithAuthor("Platform <team>\n", "platform@example.com"))
	proposal, oldMain := find(t, store, "eu/web-staging", "to-v2"), repo.Git(t, "rev-parse", "main")
	published := do(t, store, move(proposal, regraft.Published))

	equal(t, "the approval", repo.Git(t, "log", "-1", "--format=%an%n%P%n%B", "eu/web-staging/v2"), fmt.Sprintf(`Platform team
%s %s
Approving package revision eu/web-staging/2

kpt:{"package":"eu/web-staging","workspaceName":"to-v2","revision":"2"}`, oldMain, proposal.Self.Commit))
	equal(t, "main", repo.Git(t, "rev-parse", "main"), published.Self.Commit)
	equal(t, "changes outside the package", repo.Git(t, "diff", "--name-only", oldMain, "main", "--", ".", ":!eu/web-staging"), "")
	equal(t, "tasks", taskTypes(read(t, store, published)), []tasks.Type{"upgrade"})
	repo.Git(t, "fsck", "--strict")
}

func TestDraftsHaveTheTaskThatPorchNeeds(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	store := gitrepo.NewStore(repo.Dir)
	pinned, locked, bare := create(t, "pinned", "one"), create(t, "locked", "one"), create(t, "bare", "one")
	pinned.Tasks[0].Pin = &tasks.Pin{Version: 1}
	pinned.Tasks[0].Init.Description = "two\nkpt:{}"
	locked.Tasks, bare.Tasks = nil, nil
	locked.Content = packageOf(t, map[string]string{"Kptfile": "upstreamLock: {git: {repo: 'https://me:secret@example.com/b.git', directory: /app, ref: v1}}"})
	write(t, store, pinned, locked, bare)

	var got []string
	for line := range strings.Lines(repo.Git(t, "log", "-1", "--format=%B", "drafts/bare/one")) {
		porchs, _, _ := strings.Cut(strings.TrimSpace(line), `,"regraft":`)
		got = append(got, porchs)
	}
	equal(t, "message", got, []string{
		"Create draft pinned/one and 2 more",
		"",
		`kpt:{"package":"pinned","workspaceName":"one","revision":"0","task":{"type":"init","init":{"description":"two\nkpt:{}"}}`,
		`kpt:{"package":"locked","workspaceName":"one","revision":"0","task":{"type":"clone","clone":{"upstreamRef":{"type":"git","git":{"repo":"https://example.com/b.git","ref":"v1","directory":"/app"}}}}`,
		`kpt:{"package":"bare","workspaceName":"one","revision":"0","task":{"type":"init","init":{}}`,
	})
}
