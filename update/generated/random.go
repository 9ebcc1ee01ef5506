package generated

import (
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamldoc"
)

// A chart's random output is stored nowhere but in the package's resources. So base and target are given the
// values that the package has, and a merge sees neither an edit nor a change there.

// generatedValue stands in the base for a random value that an update must not drop unasked. It is the same in
// each render, so that the conflict can be found again.
const generatedValue = "(generated)"

// keptRandom is base and target with the package's random values.
type keptRandom struct {
	base, target []manifest
	warnings     []string
	// isUncertain says that the fixed text around a random value seems to differ, which more samples may disprove.
	isUncertain bool
}

// sampledResource is a resource of the first sample, with the fields at which the other samples differ.
type sampledResource struct {
	// manifest has an id without the random part of a name.
	manifest
	fields []randomField
	// name is nil unless the name is random.
	name pattern
	// value is the first sample's, until random fields are set.
	value *yamldoc.Node
}

func compareSamples(samples [][]manifest) (resources []*sampledResource) {
	if len(samples) == 0 {
		return nil
	}
	for i, m := range samples[0] {
		r := &sampledResource{manifest: m, value: m.doc.Root}
		var values []*yamldoc.Node
		var names []string
		for _, sample := range samples {
			if len(sample) == len(samples[0]) && sample[i].id.Kind == m.id.Kind {
				values, names = append(values, sample[i].doc.Root), append(names, sample[i].id.Name)
			}
		}
		r.fields = findRandomFields(values, nil, nil)
		if len(slices.Compact(slices.Clone(names))) > 1 {
			r.name = patternOf(names)
			r.id.Name = r.name.skeleton("x")
		}
		resources = append(resources, r)
	}
	return resources
}

// randomKeeper carries the random values of a package into its base and its target.
type randomKeeper struct {
	local *model.Package
	// replaced leads from a random text of the target's sample to the package's text in its place.
	replaced map[string]string
	// settled has the target's fields that have their final value.
	settled map[*randomField]bool
	lost    []lostField
	// These name the fields to warn of.
	unmerged, added, dropped, checksums, certificates []string
	isUncertain                                       bool
}

// lostField is a random field of the base that the package has, and the target has not.
type lostField struct {
	resource      *sampledResource
	field         randomField
	isHandWritten bool
}

// keepRandomValues takes the samples of base and target, either of which may have none.
func keepRandomValues(baseSamples, targetSamples [][]manifest, local *regraft.Package) keptRandom {
	base, target := compareSamples(baseSamples), compareSamples(targetSamples)
	k := &randomKeeper{local: model.Read(local), replaced: map[string]string{}, settled: map[*randomField]bool{}}
	successors := matchSampled(base, target)
	for _, r := range base {
		if len(r.fields) == 0 {
			continue
		}
		stored := k.findStored(r)
		for _, field := range r.fields {
			k.keepField(r, field, stored, successors[r])
		}
	}
	hasNewSecretKey := false
	for _, r := range target {
		for i := range r.fields {
			if field := &r.fields[i]; !k.settled[field] {
				k.fillNewField(r, *field)
				hasNewSecretKey = hasNewSecretKey || r.id.Kind == "Secret" && secretKey(*field) != ""
			}
		}
	}
	if len(target) > 0 {
		k.holdLostFields(hasNewSecretKey)
	}
	kept := keptRandom{base: manifestsOf(base), target: manifestsOf(target), isUncertain: k.isUncertain && len(target) > 0}
	warn := func(fields []string, text string) {
		if len(fields) > 0 {
			kept.warnings = append(kept.warnings, text+": "+prose.Abridge(fields, shownInWarning, ", "))
		}
	}
	warn(k.unmerged, `these generated values stay as they are, though the chart may have changed the text around them; compare with "helm template"`)
	warn(k.certificates, "these certificates stay as they are, though the chart now issues them for other names; replace them")
	warn(k.dropped, "the chart no longer generates these values here, so the update replaces or removes them; "+
		"take any that is still in use from version control")
	if len(k.settled) > 0 {
		warn(k.added, "these values are newly generated while others stay; check that they fit, as a certificate must fit its CA")
	}
	if configurationOf(base) != configurationOf(target) {
		warn(k.checksums, "a ConfigMap or Secret changes, but these checksums cover random values and so stay; restart the pods yourself")
	}
	return kept
}

// holdLostFields makes the package's value count as an edit, which an update keeps with a conflict, if a person wrote
// it or if a new key may be its successor. The other lost fields are dropped.
func (k *randomKeeper) holdLostFields(hasNewSecretKey bool) {
	for _, lost := range k.lost {
		r, at := lost.resource, lost.field.position
		if lost.isHandWritten || hasNewSecretKey && r.id.Kind == "Secret" {
			r.value = at.set(r.value, at.in(r.doc.Root).UpdateTo(yamldoc.String(generatedValue)))
		} else {
			k.dropped = append(k.dropped, r.describe(lost.field))
		}
	}
}

func manifestsOf(resources []*sampledResource) (manifests []manifest) {
	for _, r := range resources {
		manifests = append(manifests, manifest{doc: r.doc.WithRoot(r.value), id: r.id})
	}
	return manifests
}

// configurationOf returns a text that changes with the data of any ConfigMap or Secret.
func configurationOf(resources []*sampledResource) string {
	var data []string
	for _, r := range resources {
		if r.id.Kind == "ConfigMap" || r.id.Kind == "Secret" {
			data = append(data, r.value.Get("data").Canonical()+r.value.Get("stringData").Canonical())
		}
	}
	slices.Sort(data)
	return strings.Join(data, "\n")
}

// matchSampled says which resource of the target is which of the base. Random values make two versions of a
// Secret look unrelated, so a renamed resource is known by the template that it comes from.
func matchSampled(base, target []*sampledResource) map[*sampledResource]*sampledResource {
	successors, isTaken := map[*sampledResource]*sampledResource{}, map[*sampledResource]bool{}
	for _, keyOf := range []func(*sampledResource) string{
		func(r *sampledResource) string { return r.id.String() },
		func(r *sampledResource) string { return r.id.Kind + "/" + r.id.Name },
		func(r *sampledResource) string { return r.id.Kind + "/" + r.template() },
	} {
		olds, news := map[string][]*sampledResource{}, map[string][]*sampledResource{}
		for _, r := range base {
			if successors[r] == nil {
				olds[keyOf(r)] = append(olds[keyOf(r)], r)
			}
		}
		for _, r := range target {
			if !isTaken[r] {
				news[keyOf(r)] = append(news[keyOf(r)], r)
			}
		}
		for key, old := range olds {
			if len(old) == 1 && len(news[key]) == 1 {
				successors[old[0]], isTaken[news[key][0]] = news[key][0], true
			}
		}
	}
	return successors
}

// template returns the path in the comment that Helm writes above each resource.
func (r *sampledResource) template() string {
	_, after, _ := strings.Cut(r.doc.Text(), "# Source: ")
	path, _, _ := strings.Cut(after, "\n")
	return path
}

// findStored returns the package's copy of a resource, wherever the user has moved it and whatever it is called now.
func (k *randomKeeper) findStored(r *sampledResource) *yamldoc.Node {
	id := krm.Normalize(r.id)
	var found *yamldoc.Node
	for name := range k.local.Content.All() {
		if file, _ := k.local.Content.File(name); !krm.MayMention(file.Content, id.Kind) {
			continue
		}
		for _, stored := range k.local.File(name).Resources() {
			upstream, own := stored.UpstreamID, stored.OwnID
			if !stored.IsNamed() {
				upstream = krm.Normalize(newManifest(yamldoc.NewDoc(stored.Value())).id)
			}
			if r.name != nil {
				if _, fits := r.name.match(upstream.Name); fits {
					upstream.Name = id.Name
				}
			}
			// A copy has the marks of its original, which is the one that kept its name.
			if upstream == id && (found == nil || own == id) {
				found = stored.Value()
			}
		}
	}
	return found
}

// keepField gives a random field of the base the package's value, and the target's field the same.
// If the package has none, the base's sample stands in for it. The successor may be nil.
func (k *randomKeeper) keepField(r *sampledResource, field randomField, stored *yamldoc.Node, successor *sampledResource) {
	sample := field.position.in(r.doc.Root)
	value := sample
	at, isStored := field.position.follow(r.doc.Root, stored)
	if isStored {
		value = at.in(stored)
	}
	text, isText := field.textOf(value)
	holes, isMatch := field.pattern.match(text)
	isMatch = isMatch && isText && field.pattern != nil
	if isMatch && sample.IsString() && value.IsString() {
		// What the user wrote around the holes stays out of the base, and so counts as an edit.
		value = field.filled(sample, holes)
	} else {
		value = sample.UpdateTo(value)
	}
	r.value = field.position.set(r.value, value)

	next := successor.fieldFor(field, r)
	if next == nil {
		if isStored && !field.isChecksum() && !successor.hasValue(field, r, at.in(stored)) {
			k.lost = append(k.lost, lostField{r, field, !isMatch || !field.pattern.mayYield(holes)})
		}
		return
	}
	k.settled[next] = true
	name, nextSample := successor.describe(*next), next.position.in(successor.doc.Root)
	if next.isChecksum() {
		k.checksums = append(k.checksums, name)
	}
	if certifiedNames(field.pattern) != certifiedNames(next.pattern) {
		k.certificates = append(k.certificates, name)
	}
	isSameText := field.isEncoded == next.isEncoded && field.pattern.skeleton("\x00") == next.pattern.skeleton("\x00") &&
		field.pattern != nil
	k.isUncertain = k.isUncertain || !isSameText
	nextValue := nextSample.UpdateTo(value)
	if nextHoles, isCarried := carryHoles(field.pattern, next.pattern, holes); isMatch && isCarried {
		for i, random := range next.pattern.holes() {
			k.replaced[random] = nextHoles[i]
		}
		if !isSameText {
			nextValue = next.filled(nextSample, nextHoles)
		}
	} else if !isSameText {
		k.unmerged = append(k.unmerged, name)
	}
	successor.value = next.position.set(successor.value, nextValue)
}

// carryHoles returns the values for the holes of a later pattern. A new hole keeps its random text. It
// reports false if holes have both come and gone, since nothing then says which is which.
func carryHoles(old, next pattern, values []string) (carried []string, isCarried bool) {
	oldNames, carried := old.holeNames(), next.holes()
	switch {
	case len(values) != len(oldNames) || len(values) == 0 || len(carried) == 0:
		return nil, false
	case len(values) == 1 && len(carried) == 1:
		return values, true
	}
	found, byRandom := 0, map[string]string{}
	for i, name := range next.holeNames() {
		if at := slices.Index(oldNames, name); at >= 0 {
			byRandom[carried[i]], found = values[at], found+1
			carried[i] = values[at]
		}
	}
	for i, random := range next.holes() {
		if value, isRepeated := byRandom[random]; isRepeated && carried[i] == random {
			carried[i] = value
		}
	}
	return carried, found == len(oldNames) || found == len(carried)
}

// fieldFor returns the random field that stands for one of an earlier version of the resource, or nil.
func (r *sampledResource) fieldFor(field randomField, earlier *sampledResource) *randomField {
	if r == nil {
		return nil
	}
	at, exists := field.position.follow(earlier.doc.Root, r.doc.Root)
	for i := range r.fields {
		if exists && slices.Equal(r.fields[i].position, at) {
			return &r.fields[i]
		}
	}
	// A chart may move a key of a Secret between data and stringData.
	for i := range r.fields {
		if key := secretKey(field); !exists && key != "" && key == secretKey(r.fields[i]) {
			return &r.fields[i]
		}
	}
	// It may also rename the key. A guess would put a password to another use, so the names must be related.
	gone, added := earlier.secretKeysNotIn(r), r.secretKeysNotIn(earlier)
	if len(gone) == 1 && len(added) == 1 && gone[0].path == field.path && model.AreRelatedNames(secretKey(field), secretKey(*added[0])) {
		return added[0]
	}
	return nil
}

// secretKeysNotIn returns the random keys of a Secret that another version of it lacks.
func (r *sampledResource) secretKeysNotIn(other *sampledResource) (fields []*randomField) {
	for i, field := range r.fields {
		if secretKey(field) == "" {
			continue
		}
		key := field.position[:1].in(r.doc.Root).Entries()[field.position[1]].Key
		if other.doc.Root.Get("data", key) == nil && other.doc.Root.Get("stringData", key) == nil {
			fields = append(fields, &r.fields[i])
		}
	}
	return fields
}

// hasValue reports whether the resource has value in the place of an earlier version's field, as it does
// once the user has set a generated password in values.yaml.
func (r *sampledResource) hasValue(field randomField, earlier *sampledResource, value *yamldoc.Node) bool {
	if r == nil {
		return false
	}
	at, exists := field.position.follow(earlier.doc.Root, r.doc.Root)
	return exists && at.in(r.doc.Root).Equal(value)
}

func (f randomField) isChecksum() bool {
	return strings.Contains(strings.ToLower(string(f.path)), "checksum")
}

func secretKey(field randomField) string {
	for _, holder := range []string{"data", "stringData"} {
		if key, isInside := strings.CutPrefix(string(field.path), holder); isInside && len(field.position) == 2 {
			return key
		}
	}
	return ""
}

// fillNewField gives a field that is new in the target the package's values where it repeats an older field,
// as a connection string repeats a password.
func (k *randomKeeper) fillNewField(r *sampledResource, field randomField) {
	const minLength = 4 // a shorter text may be there by chance
	sample, holes, isNew := field.position.in(r.doc.Root), field.pattern.holes(), field.pattern == nil
	for i, hole := range holes {
		for random, kept := range k.replaced {
			if len(random) >= minLength {
				holes[i] = strings.ReplaceAll(holes[i], random, kept)
			}
		}
		isNew = isNew || holes[i] == hole
	}
	if isNew {
		k.added = append(k.added, r.describe(field))
	}
	if field.pattern != nil && sample.IsString() {
		r.value = field.position.set(r.value, field.filled(sample, holes))
	}
}

func (r *sampledResource) describe(field randomField) string {
	return fmt.Sprintf("%s/%s %s", r.id.Kind, r.id.Name, field.path)
}
