package update

import (
	"errors"
	"slices"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

const changedSecret = "(secret, changed)"

// maskSecrets returns two states of a file with a word in place of each secret value, and another
// word where that differs. It reports false if there may be secrets that it cannot find.
func maskSecrets(name, before, after string) (_, _ string, ok bool) {
	switch old, next, err := maskFields(name, before, after); {
	case err == nil:
		before, after = old, next
	case errors.Is(err, errAliasedSecret), redact.MentionsSecret(before), redact.MentionsSecret(after):
		return "", "", false
	}
	inBefore, inAfter := newMaskers()
	return redact.ReplacePasswords(before, inBefore), redact.ReplacePasswords(after, inAfter), true
}

var (
	errNoFields      = errors.New("the file is not YAML or JSON")
	errAliasedSecret = errors.New("masking an anchor would break its aliases")
)

// maskFields is the part of maskSecrets that goes by the fields of YAML and JSON.
func maskFields(name, before, after string) (_, _ string, err error) {
	if !krm.IsStructured(name) {
		return "", "", errNoFields
	}
	inBefore, inAfter := newMaskers()
	if before, err = maskFile(name, before, inBefore); err != nil {
		return "", "", err
	}
	after, err = maskFile(name, after, inAfter)
	return before, after, err
}

// masker returns what to show for the secret value at a place.
type masker func(place, value string) string

// newMaskers returns the maskers for two states of a file, which are to be used in that order.
func newMaskers() (inBefore, inAfter masker) {
	old := map[string][]string{}
	inBefore = func(place, value string) string {
		old[place] = append(old[place], value)
		return redact.Mask
	}
	return inBefore, func(place, value string) string {
		if len(old[place]) > 0 && !slices.Contains(old[place], value) {
			return changedSecret
		}
		return redact.Mask
	}
}

func maskFile(name, content string, mask masker) (string, error) {
	file, err := yamldoc.Parse(name, content)
	if err != nil {
		return "", err
	}
	docs := make([]*yamldoc.Doc, len(file.Docs))
	for i, doc := range file.Docs {
		switch {
		case doc.Root.IsString(): // a template
			return "", errNoFields
		case model.AliasesSecret(doc.Root):
			return "", errAliasedSecret
		}
		docs[i] = doc.WithRoot(mask.maskValue(nil, doc.Root.Text("metadata", "name"), doc.Root, false))
	}
	return file.WithDocs(docs).Print()
}

// maskValue masks the secrets in a value, or all of it if a setter fills it with a password.
func (mask masker) maskValue(at *model.Place, resource string, value *yamldoc.Node, isPassword bool) *yamldoc.Node {
	if !isPassword && !at.HoldsSecret(value) {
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
		entries[i] = entry.WithValue(mask.maskValue(inner, resource, entry.Value, isPassword || model.IsSetToPassword(entry)))
	}
	return value.WithEntries(entries)
}
