package merge

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// templateAction matches an action of a Go or Jinja template.
var templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)

// isTemplate reports whether a template's actions are what keeps a file from being YAML. Braces inside
// a string, as in an alerting rule, make no template: without them the file has the same fault.
func isTemplate(path string, f *model.File) bool {
	if f == nil || f.Fault == nil {
		return false
	}
	_, err := yamldoc.Parse(path, withoutActions(textOf(f).lines))
	return err == nil || err.Error() != f.Fault.Error()
}

// withoutActions puts a word in place of each action, and empties a line that has only actions.
func withoutActions(text string) string {
	const placeholder = "\x00" // which no text has
	text = templateAction.ReplaceAllStringFunc(text, func(action string) string {
		return placeholder + strings.Repeat("\n", strings.Count(action, "\n"))
	})
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.Contains(line, placeholder) && strings.Trim(line, placeholder+" \t\n") == "" {
			line = "\n"
		}
		out.WriteString(strings.ReplaceAll(line, placeholder, "x"))
	}
	return out.String()
}

// checkFallback is for a file that needs merging and cannot be merged by structure. It fails if the file
// was YAML and is broken now. Otherwise it warns, unless the file is plain text or always was a template.
func (m *merger) checkFallback(path string, f sides[*model.File]) error {
	for _, side := range []*model.File{f.local, f.upstream} {
		if errors.Is(side.Fault, regraft.ErrTooLarge) {
			return side.Fault
		}
	}
	template := sides[bool]{isTemplate(path, f.base), isTemplate(path, f.upstream), isTemplate(path, f.local)}
	switch {
	case template.upstream && template.local:
		return nil
	case template.base || template.upstream || template.local:
		m.report.warn("%s: the file is a template on one side, so it was merged by lines; check the result", path)
		return nil
	case len(f.base.Documents()) > 0 && f.local.Fault != nil:
		return f.local.Fault
	case len(f.base.Documents()) > 0 && f.upstream.Fault != nil:
		return fmt.Errorf("upstream's new version has a broken file, so choose another version or have it mended: %w", f.upstream.Fault)
	case !krm.IsStructured(path) || !textOf(f.upstream).isText || !textOf(f.local).isText:
		return nil
	}
	cause := "a document in it is only text"
	for _, side := range []*model.File{f.base, f.upstream, f.local} {
		if side != nil && side.Fault != nil {
			cause = side.Fault.Error()
		}
	}
	m.report.warn("%s: the file was merged by lines, so check the result: a version of it cannot be merged by structure (%s)", path, cause)
	return nil
}
