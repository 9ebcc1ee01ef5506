package diff

import (
	"sync"

	"github.com/regraft/regraft/internal/model"
)

// Pairing leads from a resource of one package to the same resource in another, or to nil.
type Pairing func(*model.Resource) *model.Resource

// PairUpdated pairs the resources of two packages as a merge does. The pairing works in both directions.
func PairUpdated(a, b *model.Package) Pairing { return newPairing(a, b, model.MatchResources) }

// PairRendered is [PairUpdated] for a package and what functions made of it.
func PairRendered(a, b *model.Package) Pairing { return newPairing(a, b, model.MatchRendered) }

// PairIdentical pairs only resources that have the same upstream identity, and so guesses no rename.
func PairIdentical(a, b *model.Package) Pairing {
	pair := PairUpdated(a, b)
	return func(r *model.Resource) *model.Resource {
		if partner := pair(r); partner != nil && (partner.UpstreamID == r.UpstreamID || partner.OwnID == r.OwnID) {
			return partner
		}
		return nil
	}
}

// Chain leads from a resource through several packages, each paired with the next.
func Chain(steps ...Pairing) Pairing {
	return func(r *model.Resource) *model.Resource {
		for _, step := range steps {
			r = step(r)
		}
		return r
	}
}

type matchFunc func(olds, news []*model.Resource) map[*model.Resource]*model.Resource

// newPairing looks beyond a resource's own file only if the resource is not there under its name.
func newPairing(a, b *model.Package, match matchFunc) Pairing {
	if a == b {
		return func(r *model.Resource) *model.Resource { return r }
	}
	everywhere := func(listItems bool) func() map[*model.Resource]*model.Resource {
		return sync.OnceValue(func() map[*model.Resource]*model.Resource {
			inA, inB := resourcesIn(DifferingFiles(a.Content, b.Content), a, b, listItems)
			return model.MatchAcrossMoves(a, b, inA, inB, match)
		})
	}
	amongDocuments, amongItems := everywhere(false), everywhere(true)
	inPlace, searched := model.NewMatcher(0), map[string]bool{}
	return func(r *model.Resource) *model.Resource {
		if r == nil {
			return nil
		}
		if !searched[r.Path] {
			searched[r.Path] = true
			pairInFile(inPlace, a.File(r.Path), b.File(r.Path))
		}
		switch partner := inPlace.Partner[r]; {
		case partner != nil:
			return partner
		case r.Items() != nil:
			return amongDocuments()[r]
		}
		return amongItems()[r]
	}
}

func pairInFile(m *model.Matcher, a, b *model.File) {
	if a == nil || b == nil {
		return
	}
	for _, listItems := range []bool{false, true} {
		olds, news := resourcesOf(a, listItems), resourcesOf(b, listItems)
		if isOnlyKptfile := len(olds) == 1 && len(news) == 1 && olds[0].IsKptfile(); a.File != b.File && !isOnlyKptfile {
			m.InPlace(olds, news)
			continue
		}
		for i, old := range olds {
			m.Partner[old], m.Partner[news[i]] = news[i], old
		}
	}
}
