package model

import (
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/krmignore"
)

// FindConfig returns the resource that a step's configRef names, among those of the package in dir.
// As in kpt, the resources of subpackages and of ignored files do not count.
func (p *Package) FindConfig(dir string, ref regraft.ConfigRef) (*Resource, error) {
	var found []*Resource
	isHidden := krmignore.Hidden(p.Content)
	for filePath := range p.Content.All() {
		if !krm.IsStructured(filePath) || p.PackageDir(filePath) != dir || isHidden(filePath) {
			continue
		}
		for _, r := range p.File(filePath).Resources() {
			if IsConfig(ref, r.Value().Text("apiVersion"), r.Name) {
				found = append(found, r)
			}
		}
	}
	return OnlyConfig(ref, found)
}

// IsConfig reports whether a step's configRef fits a resource.
func IsConfig(ref regraft.ConfigRef, apiVersion string, id regraft.ResourceID) bool {
	return ref.Kind == id.Kind && ref.Name == id.Name &&
		(ref.APIVersion == "" || ref.APIVersion == apiVersion) && (ref.Namespace == "" || ref.Namespace == id.Namespace)
}

// OnlyConfig returns the one resource that fits a configRef, or an error if none or several do.
func OnlyConfig[R any](ref regraft.ConfigRef, found []R) (config R, err error) {
	id := regraft.ResourceID{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
	wanted := strings.TrimSpace(ref.APIVersion + " " + id.String())
	switch len(found) {
	case 0:
		return config, fmt.Errorf("its configRef names %s, and its package has no such resource; add one, or correct the reference", wanted)
	case 1:
		return found[0], nil
	}
	return config, fmt.Errorf("its configRef names %s, and its package has %d of those; add a namespace or an apiVersion", wanted, len(found))
}
