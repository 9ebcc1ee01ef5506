package check

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

// finding is a [regraft.Finding] before it has its location and its id.
type finding struct {
	check string
	// document holds the field. It is nil if the finding is about the whole of file, or about what a build generates.
	document *model.Resource
	file     string
	field    *field
	// line is the line in file, if that is known and there is no document.
	line int
	// isGone says that document is of the package before the update, so that it has no line.
	isGone bool
	// cause tells the finding from others of its check in the same resource, in words that are the same across a fleet.
	cause   string
	message string
	mends   []mend
}

func (f finding) path() string {
	if f.document != nil {
		return f.document.Path
	}
	return f.file
}

// id leaves out whatever differs between the copies of a blueprint: namespaces, derived names and lines.
func (f finding) id() string {
	subject := f.path()
	if f.document != nil && f.document.IsNamed() {
		subject = upstreamName(f.document)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{f.check, subject, f.cause}))
	return fmt.Sprintf("%x", sum[:5])
}

func upstreamName(r *model.Resource) string { return r.UpstreamID.Kind + " " + r.UpstreamID.Name }

// publish returns one finding for each cause in each resource, in order of file and line.
func publish(findings []finding) (published []regraft.Finding) {
	type key struct {
		id, file string
		resource regraft.ResourceID
		path     regraft.FieldPath
	}
	labels, seen := labeller{}, map[key]bool{}
	for _, f := range findings {
		location := regraft.Location{File: f.file, Line: f.line}
		if f.document != nil {
			location = labels.locate(f.field, f.document)
		}
		if f.isGone {
			location.Line = 0
		}
		k := key{id: f.id(), file: location.File, resource: location.Resource}
		if f.check == Invalid { // the same mistake in two places is two mistakes
			k.path = location.Path
		}
		if !seen[k] {
			seen[k] = true
			published = append(published, regraft.Finding{
				Severity: regraft.SeverityWarning, Check: f.check, ID: k.id, Message: redact.URL(f.message), Location: location,
			})
		}
	}
	slices.SortStableFunc(published, func(a, b regraft.Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return published
}

// mend replaces a name in a string of a document.
type mend struct {
	document *model.Resource
	steps    []string
	// edit returns the string's new text. Several mends may edit one string, such as a patch written in place.
	edit func(old string) string
}

func replaceWith(text string) func(string) string { return func(string) string { return text } }

// applyMends returns nil if nothing can be mended.
func applyMends(pkg *model.Package, findings []finding) (*regraft.Package, error) {
	values := map[*model.Resource]*yamldoc.Node{}
	for _, f := range findings {
		for _, m := range f.mends {
			value := cmp.Or(values[m.document], m.document.Value())
			if edited, ok := withString(value, m.steps, m.edit(topOf(value).at(m.steps...).value.Text())); ok {
				values[m.document] = edited
			}
		}
	}
	if len(values) == 0 {
		return nil, nil
	}
	return pkg.Edit(values)
}
