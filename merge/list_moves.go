package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// rewrites holds the new values of some resources of any side. A nil value removes the resource.
type rewrites map[*model.Resource]*yamldoc.Node

// runAcrossLists is [merger.run], but it follows a resource into and out of a List. The merge matches documents,
// and would not see that an item is the same resource as one outside its List. So such a resource is merged
// first, and is then left on one side only, which seems to have added it.
func (m *merger) runAcrossLists() (*regraft.Package, error) {
	rivals, moves := m.findRivalAdditions(), m.findListMoves()
	if len(rivals)+len(moves) == 0 {
		return m.run()
	}
	edits := rewrites{}
	for _, t := range rivals {
		if m.decideRivalAddition(t) == regraft.Local {
			edits[t.upstream] = nil
		} else {
			edits[t.local] = nil
		}
	}
	documents := make([]*document, len(moves))
	for i, t := range moves {
		documents[i] = m.mergeListMove(t, edits)
	}
	rewritten := sides[*model.Package]{m.base, m.upstream, m.local}
	for _, side := range []**model.Package{&rewritten.base, &rewritten.upstream, &rewritten.local} {
		content, err := m.rewrite(*side, edits)
		if err != nil {
			return nil, err
		}
		*side = m.options.Cache.Read(content, *side)
	}
	inner := prepare(rewritten.base, rewritten.upstream, nil, m.options).newMerger(rewritten.local.Content, m.options)
	inner.report = m.report
	merged, err := inner.run()
	m.report = inner.report
	if err != nil {
		return nil, err
	}
	result := m.options.Cache.Read(merged, m.local)
	for _, d := range documents {
		d.fillInLines(d.findIn(result))
	}
	return merged, nil
}

// findListMoves returns the resources of base that a side has moved into, out of or between Lists.
func (m *merger) findListMoves() (moves []track) {
	if !m.mayHaveListMoves() {
		return nil
	}
	var all sides[[]*model.Resource]
	for _, path := range m.changed {
		if f := m.filesAt(path); f.base.IsStructured() && f.upstream.IsStructured() && f.local.IsStructured() {
			all.base = append(all.base, f.base.Resources()...)
			all.upstream = append(all.upstream, f.upstream.Resources()...)
			all.local = append(all.local, f.local.Resources()...)
		}
	}
	inPlace := model.NewMatcher(len(all.base))
	inPlace.InPlace(all.base, all.local)
	for _, old := range inPlace.Unmatched(all.base) {
		for _, found := range namesakesOf(old, m.local) {
			if !m.isChanged[found.Path] && len(namesakesOf(old, m.base)) == 1 {
				all.local = append(all.local, found)
			}
		}
	}
	inUpstream, inLocal := model.MatchResources(all.base, all.upstream), model.MatchResources(all.base, all.local)
	for _, old := range all.base {
		if t := (track{old, inUpstream[old], inLocal[old]}); old.IsNamed() && m.isListMove(t) {
			moves = append(moves, t)
		}
	}
	return moves
}

// mayHaveListMoves reports whether a List is in a changed file, or holds a resource that local took out of one.
// It spares most merges a search of the other files.
func (m *merger) mayHaveListMoves() bool {
	m.parseChanged()
	isList := func(document *model.Resource) bool { return model.IsList(document.Value()) }
	isSame := func(a, b *model.Resource) bool { return a.UpstreamID == b.UpstreamID }
	for _, path := range m.changed {
		f := m.filesAt(path)
		base, local := f.base.Documents(), f.local.Documents()
		if slices.ContainsFunc(base, isList) || slices.ContainsFunc(f.upstream.Documents(), isList) || slices.ContainsFunc(local, isList) {
			return true
		}
		if len(local) >= len(base) && slices.EqualFunc(base, local[:len(base)], isSame) {
			continue
		}
		if slices.ContainsFunc(base, func(old *model.Resource) bool { return len(m.local.FindItems(old.UpstreamID)) > 0 }) {
			return true
		}
	}
	return false
}

// isListMove reports whether a resource has left its place on a side, in a way that a merge of documents would get wrong.
func (m *merger) isListMove(t track) bool {
	stays := func(r *model.Resource) bool { return r == nil || standAlike(t.base, r) }
	switch {
	case stays(t.upstream) && stays(t.local), m.base.File(t.base.Path).SameText(m.local.File(t.base.Path)):
		return false
	case t.upstream != nil && t.local != nil && standAlike(t.upstream, t.local) && t.upstream.Value().Equal(t.local.Value()):
		return false
	}
	// A subpackage that a side moved or deleted goes by rules of its own.
	dir := m.base.PackageDir(t.base.Path)
	for _, r := range []*model.Resource{t.base, cmp.Or(t.upstream, t.base), cmp.Or(t.local, t.base)} {
		if m.upstream.PackageDir(r.Path) != dir || m.local.PackageDir(r.Path) != dir {
			return false
		}
	}
	return true
}

// mergeListMove merges a resource, and adds the edits that leave the result on one side, in that side's place.
func (m *merger) mergeListMove(t track, edits rewrites) *document {
	d := m.mergeDocument(track{asDocument(t.base), asDocument(t.upstream), asDocument(t.local)})
	for _, r := range []*model.Resource{t.base, t.upstream, t.local} {
		if r != nil {
			edits[r] = nil
		}
	}
	if d.merged == nil {
		return d
	}
	kept := t.local
	if t.local == nil || d.track.upstream != nil && m.followsUpstream(t) {
		kept = t.upstream
	}
	d.path = kept.Path
	switch {
	case t.local == nil || d.track.upstream == nil:
		delete(edits, kept)
	case kept.List == nil:
		edits[kept] = d.result(false).Root
	default: // the item keeps its own marks, and its way of standing beside the dash
		bare, _ := krm.TakeMarks(d.result(false).Root)
		edits[kept] = kept.WithBookkeeping(kept.Value().WithEntries(bare.Entries()))
	}
	return d
}

// followsUpstream reports whether a resource that both sides have goes to upstream's place. It stays if local
// has moved or renamed it, or has deleted the file that it would go to.
func (m *merger) followsUpstream(t track) bool {
	isDeleted := m.base.File(t.upstream.Path) != nil && m.local.File(t.upstream.Path) == nil
	return standAlike(t.base, t.local) && t.local.OwnID == t.base.OwnID && !isDeleted
}

// asDocument returns an item of a List as if it stood alone.
func asDocument(r *model.Resource) *model.Resource {
	if r == nil || r.List == nil {
		return r
	}
	return r.Package.NewResource(r.Path, r.Written())
}

// findIn returns the merged resource as it was printed in a package, or nil.
func (d *document) findIn(pkg *model.Package) *yamldoc.Doc {
	if d.merged == nil {
		return nil
	}
	name, _ := krm.ID(d.merged.Root)
	for _, r := range pkg.File(d.path).Resources() {
		if r.Name == name {
			return r.Doc.WithRoot(r.Written())
		}
	}
	return nil
}

// rewrite returns a side's content with the edits to its resources. A file or a new List that loses all of them goes too.
func (m *merger) rewrite(pkg *model.Package, edits rewrites) (*regraft.Package, error) {
	files := map[string]*model.File{}
	for r := range edits {
		if r.Package == pkg {
			files[r.Path] = pkg.File(r.Path)
		}
	}
	put, remove := map[string]regraft.File{}, []string(nil)
	for path, file := range files {
		var docs []*yamldoc.Doc
		for _, document := range file.Documents() {
			doc := edits.applyTo(document)
			isEmptied := doc != nil && doc != document.Doc && document.Items() != nil && doc.Root.Get("items").IsEmpty()
			if doc != nil && (!isEmptied || hasList(m.base.File(path))) {
				docs = append(docs, doc)
			}
		}
		if len(docs) == 0 {
			remove = append(remove, path)
			continue
		}
		content, err := file.YAML().WithDocs(docs).Print()
		if err != nil {
			return nil, err
		}
		put[path] = regraft.File{Content: content, Mode: file.Mode}
	}
	return pkg.Content.Edit(put, remove...)
}

// applyTo returns a document with the edits to it or to its items, or nil if it is removed.
func (e rewrites) applyTo(document *model.Resource) *yamldoc.Doc {
	doc := document.Doc
	if value, isEdited := e[document]; value != nil {
		return doc.WithRoot(value)
	} else if isEdited {
		return nil
	}
	for i, item := range slices.Backward(document.Items()) {
		items := doc.Root.Get("items")
		if value, isEdited := e[item]; value != nil {
			items = items.Replace(i, items.Entries()[i].WithValue(value))
		} else if isEdited {
			items, _ = items.Cut(i)
		} else {
			continue
		}
		doc = doc.WithRoot(doc.Root.Set(items, "items"))
	}
	return doc
}

// hasList reports whether a file holds a List, even an empty one.
func hasList(f *model.File) bool {
	return slices.ContainsFunc(f.Documents(), func(document *model.Resource) bool {
		return strings.HasSuffix(document.Value().Text("kind"), "List") && document.Value().Get("items") != nil
	})
}
