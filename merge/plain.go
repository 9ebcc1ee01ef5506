package merge

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/textfile"
)

// text is a file that merges by line. The zero text is one that does not.
type text struct {
	lines  string
	form   textfile.Form
	isText bool
}

func textOf(f *model.File) text {
	if f == nil || f.Mode == regraft.Symlink || f.Sealed {
		return text{}
	}
	lines, form, isText := textfile.Decode(f.Content)
	return text{lines, form, isText}
}

// sameContent reports whether two files say the same, however they were saved.
func sameContent(f, other *model.File) bool {
	switch {
	case f == nil || other == nil:
		return f == other
	case (f.Mode == regraft.Symlink) != (other.Mode == regraft.Symlink):
		return false
	case f.Content == other.Content || f.SameText(other):
		return true
	case f.Mode == regraft.Symlink:
		return false
	}
	a, _, isText := textfile.Decode(f.Content)
	b, _, otherIsText := textfile.Decode(other.Content)
	return isText && otherIsText && a == b
}

// mergePlainFile merges a file by line, or as one value.
func (m *merger) mergePlainFile(path string, f sides[*model.File]) error {
	if f.upstream == nil || f.local == nil {
		m.mergeWholeFile(path, f)
		return nil
	}
	untouched := sameContent(f.base, f.local)
	needsMerging := !untouched && !sameContent(f.base, f.upstream) && !sameContent(f.upstream, f.local)
	if needsMerging {
		if err := m.checkFallback(path, f); err != nil {
			return err
		}
	}
	base, upstream, local := textOf(f.base), textOf(f.upstream), textOf(f.local)
	if !upstream.isText || !local.isText || f.base != nil && !base.isText {
		m.mergeWholeFile(path, f)
		return nil
	}
	// Tracking marks are no edits, and cannot be kept in what is no longer YAML.
	if untouched {
		local.lines = base.lines
	} else if f.base.YAML() != nil && f.local.YAML() != nil && !krm.IsKptfile(path) {
		base.lines, local.lines = bareText(f.base.YAML()), bareText(f.local.YAML())
	}
	subject, secret := krm.Subject(path, regraft.ResourceID{}, ""), mentionsSecret(f)
	merged, repeatsKey := mergeLines(sides[string]{base.lines, upstream.lines, local.lines}, secret, func(h hunk) bool {
		location := regraft.Location{File: path, Line: h.line}
		if h.cause == "" {
			m.report.change(newHunkChange(location, h))
			return true
		}
		return m.decide(location, subject, regraft.BothChanged, h.values, h.cause).Kept == regraft.Upstream
	})
	if repeatsKey {
		m.report.warnOfRepeatedKey(regraft.Location{File: path})
	}
	if f.base == nil {
		base.form = upstream.form
	}
	m.writeMerged(path, textfile.Merge(base.form, upstream.form, local.form).Encode(merged), f)
	return nil
}

// writeMerged writes content with the merged mode.
func (m *merger) writeMerged(path, content string, f sides[*model.File]) {
	mode := mergeModes(f)
	if f.local != nil && mode != f.local.Mode {
		names := map[regraft.Mode]string{regraft.Regular: "(not executable)", regraft.Executable: "(executable)"}
		before, after := regraft.Value{Text: names[f.local.Mode], Present: true}, regraft.Value{Text: names[mode], Present: true}
		m.report.change(newChange(regraft.Location{File: path}, sides[regraft.Value]{before, after, before}))
	}
	m.write(path, &regraft.File{Content: content, Mode: mode})
}

func (m *merger) mergeWholeFile(path string, f sides[*model.File]) {
	if model.IsOmittedSymlink(m.base.Content, m.local.Content, path) {
		if f.upstream == nil || f.upstream.Mode == regraft.Symlink {
			return
		}
		f.base = nil // the file that upstream puts in the symlink's place arrives
	}
	bothThere := f.upstream != nil && f.local != nil && (f.upstream.Mode == regraft.Symlink) == (f.local.Mode == regraft.Symlink)
	same := func(a, b *model.File) bool { return sameContent(a, b) && (a == nil || bothThere || a.Mode == b.Mode) }
	location := regraft.Location{File: path}
	values := func() sides[regraft.Value] {
		return sides[regraft.Value]{diff.DescribeFile(f.base), diff.DescribeFile(f.upstream), diff.DescribeFile(f.local)}
	}
	kept := f.upstream
	switch {
	case same(f.base, f.local):
		if !same(f.base, f.upstream) {
			m.report.change(newChange(location, values()))
		}
	case same(f.base, f.upstream), same(f.upstream, f.local):
		kept = f.local
	default:
		kind := kindOfConflict(f.upstream != nil, f.local != nil)
		if m.decide(location, krm.Subject(path, regraft.ResourceID{}, ""), kind, values(), conflictIDInput(f.upstream)).Kept == regraft.Local {
			kept = f.local
		}
	}
	switch {
	case kept == nil:
		m.write(path, nil)
	case bothThere && kept.Mode != regraft.Symlink && (f.base == nil || f.base.Mode != regraft.Symlink):
		m.writeMerged(path, kept.Content, f)
	default:
		m.write(path, &kept.File)
	}
}

// conflictIDInput stands for a whole file in a conflict's id, however it was saved.
func conflictIDInput(f *model.File) string {
	if text := textOf(f); f == nil || text.isText {
		return text.lines
	}
	return f.Content
}

// mentionsSecret reports whether a file that cannot be parsed seems to hold a Secret.
func mentionsSecret(f sides[*model.File]) bool {
	return redact.MentionsSecret(textOf(f.base).lines) || redact.MentionsSecret(textOf(f.upstream).lines) || redact.MentionsSecret(textOf(f.local).lines)
}
