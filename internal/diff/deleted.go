package diff

import (
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
)

// EditsToDeleted takes a conflict over something of several lines that one side deleted. It returns
// the other side, and a line for each change that the other side made, such as "spec.replicas: 1 -> 2".
// For any other conflict there are no lines.
func EditsToDeleted(c regraft.Conflict) (editor regraft.Side, lines []string) {
	editor, edited := regraft.Upstream, c.Upstream
	if c.Kind == regraft.DeletedUpstream {
		editor, edited = regraft.Local, c.Local
	} else if c.Kind != regraft.DeletedLocally {
		return "", nil
	}
	// The value of a conflict over a whole subpackage is already a list of what changed.
	isSubpackage := krm.IsKptfile(c.File) && c.Path == "" && c.Resource == regraft.ResourceID{}
	if isSubpackage || !strings.Contains(c.Base.Text+edited.Text, "\n") {
		return editor, nil
	}
	name := "value.txt"
	if c.Path != "" || c.Resource != (regraft.ResourceID{}) || krm.IsStructured(c.File) {
		name = "value.yaml"
	}
	asPackage := func(value regraft.Value) *model.Package {
		pkg, _ := regraft.FromMap(map[string]string{name: value.Text + "\n"}) // the name is valid
		return model.Read(pkg)
	}
	before, after, options := asPackage(c.Base), asPackage(edited), Values()
	if olds, news := before.File(name).Documents(), after.File(name).Documents(); len(olds) == 1 && len(news) == 1 {
		partners := map[*model.Resource]*model.Resource{olds[0]: news[0], news[0]: olds[0]}
		options.Pairing = func(r *model.Resource) *model.Resource { return partners[r] }
	}
	for _, change := range Compare(before, after, options).Changes(nil) {
		place := string(change.Path)
		if place == "" {
			place = fmt.Sprintf("line %d", change.Line)
		}
		show := func(value regraft.Value) string {
			const longest = 60
			// A whole resource shows by itself which of its values are secret.
			isResource := c.Path == "" && c.Resource != regraft.ResourceID{}
			value.Secret = value.Secret || !isResource && (c.Base.Secret || edited.Secret)
			text := []rune(strings.Join(strings.Fields(value.String()), " "))
			if len(text) > longest {
				return string(text[:longest]) + "..."
			}
			return string(text)
		}
		lines = append(lines, prose.OneLine(fmt.Sprintf("%s: %s -> %s", redact.URL(place), show(change.Base), show(change.Upstream))))
	}
	return editor, lines
}
