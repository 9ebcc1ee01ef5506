package unrender

import (
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textmerge"
)

// withLocalLayout keeps the order, quotes and comments that local has around derived values, where kpt or a
// person spelt them otherwise than this renderer does. It changes no value.
func (run *rerun) withLocalLayout(rendered *model.Package) (*regraft.Package, error) {
	if run.rendered.Package == nil {
		return rendered.Content, nil
	}
	put := map[string]regraft.File{}
	for name, file := range rendered.Content.All() {
		old, wasRendered := run.rendered.Content.File(name)
		local, isLocal := run.Local.Content.File(name)
		if !wasRendered || !isLocal || local == old || local == file || sameFile(run.Local.Content, run.Unrendered.Content, name) {
			continue
		}
		file.Content = mergeLines(old.Content, file.Content, local.Content)
		put[name] = file
	}
	if len(put) == 0 {
		return rendered.Content, nil
	}
	respelt, err := rendered.Content.Edit(put)
	if err != nil {
		return nil, err
	}
	for _, change := range diff.Compare(rendered, run.next.Cache.Read(respelt), diff.Options{IgnoreLayout: true}).Changes(nil) {
		delete(put, change.File)
	}
	return rendered.Content.Edit(put)
}

// mergeLines takes next's lines where both it and local differ from old.
func mergeLines(old, next, local string) string {
	nextLines, localLines := textmerge.Lines(next), textmerge.Lines(local)
	var merged []string
	for _, region := range textmerge.Merge(textmerge.Lines(old), nextLines, localLines) {
		if region.Verdict == textmerge.KeepLocal {
			merged = append(merged, textmerge.Slice(localLines, region.Local)...)
		} else {
			merged = append(merged, textmerge.Slice(nextLines, region.Upstream)...)
		}
	}
	return strings.Join(merged, "")
}

// Relocate returns conflicts that were located in one state of a package, with the lines and the names
// that they have in a later state.
func Relocate(conflicts []regraft.Conflict, from, to *model.Package) []regraft.Conflict {
	conflicts = slices.Clone(conflicts)
	hunks, pair := map[string][]textmerge.Hunk{}, diff.PairRendered(from, to)
	renamed := map[regraft.Location]regraft.ResourceID{}
	for i := range conflicts {
		at := &conflicts[i].Location
		if sameFile(from.Content, to.Content, at.File) {
			continue
		}
		if _, known := hunks[at.File]; !known {
			before, _ := from.Content.File(at.File)
			after, _ := to.Content.File(at.File)
			hunks[at.File] = textmerge.Diff(textmerge.Lines(before.Content), textmerge.Lines(after.Content))
			for _, resource := range from.File(at.File).Documents() {
				if partner := pair(resource); partner != nil && partner.Path == at.File {
					renamed[regraft.Location{File: at.File, Resource: resource.Name}] = partner.Name
				}
			}
		}
		at.Line = textmerge.LineAfter(hunks[at.File], at.Line)
		if name, ok := renamed[diff.HolderOf(*at)]; ok {
			at.Resource = name
		}
	}
	return conflicts
}
