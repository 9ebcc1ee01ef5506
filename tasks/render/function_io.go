package render

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/builtin"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// The annotations of the KRM function specification, and their older names, which functions still read.
const (
	pathAnnotation        = "internal.config.kubernetes.io/path"
	indexAnnotation       = "internal.config.kubernetes.io/index"
	idAnnotation          = "internal.config.kubernetes.io/id"
	formerPathAnnotation  = "config.kubernetes.io/path"
	formerIndexAnnotation = "config.kubernetes.io/index"
	formerIDAnnotation    = "config.k8s.io/id"
)

// functionInput holds the annotated copies of resources that a function is given.
type functionInput struct {
	resources []*resource
	copies    []*yaml.Node
}

func newFunctionInput(resources []*resource) (*functionInput, error) {
	in := &functionInput{resources: resources, copies: make([]*yaml.Node, len(resources))}
	counts := map[string]int{}
	for i, r := range resources {
		in.copies[i] = tree.Copy(r.node)
		annotations, err := tree.Ensure(in.copies[i], "metadata", "annotations")
		if err == nil && tree.IsNull(annotations) {
			*annotations = *tree.Mapping()
		}
		if err != nil || annotations.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%s: metadata.annotations is not a mapping; correct it", r.location())
		}
		file := r.file()
		index, id := strconv.Itoa(counts[file]), strconv.Itoa(i+1)
		counts[file]++
		tree.Delete(annotations, builtin.IsStepAnnotation)
		tree.AddStrings(annotations,
			pathAnnotation, r.path, indexAnnotation, index, idAnnotation, id, builtin.PackagePathAnnotation, r.dir,
			formerPathAnnotation, r.path, formerIndexAnnotation, index, formerIDAnnotation, id)
	}
	return in, nil
}

func (in *functionInput) items() []*yaml.RNode {
	items := make([]*yaml.RNode, len(in.copies))
	for i, node := range in.copies {
		items[i] = yaml.NewRNode(node)
	}
	return items
}

// outputItem is an item of a function's output.
type outputItem struct {
	node      *yaml.Node
	dir, path string
	// from is the input resource that the item is a new version of, or nil for a generated item.
	from *resource
}

// applyOutput replaces the input resources with a mutator's output.
func (w *workspace) applyOutput(s *step, in *functionInput, call *builtin.Call) error {
	output, err := in.readOutput(call.Items, s.dir)
	if err != nil {
		return err
	}
	w.matchResources(in.resources, output)
	gone := make(map[*resource]bool, len(in.resources))
	for _, r := range in.resources {
		gone[r] = true
	}
	trace := tracer{workspace: w, step: s.name(), inputOf: call.InputOf}
	for _, item := range output {
		r := item.from
		if r == nil {
			r = new(resource)
			w.resources = append(w.resources, r)
		}
		delete(gone, r)
		moved := r.dir != item.dir || r.path != item.path
		r.dir, r.path = item.dir, item.path
		if moved {
			if err := w.checkOutputFile(r.file()); err != nil {
				return fmt.Errorf("it puts %s in %w", tree.Identify(item.node), err)
			}
		}
		if err := trace.setValue(r, withoutStepAnnotations(item.node, r.node)); err != nil {
			return err
		}
	}
	for _, r := range in.resources {
		if gone[r] && w.tracing {
			w.writes = append(w.writes, pendingWrite{resource: r, step: s.name()})
		}
	}
	w.resources = slices.DeleteFunc(w.resources, func(r *resource) bool { return gone[r] })
	return nil
}

// readOutput finds the file of each output item, and the input resource that the item is a new version of.
func (in *functionInput) readOutput(items []*yaml.RNode, runningDir string) ([]outputItem, error) {
	byCopy := make(map[*yaml.Node]*resource, len(in.copies))
	for i, node := range in.copies {
		byCopy[node] = in.resources[i]
	}
	output := make([]outputItem, len(items))
	seen := make(map[*yaml.Node]bool, len(items))
	for i, item := range items {
		node := item.YNode()
		if !isResource(node, tree.Text(node, "metadata", "annotations", pathAnnotation)) {
			return nil, fmt.Errorf("item %d of its output lacks apiVersion, kind or metadata.name; correct the function or its configuration", i+1)
		}
		from := byCopy[node]
		if seen[node] {
			node = yaml.CopyYNode(node)
		}
		seen[node] = true
		annotations := tree.Field(node, "metadata", "annotations")
		if named := in.resourceByID(annotations); from == nil {
			from = named
		} else if named != nil && named != from {
			// The function copied another resource's annotations, which say nothing about this item's file.
			annotations = nil
		}
		output[i] = outputItem{node: node, from: from}
		if err := output[i].readFileAnnotations(annotations, runningDir); err != nil {
			return nil, fmt.Errorf("it puts %s %w", tree.Identify(node), err)
		}
	}
	return output, nil
}

func (in *functionInput) resourceByID(annotations *yaml.Node) *resource {
	id, _ := strconv.Atoi(cmp.Or(tree.Text(annotations, idAnnotation), tree.Text(annotations, formerIDAnnotation)))
	if id < 1 || id > len(in.resources) {
		return nil
	}
	return in.resources[id-1]
}

// readFileAnnotations reads an item's package and file from its annotations.
func (item *outputItem) readFileAnnotations(annotations *yaml.Node, runningDir string) error {
	var known resource
	if item.from != nil {
		known = *item.from
	}
	item.dir = cmp.Or(tree.Text(annotations, builtin.PackagePathAnnotation), known.dir, runningDir)
	item.path = tree.Text(annotations, pathAnnotation)
	if item.path == "" || item.path == known.path {
		item.path = cmp.Or(tree.Text(annotations, formerPathAnnotation), known.path)
	}
	if item.path == "" {
		id := tree.Identify(item.node)
		name := cmp.Or(id.Name, tree.Text(item.node, "metadata", "generateName"))
		item.path = path.Join(id.Namespace, strings.ToLower(id.Kind)+"_"+name+".yaml")
	}
	item.path = path.Clean(item.path)
	if !fs.ValidPath(item.path) || !fs.ValidPath(item.dir) || !isWithin(item.dir, runningDir) {
		return fmt.Errorf("at an %w: %q is outside its package; correct the function", regraft.ErrUnsafePath, item.path)
	}
	return nil
}

// matchResources leaves each input resource with one output item at most. Of the items that carry a
// resource's id, one with the resource's name comes first, and the others are new. An item without an
// id, as a generator returns, is matched by the model.
func (w *workspace) matchResources(inputs []*resource, output []outputItem) {
	claims := make(map[*resource]*outputItem, len(output))
	for i, item := range output {
		if rival := claims[item.from]; item.from != nil && (rival == nil || item.hasInputName() && !rival.hasInputName()) {
			claims[item.from] = &output[i]
		}
	}
	var olds []*model.Resource
	unclaimed := map[*model.Resource]*resource{}
	for _, r := range inputs {
		if claims[r] == nil {
			old := w.unmarkedResource(r.file(), r.node)
			olds, unclaimed[old] = append(olds, old), r
		}
	}
	var news []*model.Resource
	generated := map[*model.Resource]*outputItem{}
	for i, item := range output {
		if claims[item.from] != &output[i] {
			found := w.unmarkedResource(path.Join(item.dir, item.path), item.node)
			news, generated[found] = append(news, found), &output[i]
		}
	}
	matcher := model.NewMatcher(len(olds))
	matcher.InPlace(olds, news)
	for found, item := range generated {
		item.from = unclaimed[matcher.Partner[found]]
	}
}

func (item outputItem) hasInputName() bool {
	return tree.Identify(item.node) == tree.Identify(item.from.node)
}

// unmarkedResource drops the tracking marks, which a generator leaves out or copies from its own input.
func (w *workspace) unmarkedResource(file string, node *yaml.Node) *model.Resource {
	value, _ := yamldoc.FromYAML(node) // writing the resource reports the error
	bare, _ := krm.TakeMarks(cmp.Or(value, yamldoc.NewMapping()))
	return w.model.NewResource(file, bare)
}

// withoutStepAnnotations removes the annotations that newFunctionInput added. before is nil for a new resource.
func withoutStepAnnotations(node, before *yaml.Node) *yaml.Node {
	annotations, original := tree.Field(node, "metadata", "annotations"), tree.Field(before, "metadata", "annotations")
	if annotations == nil || annotations.Kind != yaml.MappingNode {
		return node
	}
	tree.Delete(annotations, builtin.IsStepAnnotation)
	for key, value := range tree.Entries(original) {
		if builtin.IsStepAnnotation(key.Value) {
			annotations.Content = append(annotations.Content, yaml.CopyYNode(key), yaml.CopyYNode(value))
		}
	}
	switch {
	case len(annotations.Content) > 0:
	case original != nil && len(original.Content) == 0:
		*annotations = *original
	default:
		tree.Delete(tree.Field(node, "metadata"), func(key string) bool { return key == "annotations" })
	}
	switch metadata, original := tree.Field(node, "metadata"), tree.Field(before, "metadata"); {
	case len(metadata.Content) > 0:
	case original != nil && len(original.Content) == 0:
		*metadata = *original
	default: // a kustomization
		tree.Delete(node, func(key string) bool { return key == "metadata" })
	}
	return node
}
