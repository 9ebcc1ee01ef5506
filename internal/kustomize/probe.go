package kustomize

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Entry is something in a kustomization that picks resources: a patch, an image, a replica count, a
// variable, or the source or a target of a replacement.
type Entry struct {
	// Noun names the sort of entry, such as "patch". Wanted says what it picks, such as "Deployment web".
	Noun, Wanted string
	// PatchFile is the file of a patch that has one.
	PatchFile string
	// At is the entry itself, and Name the field that holds the name of the resource that it picks, if any.
	At, Name Place
	// Body is the strategic merge patch that the entry applies, if it does.
	Body Place
	// IsRequired says that the build fails if the entry matches nothing. Other entries are passed over in silence.
	IsRequired bool
	// Matches are the resources that the entry picks.
	Matches []Object
}

// Place is a field of a document.
type Place struct {
	Document *model.Resource
	Steps    []string
	// Host, unless nil, is the string that Document was read from, in a kustomization.
	Host *Place
}

// Below returns a place inside p.
func (p Place) Below(steps ...string) Place {
	p.Steps = below(p.Steps, steps...)
	return p
}

// A probe leaves this mark, with its entry's number, as a field at the top of a resource or on the tag of an image.
const (
	markPrefix = "regraftEntry"
	markEnd    = "x"
)

// Entries returns the tree's entries with what they match. Kustomize itself decides that: the tree
// is built with a probe for each entry, which picks resources in the same way, and marks them.
func (t *Tree) Entries(ctx context.Context) ([]*Entry, error) {
	probes, rewritten := &prober{pkg: t.pkg}, map[*part]types.Kustomization{}
	for _, p := range t.parts {
		rewritten[p] = probes.rewrite(p)
	}
	if len(probes.entries) == 0 {
		return nil, nil
	}
	objects, err := t.build(ctx, true, func(p *part) types.Kustomization { return rewritten[p] })
	for _, object := range objects {
		for _, number := range marksIn(object.Value, nil) {
			if number >= 0 && number < len(probes.entries) {
				probes.entries[number].Matches = append(probes.entries[number].Matches, object)
			}
		}
	}
	return probes.entries, err
}

func marksIn(value *yamldoc.Node, numbers []int) []int {
	for _, entry := range value.Entries() {
		numbers = marksIn(entry.Value, numbers)
	}
	_, rest, isMarked := strings.Cut(value.Value, markPrefix)
	for ; isMarked; _, rest, isMarked = strings.Cut(rest, markPrefix) {
		digits, _, _ := strings.Cut(rest, markEnd)
		if number, err := strconv.Atoi(digits); err == nil && !slices.Contains(numbers, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

type prober struct {
	pkg     *model.Package
	entries []*Entry
}

// add notes an entry, and returns its mark.
func (b *prober) add(entry Entry) string {
	b.entries = append(b.entries, &entry)
	return markPrefix + strconv.Itoa(len(b.entries)-1) + markEnd
}

// patchProbe returns a patch that marks what target picks.
func (b *prober) patchProbe(entry Entry, target *types.Selector, isLate bool) patch {
	text := fmt.Sprintf(`[{"op": "add", "path": "/%s", "value": %[1]q}]`, b.add(entry))
	return patch{Patch: types.Patch{Patch: text, Target: target}, isLate: isLate}
}

// rewrite returns a kustomization with probes. Whatever fails the build by matching nothing is left out,
// or made lenient.
func (b *prober) rewrite(p *part) types.Kustomization {
	top := Place{Document: p.document}
	var patches []patch
	for _, original := range p.patches(b.pkg) {
		patches = append(patches, b.probePatch(top, original)...)
	}
	for i, replicas := range p.spec.Replicas {
		at := top.Below("replicas", strconv.Itoa(i))
		kinds := resid.Gvk{Kind: "Deployment|ReplicationController|ReplicaSet|StatefulSet"}
		if len(p.spec.Configurations) > 0 {
			kinds.Kind = "" // a configuration may add any kind
		}
		entry := Entry{Noun: "replica count", Wanted: "workload " + replicas.Name, At: at, Name: at.Below("name"), IsRequired: true}
		patches = append(patches, b.patchProbe(entry, &types.Selector{ResId: resid.ResId{Gvk: kinds, Name: regexp.QuoteMeta(replicas.Name)}}, true))
	}
	spec := p.withoutDeprecated(patches)
	spec.Replicas, spec.Replacements, spec.Images = nil, b.probeReplacements(p), b.probeImages(top, "images", p.spec.Images)
	spec.Images = append(spec.Images, b.probeImages(top, "imageTags", p.spec.ImageTags)...) //nolint:staticcheck // still in use
	return spec
}

// probePatch returns the probes of a patch, each followed by the patch, since later entries may pick by what it sets.
func (b *prober) probePatch(top Place, original patch) (patches []patch) {
	entry := Entry{Noun: "patch", PatchFile: original.Path, At: top.Below(original.steps...)}
	bodyOf := func(document *model.Resource) Place {
		if original.Path != "" {
			return Place{Document: document}
		}
		return Place{Document: document, Host: new(top.Below(original.textSteps...))}
	}
	// A deletion would take the marks with it.
	deletes := func(document *model.Resource) bool { return document.Value().Text("$patch") == "delete" }
	if original.Target != nil {
		entry.Wanted, entry.Name = describeSelector(original.Target), entry.At.Below("target", "name")
		if len(original.documents) == 1 {
			entry.Body = bodyOf(original.documents[0])
		}
		patches = append(patches, b.patchProbe(entry, original.Target, original.isLate))
		if !slices.ContainsFunc(original.documents, deletes) {
			patches = append(patches, original)
		}
		return patches
	}
	for _, document := range original.documents {
		if !document.IsNamed() {
			continue
		}
		entry.Wanted, entry.Body, entry.IsRequired = document.Name.String(), bodyOf(document), true
		entry.Name = entry.Body.Below("metadata", "name")
		target := selectorOf(document)
		patches = append(patches, b.patchProbe(entry, target, false))
		if !deletes(document) {
			patches = append(patches, patch{Patch: types.Patch{Patch: document.Value().String(), Target: target, Options: original.Options}})
		}
	}
	return patches
}

// selectorOf returns the target that a strategic merge patch implies by its own names.
func selectorOf(document *model.Resource) *types.Selector {
	group, version := resid.ParseGroupVersion(document.Value().Text("apiVersion"))
	return &types.Selector{ResId: resid.ResId{
		Gvk:  resid.Gvk{Group: regexp.QuoteMeta(group), Version: regexp.QuoteMeta(version), Kind: regexp.QuoteMeta(document.Name.Kind)},
		Name: regexp.QuoteMeta(document.Name.Name),
		// A kind that has no namespace matches whichever the patch names.
		Namespace: regexp.QuoteMeta(cmp.Or(document.Name.Namespace, resid.DefaultNamespace)) + "|" + resid.TotallyNotANamespace,
	}}
}

func describeSelector(selector *types.Selector) string {
	text := strings.TrimSpace(cmp.Or(selector.Kind, "resource") + " " + selector.Name)
	for _, detail := range [][2]string{
		{" in the namespace ", selector.Namespace}, {" of the group ", selector.Group}, {" at version ", selector.Version},
		{" with the labels ", selector.LabelSelector}, {" with the annotations ", selector.AnnotationSelector},
	} {
		if detail[1] != "" {
			text += detail[0] + detail[1]
		}
	}
	return text
}

func (b *prober) probeImages(top Place, key string, images []types.Image) (probes []types.Image) {
	for i, image := range images {
		mark := b.add(Entry{Noun: "image override", Wanted: "image " + image.Name, At: top.Below(key, strconv.Itoa(i))})
		probes = append(probes, types.Image{Name: image.Name, NewName: image.NewName, TagSuffix: mark})
	}
	return probes
}

func (b *prober) probeReplacements(p *part) (probes []types.ReplacementField) {
	probe := func(entry Entry, target types.TargetSelector) {
		entry.Wanted = describeSelector(target.Select)
		mark := b.add(entry)
		target.FieldPaths, target.Options = []string{mark}, &types.FieldOptions{Create: true}
		probes = append(probes, types.ReplacementField{Replacement: types.Replacement{SourceValue: &mark, Targets: []*types.TargetSelector{&target}}})
	}
	picking := func(id resid.ResId) types.TargetSelector {
		return types.TargetSelector{Select: &types.Selector{ResId: id}}
	}
	for _, found := range b.replacementsOf(p) {
		if source := found.at.Below("source"); found.Source != nil {
			probe(Entry{Noun: "replacement's source", At: source, Name: source.Below("name"), IsRequired: true}, picking(found.Source.ResId))
		}
		for i, target := range found.Targets {
			if at := found.at.Below("targets", strconv.Itoa(i)); target != nil && target.Select != nil {
				probe(Entry{Noun: "replacement's target", At: at, Name: at.Below("select", "name")}, *target)
			}
		}
	}
	for i, variable := range p.spec.Vars { //nolint:staticcheck // still in use
		at := Place{Document: p.document}.Below("vars", strconv.Itoa(i))
		id := resid.ResId{Gvk: resid.Gvk{Kind: variable.ObjRef.Kind}, Name: variable.ObjRef.Name}
		probe(Entry{Noun: "variable", At: at, Name: at.Below("objref", "name"), IsRequired: true}, picking(id))
	}
	return probes
}

type replacement struct {
	types.Replacement
	at Place
}

// replacementsOf passes over a file that it cannot read, which the real build reports.
func (b *prober) replacementsOf(p *part) (found []replacement) {
	read := func(value *yamldoc.Node, at Place) {
		var parsed types.Replacement
		if value.Is(yamldoc.Mapping) && yaml.Unmarshal([]byte(value.String()), &parsed) == nil {
			found = append(found, replacement{parsed, at})
		}
	}
	for i, field := range p.spec.Replacements {
		if field.Path == "" {
			found = append(found, replacement{field.Replacement, Place{Document: p.document}.Below("replacements", strconv.Itoa(i))})
			continue
		}
		for _, document := range b.pkg.File(p.resolve(field.Path)).Documents() {
			read(document.Value(), Place{Document: document})
			for j, item := range document.Value().Items() {
				read(item.Value, Place{Document: document}.Below(strconv.Itoa(j)))
			}
		}
	}
	return found
}
