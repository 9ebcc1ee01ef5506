package update

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/textmerge"
)

// ValueDiff is a preview of only the values that change in resources and in other YAML or JSON. It has a line
// for each resource, and below that the old and new values, masked as in [Result.Diff]:
//
//	modified  app.yaml: Deployment web
//	-   spec.replicas: 1
//	+   spec.replicas: 3
//
// Comments and layout are left out, and other files, such as documentation, are only counted.
func (r *Result) ValueDiff() string {
	var text strings.Builder
	var last regraft.Location
	otherFiles := map[string]bool{}
	for _, change := range r.Changes {
		if !krm.IsStructured(change.File) {
			otherFiles[change.File] = true
			continue
		}
		if at := diff.HolderOf(change.Location); at != last || change.Path == "" {
			kind := regraft.Modified
			if change.Path == "" {
				kind = change.Kind
			}
			fmt.Fprintf(&text, "%-9s %s\n", kind, at)
			last = at
		}
		writeChangedLines(&text, valueLines(change, change.Local), valueLines(change, change.Result))
	}
	if len(otherFiles) > 0 {
		fmt.Fprintf(&text, "other files that change: %d\n", len(otherFiles))
	}
	return text.String()
}

// valueLines returns one side of a change under the field's path.
func valueLines(change regraft.Change, value regraft.Value) []string {
	if !value.Present {
		return nil
	}
	text := value.String()
	// A whole file that is no resource may be a template, in which "#" starts no comment.
	if !value.Secret && (change.Path != "" || change.Resource != regraft.ResourceID{}) {
		text = withoutComments(text)
	}
	if value.Secret && value == change.Result && change.Local.Present {
		text = changedSecret
	}
	path := prose.OneLine(redact.URL(string(change.Path)))
	switch {
	case path == "":
	case strings.Contains(text, "\n"):
		text = path + ":\n  " + strings.ReplaceAll(text, "\n", "\n  ")
	default:
		text = path + ": " + text
	}
	return strings.Split(text, "\n")
}

// withoutComments returns a text that is not YAML as it is.
func withoutComments(text string) string {
	var root yaml.Node
	if !strings.Contains(text, "#") || yaml.Unmarshal([]byte(text+"\n"), &root) != nil || root.Kind == 0 {
		return text
	}
	var strip func(*yaml.Node)
	strip = func(node *yaml.Node) {
		node.HeadComment, node.LineComment, node.FootComment = "", "", ""
		for _, child := range node.Content {
			strip(child)
		}
	}
	strip(&root)
	var stripped strings.Builder
	encoder := yaml.NewEncoder(&stripped)
	encoder.SetIndent(2)
	if encoder.Encode(&root) != nil || encoder.Close() != nil {
		return text
	}
	return strings.TrimSuffix(stripped.String(), "\n")
}

// writeChangedLines writes the lines that differ. Of the others it keeps the first, which names the field.
func writeChangedLines(text *strings.Builder, old, next []string) {
	write := func(sign string, lines []string) {
		for _, line := range lines {
			text.WriteString(sign + "   " + line + "\n")
		}
	}
	if len(old) > 0 && len(next) > 0 && old[0] == next[0] {
		write(" ", old[:1])
	}
	for _, hunk := range textmerge.Diff(old, next) {
		write("-", textmerge.Slice(old, hunk.Old))
		write("+", textmerge.Slice(next, hunk.New))
	}
}
