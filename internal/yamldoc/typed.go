package yamldoc

import (
	"slices"
	"strconv"
	"strings"
)

// Tag returns a scalar's type as Kubernetes reads it, such as "!!int", and "" for any other node.
func (n *Node) Tag() string {
	if !n.Is(Scalar) {
		return ""
	}
	tag, _ := n.typedValue()
	return tag
}

// IsNull reports whether the node is null or absent.
func (n *Node) IsNull() bool { return n == nil || n.Tag() == tagNull }

// IsTrue reports whether the node is the boolean true, in any spelling of YAML 1.1.
func (n *Node) IsTrue() bool {
	return n.Tag() == tagBool && slices.Contains([]string{"true", "yes", "y", "on"}, strings.ToLower(n.Value))
}

// Number returns the value of an integer or a float.
func (n *Node) Number() (value float64, isNumber bool) {
	if tag := n.Tag(); tag != "!!int" && tag != tagFloat {
		return 0, false
	}
	digits := strings.ReplaceAll(n.Value, "_", "")
	if integer, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return float64(integer), true
	}
	value, err := strconv.ParseFloat(digits, 64)
	return value, err == nil
}

// MergedFields is like [Node.Fields], but has the entries that a "<<" key brings in place of that key.
func (n *Node) MergedFields() []*Entry {
	at := n.Index("<<")
	if at < 0 {
		return n.Fields()
	}
	fields, seen := slices.Concat(n.Entries()[:at], n.Entries()[at+1:], n.Entries()[at].Value.MergedFields()), map[string]bool{}
	for _, item := range n.Entries()[at].Value.Items() {
		fields = append(fields, item.Value.MergedFields()...)
	}
	return slices.DeleteFunc(fields, func(entry *Entry) bool {
		isOverridden := seen[entry.Key]
		seen[entry.Key] = true
		return isOverridden
	})
}
