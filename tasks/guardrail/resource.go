package guardrail

import (
	"fmt"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/krmignore"
	"github.com/regraft/regraft/internal/yamldoc"
)

// resource is a Kubernetes object of a package, as a cluster would be sent it.
type resource struct {
	regraft.Location
	object map[string]any
	// hidden says that .krmignore hides its file.
	hidden bool
}

// inventory is all that a package could deploy.
type inventory struct {
	resources []resource
	// opaque are files that may hold resources and cannot be read; templates are those of them
	// that are hidden and look like a chart's.
	opaque, templates []regraft.Finding
}

func takeInventory(pkg *regraft.Package) inventory {
	var inv inventory
	hidden := krmignore.Hidden(pkg)
	for name, file := range pkg.All() {
		if !isManifest(name) {
			continue
		}
		unreadable := regraft.Finding{Severity: regraft.SeverityWarning, Location: regraft.Location{File: name}}
		if file.Mode == regraft.Symlink {
			target := path.Join(path.Dir(name), file.Content)
			if _, inside := pkg.File(target); !inside || !isManifest(target) || path.IsAbs(file.Content) {
				unreadable.Message = "guardrails cannot check where this symlink leads; replace it with the file"
				inv.opaque = append(inv.opaque, unreadable)
			}
			continue
		}
		parsed, err := yamldoc.Parse(name, file.Content)
		switch {
		case err == nil:
			for _, doc := range parsed.Docs {
				inv.add(doc, name, hidden(name))
			}
		case hidden(name) && strings.Contains(file.Content, "{{"):
			unreadable.Message = "guardrails did not check this template"
			inv.templates = append(inv.templates, unreadable)
		case strings.Contains(strings.ReplaceAll(file.Content, "\x00", ""), "apiVersion"): // UTF-16 too
			unreadable.Message = fmt.Sprintf("guardrails cannot check this file: %v", err)
			inv.opaque = append(inv.opaque, unreadable)
		}
	}
	return inv
}

func isManifest(name string) bool {
	return krm.IsStructured(name) && path.Base(name) != regraft.KptfileName
}

func (inv *inventory) add(doc *yamldoc.Doc, file string, hidden bool) {
	at, before := regraft.Location{File: file, Line: doc.Line(nil)}, len(inv.resources)
	var reader objectReader
	inv.addValue(reader.value(doc.Root.YAML()), resource{Location: at, hidden: hidden}, nil)
	if reader.disputed != "" && len(inv.resources) > before {
		inv.opaque = append(inv.opaque, regraft.Finding{Severity: regraft.SeverityWarning, Location: at, Message: fmt.Sprintf(
			"kubectl and kpt read the key %q differently, since a << after it brings another value; put the << first", reader.disputed)})
	}
}

// addValue unpacks lists as kubectl does: whatever has items is one, and lends them its type.
func (inv *inventory) addValue(value any, res resource, list map[string]any) {
	res.object, _ = value.(map[string]any)
	if res.object != nil && list != nil && res.text("kind") == "" && res.text("apiVersion") == "" {
		res.object["apiVersion"], res.object["kind"] = list["apiVersion"], strings.TrimSuffix(resource{object: list}.text("kind"), "List")
	}
	if res.text("apiVersion") == "" || res.text("kind") == "" {
		return
	}
	items, isList := res.object["items"].([]any)
	for _, item := range items {
		inv.addValue(item, res, res.object)
	}
	if isList && strings.HasSuffix(res.text("kind"), "List") {
		return
	}
	res.Resource = regraft.ResourceID{Kind: res.text("kind"), Namespace: res.text("metadata", "namespace"), Name: res.text("metadata", "name")}
	if group, _, hasGroup := strings.Cut(res.text("apiVersion"), "/"); hasGroup {
		res.Resource.Group = group
	}
	if res.Resource.Group != "kustomize.config.k8s.io" {
		inv.resources = append(inv.resources, res)
	}
}

func (r resource) lookup(keys ...string) (string, bool) {
	var value any = r.object
	for _, key := range keys {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	text, ok := value.(string)
	return text, ok
}

func (r resource) text(keys ...string) string {
	text, _ := r.lookup(keys...)
	return text
}

const localConfigAnnotation = "config.kubernetes.io/local-config"

func (r resource) isLocalConfig() bool {
	metadata, _ := r.object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	value, isSet := annotations[localConfigAnnotation]
	return isSet && value != "false" && value != false
}

// isClusterKind is true of Kubernetes' own kinds but ConfigMap, the common form of local configuration.
func isClusterKind(id regraft.ResourceID) bool {
	return id.Kind != "ConfigMap" && (!strings.Contains(id.Group, ".") || strings.HasSuffix(id.Group, ".k8s.io"))
}

func (r resource) matches(s regraft.ResourceSelector) bool {
	agrees := func(want string, keys ...string) bool { return want == "" || r.text(keys...) == want }
	holds := func(field string, entries map[string]string) bool {
		for key, want := range entries {
			if got, ok := r.lookup("metadata", field, key); !ok || got != want {
				return false
			}
		}
		return true
	}
	return agrees(s.APIVersion, "apiVersion") && agrees(s.Kind, "kind") &&
		agrees(s.Name, "metadata", "name") && agrees(s.Namespace, "metadata", "namespace") &&
		holds("labels", s.Labels) && holds("annotations", s.Annotations)
}
