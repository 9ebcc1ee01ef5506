package check

import (
	"cmp"
	"maps"
	"slices"
)

// offer is something that a reference can name: an object, or the Secret that an operator makes for it.
type offer struct {
	owner      *object
	kind, name string
	// parts are the keys or the ports. It is nil if they are not known.
	parts map[string]bool
}

func (o *offer) has(part string) bool { return part == "" || o.parts == nil || o.parts[part] }

// offersOf returns the offers of an object, which may be nil.
func offersOf(o *object) []*offer {
	if o == nil {
		return nil
	}
	own, value := &offer{owner: o, kind: o.id.Kind, name: o.id.Name}, o.value()
	secret := &offer{owner: o, kind: "Secret"}
	switch {
	case o.is("ConfigMap", "Secret") && value.Text("type") != "kubernetes.io/service-account-token":
		own.parts = map[string]bool{}
		for _, key := range keysOf(value.Get("data"), value.Get("binaryData"), value.Get("stringData")) {
			own.parts[key] = true
		}
	case o.is("Service") && value.Text("spec", "type") != "ExternalName":
		own.parts = map[string]bool{}
		for _, port := range value.Get("spec", "ports").Items() {
			own.parts[port.Value.Text("name")], own.parts[port.Value.Text("port")] = true, true
		}
	case o.id.Kind == "Certificate":
		secret.name = value.Text("spec", "secretName")
	case o.id.Kind == "ExternalSecret", o.id.Kind == "SealedSecret":
		secret.name = cmp.Or(value.Text("spec", "target", "name"), o.id.Name)
	}
	if secret.name != "" {
		return []*offer{own, secret}
	}
	return []*offer{own}
}

type offerKey struct {
	namespace, name string
	// inAny lists the offers of all namespaces.
	inAny bool
}

// certainty says how sure it is that a reference finds an offer.
type certainty int

const (
	notFound certainty = iota
	// ifAppliedThere is a reference with no namespace, to an offer that has one.
	ifAppliedThere
	found
)

// resolve returns the offer that a target names. Of several, it takes one that has the target's part.
func (s *objectSet) resolve(t target) (*offer, certainty) {
	if s.offers == nil {
		s.indexOffers()
	}
	keys := []offerKey{{namespace: t.namespace, name: t.name}, {name: t.name}}
	if t.namespace == "" {
		keys = []offerKey{{name: t.name}, {namespace: "default", name: t.name}, {name: t.name, inAny: true}}
	}
	for _, key := range keys {
		var best *offer
		for _, candidate := range s.offers[key] {
			if t.fitsKind(candidate.kind) && (best == nil || !best.has(t.part)) {
				best = candidate
			}
		}
		switch {
		case best != nil && key.inAny:
			return best, ifAppliedThere
		case best != nil:
			return best, found
		}
	}
	return nil, notFound
}

func (s *objectSet) indexOffers() {
	s.offers = map[offerKey][]*offer{}
	for _, o := range s.objects {
		namespace := o.id.Namespace
		if o.is(clusterWideKinds...) {
			namespace = ""
		}
		for _, offered := range offersOf(o) {
			for _, key := range []offerKey{{namespace: namespace, name: offered.name}, {name: offered.name, inAny: true}} {
				s.offers[key] = append(s.offers[key], offered)
			}
		}
	}
}

// referenceWords returns the names that two versions of an object, either of which may be nil, offer or ask for differently.
func referenceWords(old, next *object) (words []string) {
	oldOffers, newOffers := offersOf(old), offersOf(next)
	isSame := func(a, b *offer) bool {
		return a.owner.id == b.owner.id && a.name == b.name && maps.Equal(a.parts, b.parts)
	}
	if !slices.EqualFunc(oldOffers, newOffers, isSame) {
		for _, offered := range slices.Concat(oldOffers, newOffers) {
			words = append(words, offered.name)
		}
	}
	const inOld, inNext = 1, 2
	sides := map[target]int{}
	for _, ref := range referencesOf(old) {
		sides[ref.target] |= inOld
	}
	for _, ref := range referencesOf(next) {
		sides[ref.target] |= inNext
	}
	for t, side := range sides {
		if side != inOld|inNext {
			words = append(words, t.name)
		}
	}
	return words
}
