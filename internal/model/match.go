package model

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// MatchResources says which of the old resources is which of the new ones. The result leads from each
// matched resource to its partner, in both directions.
func MatchResources(olds, news []*Resource) map[*Resource]*Resource {
	m := NewMatcher(len(olds))
	m.InPlace(olds, news)
	m.ByIdentity(olds, news)
	m.ByPosition(olds, news)
	m.bySetterPatterns(olds, news)
	m.BySimilarity(olds, news)
	return m.Partner
}

// MatchRendered is [MatchResources] for resources and what functions made of them. A function may change
// any name and value, so a resource is also recognised by its kind and its position in its file.
func MatchRendered(olds, news []*Resource) map[*Resource]*Resource {
	m := NewMatcher(len(olds))
	m.InPlace(olds, news)
	m.ByIdentity(olds, news)
	m.ByPosition(olds, news)
	nameInFile := ifNamed(func(r *Resource) matchKey {
		return matchKey{path: r.Path, id: regraft.ResourceID{Kind: r.OwnID.Kind, Name: r.OwnID.Name}}
	})
	m.forEachGroup(olds, news, nameInFile, nameInFile, m.joinInOrder)
	m.forEachGroup(olds, news, kindInFile, kindInFile, m.joinInOrder)
	m.BySimilarity(olds, news)
	m.forEachGroup(olds, news, kindInFile, kindInFile, m.joinClosest)
	return m.Partner
}

// Matcher matches old resources with new ones in passes, from the surest evidence to the weakest.
// Each pass sees only the resources that are still unmatched.
type Matcher struct {
	// Partner leads from each matched resource to its match, in both directions.
	Partner map[*Resource]*Resource
	// SamePackage forbids a match between subpackages.
	SamePackage bool
	// TrustMarks forbids taking a resource for a renamed one if its mark names another.
	TrustMarks bool
}

// NewMatcher returns a Matcher with room for size pairs.
func NewMatcher(size int) *Matcher { return &Matcher{Partner: make(map[*Resource]*Resource, 2*size)} }

func (m *Matcher) join(old, found *Resource) { m.Partner[old], m.Partner[found] = found, old }

// Unmatched returns the resources that have no partner yet.
func (m *Matcher) Unmatched(resources []*Resource) (left []*Resource) {
	for _, r := range resources {
		if m.Partner[r] == nil {
			left = append(left, r)
		}
	}
	return left
}

type matchKey struct {
	path    string
	id, own regraft.ResourceID
}

// keyFunc says what two resources must have in common. The zero key matches nothing.
type keyFunc func(*Resource) matchKey

// ifNamed returns a key that is zero for a document without a name.
func ifNamed(key keyFunc) keyFunc {
	return func(r *Resource) matchKey {
		if !r.IsNamed() {
			return matchKey{}
		}
		return key(r)
	}
}

// forEachGroup calls match with the unmatched resources of each key that both sides have, in old's order.
func (m *Matcher) forEachGroup(olds, news []*Resource, oldKey, newKey keyFunc, match func(olds, news []*Resource)) {
	if olds = m.Unmatched(olds); len(olds) == 0 {
		return
	}
	type group struct{ olds, news []*Resource }
	byKey, inOrder := make(map[matchKey]*group, len(olds)), make([]*group, 0, len(olds))
	for _, r := range olds {
		key := oldKey(r)
		if byKey[key] == nil {
			byKey[key] = &group{}
			inOrder = append(inOrder, byKey[key])
		}
		byKey[key].olds = append(byKey[key].olds, r)
	}
	delete(byKey, matchKey{})
	for _, r := range news {
		if g := byKey[newKey(r)]; g != nil && m.Partner[r] == nil {
			g.news = append(g.news, r)
		}
	}
	for _, g := range inOrder {
		if len(g.news) > 0 {
			match(g.olds, g.news)
		}
	}
}

// InPlace matches resources that kept their file, identity and name.
func (m *Matcher) InPlace(olds, news []*Resource) {
	for _, key := range []keyFunc{
		func(r *Resource) matchKey { return matchKey{r.Path, r.UpstreamID, r.OwnID} },
		func(r *Resource) matchKey {
			return matchKey{r.Path, r.UpstreamID, regraft.ResourceID{Name: r.OwnID.Name}}
		},
	} {
		m.forEachGroup(olds, news, ifNamed(key), ifNamed(key), m.joinAligned)
	}
}

// ByIdentity matches resources that were renamed or moved. Among those that share a mark, as a copy
// does with its original, the one that kept its name comes first.
func (m *Matcher) ByIdentity(olds, news []*Resource) {
	nameAndID := ifNamed(func(r *Resource) matchKey {
		return matchKey{id: r.UpstreamID, own: regraft.ResourceID{Name: r.OwnID.Name}}
	})
	m.forEachGroup(olds, news, nameAndID, nameAndID, m.joinMoved)
	id := ifNamed(func(r *Resource) matchKey { return matchKey{id: r.UpstreamID} })
	own := ifNamed(func(r *Resource) matchKey { return matchKey{id: r.OwnID} })
	inFile := func(key keyFunc) keyFunc {
		return ifNamed(func(r *Resource) matchKey { return matchKey{path: r.Path, id: key(r).id} })
	}
	// The later rounds are for marks that one side lacks, or that have gone stale.
	for _, keys := range [][2]keyFunc{{id, id}, {own, own}, {own, id}, {id, own}} {
		m.forEachGroup(olds, news, inFile(keys[0]), inFile(keys[1]), m.joinClosest)
		m.forEachGroup(olds, news, keys[0], keys[1], m.joinMoved)
	}
}

// ByPosition matches the documents of one file that have no name, on one side at least.
func (m *Matcher) ByPosition(olds, news []*Resource) {
	nameless := func(r *Resource) matchKey {
		if r.IsNamed() {
			return matchKey{}
		}
		return matchKey{path: r.Path}
	}
	m.forEachGroup(olds, news, nameless, nameless, m.joinAligned)
	m.forEachGroup(olds, news, kindInFile, kindInFile, func(olds, news []*Resource) {
		// The document gained or lost its name.
		joinBestFirst(len(olds), len(news), func(i, j int) float64 {
			score := likeness(olds[i].Value(), news[j].Value())
			if olds[i].IsNamed() == news[j].IsNamed() || score < editedLikeness && len(olds)+len(news) > 2 {
				return -1
			}
			return score
		}, func(c candidate) {
			if !c.tied {
				m.join(olds[c.i], news[c.j])
			}
		})
	})
}

func kindInFile(r *Resource) matchKey {
	return matchKey{path: r.Path, id: regraft.ResourceID{Kind: r.Value().Text("kind")}}
}

// joinInOrder matches the first with the first and so on, if both sides have equally many.
func (m *Matcher) joinInOrder(olds, news []*Resource) {
	if len(olds) == len(news) {
		for i, old := range olds {
			m.join(old, news[i])
		}
	}
}

// joinAligned matches documents as it would the items of a list.
func (m *Matcher) joinAligned(olds, news []*Resource) {
	if len(olds) == 1 && len(news) == 1 {
		m.join(olds[0], news[0])
		return
	}
	asList := func(resources []*Resource) *list {
		items := make([]*yamldoc.Entry, len(resources))
		for i, r := range resources {
			items[i] = yamldoc.NewEntry("", r.Value())
		}
		return newList(items, listkeys.Rule{})
	}
	for i, j := range align(asList(olds), asList(news)).Partner {
		if j >= 0 {
			m.join(olds[i], news[j])
		}
	}
}

// joinMoved matches across files. An identity that stands in several files is matched by path alone.
func (m *Matcher) joinMoved(olds, news []*Resource) {
	olds, news = slices.DeleteFunc(olds, (*Resource).IsOverlaid), slices.DeleteFunc(news, (*Resource).IsOverlaid)
	if m.SamePackage && len(olds) > 0 {
		dir := olds[0].Package.PackageDir(olds[0].Path)
		news = slices.DeleteFunc(news, func(r *Resource) bool { return r.Package.PackageDir(r.Path) != dir })
	}
	m.joinClosest(olds, news)
}

// joinClosest matches the most alike first, and equally alike ones in order.
func (m *Matcher) joinClosest(olds, news []*Resource) {
	if len(olds) == 1 && len(news) == 1 {
		m.join(olds[0], news[0])
		return
	}
	joinBestFirst(len(olds), len(news), func(i, j int) float64 { return likeness(olds[i].Value(), news[j].Value()) },
		func(c candidate) { m.join(olds[c.i], news[c.j]) })
}
