package render

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/krmignore"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/builtin"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// workspace holds the resources of a package while the steps run.
type workspace struct {
	pkg   *regraft.Package
	model *model.Package
	// cache is the engine's, or nil.
	cache *model.Cache
	files map[string]*sourceFile
	// resources lists each package's own resources before those of its subpackages.
	resources []*resource
	findings  []regraft.Finding
	setters   builtin.SetterValues

	tracing bool
	writes  []pendingWrite
}

func (w *workspace) warn(file, message string) {
	w.findings = append(w.findings, regraft.Finding{Severity: regraft.SeverityWarning, Message: message, Location: regraft.Location{File: file}})
}

// sourceFile is a file as it was read.
type sourceFile struct {
	parsed *yamldoc.File
	// docs has the resources of each document: one, none, or the items of a List.
	docs [][]*resource
}

// resource is one resource through all the steps, whatever they rename it to.
type resource struct {
	// dir is the directory of the resource's package, and path the resource's file in that package.
	dir, path string
	// hidden is true if .krmignore hides the file from the package's own steps.
	hidden bool
	// node is the present value. Steps replace the node and never modify it, so node == original means unchanged.
	node *yaml.Node
	// imported is the value of node, once a step has changed the resource.
	imported *yamldoc.Node

	// The remaining fields say what was read, and are zero for a generated resource.
	original *yaml.Node
	stored   *yamldoc.Node
	doc      *yamldoc.Doc
	readFrom string
}

func (r *resource) file() string { return path.Join(r.dir, r.path) }

func (r *resource) location() regraft.Location {
	location := regraft.Location{File: r.file()}
	if id := tree.Identify(r.node); id.Name != "" {
		location.Resource = id
	}
	return location
}

// currentValue returns the present value as the model reads it, or nil before a generated resource has one.
func (r *resource) currentValue() (*yamldoc.Node, error) {
	switch {
	case r.node != r.original:
		return r.imported, nil
	case r.stored != nil && hasAliases(r.stored):
		return yamldoc.FromYAML(r.node)
	}
	return r.stored, nil
}

// isResource reports whether functions see a document of a file. As in kpt, a kustomization needs no name.
func isResource(node *yaml.Node, file string) bool {
	apiVersion, kind := tree.Text(node, "apiVersion"), tree.Text(node, "kind")
	switch {
	case node == nil || node.Kind != yaml.MappingNode:
		return false
	case slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, path.Base(file)),
		strings.HasPrefix(apiVersion, "kustomize.config.k8s.io"), apiVersion == "" && kind == "Kustomization":
		return true
	}
	return apiVersion != "" && kind != "" && tree.Text(node, "metadata", "name")+tree.Text(node, "metadata", "generateName") != ""
}

func readWorkspace(cache *model.Cache, pkg *regraft.Package, withHidden bool) (*workspace, error) {
	w := &workspace{pkg: pkg, model: cache.Read(pkg), cache: cache, files: map[string]*sourceFile{}, setters: builtin.SetterValues{}}
	isHidden := krmignore.Hidden(pkg)
	var names []string
	for name := range pkg.All() {
		if krm.IsStructured(name) && (withHidden || !isHidden(name)) {
			names = append(names, name)
		}
	}
	parsed, faults := make([]*yamldoc.File, len(names)), make([]error, len(names))
	parallel.Compute(len(names), func(i int) {
		file, _ := pkg.File(names[i])
		parsed[i], faults[i] = cache.Parse(names[i], file.Content)
	})
	if err := yamldoc.CheckPackageAliases(parsed); err != nil {
		return nil, err
	}
	for i, name := range names {
		if err := w.readFile(name, parsed[i], faults[i], isHidden(name)); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(w.resources, func(a, b *resource) int { return parentsFirst(a.dir, b.dir) })
	return w, nil
}

// readFile adds the resources of a file, given the outcome of parsing it.
func (w *workspace) readFile(name string, parsed *yamldoc.File, err error, hidden bool) error {
	file, _ := w.pkg.File(name)
	skipFile := func(reason string) { w.warn(name, "no function saw this file, since "+reason) }
	if file.Mode == regraft.Symlink {
		skipFile("it is a symlink")
		return nil
	}
	if err != nil {
		switch text, _, _ := textfile.Decode(file.Content); {
		case !strings.Contains(text, "apiVersion") || !strings.Contains(text, "kind"):
		case isTemplate(text) && !errors.Is(err, regraft.ErrTooLarge):
			skipFile("it is a template")
		case hidden && !errors.Is(err, regraft.ErrTooLarge):
			skipFile("it does not parse")
		default:
			return fmt.Errorf("%w (if it is not meant to be a resource, list it in .krmignore)", err)
		}
		return nil
	}
	source := &sourceFile{parsed: parsed, docs: make([][]*resource, len(parsed.Docs))}
	w.files[name] = source
	dir := krmignore.Owner(w.pkg, name)
	for i, doc := range parsed.Docs {
		for _, stored := range candidates(doc.Root) {
			if node := expandAliases(stored); isResource(node, name) {
				r := &resource{
					dir: dir, path: strings.TrimPrefix(name, dir+"/"), hidden: hidden,
					node: node, original: node, stored: stored, doc: doc, readFrom: name,
				}
				source.docs[i], w.resources = append(source.docs[i], r), append(w.resources, r)
			}
		}
	}
	return nil
}

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%")
}

// candidates returns what may be a resource in a document.
func candidates(root *yamldoc.Node) []*yamldoc.Node {
	if !model.IsList(root) {
		return []*yamldoc.Node{root}
	}
	var items []*yamldoc.Node
	for _, item := range root.Get("items").Entries() {
		items = append(items, candidates(item.Value)...)
	}
	return items
}
