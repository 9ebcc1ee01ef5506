package kustomize

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/regraft/regraft/internal/model"
)

// patch is an item of patches, patchesStrategicMerge or patchesJson6902.
type patch struct {
	types.Patch
	// steps lead to the item in its kustomization, and textSteps to a patch that is written in place.
	steps, textSteps []string
	// isLate says that kustomize applies the patch after it has changed names and labels.
	isLate    bool
	documents []*model.Resource
}

// patches returns the patches in the order in which kustomize applies them.
//
//nolint:staticcheck // packages still use the deprecated fields
func (p *part) patches(pkg *model.Package) (patches []patch) {
	for i, nameOrText := range p.spec.PatchesStrategicMerge {
		steps := []string{"patchesStrategicMerge", strconv.Itoa(i)}
		if text := string(nameOrText); strings.ContainsAny(text, "\n{") {
			patches = append(patches, patch{Patch: types.Patch{Patch: text}, steps: steps, textSteps: steps})
		} else {
			patches = append(patches, patch{Patch: types.Patch{Path: text}, steps: steps})
		}
	}
	add := func(key string, items []types.Patch, isLate bool) {
		for i, item := range items {
			steps := []string{key, strconv.Itoa(i)}
			patches = append(patches, patch{Patch: item, steps: steps, textSteps: below(steps, "patch"), isLate: isLate})
		}
	}
	add("patches", p.spec.Patches, false)
	add("patchesJson6902", p.spec.PatchesJson6902, true)
	for i, item := range patches {
		if item.Path != "" {
			patches[i].documents, patches[i].textSteps = pkg.File(p.resolve(item.Path)).Resources(), nil
		} else {
			patches[i].documents = parseInline(item.Patch.Patch)
		}
	}
	return patches
}

func below(steps []string, more ...string) []string { return slices.Concat(steps, more) }

// asTransformer returns the configuration of the transformer that applies the patch.
func (p patch) asTransformer(number int) string {
	text, _ := json.Marshal(struct { //nolint:errchkjson // it holds only strings and booleans
		types.TypeMeta
		Metadata types.ObjectMeta `json:"metadata"`
		types.Patch
	}{
		types.TypeMeta{APIVersion: konfig.BuiltinPluginApiVersion, Kind: "PatchTransformer"},
		types.ObjectMeta{Name: "late-patch-" + strconv.Itoa(number)}, p.Patch,
	})
	return string(text)
}
