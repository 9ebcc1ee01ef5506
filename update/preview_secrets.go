package update

import (
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

const changedSecret = "(secret, changed)"

// maskSecrets returns two states of a file with a word in place of each secret value, and another
// word where that differs. It reports false if there may be secrets that it cannot find.
func maskSecrets(name, before, after string) (_, _ string, ok bool) {
	if !redact.MentionsSecret(before) && !redact.MentionsSecret(after) {
		return before, after, true
	}
	if !krm.IsStructured(name) {
		return "", "", false
	}
	old := map[string]string{}
	before, ok = maskFile(name, before, func(place, value string) string {
		old[place] = value
		return redact.Mask
	})
	if !ok {
		return "", "", false
	}
	after, ok = maskFile(name, after, func(place, value string) string {
		if was, known := old[place]; known && was != value {
			return changedSecret
		}
		return redact.Mask
	})
	return before, after, ok
}

// masker returns what to show for the secret value at a place.
type masker func(place, value string) string

func maskFile(name, content string, mask masker) (string, bool) {
	file, err := yamldoc.Parse(name, content)
	if err != nil {
		return "", false
	}
	docs := make([]*yamldoc.Doc, len(file.Docs))
	for i, doc := range file.Docs {
		// The text of an alias stands at its anchor, where nothing says that it is secret.
		if doc.Root.IsString() || doc.Root.HasAliases() && redact.MentionsSecret(doc.Text()) {
			return "", false
		}
		docs[i] = doc.WithRoot(mask.within(doc.Root, "", false))
	}
	masked, err := file.WithDocs(docs).Print()
	return masked, err == nil
}

func (mask masker) within(node *yamldoc.Node, place string, isSecret bool) *yamldoc.Node {
	if node.Is(yamldoc.Scalar) {
		// A string may hold a manifest, as a patch or a chart's values do.
		if isSecret && !node.IsEmpty() || redact.MentionsSecret(node.Value) {
			return yamldoc.String(mask(place, node.Value))
		}
		return node
	}
	if node == nil {
		return nil
	}
	inSecret := node.Text("kind") == "Secret"
	place += node.Text("metadata", "name") + node.Text("name")
	for i, entry := range node.Entries {
		holdsValues := entry.Key == "secretGenerator" || inSecret && (entry.Key == "data" || entry.Key == "stringData")
		value := mask.within(entry.Value, place+"/"+entry.Key, isSecret || holdsValues)
		if annotations := value.Get("annotations"); inSecret && entry.Key == "metadata" && annotations != nil {
			value = value.Set(mask.annotations(annotations, place), "annotations")
		}
		if value != entry.Value {
			node = node.Replace(i, entry.WithValue(value))
		}
	}
	return node
}

// annotations masks those of a Secret, since tools copy its values there.
func (mask masker) annotations(node *yamldoc.Node, place string) *yamldoc.Node {
	for i, entry := range node.Fields() {
		if text := entry.Value.Text(); entry.Key != krm.MarkAnnotation && text != redact.Mask && text != changedSecret {
			node = node.Replace(i, entry.WithValue(mask.within(entry.Value, place+"#"+entry.Key, true)))
		}
	}
	return node
}
