package update

import (
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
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
		// A document that is one string is a template, and masking an anchor would break its aliases.
		if doc.Root.IsString() || model.AliasesSecret(doc.Root) {
			return "", false
		}
		docs[i] = doc.WithRoot(mask.maskValue(nil, doc.Root.Text("metadata", "name"), doc.Root))
	}
	masked, err := file.WithDocs(docs).Print()
	return masked, err == nil
}

func (mask masker) maskValue(at *model.Place, resource string, value *yamldoc.Node) *yamldoc.Node {
	if !at.HoldsSecret(value) {
		return value
	}
	if value.Is(yamldoc.Scalar) {
		return yamldoc.String(mask(resource+"/"+string(at.Path()), value.Value))
	}
	entries, labels := make([]*yamldoc.Entry, value.Len()), model.ItemLabels(value)
	for i, entry := range value.Entries() {
		inner := at.Field(entry.Key, value)
		if value.Is(yamldoc.Sequence) {
			inner = at.Item(labels[i], value)
		}
		entries[i] = entry.WithValue(mask.maskValue(inner, resource, entry.Value))
	}
	return value.WithEntries(entries)
}
