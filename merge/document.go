package merge

import (
	"cmp"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// document is the merge of one resource, or of a document that is none.
type document struct {
	*merger
	track track
	// path is the file that it belongs in, and merged the result without its bookkeeping, or nil.
	path   string
	merged *yamldoc.Doc
	// notes wait for their lines until the file is printed.
	notes []note
}

// note ties a reported location to the place that it stands for.
type note struct {
	location *regraft.Location
	place    *place
	// offset counts lines into a multi-line string.
	offset int
}

func (m *merger) mergeDocument(t track) *document {
	base, upstream, local := t.base, t.upstream, t.local
	d := &document{merger: m, track: t, path: cmp.Or(local, upstream, base).path}
	v := nodes{base.value(), upstream.value(), local.value()}
	if base != nil && local != nil && local.marks.HasAnnotation() && local.value().Get("metadata", "annotations") == nil {
		v.base, v.upstream = withoutEmptyAnnotations(v.base), withoutEmptyAnnotations(v.upstream)
	}
	switch {
	case upstream != nil && local != nil:
		d.mergeBoth(v)
	case upstream == nil && local == nil, v.base.Equal(v.upstream):
	case base == nil && m.isNameTaken(upstream):
		if d.conflict(nil, regraft.Exclusive, v) == regraft.Upstream {
			d.merged = upstream.bare
		}
	case v.base.Equal(v.local):
		d.changed(nil, v)
		d.take(upstream)
		if local != nil && len(local.bare.AddedComments(base.bare)) > 0 {
			m.report.warn("%s: upstream deleted %s, and the local comments in it went with it", local.path, cmp.Or(local.name.String(), "a document"))
		}
	case d.conflict(nil, conflictKind(v), v) == regraft.Local:
		d.take(local)
	default:
		d.take(upstream)
	}
	return d
}

// withoutEmptyAnnotations undoes what kpt does when it writes its mark over "annotations: {}".
func withoutEmptyAnnotations(root *yamldoc.Node) *yamldoc.Node {
	if root.Get("metadata", "annotations").IsEmpty() {
		return root.Delete("metadata", "annotations")
	}
	return root
}

// isNameTaken reports whether local has renamed another resource to the name of one that arrives.
func (m *merger) isNameTaken(arriving *resource) bool {
	if !arriving.isNamed() || arriving.isOverlaid() {
		return false
	}
	for _, holder := range m.local.holders(arriving.own) {
		if holder.own == arriving.own && holder.id != arriving.id && holder.id != holder.own &&
			m.local.packageOf(holder.path) == m.upstream.packageOf(arriving.path) && !m.hadName(holder) {
			return true
		}
	}
	return false
}

// hadName reports whether a local resource has its name from base.
func (m *merger) hadName(local *resource) bool {
	for _, old := range m.base.holders(local.id) {
		if old.own == local.own {
			return true
		}
	}
	return false
}

func (d *document) take(r *resource) {
	if r != nil {
		d.merged = r.bare
	}
}

func (d *document) mergeBoth(v nodes) {
	base, upstream, local := d.track.base, d.track.upstream, d.track.local
	var baseDoc *yamldoc.Doc
	if base != nil {
		baseDoc = base.bare
		if local.path == base.path && upstream.path != base.path {
			d.path = upstream.path
			from, to := regraft.Value{Text: base.path, Present: true}, regraft.Value{Text: upstream.path, Present: true}
			d.note(d.report.change(regraft.Change{Kind: regraft.Moved, Location: d.locate(nil), Base: from, Upstream: to, Local: from}), nil, 0)
		}
	}
	root := d.value(nil, v, false).RefreshAliases(cmp.Or(v.base, v.local))
	d.merged = local.bare.WithRoot(root).MergeComments(baseDoc, upstream.bare)
}

// isUpstreams reports whether local has no say in the document, so that it may become upstream's bytes.
func (d *document) isUpstreams() bool {
	t := d.track
	return t.upstream != nil && (t.local == nil || t.base.readsLike(t.local))
}

// result returns the document to write. In a file that local never touched it is upstream's own.
func (d *document) result(inUpstreamsFile bool) *yamldoc.Doc {
	base, upstream, local := d.track.base, d.track.upstream, d.track.local
	switch {
	case local == nil && (d.options.withoutMarks || upstream.doc.IsJSON()):
		return upstream.doc
	case local == nil:
		return upstream.doc.WithRoot(krm.AddMarks(upstream.doc.Root))
	case upstream == nil:
		return local.doc
	case inUpstreamsFile:
		return d.withBookkeeping(upstream.bare)
	case d.isUpstreams() && !base.readsLike(upstream) && upstream.doc.IndentsLike(local.doc):
		return d.withBookkeeping(upstream.bare).InPlaceOf(local.doc).MergePreamble(base.doc, upstream.doc)
	}
	return d.withBookkeeping(d.merged)
}

// withBookkeeping puts local's marks and Kptfile state on a merged document.
func (d *document) withBookkeeping(bare *yamldoc.Doc) *yamldoc.Doc {
	upstream, local := d.track.upstream, d.track.local
	marks, isKptfile := local.marks, d.isKptfile()
	renamed := local.isNamed() && upstream.isNamed() && local.id != upstream.id
	switch {
	case bare == upstream.bare && !isKptfile && (marks.IsZero() || marks.Covered(upstream.marks)):
		return upstream.doc
	case bare == local.bare && (marks.IsZero() || !renamed):
		return local.doc
	case renamed:
		marks = marks.Naming(upstream.id)
	}
	return bare.WithRoot(marks.Restore(local.state.restore(bare.Root)))
}

func (d *document) isKptfile() bool { return krm.IsKptfile(d.path) }

func (d *document) locate(p *place) regraft.Location {
	t := d.track
	location := regraft.Location{File: d.path, Resource: cmp.Or(t.local, t.upstream, t.base).name}
	location.Path, _ = p.paths()
	if t.local != nil {
		location.Line = t.local.doc.Line(p.inLocal())
	}
	return location
}

func (d *document) note(location *regraft.Location, p *place, offset int) {
	d.notes = append(d.notes, note{location, p, offset})
}

// placeNotes gives the reported locations their lines and names, from the document as it was printed.
func (d *document) placeNotes(printed *yamldoc.Doc) {
	for _, n := range d.notes {
		if n.location.Line = 0; printed == nil {
			continue
		}
		entry, _ := n.place.find(printed.Root)
		n.location.Line = printed.Line(entry)
		if entry.Node().IsBlockScalar() {
			n.location.Line += n.offset
		}
		n.location.Resource, _ = krm.ID(printed.Root)
	}
}

func (d *document) describe(p *place, v nodes) sides[regraft.Value] {
	secret := p.isSecret() || holdsSecret(v.base) || holdsSecret(v.upstream) || holdsSecret(v.local)
	describe := func(n *yamldoc.Node) regraft.Value {
		if n == nil {
			return regraft.Value{}
		}
		return regraft.Value{Text: n.String(), Present: true, Secret: secret}
	}
	values := sides[regraft.Value]{base: describe(v.base), upstream: describe(v.upstream)}
	if values.local = values.base; !v.base.SameSource(v.local) {
		values.local = describe(v.local)
	}
	return values
}

func (d *document) changed(p *place, v nodes) {
	d.note(d.report.change(newChange(d.locate(p), d.describe(p, v))), p, 0)
}

// conflict reports one, and returns the side to keep.
func (d *document) conflict(p *place, kind regraft.ConflictKind, v nodes) regraft.Side {
	if path, _ := p.paths(); path == "metadata.name" && d.isKptfile() {
		return regraft.Local // a package is named after its directory
	}
	conflict := d.decide(d.locate(p), d.subject(p), kind, d.describe(p, v), v.upstream.Canonical())
	d.note(&conflict.Location, p, 0)
	return conflict.Kept
}

func (d *document) subject(p *place) string {
	r := cmp.Or(d.track.upstream, d.track.base)
	_, field := p.paths()
	file := r.path
	switch {
	case !r.isNamed() && r.index > 0:
		file = fmt.Sprintf("%s#%d", r.path, r.index)
	case r.isNamed() && r.hasNamesake():
		file = r.path + "#" + r.own.String()
	case r.isNamed():
		file = ""
	}
	return krm.Subject(file, r.id, field)
}
