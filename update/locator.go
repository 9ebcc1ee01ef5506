package update

import (
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

// The sides of a locator, in the order in which it searches them.
const (
	localSide = iota
	upstreamSide
	baseSide
)

// locator finds files and fields by their subjects, which are hashes, and so tries every place that differs.
type locator struct {
	sides [3]*model.Package
	// isStrict guesses no rename, as the rules that an old record comes from may not have.
	isStrict bool
	// groups are the files, and then the fields of each side. A field that several sides have is in the group of each.
	groups []func() placeGroup
}

// placeGroup holds places in order of file and line, and the position of the first that has each subject.
type placeGroup struct {
	places    []place
	bySubject map[string]int
}

func newLocator(cache *model.Cache, base, upstream, local *regraft.Package, isStrict bool) *locator {
	l := &locator{sides: [...]*model.Package{cache.Read(local), cache.Read(upstream), cache.Read(base)}, isStrict: isStrict}
	l.groups = append(l.groups, sync.OnceValue(func() placeGroup { return l.indexPlaces(l.files()) }))
	for _, side := range l.sides {
		l.groups = append(l.groups, sync.OnceValue(func() placeGroup { return l.indexPlaces(l.fieldsOf(side)) }))
	}
	return l
}

func (l *locator) indexPlaces(places []place) placeGroup {
	group := placeGroup{places, make(map[string]int, len(places))}
	for i, p := range slices.Backward(places) {
		group.bySubject[p.subject] = i
		if p.field != nil && p.field.Before.Resource.Package == l.sides[localSide] {
			group.bySubject[unrender.OverwriteSubject(p.field)] = i
		}
	}
	return group
}

// place is a field, or else a whole file, on each side.
type place struct {
	*locator
	subject string
	file    string
	// field is nil for a file. It belongs to outline, which the views look into.
	field   *diff.Field
	outline *diff.Comparison
	views   [3]*diff.View
}

func (l *locator) files() (places []place) {
	var names []string
	for _, side := range l.sides {
		for name := range side.Content.All() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !l.isStrict || !l.startsWithNamelessDocument(name) { // whose subject is that of the file
			places = append(places, place{locator: l, subject: fileSubject(name), file: name})
		}
	}
	return places
}

func (l *locator) fieldsOf(side *model.Package) (places []place) {
	p := l.outlineOf(side)
	for p.field = range p.outline.All() {
		p.subject, p.file = p.field.Subject(), p.field.Before.Resource.Path
		places = append(places, p)
	}
	return places
}

// startsWithNamelessDocument reports whether a merge means a file's first document by the file's subject.
func (l *locator) startsWithNamelessDocument(name string) bool {
	found := false
	for _, side := range l.sides {
		documents := side.File(name).Documents()
		if !side.File(name).IsStructured() {
			return false
		}
		found = found || len(documents) > 0 && !documents[0].IsNamed()
	}
	return found
}

// hasSealedHunk reports whether a sealed file has a conflicting hunk with this fingerprint. The first
// release merged such a file by line unless its name ended in .yaml, .yml or .json.
func (p place) hasSealedHunk(seen string) bool {
	var lines [3][]string
	for i, side := range p.sides {
		file := side.File(p.file)
		if p.field != nil || file == nil || !file.Sealed {
			return false
		}
		text, _, _ := textfile.Decode(file.Content)
		lines[i] = textmerge.Lines(text)
	}
	value := func(side int, span textmerge.Span) regraft.Value {
		return regraft.Value{Text: strings.TrimSuffix(strings.Join(textmerge.Slice(lines[side], span), ""), "\n")}
	}
	return slices.ContainsFunc(textmerge.Merge(lines[baseSide], lines[upstreamSide], lines[localSide]), func(r textmerge.Region) bool {
		hunk := regraft.Conflict{Kind: regraft.BothChanged, Base: value(baseSide, r.Base), Local: value(localSide, r.Local)}
		return r.Verdict == textmerge.Conflict && fingerprintOf(hunk) == seen
	})
}

func (l *locator) outlineOf(side *model.Package) place {
	var resources []*model.Resource
	for name := range side.Content.All() {
		// Functions rename the items of a List, which have no marks, so those are paired as resources.
		if file := side.File(name); l.isStrict {
			resources = append(resources, file.Documents()...)
		} else {
			resources = append(resources, file.Resources()...)
		}
	}
	options, pair := diff.Options{IgnoreMarks: true, IgnoreInKptfile: diff.Values().IgnoreInKptfile, Strict: l.isStrict, InPlace: !l.isStrict}, diff.PairRendered
	if l.isStrict {
		pair = diff.PairIdentical
	}
	p := place{locator: l, outline: diff.Outline(side, resources, options)}
	for i, other := range l.sides {
		p.views[i] = p.outline.InPaired(other, pair(side, other), nil)
	}
	return p
}

// find returns the first place of each subject that has one, in order of file and line.
func (l *locator) find(subjects []string) (places []place) {
	wanted := slices.Compact(slices.Sorted(slices.Values(subjects)))
	for _, load := range l.groups {
		if len(wanted) == 0 {
			break
		}
		group := load()
		var found, missing []string
		for _, subject := range wanted {
			if _, isThere := group.bySubject[subject]; isThere {
				found = append(found, subject)
			} else {
				missing = append(missing, subject)
			}
		}
		slices.SortStableFunc(found, func(a, b string) int { return group.bySubject[a] - group.bySubject[b] })
		for _, subject := range found {
			p := group.places[group.bySubject[subject]]
			p.subject = subject
			places = append(places, p)
		}
		wanted = missing
	}
	return places
}

// findAt returns the places that a location may mean. It need not name the resource.
func (l *locator) findAt(at regraft.Location) (places []place) {
	isWholeFile := at.Path == "" && at.Resource == regraft.ResourceID{}
	for _, load := range l.groups {
		for _, p := range load().places {
			if p.file != at.File || isWholeFile != (p.field == nil) {
				continue
			}
			if isWholeFile {
				return []place{p}
			}
			resource := p.field.Before.Resource
			own := resource.Name
			if resource.List != nil && resource.DocumentPath(p.field.Path()) == at.Path || p.field.Path() == at.Path && (at.Resource.Name == "" || at.Resource.Kind == own.Kind && at.Resource.Name == own.Name) {
				places = append(places, p)
			}
		}
	}
	return places
}

func (p place) location() regraft.Location {
	if p.field == nil {
		return regraft.Location{File: p.file}
	}
	return p.views[localSide].Location(p.field)
}

// value returns what a side has at the place. With siblings, that is the mapping of the field and those keys.
func (p place) value(side int, siblings ...string) regraft.Value {
	switch {
	case p.field == nil:
		return diff.DescribeFile(p.sides[side].File(p.file))
	case len(siblings) == 0:
		return p.field.Describe(p.views[side].Value(p.field))
	}
	entries := slices.DeleteFunc(slices.Clone(p.views[side].Value(p.field.Parent).Fields()), func(entry *yamldoc.Entry) bool {
		return !slices.Contains(siblings, entry.Key)
	})
	if len(entries) == 0 {
		return regraft.Value{}
	}
	return p.field.Parent.Describe(yamldoc.NewMapping(entries...))
}

// fingerprint changes with any edit of local's value.
func (p place) fingerprint() string {
	if p.field != nil {
		return fingerprint(p.views[localSide].Value(p.field).Canonical())
	}
	return fingerprint(p.value(localSide).Text)
}

// agrees reports whether local has upstream's value.
func (p place) agrees() bool {
	if p.field != nil {
		return p.views[localSide].Value(p.field).Equal(p.views[upstreamSide].Value(p.field))
	}
	local, upstream := p.sides[localSide].File(p.file), p.sides[upstreamSide].File(p.file)
	return local.SameText(upstream) || p.value(localSide) == p.value(upstreamSide)
}

// hasUpstreamResource reports whether upstream has what holds the field, and so can say that the field is absent.
func (p place) hasUpstreamResource() bool {
	return p.field == nil || p.field.Parent == nil || p.views[upstreamSide].Slot(p.field).Resource != nil
}

// exclusiveGroups returns the sets of keys that a conflict of this kind may be about. A record does not
// say which keys excluded each other, so each set of up to three is tried. For other kinds it is the field alone.
func (p place) exclusiveGroups(kind regraft.ConflictKind) [][]string {
	groups := [][]string{nil}
	if kind != regraft.Exclusive || p.field == nil || p.field.Parent == nil || p.field.IsItem() {
		return groups
	}
	var keys []string
	for _, view := range p.views {
		for _, entry := range view.Value(p.field.Parent).Fields() {
			keys = append(keys, entry.Key)
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	const mostKeys = 64
	for i, first := range keys[:min(len(keys), mostKeys)] {
		for _, second := range keys[i:min(len(keys), mostKeys)] {
			groups = append(groups, []string{p.field.Key(), first, second})
		}
	}
	// A key that only upstream has leaves no trace in a fingerprint, so the smallest set must come first.
	distinct := func(group []string) int { return len(slices.Compact(slices.Sorted(slices.Values(group)))) }
	slices.SortStableFunc(groups, func(a, b []string) int { return distinct(a) - distinct(b) })
	return groups
}

// addUpstreamValue notes the write that gives local upstream's value at a field and its siblings.
func (p place) addUpstreamValue(values map[*diff.Field]diff.Slot, siblings []string) {
	if p.field == nil {
		return
	}
	if len(siblings) == 0 {
		values[p.field] = p.views[upstreamSide].Slot(p.field)
		return
	}
	local, upstream := p.views[localSide].Slot(p.field.Parent), p.views[upstreamSide].Value(p.field.Parent)
	for _, key := range siblings {
		if value := upstream.Get(key); value != nil {
			local.Value = local.Value.Set(value, key)
		} else {
			local.Value = local.Value.Delete(key)
		}
	}
	values[p.field.Parent] = local
}

// withUpstreamFile returns the local package with upstream's version of the file, marked if local's was.
func (p place) withUpstreamFile() (*regraft.Package, error) {
	local := p.sides[localSide].Content
	file, exists := p.sides[upstreamSide].Content.File(p.file)
	if !exists {
		return local.Edit(nil, p.file)
	}
	alone, err := regraft.NewPackage(map[string]regraft.File{p.file: file})
	if own, _ := local.File(p.file); err == nil && krm.MayHaveMarks(own.Content) {
		alone, err = krm.Mark(alone)
	}
	if err != nil {
		return nil, err
	}
	file, _ = alone.File(p.file)
	return local.Edit(map[string]regraft.File{p.file: file})
}
