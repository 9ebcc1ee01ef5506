package unrender

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

const (
	localConfigAnnotation = "config.kubernetes.io/local-config"
	orderAnnotation       = "kpt.dev/bfs-rendering"
	packageContextName    = "kptfile.kpt.dev"
)

func kptfilesOf(pkg *model.Package) (kptfiles []*model.Resource) {
	for name := range pkg.Content.All() {
		if krm.IsKptfile(name) {
			kptfiles = append(kptfiles, pkg.File(name).Documents()...)
		}
	}
	return kptfiles
}

// configuration is the set of resources that steer a package's functions: its Kptfiles, what their
// steps name, and whatever else is local configuration, such as the package context.
type configuration struct {
	// files holds the paths of Kptfiles and configPaths, and named the kinds and names of configRefs.
	files map[string]bool
	named []regraft.ResourceID
}

func configurationOf(pkg *model.Package) configuration {
	c := configuration{files: map[string]bool{}}
	for _, kptfile := range kptfilesOf(pkg) {
		c.files[kptfile.Path] = true
		for _, step := range kptfile.Value().Get("pipeline", "mutators").Items() {
			c.files[path.Join(path.Dir(kptfile.Path), step.Value.Text("configPath"))] = true
			if ref := step.Value.Get("configRef"); ref != nil {
				c.named = append(c.named, regraft.ResourceID{Kind: ref.Text("kind"), Name: ref.Text("name")})
			}
		}
	}
	return c
}

// mayBeIn reports false for a file that is sure to hold no configuration, without parsing it.
func (c configuration) mayBeIn(name string, file regraft.File) bool {
	mentions := func(id regraft.ResourceID) bool { return krm.MayMention(file.Content, id.Name) }
	return c.files[name] || krm.MayMention(file.Content, localConfigAnnotation) || slices.ContainsFunc(c.named, mentions)
}

func (c configuration) has(r *model.Resource) bool {
	if r == nil {
		return false
	}
	isLocalConfig := r.Value().Text("metadata", "annotations", localConfigAnnotation)
	return c.files[r.Path] || isLocalConfig != "" && isLocalConfig != "false" ||
		slices.Contains(c.named, regraft.ResourceID{Kind: r.Name.Kind, Name: r.Name.Name})
}

func (c configuration) resourcesIn(pkg *model.Package) (resources []*model.Resource) {
	for name, file := range pkg.Content.All() {
		if c.mayBeIn(name, file) {
			resources = append(resources, slices.DeleteFunc(pkg.File(name).Resources(), func(r *model.Resource) bool { return !c.has(r) })...)
		}
	}
	return resources
}

// isInput reports whether a field of a comparison's Before steers a function. The metadata of a
// configuration does not, and is where functions leave their traces on it.
func (c configuration) isInput(f *diff.Field) bool {
	if !c.has(f.Before.Resource) {
		return false
	}
	at := f.Path()
	return !regraft.FieldPath("metadata").Contains(at) || f.Key() == orderAnnotation || f.Key() == localConfigAnnotation ||
		at == "metadata.name" && (f.Before.Resource.IsKptfile() || len(c.named) > 0)
}

func isPackageContextName(f *diff.Field) bool {
	return f.Before.Resource.Name.Name == packageContextName && f.Path() == "data.name"
}

// perturb returns a value that is like a scalar but unequal to it, or nil if it knows of none.
func perturb(value *yamldoc.Node, seed int) *yamldoc.Node {
	if !value.Is(yamldoc.Scalar) || value.IsEmpty() || value.Anchor() != "" || strings.Contains(value.Value, "\n") {
		return nil
	}
	text := value.Value + "x" + strconv.Itoa(seed)
	if number, err := strconv.Atoi(value.Value); err == nil {
		text = strconv.Itoa(number + 1 + seed)
	} else if truth, err := strconv.ParseBool(value.Value); err == nil {
		text = strconv.FormatBool(!truth)
	}
	if value.IsString() {
		return yamldoc.String(text)
	}
	parsed, err := yamldoc.Parse("value.yaml", text)
	if err != nil {
		return nil
	}
	return parsed.Docs[0].Root
}
