package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// resource is one document of one side. A nil *resource is an absent one.
type resource struct {
	side  *side
	path  string
	index int

	// doc is the document as it is written, and bare the same without its bookkeeping.
	doc, bare *yamldoc.Doc
	marks     krm.Marks
	state     kptfileState

	// name is as it is written. own is the same, normalized, and id the upstream identity. The last
	// two are zero for a document that only its place identifies, as a Kptfile or a values file.
	name, own, id regraft.ResourceID
}

func newResource(s *side, filePath string, index int, doc *yamldoc.Doc) *resource {
	r := &resource{side: s, path: filePath, index: index, doc: doc}
	root, marks := krm.TakeMarks(doc.Root)
	name, isNamed := krm.ID(doc.Root)
	r.marks, r.name = marks, name
	if krm.IsKptfile(filePath) {
		root, r.state = takeKptfileState(root, filePath == regraft.KptfileName)
	} else if isNamed {
		r.own, r.id = krm.Normalize(name), marks.Identity(name)
	}
	r.bare = doc.WithRoot(root)
	return r
}

func (r *resource) isNamed() bool { return r.own.Kind != "" }

func (r *resource) value() *yamldoc.Node {
	if r == nil {
		return nil
	}
	return r.bare.Root
}

// readsLike reports whether both are the same text, bookkeeping aside.
func (r *resource) readsLike(other *resource) bool {
	return r != nil && other != nil && r.bare.Root.Equal(other.bare.Root) && r.bare.Text() == other.bare.Text()
}

// isOverlaid reports whether another file of its package holds the same resource, as overlays and patches do.
func (r *resource) isOverlaid() bool {
	return slices.ContainsFunc(r.side.holders(r.id), func(other *resource) bool {
		return other.path != r.path && other.id == r.id && other.own.Name == r.own.Name
	})
}

// hasNamesake reports whether its identity alone does not tell it from another resource of its package.
func (r *resource) hasNamesake() bool {
	return slices.ContainsFunc(r.side.holders(r.id), func(other *resource) bool { return other != r && other.id == r.id })
}

// kptfileState is what a Kptfile says about one copy of a package, rather than about the package.
type kptfileState struct {
	fields []*krm.Detached
	// rendered is the condition that kpt sets on each render, and renderedAt its place among the others.
	rendered   *yamldoc.Entry
	renderedAt int
}

func takeKptfileState(root *yamldoc.Node, isRoot bool) (*yamldoc.Node, kptfileState) {
	var state kptfileState
	paths := [][]string{{"inventory"}, {"status", "renderStatus"}}
	if isRoot {
		paths = append(paths, []string{"upstreamLock"}, []string{"upstream"})
		for _, annotation := range root.Get("metadata", "annotations").Fields() {
			if krm.IsRecord(annotation.Key) {
				paths = append(paths, []string{"metadata", "annotations", annotation.Key})
			}
		}
	}
	conditions := root.Get("status", "conditions")
	if i := slices.IndexFunc(conditions.Items(), isRenderCondition); i >= 0 {
		state.rendered, state.renderedAt = conditions.Entries[i], i
		if len(conditions.Entries) == 1 {
			paths = append(paths, []string{"status", "conditions"})
		} else {
			root = root.Set(conditions.WithEntries(slices.Delete(slices.Clone(conditions.Entries), i, i+1)), "status", "conditions")
		}
	}
	for _, path := range paths {
		var detached *krm.Detached
		if root, detached = krm.Detach(root, path...); detached != nil {
			state.fields = append(state.fields, detached)
		}
	}
	return root, state
}

func isRenderCondition(condition *yamldoc.Entry) bool {
	return condition.Value.Text("type") == "Rendered"
}

func (s kptfileState) restore(root *yamldoc.Node) *yamldoc.Node {
	conditions := root.Get("status", "conditions")
	for _, field := range slices.Backward(s.fields) {
		root = field.Restore(root)
	}
	switch {
	case s.rendered == nil:
	case conditions.Is(yamldoc.Sequence):
		root = root.Set(conditions.Insert(min(s.renderedAt, len(conditions.Entries)), s.rendered), "status", "conditions")
	default:
		root = root.Set(yamldoc.NewSequence(s.rendered.Value), "status", "conditions")
	}
	return root
}
