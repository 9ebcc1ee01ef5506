package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/regraft/regraft/internal/model"
)

// checkReferences finds the references that the update has left without their resource, key or port.
func (s *scope) checkReferences() (findings []finding) {
	for _, o := range s.after.objects {
		earlier := s.earlierTargets(o.partner)
		for _, ref := range referencesOf(o) {
			now, sureNow := s.after.resolve(ref.target)
			then, sureThen := s.before.resolve(ref.target)
			was, isOld := earlier[target{kind: ref.kind, name: ref.name, part: ref.part}]
			if then == nil && isOld {
				then, sureThen = was.offer, was.certainty
			}
			// Of a reference that has moved to another namespace, only its own past tells how sure it was.
			hasLeft := sureNow == notFound || sureNow < sureThen && isOld
			switch {
			case hasLeft && then != nil && ref.part == "" && !isAlwaysThere(then) && !s.mayHoldUnread(ref.name):
				findings = append(findings, s.reportLost(o, ref, then)...)
			case !hasLeft && !now.has(ref.part) && !ref.isOptional && isNewlyLacking(ref, now, then, isOld):
				findings = append(findings, reportLostPart(o, ref, now))
			}
		}
	}
	return findings
}

type resolution struct {
	offer     *offer
	certainty certainty
}

// earlierTargets returns what the references of an old object found, by their targets without a namespace.
func (s *scope) earlierTargets(old *object) map[target]resolution {
	references := referencesOf(old)
	if references == nil {
		return nil
	}
	earlier := make(map[target]resolution, len(references))
	for _, ref := range references {
		offered, sure := s.before.resolve(ref.target)
		earlier[target{kind: ref.kind, name: ref.name, part: ref.part}] = resolution{offered, sure}
		if offered != nil && offered.name == offered.owner.id.Name {
			// Kustomize gives a reference its target's prefix, and leaves it as written once the target is gone.
			earlier[target{kind: ref.kind, name: offered.owner.writtenName(), part: ref.part}] = resolution{offered, sure}
			if offered.owner.source == nil {
				earlier[target{kind: ref.kind, name: withoutHash(offered.name), part: ref.part}] = resolution{offered, sure}
			}
		}
	}
	return earlier
}

// withoutHash returns the name of a generated object without the hash of its content, if it may have one.
func withoutHash(name string) string {
	const suffix = len("-0123456789")
	if len(name) > suffix && name[len(name)-suffix] == '-' {
		return name[:len(name)-suffix]
	}
	return name
}

func isAlwaysThere(o *offer) bool {
	return o.name == "default" && (o.kind == "ServiceAccount" || o.kind == "Namespace")
}

// isNewlyLacking passes over a part that was missing before too, and over an empty resource, which a controller fills in.
func isNewlyLacking(ref reference, now, then *offer, isOld bool) bool {
	if then != nil && then.parts[ref.part] {
		return true
	}
	return len(now.parts) > 0 && (!isOld || then == nil || then.has(ref.part))
}

func (s *scope) reportLost(o *object, ref reference, lost *offer) []finding {
	successor := lost.owner.partner
	newName := successorName(ref, lost)
	if ref.isOptional && newName == "" {
		return nil
	}
	fate, advice := "the update removes", "Add it to the package, or stop naming it here"
	switch {
	case newName != "":
		fate, advice = "the update renames to "+newName, "Write "+newName+" here"
	case successor != nil && successor.id.Kind != lost.owner.id.Kind:
		fate, advice = "the update turns into "+successor.id.String(), "Name that here"
	case successor != nil && (successor.id.Namespace != lost.owner.id.Namespace || o.partner != nil && o.partner.id.Namespace != o.id.Namespace):
		fate, advice = "is in another namespace after the update", "Put both into one namespace, or name the right one here"
	}
	message := fmt.Sprintf("names the %s %s, which %s, so %s. %s", lost.kind, ref.name, fate, consequenceOf(o, ref, lost.kind), advice)
	result := o.report(DanglingReference, ref.at, lost.kind+" of "+lost.owner.upstreamName(), message)
	for i, written := range s.writtenAt(o, ref) {
		if i == 0 {
			result.document, result.field = written.document, written.at
		}
		if newName != "" {
			result.mends = append(result.mends, mend{written.document, written.at.steps(), written.renamed(newName)})
		}
	}
	return []finding{result}
}

// successorName returns the name under which the reference would find the lost offer again, or "".
func successorName(ref reference, lost *offer) string {
	successor := lost.owner.partner
	if successor == nil || !sameNamespace(ref.namespace, successor.id.Namespace) || ref.namespace == "" && successor.id.Namespace != lost.owner.id.Namespace {
		return ""
	}
	for _, offered := range offersOf(successor) {
		name := offered.name
		if offered.kind == successor.id.Kind && ref.name == lost.owner.writtenName() {
			name = successor.writtenName()
		}
		if offered.kind == lost.kind && name != ref.name {
			return name
		}
	}
	return ""
}

type writtenReference struct {
	reference
	document *model.Resource
}

// writtenAt returns where the text of a reference stands: in the object's source, or in a patch.
func (s *scope) writtenAt(o *object, ref reference) (places []writtenReference) {
	if o.source == nil {
		return nil
	}
	if o.source.Value() == o.value() {
		return []writtenReference{{ref, o.source}}
	}
	for _, document := range slices.Concat([]*model.Resource{o.source}, s.patches) {
		if document.Name.Kind != o.id.Kind || document.Name.Name != o.writtenName() {
			continue
		}
		for _, written := range referencesOf(&object{id: document.Name, top: topOf(document.Value())}) {
			if written.kind == ref.kind && written.name == ref.name && written.part == "" && written.at.keys() == ref.at.keys() {
				places = append(places, writtenReference{written, document})
			}
		}
	}
	return places
}

func reportLostPart(o *object, ref reference, now *offer) finding {
	noun := "key"
	if now.kind == "Service" {
		noun = "port"
	}
	message := fmt.Sprintf("names the %s %s, which the %s %s does not have, so %s. Add the %[1]s there, or name another here",
		noun, ref.part, now.kind, ref.name, consequenceOf(o, ref, now.kind))
	return o.report(DanglingReference, ref.partAt, now.owner.upstreamName()+" "+ref.part, message)
}

var consequences = map[string]string{
	"Service": "no request will reach it", "Role": "the binding will grant nothing", "ClusterRole": "the binding will grant nothing",
	"StorageClass": "no volume will be provisioned",
}

func consequenceOf(o *object, ref reference, kind string) string {
	switch {
	case ref.at.step == dependsOnAnnotation:
		return "kpt will refuse to apply this resource"
	case ref.isOptional:
		return "pods will start without it"
	case ref.at.parent.keys() == "/subjects":
		return "the binding will grant it nothing"
	case ref.at.parent.step == "scaleTargetRef":
		return "nothing will be scaled"
	case ref.at.step == "serviceName" && o.is("StatefulSet"):
		return "its pods will have no DNS names"
	case model.PodPath(o.value()) != nil:
		return "new pods will not start"
	}
	return cmp.Or(consequences[kind], "its controller will not find it")
}
