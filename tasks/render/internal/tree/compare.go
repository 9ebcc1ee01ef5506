package tree

import (
	"cmp"
	"iter"
	"math"
	"math/big"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// SameValue reports whether two nodes mean the same, whatever their spelling and order of keys.
func SameValue(a, b *yaml.Node) bool { return sameNode(a, b, false) }

// sameNode with comments also holds a line comment that is new or different in after for a change.
func sameNode(before, after *yaml.Node, comments bool) bool {
	if before == after {
		return true
	}
	if before.Kind != after.Kind || len(before.Content) != len(after.Content) || comments && !keepsComment(before, after) {
		return false
	}
	switch before.Kind {
	case yaml.MappingNode:
		for i, at := range pairKeys(before, after) {
			if at < 0 || comments && !keepsComment(before.Content[at], after.Content[i]) ||
				!sameNode(before.Content[at+1], after.Content[i+1], comments) {
				return false
			}
		}
		return true
	case yaml.SequenceNode:
		return slices.EqualFunc(before.Content, after.Content, func(a, b *yaml.Node) bool { return sameNode(a, b, comments) })
	}
	return sameScalar(before, after)
}

func keepsComment(before, after *yaml.Node) bool {
	return after.LineComment == "" || after.LineComment == before.LineComment
}

// sameScalar allows for what a trip through JSON does: 0x10 comes back as 16, 1.0 as 1, a date as a string.
func sameScalar(a, b *yaml.Node) bool {
	if a.Value == b.Value && a.Tag == b.Tag && a.Style == b.Style {
		return true
	}
	switch typ := scalarType(a); {
	case typ != scalarType(b):
		return false
	case a.Value == b.Value || typ == "!!null":
		return true
	case typ == "!!bool":
		return strings.EqualFold(a.Value, b.Value)
	case typ == "!!float":
		x, y := number(a), number(b)
		return x != nil && y != nil && x.Cmp(y) == 0 || strings.EqualFold(a.Value, b.Value)
	}
	return false
}

func scalarType(node *yaml.Node) string {
	switch tag := node.ShortTag(); tag {
	case "!!int":
		return "!!float"
	case "!!null", "!!bool", "!!float":
		return tag
	}
	return "!!str"
}

func number(node *yaml.Node) *big.Float {
	if whole, ok := new(big.Int).SetString(node.Value, 0); ok && node.ShortTag() == "!!int" {
		return new(big.Float).SetInt(whole)
	}
	if value := 0.0; node.Decode(&value) == nil && !math.IsNaN(value) {
		return big.NewFloat(value)
	}
	return nil
}

// pairKeys yields the place of each key in after's content, with the place of that key in before's, or -1.
func pairKeys(before, after *yaml.Node) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		var places map[string]int
		for i := 0; i+1 < len(after.Content); i += 2 {
			at, key := i, after.Content[i].Value
			if i >= len(before.Content) || before.Content[i].Value != key {
				if places == nil {
					places = make(map[string]int, len(before.Content)/2)
					for j := 0; j < len(before.Content); j += 2 {
						places[before.Content[j].Value] = j + 1
					}
				}
				at = places[key] - 1
			}
			if !yield(i, at) {
				return
			}
		}
	}
}

// alignItems returns, for each item of after, the index of the item of before that it is a new version of, or -1.
func alignItems(before, after *yaml.Node) []int {
	if len(before.Content) == 1 && len(after.Content) == 1 {
		return []int{0}
	}
	old, errOld := yamldoc.FromYAML(before)
	next, errNext := yamldoc.FromYAML(after)
	if errOld != nil || errNext != nil {
		return nil // writing the resource reports the error
	}
	return model.AlignItems(nil, nil, old, next).JoinLeftovers().Source
}

// RestoreUnchanged gives after, which a function made of before, the line comments that it lost, since a
// later function may need them. Every part that did not change is replaced by before's own node, so
// the result is before itself if nothing changed. Only after is modified.
func RestoreUnchanged(before, after *yaml.Node) *yaml.Node {
	if sameNode(before, after, true) {
		return before
	}
	if before.Kind != after.Kind {
		return after
	}
	switch after.Kind {
	case yaml.MappingNode:
		for i, at := range pairKeys(before, after) {
			if at < 0 {
				continue
			}
			key, value := after.Content[i], after.Content[i+1]
			key.Tag, key.Style = before.Content[at].Tag, before.Content[at].Style
			// The comment of a list is on its key in block style, and on the list in flow style.
			if key.LineComment == "" && value.LineComment == "" {
				key.LineComment = before.Content[at].LineComment
			}
			after.Content[i+1] = RestoreUnchanged(before.Content[at+1], value)
			if key.LineComment != "" && after.Content[i+1] == value && value.Kind != yaml.ScalarNode && len(value.Content) > 0 {
				value.LineComment, value.Style = "", 0
			}
		}
	case yaml.SequenceNode:
		for i, at := range alignItems(before, after) {
			if at >= 0 {
				after.Content[i] = RestoreUnchanged(before.Content[at], after.Content[i])
			}
		}
	}
	if after.Kind != yaml.ScalarNode && after.LineComment == "" {
		after.Style = before.Style
	}
	after.LineComment = cmp.Or(after.LineComment, before.LineComment)
	return after
}
