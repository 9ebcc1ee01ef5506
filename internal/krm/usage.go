package krm

import (
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/yamldoc"
)

// UsageAnnotation lists, with commas, what made a Config Connector resource. A blueprint names itself
// there, and kpt adds a usage mark that tells which of its commands have run, such as krm-pkg-fn.
const UsageAnnotation = "cnrm.cloud.google.com/blueprint"

// splitUsage parts the value of [UsageAnnotation] into the blueprint's entries and kpt's.
func splitUsage(value string) (own, mark string) {
	var owns, marks []string
	for entry := range strings.SplitSeq(value, ",") {
		if isUsageMark(strings.TrimSpace(entry)) {
			marks = append(marks, entry)
		} else {
			owns = append(owns, entry)
		}
	}
	return strings.Join(owns, ","), strings.Join(marks, ",")
}

// isUsageMark also knows the marks of kpt releases before October 2025, which begin with kpt.
func isUsageMark(entry string) bool {
	words := strings.Split(entry, "-")
	return len(words) > 1 && (words[0] == "krm" || words[0] == "kpt") &&
		!slices.ContainsFunc(words[1:], func(word string) bool { return word != "pkg" && word != "fn" && word != "live" })
}

// WithoutUsageMark returns the value of [UsageAnnotation] as it was before kpt added to it.
func WithoutUsageMark(value string) string {
	own, _ := splitUsage(value)
	return own
}

// usage is a usage mark that was taken off a resource.
type usage struct {
	mark string
	// written is the whole annotation as the resource had it.
	written *Detached
}

func takeUsage(root *yamldoc.Node) (*yamldoc.Node, usage) {
	value := root.Text("metadata", "annotations", UsageAnnotation)
	if value == "" {
		return root, usage{}
	}
	own, mark := splitUsage(value)
	if mark == "" {
		return root, usage{}
	}
	bare, written := Detach(root, "metadata", "annotations", UsageAnnotation)
	if own != "" {
		// kpt quotes the value when it adds the mark, so the quotes are no edit either.
		bare = root.Set(yamldoc.String(own), "metadata", "annotations", UsageAnnotation)
	}
	return bare, usage{mark, written}
}

// MergeUsage returns local's marks, with upstream's usage mark if local still has base's. A blueprint that
// was rendered by kpt has usage marks of its own.
func (m Marks) MergeUsage(base, upstream Marks) Marks {
	if m.usage.mark == base.usage.mark {
		m.usage = upstream.usage
	}
	return m
}

// restore adds the mark to whatever the annotation holds now.
func (u usage) restore(root *yamldoc.Node) *yamldoc.Node {
	if u.written == nil {
		return root
	}
	value, own := u.written.Value(), WithoutUsageMark(root.Text("metadata", "annotations", UsageAnnotation))
	if own != WithoutUsageMark(value.Text()) {
		value = value.WithString(strings.TrimPrefix(own+","+u.mark, ","))
	}
	if root.Get("metadata", "annotations", UsageAnnotation) != nil {
		return root.Set(value, "metadata", "annotations", UsageAnnotation)
	}
	return u.written.WithValue(value).Restore(root)
}
