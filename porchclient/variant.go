package porchclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/update"
)

const variantKind = "PackageVariant"

// variantOwners returns, for each package that a PackageVariant names, the object to change in
// order to upgrade it: the variant, or the set that made the variant.
func (c *Client) variantOwners(ctx context.Context) (map[packageKey]string, error) {
	listed, err := list[porchapi.Variant](ctx, c, variants, nil)
	if errors.Is(err, regraft.ErrNotFound) {
		return nil, nil // Porch can be installed without them.
	}
	owners := map[packageKey]string{}
	for _, variant := range listed {
		owner := variantKind + "/" + variant.Name
		if set := metav1.GetControllerOf(&variant); set != nil && set.Kind == "PackageVariantSet" {
			owner = set.Kind + "/" + set.Name
		}
		owners[packageKey{variant.Spec.Downstream.Repo, variant.Spec.Downstream.Package}] = owner
	}
	return owners, err
}

// writeVariantDraft replaces Porch's merge in a PackageVariant's draft with regraft's.
func (w *draftWrite) writeVariantDraft(ctx context.Context, draft, parent *Revision) (update.WriteResult, error) {
	if draft.Lock.Commit != w.lock.Commit || !draft.Lock.SamePackage(w.lock.Ref) {
		return update.WriteResult{}, fmt.Errorf("%s has made its draft for %s, not for %s; give both the same version",
			draft.Owner, draft.Lock.Ref, w.lock.Ref)
	}
	current, err := w.store.readAt(ctx, draft.RevisionInfo)
	if err != nil {
		return update.WriteResult{}, err
	}
	published, err := w.store.Read(ctx, parent.RevisionInfo)
	if err != nil {
		return update.WriteResult{}, err
	}
	if err := w.keepVariant(ctx, draft, current.Content); err != nil {
		return update.WriteResult{}, err
	}
	upstream, err := w.store.source.Fetch(ctx, w.lock)
	if err != nil {
		return update.WriteResult{}, err
	}
	result, err := w.writeFiles(ctx, draft, current)
	if err != nil {
		return result, err
	}
	theirs, others := valuesOf(current.Content), []values{valuesOf(w.stored), valuesOf(published.Content), valuesOf(upstream)}
	if lost := theirs.placesWhere(func(key valueKey) bool {
		return !slices.ContainsFunc(others, func(other values) bool { return theirs.equalAt(other, key) })
	}); lost != "" {
		result.Warnings = append(result.Warnings,
			fmt.Sprintf("the draft had values of its own at %s; they were replaced, and are in commit %s", lost, draft.Self.Commit))
	}
	return result, nil
}

// keepVariant carries over the parts of a draft that the variant's controller maintains. The controller
// would restore them anyway, and until then Porch would render without them.
func (w *draftWrite) keepVariant(ctx context.Context, draft *Revision, current *regraft.Package) error {
	var variant porchapi.Variant
	err := w.store.client.do(ctx, request{method: http.MethodGet, collection: variants, name: draft.variant()}, &variant)
	if err != nil {
		return fmt.Errorf("reading %s: %w", draft.Owner, err)
	}
	for _, content := range []**regraft.Package{&w.send, &w.expected} {
		if *content, err = withVariantParts(*content, current, variant); err != nil {
			return err
		}
	}
	return nil
}

func withVariantParts(content, draft *regraft.Package, variant porchapi.Variant) (*regraft.Package, error) {
	injected := map[string]*yamldoc.Node{}
	var kptfile *yamldoc.Node
	for path, file := range draft.All() {
		parsed := parseResources(path, file)
		if parsed == nil {
			continue
		}
		for _, doc := range parsed.Docs {
			if path == regraft.KptfileName {
				kptfile = doc.Root
			} else if doc.Root.Text("metadata", "annotations", injectedAnnotation) != "" {
				injected[injectionPoint(doc.Root)] = doc.Root
			}
		}
	}
	return editDocuments(content, func(path string, root *yamldoc.Node) *yamldoc.Node {
		switch source := injected[injectionPoint(root)]; {
		case path == regraft.KptfileName:
			return withVariantKptfile(root, kptfile)
		case path == "package-context.yaml" && root.Text("metadata", "name") == "kptfile.kpt.dev":
			return withVariantContext(root, variant)
		case source != nil && root.Text("metadata", "annotations", "kpt.dev/config-injection") != "":
			field := "spec"
			if root.Text("apiVersion") == "v1" && root.Text("kind") == "ConfigMap" {
				field = "data"
			}
			root = krm.SetAnnotation(root, injectedAnnotation, source.Text("metadata", "annotations", injectedAnnotation))
			if value := source.Get(field); value != nil {
				root = root.Set(value, field)
			}
		}
		return root
	})
}

const injectedAnnotation = "kpt.dev/injected-resource"

// injectionPoint names a resource as the variant's controller does, which allows no two the same.
func injectionPoint(root *yamldoc.Node) string {
	return root.Text("kind") + "." + root.Text("metadata", "name")
}

func withVariantKptfile(root, theirs *yamldoc.Node) *yamldoc.Node {
	prefixed := func(prefix string) func(string) bool {
		return func(text string) bool { return strings.HasPrefix(text, prefix) }
	}
	isFunction := hasField("name", prefixed(variantKind+"."))
	for _, steps := range []string{"mutators", "validators"} {
		root = replaceItems(root, "pipeline", steps, isFunction, itemsWhere(theirs.Get("pipeline", steps), isFunction), nil)
	}
	isGate, isCondition := hasField("conditionType", prefixed("config.injection.")), hasField("type", prefixed("config.injection."))
	root = replaceItems(root, "info", "readinessGates", isGate, nil, itemsWhere(theirs.Get("info", "readinessGates"), isGate))
	return replaceItems(root, "status", "conditions", isCondition, nil, itemsWhere(theirs.Get("status", "conditions"), isCondition))
}

func withVariantContext(root *yamldoc.Node, variant porchapi.Variant) *yamldoc.Node {
	settings := variant.Spec.PackageContext
	for _, key := range slices.Sorted(maps.Keys(settings.Data)) {
		if root.Get("data", key) == nil || root.Text("data", key) != settings.Data[key] {
			root = root.Set(yamldoc.String(settings.Data[key]), "data", key)
		}
	}
	for _, key := range settings.RemoveKeys {
		root = root.Delete("data", key)
	}
	return root
}
