package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// pairing matches the resources of one side, the old, with those of another. It is run in passes
// from the surest evidence to the weakest, and each pass sees only what is left.
type pairing struct {
	// partner leads from each matched resource to its match, in both directions.
	partner map[*resource]*resource
	// samePackage forbids a match between subpackages.
	samePackage bool
	// trustMarks forbids taking a resource for a renamed one if its mark names another.
	trustMarks bool
}

func newPairing(size int) *pairing { return &pairing{partner: make(map[*resource]*resource, 2*size)} }

func (p *pairing) join(old, found *resource) { p.partner[old], p.partner[found] = found, old }

func (p *pairing) unpaired(resources []*resource) (left []*resource) {
	for _, r := range resources {
		if p.partner[r] == nil {
			left = append(left, r)
		}
	}
	return left
}

type pairKey struct {
	path    string
	id, own regraft.ResourceID
}

// keyFunc says what two resources must have in common. The zero key matches nothing.
type keyFunc func(*resource) pairKey

func named(key keyFunc) keyFunc {
	return func(r *resource) pairKey {
		if !r.isNamed() {
			return pairKey{}
		}
		return key(r)
	}
}

// groups calls match with the unpaired resources of each key that both sides have, in old's order.
func (p *pairing) groups(olds, news []*resource, oldKey, newKey keyFunc, match func(olds, news []*resource)) {
	if olds = p.unpaired(olds); len(olds) == 0 {
		return
	}
	type group struct{ olds, news []*resource }
	byKey, inOrder := make(map[pairKey]*group, len(olds)), make([]*group, 0, len(olds))
	for _, r := range olds {
		key := oldKey(r)
		if byKey[key] == nil {
			byKey[key] = &group{}
			inOrder = append(inOrder, byKey[key])
		}
		byKey[key].olds = append(byKey[key].olds, r)
	}
	delete(byKey, pairKey{})
	for _, r := range news {
		if g := byKey[newKey(r)]; g != nil && p.partner[r] == nil {
			g.news = append(g.news, r)
		}
	}
	for _, g := range inOrder {
		if len(g.news) > 0 {
			match(g.olds, g.news)
		}
	}
}

// inPlace matches resources that kept their file, identity and name.
func (p *pairing) inPlace(olds, news []*resource) {
	for _, key := range []keyFunc{
		func(r *resource) pairKey { return pairKey{r.path, r.id, r.own} },
		func(r *resource) pairKey { return pairKey{r.path, r.id, regraft.ResourceID{Name: r.own.Name}} },
	} {
		p.groups(olds, news, named(key), named(key), p.joinAligned)
	}
}

// byIdentity matches resources that were renamed or moved. Among those that share a mark, as a copy
// does with its original, the one that kept its name comes first.
func (p *pairing) byIdentity(olds, news []*resource) {
	nameAndID := named(func(r *resource) pairKey { return pairKey{id: r.id, own: regraft.ResourceID{Name: r.own.Name}} })
	p.groups(olds, news, nameAndID, nameAndID, p.joinMoved)
	id := named(func(r *resource) pairKey { return pairKey{id: r.id} })
	own := named(func(r *resource) pairKey { return pairKey{id: r.own} })
	inFile := func(key keyFunc) keyFunc {
		return named(func(r *resource) pairKey { return pairKey{path: r.path, id: key(r).id} })
	}
	// The later rounds are for marks that one side lacks, or that have gone stale.
	for _, keys := range [][2]keyFunc{{id, id}, {own, own}, {own, id}, {id, own}} {
		p.groups(olds, news, inFile(keys[0]), inFile(keys[1]), p.joinClosest)
		p.groups(olds, news, keys[0], keys[1], p.joinMoved)
	}
}

// byPosition matches the documents of one file that have no name, on one side at least.
func (p *pairing) byPosition(olds, news []*resource) {
	nameless := func(r *resource) pairKey {
		if r.isNamed() {
			return pairKey{}
		}
		return pairKey{path: r.path}
	}
	p.groups(olds, news, nameless, nameless, p.joinAligned)
	kindInFile := func(r *resource) pairKey {
		return pairKey{path: r.path, id: regraft.ResourceID{Kind: r.value().Text("kind")}}
	}
	p.groups(olds, news, kindInFile, kindInFile, func(olds, news []*resource) {
		if len(olds) == 1 && len(news) == 1 && olds[0].isNamed() != news[0].isNamed() {
			p.join(olds[0], news[0])
		}
	})
}

// joinAligned matches documents as it would the items of a list.
func (p *pairing) joinAligned(olds, news []*resource) {
	if len(olds) == 1 && len(news) == 1 {
		p.join(olds[0], news[0])
		return
	}
	asList := func(resources []*resource) *list {
		items := make([]*yamldoc.Entry, len(resources))
		for i, r := range resources {
			items[i] = yamldoc.NewEntry("", r.value())
		}
		return newList(items, nil)
	}
	for i, j := range align(asList(olds), asList(news)).partner {
		if j >= 0 {
			p.join(olds[i], news[j])
		}
	}
}

// joinMoved matches across files. An identity that stands in several files is matched by path alone.
func (p *pairing) joinMoved(olds, news []*resource) {
	olds, news = slices.DeleteFunc(olds, (*resource).isOverlaid), slices.DeleteFunc(news, (*resource).isOverlaid)
	if p.samePackage && len(olds) > 0 {
		dir := olds[0].side.packageOf(olds[0].path)
		news = slices.DeleteFunc(news, func(r *resource) bool { return r.side.packageOf(r.path) != dir })
	}
	p.joinClosest(olds, news)
}

// joinClosest matches the most alike first, and equally alike ones in order.
func (p *pairing) joinClosest(olds, news []*resource) {
	if len(olds) == 1 && len(news) == 1 {
		p.join(olds[0], news[0])
		return
	}
	closestFirst(len(olds), len(news), func(i, j int) float64 { return likeness(olds[i].value(), news[j].value()) },
		func(c candidate) { p.join(olds[c.i], news[c.j]) })
}
