package gitrepo_test

import (
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/gittest"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestLifecycle(t *testing.T) {
	repo := gittest.New(t)
	store := gitrepo.NewStore(repo.Dir)
	content, _ := regraft.FromMap(map[string]string{"Kptfile": "kind: Kptfile\n", "a/b": "b", "a.x": ""})
	info := regraft.RevisionInfo{Package: "eu/web", Workspace: "one"}
	list := []tasks.Task{tasks.NewClone(regraft.Ref{Repo: "r"})}
	for _, op := range []update.Operation{
		{Action: update.Create, Content: content},
		{Action: update.Replace, Content: content, Tasks: list},
		{Action: update.Move, Lifecycle: regraft.Proposed},
		{Action: update.Move, Lifecycle: regraft.Published},
		{Action: update.Move, Lifecycle: regraft.DeletionProposed},
		{Action: update.Move, Lifecycle: regraft.Published},
	} {
		op.Revision = info
		results, err := store.Write(t.Context(), []update.Operation{op})
		if err != nil || results[0].Err != nil {
			t.Fatal(op.Action, op.Lifecycle, err, results)
		}
		info = results[0].RevisionInfo
		repo.Git(t, "fsck", "--strict")
		if entries, err := gitrepo.NewStore(repo.Dir).List(t.Context()); err != nil || len(entries) != 1 || entries[0].Token != info.Token {
			t.Fatal(entries, err)
		}
	}
	if read, err := store.Read(t.Context(), info); err != nil || !read.Content.Equal(content) || len(read.Tasks) != 1 {
		t.Fatal(read, err)
	}
}
