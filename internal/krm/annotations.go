package krm

import (
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/yamldoc"
)

// Annotation is a change to one annotation. A nil Value deletes it.
type Annotation struct {
	Key   string
	Value *yamldoc.Node
}

// TextAnnotation returns the change that sets an annotation to a text.
func TextAnnotation(key, text string) Annotation {
	if strings.Contains(text, "\n") {
		return Annotation{key, yamldoc.SingleQuoted(text)}
	}
	return Annotation{key, yamldoc.String(text)}
}

// Annotate returns a resource with all the changes, made in one pass since there may be thousands.
// A new key goes last, a value that stays keeps its spelling, and "annotations" goes with its last key.
func Annotate(root *yamldoc.Node, changes ...Annotation) *yamldoc.Node {
	old := root.Get("metadata", "annotations")
	entries, positions := slices.Clone(old.Fields()), map[string]int{}
	for i, entry := range entries {
		positions[entry.Key] = i
	}
	for _, change := range changes {
		switch i, isThere := positions[change.Key]; {
		case isThere && change.Value == nil:
			entries[i] = nil
			delete(positions, change.Key)
		case isThere && !entries[i].Value.Equal(change.Value):
			entries[i] = entries[i].WithValue(change.Value)
		case !isThere && change.Value != nil:
			positions[change.Key], entries = len(entries), append(entries, yamldoc.NewEntry(change.Key, change.Value))
		}
	}
	switch entries = slices.DeleteFunc(entries, func(entry *yamldoc.Entry) bool { return entry == nil }); {
	case slices.Equal(entries, old.Fields()):
		return root
	case len(entries) == 0:
		return root.Delete("metadata", "annotations")
	case len(old.Fields()) == 0:
		old = yamldoc.NewMapping()
	}
	return root.Set(old.WithEntries(entries), "metadata", "annotations")
}

// SetAnnotation returns a resource with an annotation.
func SetAnnotation(root *yamldoc.Node, key, value string) *yamldoc.Node {
	return Annotate(root, TextAnnotation(key, value))
}

// DeleteAnnotation returns a resource without an annotation.
func DeleteAnnotation(root *yamldoc.Node, key string) *yamldoc.Node {
	return Annotate(root, Annotation{Key: key})
}
