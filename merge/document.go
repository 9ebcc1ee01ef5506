package merge

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/yamldoc"
)

// document is the merge of one resource, or of a document that is none.
type document struct {
	*merger
	track track
	// path names the file that the document belongs in, and merged is the result without its bookkeeping, or nil.
	path   string
	merged *yamldoc.Doc
	// pendingLines are filled in once the file is printed.
	pendingLines  []pendingLine
	anchors       mergedAnchors
	decidedFields []decidedField
}

// pendingLine ties a reported location to the place that it stands for.
type pendingLine struct {
	location *regraft.Location
	place    *place
	// offset counts lines into a multi-line string.
	offset int
}

// mergeDocuments merges the tracks side by side, each with a report of its own. A policy is asked in order and
// from one goroutine, so a track with a question for the policy is merged again.
func (m *merger) mergeDocuments(tracks []track) []*document {
	documents := make([]*document, len(tracks))
	parallel.Compute(len(tracks), func(i int) { documents[i] = m.withoutPolicy().mergeDocument(tracks[i]) })
	for i, d := range documents {
		if m.options.policy != nil && len(d.report.conflicts) > 0 {
			documents[i] = m.mergeDocument(tracks[i])
		} else {
			m.report.add(d.report)
			d.merger = m
		}
	}
	return documents
}

// withoutPolicy returns a merger of the same package that has an empty report, and leaves conflicts open.
func (m *merger) withoutPolicy() *merger {
	other := &merger{Prepared: m.Prepared, local: m.local, options: m.options}
	other.options.policy = nil
	return other
}

func (m *merger) mergeDocument(t track) *document {
	base, upstream, local := t.base, t.upstream, t.local
	d := &document{merger: m, track: t, path: cmp.Or(local, upstream, base).Path}
	v := nodes{base.Value(), upstream.Value(), local.Value()}
	if base != nil && local != nil && local.Marks.HasAnnotation() && local.Value().Get("metadata", "annotations") == nil {
		v.base, v.upstream = withoutEmptyAnnotations(v.base), withoutEmptyAnnotations(v.upstream)
	}
	switch {
	case m.isRenamedOntoAnother(t) && d.decideConflict(nil, regraft.Exclusive, v) == regraft.Local:
		d.keepWhole(local)
		d.track.upstream = nil // nothing of upstream's arrives, not even its layout or its mark
	case upstream != nil && local != nil:
		d.mergeBoth(v)
	case upstream == nil && local == nil, v.base.Equal(v.upstream):
	case base == nil && m.isNameTaken(upstream):
		if d.decideConflict(nil, regraft.Exclusive, v) == regraft.Upstream {
			d.merged = upstream.Bare
		}
	case v.base.Equal(v.local):
		d.reportChange(nil, v)
		d.keepWhole(upstream)
		if local != nil && local.Bare.AddsComments(base.Bare) {
			m.report.warn("%s: upstream deleted %s, and the local comments in it went with it",
				local.Path, cmp.Or(local.Name.String(), "a document"))
		}
	case d.decideConflict(nil, conflictKind(v), v) == regraft.Local:
		d.keepWhole(local)
	default:
		d.keepWhole(upstream)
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
func (m *merger) isNameTaken(arriving *model.Resource) bool {
	if !arriving.IsNamed() || arriving.IsOverlaid() {
		return false
	}
	for _, holder := range m.local.Find(arriving.OwnID) {
		if holder.OwnID == arriving.OwnID && holder.UpstreamID != arriving.UpstreamID && holder.UpstreamID != holder.OwnID &&
			m.local.PackageDir(holder.Path) == m.upstream.PackageDir(arriving.Path) && !m.hasNameFromBase(holder) {
			return true
		}
	}
	return false
}

// isRenamedOntoAnother reports whether upstream's rename would give a resource the name of one of local's own.
func (m *merger) isRenamedOntoAnother(t track) bool {
	if t.base == nil || t.upstream == nil || t.local == nil || t.base.OwnID == t.upstream.OwnID || t.upstream.IsOverlaid() {
		return false
	}
	merge := func(base, upstream, local string) string {
		if local == base {
			return upstream
		}
		return local
	}
	base, upstream, local := t.base.OwnID, t.upstream.OwnID, t.local.OwnID
	id := regraft.ResourceID{
		Group: merge(base.Group, upstream.Group, local.Group), Kind: merge(base.Kind, upstream.Kind, local.Kind),
		Namespace: merge(base.Namespace, upstream.Namespace, local.Namespace), Name: merge(base.Name, upstream.Name, local.Name),
	}
	return id != local && slices.ContainsFunc(m.local.Find(id), func(holder *model.Resource) bool {
		return holder.OwnID == id && m.local.PackageDir(holder.Path) == m.local.PackageDir(t.local.Path) && !m.hasNameFromBase(holder)
	})
}

// hasNameFromBase reports whether a local resource has its name from base.
func (m *merger) hasNameFromBase(local *model.Resource) bool {
	for _, old := range m.base.Find(local.UpstreamID) {
		if old.OwnID == local.OwnID {
			return true
		}
	}
	return false
}

func (d *document) keepWhole(r *model.Resource) {
	if r != nil {
		d.merged = r.Bare
	}
}

func (d *document) mergeBoth(v nodes) {
	base, upstream, local := d.track.base, d.track.upstream, d.track.local
	if base != nil {
		if local.Path == base.Path && upstream.Path != base.Path {
			d.path = upstream.Path
			d.trackLine(d.report.change(newMove(d.locate(nil), base.Path, upstream.Path)), nil, 0)
		}
	}
	root := d.anchors.refreshAliases(d.mergeResource(nil, v, false), v)
	d.merged = local.Bare.WithRoot(d.enforceDecidedFields(root, v))
}

func (d *document) isKptfile() bool { return krm.IsKptfile(d.path) }

func (d *document) locate(p *place) regraft.Location {
	t := d.track
	location := regraft.Location{File: d.path, Resource: cmp.Or(t.local, t.upstream, t.base).Name}
	location.Path, _ = p.paths()
	if t.local != nil {
		location.Line = t.local.Doc.Line(p.inLocal())
	}
	return location
}

func (d *document) trackLine(location *regraft.Location, p *place, offset int) {
	d.pendingLines = append(d.pendingLines, pendingLine{location, p, offset})
}

// fillInLines gives the reported locations their lines and names, from the document as it was printed.
func (d *document) fillInLines(printed *yamldoc.Doc) {
	for _, n := range d.pendingLines {
		n.location.Line = 0
		if printed == nil {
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
	isSecret := p.holdsSecret(v)
	values := sides[regraft.Value]{base: model.Describe(v.base, isSecret), upstream: model.Describe(v.upstream, isSecret)}
	values.local = values.base
	if !v.base.SameSource(v.local) {
		values.local = model.Describe(v.local, isSecret)
	}
	return values
}

func (d *document) reportChange(p *place, v nodes) {
	d.trackLine(d.report.change(newChange(d.locate(p), d.describe(p, v))), p, 0)
}

// withdrawChanges takes the changes at and below a place out of the report.
func (d *document) withdrawChanges(p *place) {
	for _, n := range d.pendingLines {
		if n.place.isWithin(p) {
			d.report.withdrawn = append(d.report.withdrawn, n.location)
		}
	}
}

// decideConflict reports a conflict, and returns the side to keep.
func (d *document) decideConflict(p *place, kind regraft.ConflictKind, v nodes) regraft.Side {
	if path, _ := p.paths(); path == "metadata.name" && d.isKptfile() {
		return regraft.Local // a package is named after its directory
	}
	conflict := d.decide(d.locate(p), d.subject(p), kind, d.describe(p, v), v.upstream.Canonical())
	d.trackLine(&conflict.Location, p, 0)
	return conflict.Kept
}

func (d *document) subject(p *place) string {
	_, field := p.paths()
	return cmp.Or(d.track.upstream, d.track.base).Subject(field)
}
