package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/textmerge"
)

// Changes lists the differences between two packages, as [Comparison.Changes] does.
func Changes(before, after *regraft.Package, options Options) []regraft.Change {
	old := model.Read(before)
	return Compare(old, model.Read(after, old), options).Changes(nil)
}

// Changes lists the differences in order of file and line, which are After's. Base and Local hold the
// old value, and Upstream and Result the new one. Unless layout is ignored, a file that differs in
// nothing else is a change without values. Amend, unless nil, may add to the change of each field.
func (c *Comparison) Changes(amend func(*Field, *regraft.Change)) []regraft.Change {
	var changes []regraft.Change
	after, listed := c.In(c.After), map[string]bool{}
	// As in a merge's conflicts, an item of a List is a field of that List.
	locate := func(f *Field) regraft.Location {
		at := after.Location(f)
		if item := cmp.Or(f.After.Resource, f.Before.Resource); item.List != nil {
			at.Resource, at.Path = item.List.Name, item.DocumentPath(at.Path)
		}
		return at
	}
	for _, f := range c.Resources {
		for _, side := range []*model.Resource{f.Before.Resource, f.After.Resource} {
			if side != nil {
				listed[side.Path] = true
			}
		}
		if f.isMoved() {
			moved := newChange(locate(f), text(f.Before.Resource.Path), text(f.After.Resource.Path))
			moved.Kind = regraft.Moved
			changes = append(changes, moved)
		}
	}
	for _, f := range c.Leaves() {
		if c.options.IgnoreMarks && f.isMarkInEmptyAnnotations() {
			continue
		}
		change := newChange(locate(f), f.Describe(f.Before.Value), f.Describe(f.After.Value))
		if amend != nil {
			amend(f, &change)
		}
		changes = append(changes, change)
	}
	for _, name := range c.Files {
		ofFile := fileChanges(name, c.Before.File(name), c.After.File(name))
		if len(ofFile) == 0 && !listed[name] && !c.options.IgnoreLayout && c.differsInLayout(name) {
			ofFile = []regraft.Change{{Kind: regraft.Modified, Location: regraft.Location{File: name}}}
		}
		changes = append(changes, ofFile...)
	}
	slices.SortStableFunc(changes, func(a, b regraft.Change) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return changes
}

// isMarkInEmptyAnnotations reports whether one side has "annotations: {}" and the other only marks there, as kpt leaves it.
func (f *Field) isMarkInEmptyAnnotations() bool {
	hasOnlyMarks := func(s Slot) bool { return s.Value == nil && s.Resource != nil && s.Resource.Marks.HasAnnotation() }
	return (f.Before.Value.IsEmpty() && hasOnlyMarks(f.After) || f.After.Value.IsEmpty() && hasOnlyMarks(f.Before)) &&
		f.Path() == "metadata.annotations"
}

// differsInLayout reports whether a file with equal values differs in more than what is ignored.
func (c *Comparison) differsInLayout(name string) bool {
	before, after := c.Before.File(name), c.After.File(name)
	if before.YAML() == nil || after.YAML() == nil || before.YAML().Form != after.YAML().Form {
		return true
	}
	textOf := func(r *model.Resource) string { return r.Doc.Preamble() + r.Doc.WithRoot(c.slotOf(r).Value).Text() }
	return before.YAML().Trailer() != after.YAML().Trailer() ||
		!slices.EqualFunc(before.Documents(), after.Documents(), func(a, b *model.Resource) bool { return textOf(a) == textOf(b) })
}

func newChange(at regraft.Location, before, after regraft.Value) regraft.Change {
	kind := regraft.Modified
	switch {
	case !before.Present:
		kind = regraft.Added
	case !after.Present:
		kind = regraft.Removed
	}
	return regraft.Change{Kind: kind, Location: at, Base: before, Local: before, Upstream: after, Result: after}
}

func text(s string) regraft.Value { return regraft.Value{Text: s, Present: true} }

// fileChanges returns the changes to a file's mode and, unless its resources were compared, to its content.
func fileChanges(name string, before, after *model.File) (changes []regraft.Change) {
	at := regraft.Location{File: name}
	if before != nil && after != nil && before.Mode != after.Mode && before.Mode != regraft.Symlink && after.Mode != regraft.Symlink {
		modes := map[regraft.Mode]string{regraft.Regular: "(not executable)", regraft.Executable: "(executable)"}
		changes = append(changes, newChange(at, text(modes[before.Mode]), text(modes[after.Mode])))
	}
	if before.IsStructured() && after.IsStructured() && len(before.Documents())+len(after.Documents()) > 0 {
		return changes
	}
	oldText, wasText := linesOf(before)
	newText, isText := linesOf(after)
	if wasText && isText {
		return append(changes, lineChanges(name, oldText, newText)...)
	}
	if old, next := DescribeFile(before), DescribeFile(after); old != next {
		changes = append(changes, newChange(at, old, next))
	}
	return changes
}

func lineChanges(name, before, after string) (changes []regraft.Change) {
	oldLines, newLines := textmerge.Lines(before), textmerge.Lines(after)
	isSecret := redact.MentionsSecret(before) || redact.MentionsSecret(after)
	describe := func(lines []string) regraft.Value {
		if len(lines) == 0 {
			return regraft.Value{}
		}
		return regraft.Value{Text: strings.TrimSuffix(strings.Join(lines, ""), "\n"), Present: true, Secret: isSecret}
	}
	for _, hunk := range textmerge.Diff(oldLines, newLines) {
		at := regraft.Location{File: name, Line: hunk.New.Start + 1}
		change := newChange(at, describe(textmerge.Slice(oldLines, hunk.Old)), describe(textmerge.Slice(newLines, hunk.New)))
		change.Kind = regraft.Modified // the file is there before and after
		changes = append(changes, change)
	}
	return changes
}

func linesOf(file *model.File) (lines string, isText bool) {
	if file == nil || file.Mode == regraft.Symlink || file.Sealed {
		return "", false
	}
	lines, _, isText = textfile.Decode(file.Content)
	return lines, isText
}

// DescribeFile returns a whole file as a value for a report.
func DescribeFile(file *model.File) regraft.Value {
	switch lines, isText := linesOf(file); {
	case file == nil:
		return regraft.Value{}
	case file.Mode == regraft.Symlink:
		return text("(symlink to " + file.Content + ")")
	case isText:
		return regraft.Value{Text: strings.TrimSuffix(lines, "\n"), Present: true, Secret: redact.MentionsSecret(lines)}
	}
	return text(fmt.Sprintf("(%d bytes, sha256 %.6x)", len(file.Content), sha256.Sum256([]byte(file.Content))))
}
