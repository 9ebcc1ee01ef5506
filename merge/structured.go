package merge

import (
	"maps"
	"slices"

	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
)

// mergeStructuredFiles merges each resource, and then puts together every file that one came from or goes to.
func (m *merger) mergeStructuredFiles(tracks []track, changed []string) error {
	byPath, claimed := map[string][]*document{}, map[*model.Resource]bool{}
	for _, path := range changed {
		byPath[path] = nil
	}
	for i, d := range m.mergeDocuments(tracks) {
		if t := tracks[i]; t.local != nil {
			claimed[t.local] = true
			if _, isListed := byPath[t.local.Path]; !isListed {
				byPath[t.local.Path] = nil
			}
		}
		if d.merged == nil {
			d.fillInLines(nil)
		} else {
			byPath[d.path] = append(byPath[d.path], d)
		}
	}
	var assemblies []*assembly
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		documents := byPath[path]
		for _, r := range m.local.File(path).Documents() {
			if !claimed[r] {
				documents = append(documents, &document{merger: m, track: track{local: r}, path: path, merged: r.Bare})
			}
		}
		if a := m.assemble(path, inFileOrder(path, documents)); a != nil {
			assemblies = append(assemblies, a)
		}
	}
	parallel.Compute(len(assemblies), func(i int) {
		a := assemblies[i]
		a.result, a.err = a.print()
	})
	for _, a := range assemblies {
		if err := m.writeAssembly(a); err != nil {
			return err
		}
	}
	return nil
}

func inFileOrder(path string, documents []*document) []*document {
	if len(documents) < 2 {
		return documents
	}
	position := func(r *model.Resource) int {
		if r == nil || r.Path != path {
			return -1
		}
		return r.Index
	}
	slots := make([]slot, len(documents))
	for i, d := range documents {
		slots[i] = slot{base: position(d.track.base), upstream: position(d.track.upstream), local: position(d.track.local), ref: i}
	}
	slots, _ = arrange(slots, itemOrder)
	ordered := make([]*document, len(slots))
	for i, s := range slots {
		ordered[i] = documents[s.ref]
	}
	return ordered
}

// assembly is a merged file on its way to being printed.
type assembly struct {
	prepared *Prepared
	path     string
	files    sides[*model.File]
	// untouched says that the file comes out as exactly upstream's.
	untouched bool
	documents []*document
	result    *yamldoc.File
	err       error
}

// assemble returns nil if there is no file to print.
func (m *merger) assemble(path string, documents []*document) *assembly {
	f := m.filesAt(path)
	if len(documents) == 0 && (f.upstream == nil || len(f.upstream.Documents()) > 0 || f.local == nil) {
		if len(f.local.Documents()) > 0 {
			m.write(path, nil)
		}
		return nil
	}
	a := &assembly{prepared: m.Prepared, path: path, files: f, untouched: isUntouched(f, documents), documents: documents}
	if f.local == nil {
		a.files = m.filesBeforeMove(f, documents)
	}
	return a
}

// print returns the file as it reads when it is written: upstream's own, merged by lines, or spliced.
func (a *assembly) print() (*yamldoc.File, error) {
	if a.untouched || !a.canMergeByLines() {
		return a.splice()
	}
	updates := a.prepared.compareLines(a.files.base.YAML(), a.files.upstream.YAML())
	if merged := a.mergeByLines(updates, a.files.local.YAML()); merged != nil {
		return merged.Reparse()
	}
	spliced, err := a.splice()
	if err != nil || spliced.Reformatted > 0 {
		return spliced, err
	}
	// Splicing may have removed every collision. The rest of upstream's layout then arrives now, and
	// not when the same update is merged again.
	if merged := a.mergeByLines(updates, spliced); merged != nil {
		return merged.Reparse()
	}
	return spliced, nil
}

func (a *assembly) splice() (*yamldoc.File, error) {
	docs := make([]*yamldoc.Doc, len(a.documents))
	for i, d := range a.documents {
		docs[i] = d.result(a.untouched)
	}
	return shellOf(a.files, a.untouched).WithPath(a.path).WithDocs(docs).Reparse()
}

func (m *merger) writeAssembly(a *assembly) error {
	if a.err != nil {
		return a.err
	}
	if a.result.Reformatted > 0 {
		m.report.warn("%s: a document could not be edited in place, and was written afresh with the right values; check its layout and comments", a.result.Path)
	}
	for i, d := range a.documents {
		d.fillInLines(a.result.Docs[i])
	}
	content, err := a.result.Print()
	if err == nil {
		m.options.Cache.Add(a.result, content)
		m.writeMerged(a.result.Path, content, a.files)
	}
	return err
}

// isUntouched reports whether a file comes out as exactly upstream's, because local has no say in it.
func isUntouched(f sides[*model.File], documents []*document) bool {
	if f.upstream == nil || f.local != nil && !f.base.SameText(f.local) {
		return false
	}
	return slices.EqualFunc(documents, f.upstream.Documents(), func(d *document, r *model.Resource) bool {
		t := d.track
		return t.upstream == r && d.isUpstreams() && (t.local == nil || t.local.Doc.Preamble() == t.base.Doc.Preamble())
	})
}

// filesBeforeMove gives a file that upstream renamed its old self for a base and a local, so that it
// stays as it was saved.
func (m *merger) filesBeforeMove(f sides[*model.File], documents []*document) sides[*model.File] {
	for _, d := range documents {
		if local := d.track.local; local != nil && local.Doc.IsJSON() == f.upstream.YAML().IsJSON() {
			f.base, f.local = m.base.File(local.Path), m.local.File(local.Path)
			break
		}
	}
	return f
}

// shellOf returns the file whose indentation, encoding and closing comments the result has.
func shellOf(f sides[*model.File], untouched bool) *yamldoc.File {
	base, upstream, local := f.base.YAML(), f.upstream.YAML(), f.local.YAML()
	switch {
	case local == nil:
		return upstream
	case upstream == nil:
		return local
	case base == nil:
		return local.MergeEnds(nil, upstream)
	case untouched && base.Trailer() == local.Trailer():
		return upstream.WithForm(textfile.Merge(base.Form, upstream.Form, local.Form))
	}
	return local.MergeEnds(base, upstream).WithForm(textfile.MergeEnds(base.Form, upstream.Form, local.Form))
}
