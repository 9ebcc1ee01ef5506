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

// packageResources holds every resource that a package could deploy.
type packageResources struct {
	resources []resource
	// unreadable lists the files that may hold resources and do not parse. templates lists such files
	// that are hidden and look like a chart's.
	unreadable, templates []regraft.Finding
}

func collectResources(pkg *regraft.Package) packageResources {
	var found packageResources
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
				found.unreadable = append(found.unreadable, unreadable)
			}
			continue
		}
		parsed, err := yamldoc.Parse(name, file.Content)
		switch {
		case err == nil:
			for _, doc := range parsed.Docs {
				found.add(doc, name, hidden(name))
			}
		case hidden(name) && strings.Contains(file.Content, "{{"):
			unreadable.Message = "guardrails did not check this template"
			found.templates = append(found.templates, unreadable)
		case strings.Contains(strings.ReplaceAll(file.Content, "\x00", ""), "apiVersion"): // UTF-16 too
			unreadable.Message = fmt.Sprintf("guardrails cannot check this file: %v", err)
			found.unreadable = append(found.unreadable, unreadable)
		}
	}
	return found
}

func isManifest(name string) bool {
	return krm.IsStructured(name) && path.Base(name) != regraft.KptfileName
}

func (found *packageResources) add(doc *yamldoc.Doc, file string, hidden bool) {
	at, before := regraft.Location{File: file, Line: doc.Line(nil)}, len(found.resources)
	var reader objectReader
	found.addValue(reader.value(doc.Root.YAML()), resource{Location: at, hidden: hidden}, nil)
	if reader.ambiguousKey != "" && len(found.resources) > before {
		found.unreadable = append(found.unreadable, regraft.Finding{Severity: regraft.SeverityWarning, Location: at, Message: fmt.Sprintf(
			"kubectl and kpt read the key %q differently, since a << after it brings another value; put the << first", reader.ambiguousKey)})
	}
}

// addValue unpacks lists as kubectl does: any object with items is a list, and items without a type take the list's.
func (found *packageResources) addValue(value any, res resource, list map[string]any) {
	res.object, _ = value.(map[string]any)
	if res.object != nil && list != nil && res.text("kind") == "" && res.text("apiVersion") == "" {
		res.object["apiVersion"], res.object["kind"] = list["apiVersion"], strings.TrimSuffix(resource{object: list}.text("kind"), "List")
	}
	if res.text("apiVersion") == "" || res.text("kind") == "" {
		return
	}
	items, isList := res.object["items"].([]any)
	for _, item := range items {
		found.addValue(item, res, res.object)
	}
	if isList && strings.HasSuffix(res.text("kind"), "List") {
		return
	}
	res.Resource = regraft.ResourceID{Kind: res.text("kind"), Namespace: res.text("metadata", "namespace"), Name: res.text("metadata", "name")}
	if group, _, hasGroup := strings.Cut(res.text("apiVersion"), "/"); hasGroup {
		res.Resource.Group = group
	}
	if res.Resource.Group != "kustomize.config.k8s.io" {
		found.resources = append(found.resources, res)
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
