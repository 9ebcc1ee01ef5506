package kustomize

import (
	"errors"
	"path"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// ReadDir returns the tree of the kustomization in a directory, or nil if that has none.
func ReadDir(pkg *model.Package, dir string) *Tree {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if tree := Read(pkg, path.Join(dir, name)); tree != nil {
			return tree
		}
	}
	return nil
}

// BuildForUse returns resources that can be applied. Unlike [Tree.Build], it drops no field that changes a value:
// it keeps vars, of which kustomize warns on standard error, and it refuses a schema of the tree's own.
func (t *Tree) BuildForUse() ([]*yamldoc.Node, error) {
	switch {
	case t.Obstacle != "":
		return nil, errors.New(t.Obstacle)
	case len(t.Faults) > 0:
		return nil, t.faultError()
	}
	for _, p := range t.parts {
		if p.spec.OpenAPI["path"] != "" {
			return nil, errors.New(p.document.Path + " has an OpenAPI schema of its own, which is not supported")
		}
	}
	files, err := t.fileSystem(func(p *part) types.Kustomization {
		spec := p.withoutDeprecated(p.patches(t.pkg))
		spec.Vars, spec.BuildMetadata = p.spec.Vars, p.spec.BuildMetadata //nolint:staticcheck // packages still use vars
		return spec
	})
	if err != nil {
		return nil, err
	}
	out := run(files, path.Dir(top+t.File))
	for i, value := range out.values {
		out.values[i] = value.Delete(sourceField)
	}
	return out.values, out.err
}
