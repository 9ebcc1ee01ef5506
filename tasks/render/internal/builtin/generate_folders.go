package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

const (
	folderGroup = "resourcemanager.cnrm.cloud.google.com"
	// maxFolders bounds one hierarchy, since subtrees and layers multiply.
	maxFolders = 10_000

	// The versions of ResourceHierarchy. The first lists layers; the last names parents in the spec.
	layeredHierarchy   = "cft.dev/v1alpha1"
	annotatedHierarchy = "cft.dev/v1alpha2"
	currentHierarchy   = blueprintsGroup + "/v1alpha3"
)

// folder is a node of a hierarchy. Folders that use the same subtree share their children.
type folder struct {
	name     string
	children []folder
}

// hierarchy is a ResourceHierarchy whose Folders are being generated.
type hierarchy struct {
	*generator
	source     *yaml.RNode
	apiVersion string
	// rootKind is Organization or Folder, and rootID the id of that parent in Google Cloud.
	rootKind, rootID string
	count            int
}

// generateFolders makes a Config Connector Folder of each node of each ResourceHierarchy. Like the
// makers' function, it deletes no Folder.
func generateFolders(ctx context.Context, call *Call) error {
	g := newGenerator(call)
	return forEachItem(ctx, slices.Clone(call.Items), func(item *yaml.RNode) error {
		h := hierarchy{generator: g, source: item, apiVersion: tree.Text(item.YNode(), "apiVersion")}
		if identify(item).Kind != "ResourceHierarchy" ||
			!slices.Contains([]string{layeredHierarchy, annotatedHierarchy, currentHierarchy}, h.apiVersion) {
			return nil
		}
		if h.apiVersion != currentHierarchy {
			call.report(regraft.SeverityWarning, item, "its apiVersion is outdated; move to %s", currentHierarchy)
		}
		read := h.readTree
		if h.apiVersion == layeredHierarchy {
			read = h.readLayers
		}
		folders, err := read(tree.Field(item.YNode(), "spec"))
		if err != nil {
			return err
		}
		return h.generate(folders, "")
	})
}

func (h *hierarchy) readLayers(spec *yaml.Node) (folders []folder, err error) {
	h.rootKind, h.rootID = "Organization", tree.Text(spec, "organization")
	if h.rootID == "" {
		return nil, errors.New("it has no spec.organization; set it to the organization's id")
	}
	for _, layer := range slices.Backward(tree.Find(spec, "layers")) {
		names, children := tree.Field(spec, "config", layer.Value), folders
		if names == nil {
			return nil, fmt.Errorf("spec.config lacks the layer %q; add it, or remove it from spec.layers", layer.Value)
		}
		folders = nil
		for _, name := range tree.Find(names, "") {
			folders = append(folders, folder{name.Value, children})
		}
	}
	return folders, nil
}

func (h *hierarchy) readTree(spec *yaml.Node) (_ []folder, err error) {
	h.rootKind, h.rootID = cmp.Or(tree.Text(spec, "parentRef", "kind"), "Organization"), tree.Text(spec, "parentRef", "external")
	switch {
	case h.rootID == "":
		return nil, errors.New("it has no spec.parentRef.external; set it to the id of an organization or a folder")
	case h.rootKind != "Organization" && h.rootKind != "Folder":
		return nil, fmt.Errorf("spec.parentRef.kind is %q; write Organization or Folder", h.rootKind)
	}
	subtrees := map[string][]folder{}
	for name, list := range tree.Entries(tree.Field(spec, "subtrees")) {
		subtrees[name.Value], err = readFolders(list, subtrees)
		if err != nil {
			return nil, err
		}
	}
	return readFolders(tree.Field(spec, "config"), subtrees)
}

// readFolders reads a list whose items are a name, or a name with a list or a $subtree as its value.
func readFolders(list *yaml.Node, subtrees map[string][]folder) (folders []folder, err error) {
	for _, item := range tree.Find(list, "") {
		if len(item.Content) == 0 {
			folders = append(folders, folder{name: item.Value})
			continue
		}
		f, value := folder{name: item.Content[0].Value}, item.Content[1]
		switch value.Kind {
		case yaml.SequenceNode:
			f.children, err = readFolders(value, subtrees)
			if err != nil {
				return nil, err
			}
		case yaml.MappingNode:
			name := tree.Text(value, "$subtree")
			children, isDefined := subtrees[name]
			if !isDefined {
				return nil, fmt.Errorf("the folder %q uses the subtree %q; define that in spec.subtrees, above any use", f.name, name)
			}
			f.children = children
		}
		folders = append(folders, f)
	}
	return folders, nil
}

// generate puts out the folders below the Folder with a resource name, which is "" for the root.
func (h *hierarchy) generate(folders []folder, parent string) error {
	for _, f := range folders {
		h.count++
		if h.count > maxFolders {
			return fmt.Errorf("the hierarchy is %w: it may have %d folders; split it", regraft.ErrTooLarge, maxFolders)
		}
		name := resourceName(f.name)
		if name == "" {
			return fmt.Errorf("the folder %q gives no resource name; use a letter or a digit from ASCII in it", f.name)
		}
		if parent != "" {
			name = parent + "." + name
		}
		h.putFolder(name, f.name, parent)
		if err := h.generate(f.children, name); err != nil {
			return err
		}
	}
	return nil
}

func (h *hierarchy) putFolder(name, displayName, parent string) {
	resource := newResource(folderGroup+"/v1beta1", "Folder", name, h.source, h.apiVersion != layeredHierarchy)
	spec, root := tree.Strings("displayName", displayName), tree.Strings("external", h.rootID)
	tree.Add(resource, "spec", spec)
	isBelowOrganization, namespace := parent == "" && h.rootKind == "Organization", identify(h.source).Namespace
	switch {
	case h.apiVersion != currentHierarchy && isBelowOrganization:
		setAnnotation(resource, "cnrm.cloud.google.com/organization-id", resourceName(h.rootID))
	case h.apiVersion != currentHierarchy:
		setAnnotation(resource, "cnrm.cloud.google.com/folder-ref", cmp.Or(parent, resourceName(h.rootID)))
	case isBelowOrganization:
		tree.Add(spec, "organizationRef", root)
	case parent == "":
		tree.Add(spec, "folderRef", root)
	default:
		tree.Add(spec, "folderRef", tree.Strings("name", parent))
		if namespace != "" && !h.call.olderThan("v0.1.2") {
			setAnnotation(resource, dependsOnAnnotation, folderGroup+"/namespaces/"+namespace+"/Folder/"+parent)
		}
	}
	h.put(resource, h.source, "spec.config")
	recordInput(h.inputs, root, "spec.parentRef of "+identify(h.source).String())
}

// resourceName turns a folder's display name into a part of a Kubernetes name.
func resourceName(displayName string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '_' || r == ' ':
			return '-'
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9', r == '.', r == '-':
			return r
		}
		return -1
	}, strings.ToLower(displayName))
}

// generateFoldersAsPreview stands for the image under which the function was published before the catalog had it.
func generateFoldersAsPreview(ctx context.Context, call *Call) error {
	call.report(regraft.SeverityWarning, nil, "this image is older than the catalog; the built-in function behaves as the catalog's v0.1.1")
	return generateFolders(ctx, call)
}
