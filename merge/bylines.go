package merge

import (
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/yamldoc"
)

// mergeByLines returns the file as git would merge it, provided that this merge is clean, has the
// values that were decided and mixes no styles of indentation. Otherwise it returns nil.
func (a *assembly) mergeByLines() *yamldoc.File {
	f := a.files
	if f.base.YAML() == nil || f.upstream.YAML() == nil || f.local.YAML() == nil || !a.holdsAllSides() {
		return nil
	}
	written := sides[string]{writtenText(f.base), writtenText(f.upstream), writtenText(f.local)}
	if merged := a.tryLines(written); merged != nil {
		return merged
	}
	// Bookkeeping is no edit, so it must not be what makes two changes collide.
	if bare := (sides[string]{bareText(f.base), bareText(f.upstream), bareText(f.local)}); bare != written {
		return a.tryLines(bare)
	}
	return nil
}

// holdsAllSides reports whether no document has a version in another file, which the lines would miss.
func (a *assembly) holdsAllSides() bool {
	isIn := func(r *model.Resource, f *model.File) bool { return r == nil || r.Path == f.YAML().Path }
	return !slices.ContainsFunc(a.documents, func(d *document) bool {
		return !isIn(d.track.base, a.files.base) || !isIn(d.track.upstream, a.files.upstream) || !isIn(d.track.local, a.files.local)
	})
}

func writtenText(f *model.File) string {
	text, _, _ := textfile.Decode(f.Content)
	return text
}

// bareText returns the text of a parsed file without its bookkeeping.
func bareText(f *model.File) string {
	var text strings.Builder
	for _, r := range f.Documents() {
		text.WriteString(r.Bare.Preamble())
		text.WriteString(r.Bare.Text())
	}
	return text.String() + f.YAML().Trailer()
}

func (a *assembly) tryLines(texts sides[string]) *yamldoc.File {
	text, clean := textmerge.MergeClean(texts.base, texts.upstream, texts.local)
	if !clean {
		return nil
	}
	base, upstream, local := a.files.base.YAML(), a.files.upstream.YAML(), a.files.local.YAML()
	content := textfile.MergeEnds(base.Form, upstream.Form, local.Form).Encode(text)
	merged, err := yamldoc.Parse(a.path, content, upstream, local)
	if err != nil || len(merged.Docs) != len(a.documents) || merged.Steps().Mixes(upstream.Steps(), local.Steps()) {
		return nil
	}
	docs := make([]*yamldoc.Doc, len(merged.Docs))
	for i, d := range a.documents {
		if docs[i] = d.adopt(merged.Docs[i]); docs[i] == nil {
			return nil
		}
	}
	return merged.WithDocs(docs)
}

// adopt returns a candidate for the result with the right bookkeeping, or nil if it has another value.
func (d *document) adopt(candidate *yamldoc.Doc) *yamldoc.Doc {
	markLine := func(doc *yamldoc.Doc) string { return doc.Root.Entry("metadata").Tail() }
	if wanted := d.withBookkeeping(d.merged); candidate.Root.Equal(wanted.Root) && markLine(candidate) == markLine(wanted) {
		return candidate
	}
	bare, _ := krm.TakeMarks(candidate.Root)
	if d.isKptfile() {
		bare, _ = model.BookkeepingAt(d.path).Take(bare)
	}
	if !bare.Equal(d.merged.Root) {
		return nil
	}
	return d.withBookkeeping(candidate.WithRoot(bare))
}
