package bulk

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/tasks"
)

// setFunctionVersion moves the target function, and its copies on the spec's mirrors, to the target version.
func (s Spec) setFunctionVersion(content *regraft.Package) (_ *regraft.Package, err error) {
	target := s.TargetFunction
	for _, image := range append(fnimage.Copies(s.Mirrors, fnimage.Parse(target.Image).Function()), target.Image) {
		content, err = tasks.SetFunctionVersion(content, image, target.Version)
		if err != nil {
			return nil, err
		}
	}
	return content, nil
}
