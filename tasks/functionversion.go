package tasks

import (
	"fmt"
	"path"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// SetFunctionVersion moves one function to a version in the pipelines of pkg and of its subpackages.
//
// The function is named by its image, whose tag is ignored. One of the public catalog is found
// under both registries and by its bare name, and each step keeps its own spelling. The version is
// a tag or a digest. If no step changes, the result is pkg itself.
func SetFunctionVersion(pkg *regraft.Package, image, version string) (*regraft.Package, error) {
	target := fnimage.Parse(image)
	if target.Repository == "" {
		return nil, fmt.Errorf("%q names no function; give its image, such as set-namespace", image)
	}
	if !fnimage.IsTag(version) && !fnimage.IsDigest(version) {
		return nil, fmt.Errorf("%q is no version of an image; give a tag such as v0.4.1, or a digest", version)
	}
	edited := pkg
	for name, file := range pkg.All() {
		if !krm.IsKptfile(name) || file.Mode == regraft.Symlink {
			continue
		}
		var err error
		edited, err = krm.EditKptfile(edited, path.Dir(name), func(root *yamldoc.Node) *yamldoc.Node {
			for _, role := range []string{"mutators", "validators"} {
				steps := root.Get("pipeline", role)
				for i, step := range steps.Items() {
					if fnimage.Parse(step.Value.Text("image")).Function() == target.Function() {
						steps = steps.Replace(i, step.WithValue(withVersion(step.Value, version)))
						root = root.Set(steps, "pipeline", role)
					}
				}
			}
			return root
		})
		if err != nil {
			return nil, err
		}
	}
	return edited, nil
}

// withVersion puts the version in the step's tag field if it has one, since that overrides the image's.
func withVersion(step *yamldoc.Node, version string) *yamldoc.Node {
	set := func(key, value string) *yamldoc.Node {
		return step.Set(step.Get(key).UpdateTo(yamldoc.String(value)), key)
	}
	image := fnimage.Image{Repository: fnimage.Parse(step.Text("image")).Repository}
	switch {
	case fnimage.IsDigest(version):
		image.Digest = version
		return set("image", image.String()).Delete("tag")
	case step.Text("tag") != "":
		return set("tag", version)
	}
	return set("image", image.WithTag(version).String())
}
