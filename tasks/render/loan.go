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

// loan holds the annotated copies of resources that a function is given.
type loan struct {
	resources []*resource
	copies    []*yaml.Node
}

func lend(resources []*resource) (*loan, error) {
	l := &loan{resources: resources, copies: make([]*yaml.Node, len(resources))}
	counts := map[string]int{}
	for i, r := range resources {
		l.copies[i] = tree.Copy(r.node)
		annotations, err := tree.Ensure(l.copies[i], "metadata", "annotations")
		if err == nil && tree.IsNull(annotations) {
			*annotations = *tree.Mapping()
		}
		if err != nil || annotations.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%s: metadata.annotations is not a mapping; correct it", r.location())
		}
		file := r.file()
		index, id := strconv.Itoa(counts[file]), strconv.Itoa(i+1)
		counts[file]++
		tree.Delete(annotations, builtin.IsBookkeeping)
		for _, entry := range [][2]string{
			{pathAnnotation, r.path}, {indexAnnotation, index}, {idAnnotation, id}, {builtin.PackagePathAnnotation, r.dir},
			{formerPathAnnotation, r.path}, {formerIndexAnnotation, index}, {formerIDAnnotation, id},
		} {
			tree.Add(annotations, entry[0], tree.String(entry[1]))
		}
	}
	return l, nil
}

func (l *loan) items() []*yaml.RNode {
	items := make([]*yaml.RNode, len(l.copies))
	for i, node := range l.copies {
		items[i] = yaml.NewRNode(node)
	}
	return items
}

// returned is an item of a function's output.
type returned struct {
	node      *yaml.Node
	dir, path string
	// from is the resource that it continues, or nil if it is new.
	from *resource
}

// takeBack replaces the resources of a loan with a mutator's output.
func (w *workspace) takeBack(s *step, l *loan, call *builtin.Call) error {
	output, err := l.match(call.Items, s.dir)
	if err != nil {
		return err
	}
	gone := make(map[*resource]bool, len(l.resources))
	for _, r := range l.resources {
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
			if err := w.checkTarget(r.file()); err != nil {
				return fmt.Errorf("it puts %s in %w", tree.Identify(item.node), err)
			}
		}
		before := r.node
		r.node = withoutBookkeeping(item.node, before)
		if before != nil {
			r.node = tree.Restore(before, r.node)
		}
		trace.resource(r, before, r.node)
	}
	for _, r := range l.resources {
		if gone[r] {
			trace.resource(r, r.node, nil)
		}
	}
	w.resources = slices.DeleteFunc(w.resources, func(r *resource) bool { return gone[r] })
	return nil
}

// match finds out where each item of the output belongs, and which resource it continues.
func (l *loan) match(items []*yaml.RNode, runningDir string) ([]returned, error) {
	byCopy := make(map[*yaml.Node]*resource, len(l.copies))
	for i, node := range l.copies {
		byCopy[node] = l.resources[i]
	}
	output := make([]returned, len(items))
	seen := make(map[*yaml.Node]bool, len(items))
	for i, item := range items {
		node := item.YNode()
		if !isResource(node) {
			return nil, fmt.Errorf("item %d of its output lacks apiVersion, kind or metadata.name; correct the function or its configuration", i+1)
		}
		from := byCopy[node]
		if seen[node] {
			node = yaml.CopyYNode(node)
		}
		seen[node] = true
		annotations := tree.Field(node, "metadata", "annotations")
		if named := l.resourceNamedBy(annotations); from == nil {
			from = named
		} else if named != nil && named != from {
			// It was given another resource's annotations, which say nothing about its own place.
			annotations = nil
		}
		output[i] = returned{node: node, from: from}
		if err := output[i].place(annotations, runningDir); err != nil {
			return nil, fmt.Errorf("it puts %s %w", tree.Identify(node), err)
		}
	}
	l.settleClaims(output)
	return output, nil
}

func (l *loan) resourceNamedBy(annotations *yaml.Node) *resource {
	id, _ := strconv.Atoi(cmp.Or(tree.Text(annotations, idAnnotation), tree.Text(annotations, formerIDAnnotation)))
	if id < 1 || id > len(l.resources) {
		return nil
	}
	return l.resources[id-1]
}

// place reads an item's package and file from its annotations.
func (item *returned) place(annotations *yaml.Node, runningDir string) error {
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
	if !fs.ValidPath(item.path) || !fs.ValidPath(item.dir) || !within(item.dir, runningDir) {
		return fmt.Errorf("at an %w: %q is outside its package; correct the function", regraft.ErrUnsafePath, item.path)
	}
	return nil
}

// settleClaims lets each resource be continued by one item at most. An item with the resource's
// file and name comes first, even if it was generated afresh; a copy under another name is new.
func (l *loan) settleClaims(output []returned) {
	type place struct {
		dir, path string
		id        regraft.ResourceID
	}
	taken := make(map[*resource]bool, len(output))
	settled := make([]bool, len(output))
	free := map[place]*resource{}
	take := func(candidate func(returned) *resource) {
		for i, item := range output {
			if settled[i] {
				continue
			}
			if r := candidate(item); r != nil && !taken[r] {
				output[i].from, taken[r], settled[i] = r, true, true
			}
		}
	}
	take(func(item returned) *resource {
		if item.from != nil && tree.Identify(item.from.node) == tree.Identify(item.node) {
			return item.from
		}
		return nil
	})
	take(func(item returned) *resource { return item.from })
	for _, r := range l.resources {
		if !taken[r] {
			free[place{r.dir, r.path, tree.Identify(r.node)}] = r
		}
	}
	take(func(item returned) *resource { return free[place{item.dir, item.path, tree.Identify(item.node)}] })
	for i := range output {
		if !settled[i] {
			output[i].from = nil
		}
	}
}

// withoutBookkeeping undoes what lend did to before, which is nil for a new resource.
func withoutBookkeeping(node, before *yaml.Node) *yaml.Node {
	annotations, original := tree.Field(node, "metadata", "annotations"), tree.Field(before, "metadata", "annotations")
	if annotations == nil || annotations.Kind != yaml.MappingNode {
		return node
	}
	tree.Delete(annotations, builtin.IsBookkeeping)
	for key, value := range tree.Entries(original) {
		if builtin.IsBookkeeping(key.Value) {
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
	return node
}
