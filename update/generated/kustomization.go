package generated

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/kustomize"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// kustomizations serves the kustomizations in git, and resolves and lists versions as git does.
type kustomizations struct{ regraft.Source }

func (k kustomizations) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	tree, err := k.readTree(ctx, lock)
	if err != nil {
		return nil, err
	}
	objects, err := tree.BuildForUse()
	if err == nil && len(objects) == 0 {
		err = errors.New("it yields no resource")
	}
	if err != nil {
		return nil, &regraft.FileError{Path: lock.Ref.String(), Err: fmt.Errorf("the kustomization cannot be built: %w", err)}
	}
	manifests := make([]manifest, len(objects))
	for i, object := range objects {
		manifests[i] = newManifest(yamldoc.NewDoc(object))
	}
	return packageOf(manifests)
}

// readTree fetches the kustomization's directory, and then those above it until one holds all that is needed.
func (k kustomizations) readTree(ctx context.Context, lock regraft.Lock) (*kustomize.Tree, error) {
	own := "/" + lock.Dir()
	for outer := (regraft.Lock{Ref: regraft.Ref{Repo: lock.Repo, Directory: own, Version: lock.Version}, Commit: lock.Commit}); ; {
		files, err := k.Source.Fetch(ctx, outer)
		if err != nil {
			return nil, err
		}
		tree := kustomize.ReadDir(model.Read(files), strings.Trim(strings.TrimPrefix(own, outer.Directory), "/"))
		switch {
		case tree == nil:
			return nil, fmt.Errorf("%s: kustomization.yaml %w; name the directory that holds it", lock.Ref, regraft.ErrNotFound)
		case tree.Obstacle == "" || outer.Directory == "/":
			return tree, nil
		}
		outer.Directory = path.Dir(outer.Directory)
	}
}
