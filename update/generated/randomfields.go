package generated

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// position leads to a node by the index of each entry on the way.
type position []int

// randomField is a place at which the samples of a resource differ.
type randomField struct {
	position position
	path     regraft.FieldPath
	// pattern is nil if the samples differ in shape, so that the field can only be kept whole.
	pattern pattern
	// isEncoded says that the pattern is that of the text in a base64 value.
	isEncoded bool
}

// findRandomFields compares the samples of one node.
func findRandomFields(samples []*yamldoc.Node, at position, place *model.Place) (fields []randomField) {
	first := samples[0]
	all := func(test func(*yamldoc.Node) bool) bool {
		return !slices.ContainsFunc(samples, func(sample *yamldoc.Node) bool { return !test(sample) })
	}
	// A template that ranges over the keys of a map gives the same items in any order.
	if all(first.Equal) || all(func(sample *yamldoc.Node) bool { return hasSameItems(first, sample) }) {
		return nil
	}
	field := randomField{position: slices.Clone(at), path: place.Path()}
	if all(func(sample *yamldoc.Node) bool { return sample.Is(yamldoc.Scalar) }) {
		field.isEncoded = all(func(sample *yamldoc.Node) bool { _, isEncoded := decodeText(sample.Value); return isEncoded })
		texts := make([]string, len(samples))
		for i, sample := range samples {
			texts[i], _ = field.textOf(sample)
		}
		field.pattern = patternOf(texts)
		return []randomField{field}
	}
	sameKey := func(a, b *yamldoc.Entry) bool { return a.Key == b.Key }
	if !all(func(sample *yamldoc.Node) bool {
		return sample.Is(first.Kind) && slices.EqualFunc(sample.Entries(), first.Entries(), sameKey)
	}) {
		return []randomField{field}
	}
	for i, entry := range first.Entries() {
		children, child := make([]*yamldoc.Node, len(samples)), place.Field(entry.Key)
		for n, sample := range samples {
			children[n] = sample.Entries()[i].Value
		}
		if first.Is(yamldoc.Sequence) {
			child = place.Item("*") // a label could quote the random value
		}
		fields = append(fields, findRandomFields(children, append(at, i), child)...)
	}
	return fields
}

func hasSameItems(a, b *yamldoc.Node) bool {
	sorted := func(list *yamldoc.Node) (items []string) {
		for _, item := range list.Items() {
			items = append(items, item.Value.Canonical())
		}
		slices.Sort(items)
		return items
	}
	return a.Is(yamldoc.Sequence) && b.Is(yamldoc.Sequence) && slices.Equal(sorted(a), sorted(b))
}

// decodeText returns the text in a base64 value, as Secrets and CA bundles hold it.
func decodeText(value string) (text string, isEncoded bool) {
	decoded, err := base64.StdEncoding.DecodeString(value)
	isControl := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) }
	text = string(decoded)
	return text, err == nil && utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) && encodeText(text) == value
}

func encodeText(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// textOf returns the text that the field's pattern applies to.
func (f randomField) textOf(value *yamldoc.Node) (text string, isText bool) {
	if !value.Is(yamldoc.Scalar) {
		return "", false
	}
	if f.isEncoded {
		return decodeText(value.Value)
	}
	return value.Value, true
}

// filled returns the sample's value with other values in the holes.
func (f randomField) filled(sample *yamldoc.Node, holes []string) *yamldoc.Node {
	text := f.pattern.fill(holes)
	if f.isEncoded {
		text = encodeText(text)
	}
	if text == sample.Value {
		return sample
	}
	return sample.WithString(text)
}

func (p position) in(root *yamldoc.Node) *yamldoc.Node {
	for _, i := range p {
		root = root.Entries()[i].Value
	}
	return root
}

func (p position) set(root, value *yamldoc.Node) *yamldoc.Node {
	if len(p) == 0 {
		return value
	}
	entry := root.Entries()[p[0]]
	return root.Replace(p[0], entry.WithValue(p[1:].set(entry.Value, value)))
}

// follow returns the position in another version of a resource that stands for p in from.
func (p position) follow(from, to *yamldoc.Node) (found position, exists bool) {
	for _, i := range p {
		j := -1
		switch {
		case !to.Is(from.Kind):
		case from.Is(yamldoc.Mapping):
			j = to.Index(from.Entries()[i].Key)
		default:
			j = model.AlignItems(nil, nil, from, to).JoinLeftovers().Partner[i]
		}
		if j < 0 {
			return nil, false
		}
		from, to, found = from.Entries()[i].Value, to.Entries()[j].Value, append(found, j)
	}
	return found, to != nil
}
