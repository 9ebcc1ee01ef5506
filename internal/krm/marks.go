package krm

import (
	"cmp"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

const (
	// MarkAnnotation says which upstream resource a local one is a copy of.
	MarkAnnotation = "internal.kpt.dev/upstream-identifier"
	// MarkComment says the same, in the form that kpt goes by.
	MarkComment = "# kpt-merge:"

	defaultNamespace = "default"
	// clusterScoped is what kpt writes for the namespace of a kind that has none.
	clusterScoped = "~C"
)

// Normalize returns id with one spelling for no namespace, since marks do not tell it from the default one.
func Normalize(id regraft.ResourceID) regraft.ResourceID {
	if id.Namespace == defaultNamespace || id.Namespace == clusterScoped {
		id.Namespace = ""
	}
	return id
}

// Marks are what was taken off a resource: its tracking marks, and kpt's usage mark.
type Marks struct {
	comment    string // with the spaces before it
	annotation *Detached
	usage      usage
}

// HasAnnotation reports whether a mark was in the annotations.
func (m Marks) HasAnnotation() bool { return m.annotation != nil || m.usage.written != nil }

// CoveredBy reports whether other has every kind of mark that m has.
func (m Marks) CoveredBy(other Marks) bool {
	return (m.comment == "" || other.comment != "") && (m.annotation == nil || other.annotation != nil) &&
		(m.usage.mark == "" || m.usage.mark == other.usage.mark)
}

// IsZero reports whether there was no tracking mark.
func (m Marks) IsZero() bool { return m.comment == "" && m.annotation == nil }

// TakeMarks returns a resource without its tracking marks and its usage mark.
func TakeMarks(root *yamldoc.Node) (*yamldoc.Node, Marks) {
	var marks Marks
	if i := root.Index("metadata"); i >= 0 {
		metadata := root.Entries()[i]
		if before, after, found := strings.Cut(metadata.Tail(), MarkComment); found {
			rest := strings.TrimLeft(after, " \t")
			if end := strings.Index(rest, " #"); end >= 0 {
				rest = rest[end:]
			} else {
				rest = ""
			}
			before = strings.TrimRight(before, " \t")
			marks.comment = metadata.Tail()[len(before) : len(metadata.Tail())-len(rest)]
			root = root.Replace(i, metadata.WithTail(before+rest))
		}
	}
	root, marks.annotation = Detach(root, "metadata", "annotations", MarkAnnotation)
	root, marks.usage = takeUsage(root)
	return root, marks
}

// RestoreUsage puts back kpt's usage mark, and no tracking mark.
func (m Marks) RestoreUsage(root *yamldoc.Node) *yamldoc.Node { return m.usage.restore(root) }

// Identity returns the upstream resource that the marks name, or own if they name none. It is normalized.
func (m Marks) Identity(own regraft.ResourceID) regraft.ResourceID {
	id := own
	// A mark of another kind came along when somebody pasted the metadata.
	if parts := strings.Split(m.annotation.Value().Text(), "|"); len(parts) == 4 && parts[3] != "" {
		if parts[1] != own.Kind {
			return Normalize(own)
		}
		id.Group, id.Namespace, id.Name = parts[0], parts[2], parts[3]
	}
	// The comment comes last because it is the one that kpt goes by.
	if _, text, found := strings.Cut(m.comment, MarkComment); found {
		if namespace, name, _ := strings.Cut(strings.TrimSpace(text), "/"); name != "" {
			id.Namespace, id.Name = namespace, name
		}
	}
	return Normalize(id)
}

// Naming returns the same kinds of mark, for another upstream resource.
func (m Marks) Naming(id regraft.ResourceID) Marks {
	if m.comment != "" {
		m.comment = markComment(id)
	}
	if m.annotation != nil {
		m.annotation = m.annotation.WithValue(markValue(id))
	}
	return m
}

// Restore puts the marks back on a resource. Empty annotations stay as they are if the comment can
// carry the mark alone.
func (m Marks) Restore(root *yamldoc.Node) *yamldoc.Node {
	root = m.usage.restore(root)
	if m.comment == "" || !root.Get("metadata", "annotations").IsEmpty() {
		root = m.annotation.Restore(root)
	}
	if i := root.Index("metadata"); i >= 0 && m.comment != "" {
		metadata := root.Entries()[i]
		root = root.Replace(i, metadata.WithTail(strings.TrimRight(metadata.Tail(), " \t")+m.comment))
	}
	return root
}

func markComment(id regraft.ResourceID) string {
	if strings.ContainsFunc(id.Namespace+id.Name, func(r rune) bool { return r <= ' ' || r > '~' || r == '#' }) {
		return "" // it would not stay one comment, or not read back the same
	}
	return " " + MarkComment + " " + id.Namespace + "/" + id.Name
}

func markValue(id regraft.ResourceID) *yamldoc.Node {
	return yamldoc.SingleQuoted(strings.Join([]string{id.Group, id.Kind, cmp.Or(id.Namespace, defaultNamespace), id.Name}, "|"))
}

// AddMarks returns a resource with the tracking marks that it lacks, where they fit without
// changing another line. Any other document stays as it is.
func AddMarks(root *yamldoc.Node) *yamldoc.Node {
	id, _ := ID(root)
	if _, marks := TakeMarks(root); !marks.IsZero() {
		id = marks.Identity(id)
	}
	return addMarks(root, id)
}

// SetMarks is like [AddMarks], but names the given upstream resource, in the marks that are there too.
func SetMarks(root *yamldoc.Node, id regraft.ResourceID) *yamldoc.Node {
	if own, isResource := ID(root); isResource {
		if bare, marks := TakeMarks(root); marks.Identity(own) != Normalize(id) {
			root = marks.Naming(id).Restore(bare)
		}
	}
	return addMarks(root, id)
}

// Identity returns the upstream resource that a document stands for: that of its marks, or else itself.
// It is normalized.
func Identity(root *yamldoc.Node) (regraft.ResourceID, bool) {
	id, isResource := ID(root)
	if !isResource {
		return id, false
	}
	_, marks := TakeMarks(root)
	return marks.Identity(id), true
}

func addMarks(root *yamldoc.Node, id regraft.ResourceID) *yamldoc.Node {
	_, isResource := ID(root)
	i := root.Index("metadata")
	if !isResource || id.Kind == regraft.KptfileName || i < 0 || !root.IsBlock() || !isUnsharedBlock(root.Entries()[i].Value) {
		return root
	}
	_, marks := TakeMarks(root)
	metadata := root.Entries()[i]
	if strings.TrimSpace(metadata.Tail()) == "" {
		metadata = metadata.WithTail(cmp.Or(markComment(id), metadata.Tail()))
	}
	annotations := metadata.Value.Get("annotations")
	if marks.annotation == nil && !metadata.Value.EndsUnterminated() &&
		(annotations == nil || isUnsharedBlock(annotations) && annotations == metadata.Value.Entry("annotations").Node()) {
		metadata = metadata.WithValue(metadata.Value.Set(markValue(id), "annotations", MarkAnnotation))
	}
	return root.Replace(i, metadata)
}

// isUnsharedBlock reports whether a line can be added to a mapping without showing anywhere else.
func isUnsharedBlock(n *yamldoc.Node) bool {
	return n.Is(yamldoc.Mapping) && n.IsBlock() && n.Alias() == "" && n.Anchor() == ""
}

// Mark returns the package with tracking marks on every resource that can take them.
// A file that is not YAML stays as it is.
func Mark(pkg *regraft.Package) (*regraft.Package, error) { return MarkWith(plainCodec{}, pkg) }

// MarkWith is [Mark] through a codec.
func MarkWith(codec Codec, pkg *regraft.Package) (*regraft.Package, error) {
	return editDocuments(codec, pkg, nil, func(_ string, root *yamldoc.Node) *yamldoc.Node { return AddMarks(root) })
}

// Unmark returns the package without tracking marks and usage marks.
func Unmark(pkg *regraft.Package) (*regraft.Package, error) {
	wanted := func(content string) bool { return MayHaveMarks(content) || strings.Contains(content, UsageAnnotation) }
	return EditDocuments(pkg, wanted, func(_ string, root *yamldoc.Node) *yamldoc.Node {
		root, _ = TakeMarks(root)
		return root
	})
}

// MayHaveMarks reports false for content that is sure to have no tracking mark.
func MayHaveMarks(content string) bool {
	return strings.Contains(content, MarkComment) || strings.Contains(content, MarkAnnotation) || strings.Contains(content, "\x00")
}
