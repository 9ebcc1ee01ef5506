package main

import (
	"context"
	"fmt"

	"github.com/go-git/go-git/v5"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// newRepository makes an empty, bare git repository, as "git init --bare" does.
func newRepository(dir string) (*gitrepo.Store, error) {
	_, err := git.PlainInit(dir, true)
	return gitrepo.NewStore(dir), err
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
