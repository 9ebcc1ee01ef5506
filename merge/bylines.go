package merge

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/yamldoc"
)

// lineUpdates is upstream's change to a file's text, as it is written and without its bookkeeping.
type lineUpdates struct {
	written *textmerge.Update
	bare    func() *textmerge.Update
}

// compareLines compares two files once for all packages.
func (p *Prepared) compareLines(base, upstream *yamldoc.File) lineUpdates {
	return p.lineUpdates.Get([2]*yamldoc.File{base, upstream}, func() lineUpdates { return newLineUpdates(base, upstream) })
}

func newLineUpdates(base, upstream *yamldoc.File) lineUpdates {
	written := textmerge.NewUpdate(base.Text(), upstream.Text())
	return lineUpdates{written, sync.OnceValue(func() *textmerge.Update {
		if bareBase, bareUpstream := bareText(base), bareText(upstream); bareBase != written.Base || bareUpstream != written.Upstream {
			return textmerge.NewUpdate(bareBase, bareUpstream)
		}
		return written
	})}
}

// mergeByLines returns what git would make of local, provided that this merge is clean, has the values
// that were decided, mixes no styles of indentation, and neither doubles nor misplaces a comment. Otherwise it returns nil.
func (a *assembly) mergeByLines(updates lineUpdates, local *yamldoc.File) *yamldoc.File {
	written := local.Text()
	if merged := a.tryLines(updates.written, written, local); merged != nil {
		return merged
	}
	// Bookkeeping is no edit, so it must not be what makes two changes collide.
	if bare := bareText(local); bare != written || updates.bare() != updates.written {
		return a.tryLines(updates.bare(), bare, local)
	}
	return nil
}

// canMergeByLines reports whether each side has the file, and no document has a version in another file.
func (a *assembly) canMergeByLines() bool {
	base, upstream, local := a.files.base.YAML(), a.files.upstream.YAML(), a.files.local.YAML()
	isIn := func(r *model.Resource, f *yamldoc.File) bool { return r == nil || r.Path == f.Path }
	return base != nil && upstream != nil && local != nil && !slices.ContainsFunc(a.documents, func(d *document) bool {
		return !isIn(d.track.base, base) || !isIn(d.track.upstream, upstream) || !isIn(d.track.local, local)
	})
}

// bareText returns the text of a file without its bookkeeping.
func bareText(f *yamldoc.File) string {
	docs := make([]*yamldoc.Doc, len(f.Docs))
	for i, doc := range f.Docs {
		docs[i] = withoutBookkeeping(f.Path, doc)
	}
	return f.WithDocs(docs).Text()
}

func withoutBookkeeping(path string, doc *yamldoc.Doc) *yamldoc.Doc {
	bare, _ := krm.TakeMarks(doc.Root)
	if krm.IsKptfile(path) {
		bare, _ = model.BookkeepingAt(path).Take(bare)
	}
	return doc.WithRoot(bare)
}

func (a *assembly) tryLines(update *textmerge.Update, localText string, local *yamldoc.File) *yamldoc.File {
	text, clean := update.MergeClean(localText)
	if !clean || doublesComment(text, update.Upstream, localText) {
		return nil
	}
	base, upstream := a.files.base.YAML(), a.files.upstream.YAML()
	content := textfile.MergeEnds(base.Form, upstream.Form, local.Form).Encode(text)
	merged, err := yamldoc.Parse(a.path, content, upstream, local)
	if err != nil || len(merged.Docs) != len(a.documents) || merged.Steps().Mixes(upstream.Steps(), local.Steps()) {
		return nil
	}
	docs := make([]*yamldoc.Doc, len(merged.Docs))
	for i, d := range a.documents {
		docs[i] = d.adopt(merged.Docs[i])
		if docs[i] == nil || d.hasStrayComment(merged.Docs[i]) {
			return nil
		}
	}
	return merged.WithDocs(docs)
}

// doublesComment reports whether merged has a comment line twice that upstream and local each have once.
func doublesComment(merged, upstreamText, localText string) bool {
	var upstream, local map[string]int
	for comment, count := range countComments(merged) {
		if count != 2 {
			continue
		}
		if upstream == nil {
			upstream, local = countComments(upstreamText), countComments(localText)
		}
		if upstream[comment] == 1 && local[comment] == 1 {
			return true
		}
	}
	return false
}

func countComments(text string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(text) {
		if comment := strings.TrimSpace(line); strings.HasPrefix(comment, "#") {
			counts[comment]++
		}
	}
	return counts
}

// hasStrayComment reports whether a document that only one side has got a comment from the other side.
// Documents begin with the same lines, so a diff can take a new document for its neighbour.
func (d *document) hasStrayComment(candidate *yamldoc.Doc) bool {
	t := d.track
	if t.base != nil || t.upstream != nil && t.local != nil {
		return false
	}
	return withoutBookkeeping(d.path, candidate).Root.AddsComments(cmp.Or(t.local, t.upstream).Bare.Root)
}

// adopt returns a candidate for the result with the right bookkeeping, or nil if it has another value.
func (d *document) adopt(candidate *yamldoc.Doc) *yamldoc.Doc {
	markLine := func(doc *yamldoc.Doc) string { return doc.Root.Entry("metadata").Tail() }
	if wanted := d.withBookkeeping(d.merged); candidate.Root.Equal(wanted.Root) && markLine(candidate) == markLine(wanted) {
		return candidate
	}
	bare := withoutBookkeeping(d.path, candidate)
	if !bare.Root.Equal(d.merged.Root) {
		return nil
	}
	return d.withBookkeeping(bare)
}
