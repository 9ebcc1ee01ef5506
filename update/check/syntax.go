package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
)

// checkSyntax finds the manifests that can no longer be parsed. No other check sees their resources,
// so without it a broken file would pass as a clean one.
func (r *run) checkSyntax(after manifests) (findings []finding) {
	for _, name := range r.changed {
		if !after.has(name) {
			continue
		}
		file, old := r.after.File(name), r.before.File(name)
		if file == nil || file.Sealed || old != nil && old.Fault != nil {
			continue
		}
		fault, isBroken := errors.AsType[*regraft.FileError](file.Fault)
		if !isBroken {
			continue
		}
		switch text := textfile.Plain(file.Content); {
		case !strings.Contains(text, "apiVersion"):
		case strings.Contains(text, "{{"), strings.Contains(text, "{%"), errors.Is(fault, regraft.ErrTooLarge):
			// A template, or a file over regraft's own limits, may be right all the same.
			r.warnings = append(r.warnings, fmt.Sprintf("%v; the file is not checked", fault))
		default:
			message := fmt.Sprintf("%v. If the file is not meant to hold resources, list it in .krmignore", fault.Err)
			findings = append(findings, finding{check: Invalid, file: name, line: fault.Line, cause: "syntax", message: message})
		}
	}
	return findings
}
