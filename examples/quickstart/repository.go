package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// newRepository makes an empty, bare git repository, as "git init --bare" does.
func newRepository(dir string) (*gitrepo.Store, error) {
	_, err := git.PlainInit(dir, true)
	return gitrepo.NewStore(dir), err
}

// commitToMain makes a directory a git repository, with all its files on the branch main.
func commitToMain(dir string) error {
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	if err != nil {
		return err
	}
	tree, err := repo.Worktree()
	if err != nil {
		return err
	}
	if err := tree.AddWithOptions(&git.AddOptions{All: true}); err != nil {
		return err
	}
	author := &object.Signature{Name: "Platform team", Email: "platform@example.com", When: time.Now()}
	commit, err := tree.Commit("Add the sites", &git.CommitOptions{Author: author})
	if err != nil {
		return err
	}
	// A store never moves a branch that is checked out.
	return tree.Checkout(&git.CheckoutOptions{Hash: commit})
}

// publish writes a draft and publishes it, which tags it as the package's next revision: NAME/v1, NAME/v2 and so on.
func publish(ctx context.Context, store update.Store, name, workspace string, content *regraft.Package) error {
	draft := regraft.RevisionInfo{Package: name, Workspace: workspace}
	results, err := store.Write(ctx, []update.Operation{{Action: update.Create, Revision: draft, Content: content}})
	if err != nil {
		return err
	}
	if results[0].Err != nil {
		return results[0].Err
	}
	draft = results[0].RevisionInfo
	results, err = store.Write(ctx, []update.Operation{{Action: update.Move, Revision: draft, Lifecycle: regraft.Published}})
	if err != nil {
		return err
	}
	return results[0].Err
}

// publishBlueprint publishes the releases of basens from first to last.
func publishBlueprint(ctx context.Context, store update.Store, first, last int) error {
	for release := first; release <= last; release++ {
		content, err := regraft.FromMap(basens(release))
		if err != nil {
			return err
		}
		if err := publish(ctx, store, "basens", fmt.Sprint("release-", release), content); err != nil {
			return err
		}
	}
	return nil
}
