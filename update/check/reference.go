package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft/internal/kuberefs"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

const dependsOnAnnotation = "config.kubernetes.io/depends-on"

// target is what a reference asks for.
type target struct {
	// kind starts with "*" if only its last word is known, as for Config Connector's networkRef.
	kind, namespace, name string
	// part is a key of a ConfigMap or a Secret, or a port of a Service.
	part string
}

func (t target) fitsKind(kind string) bool {
	lastWord, isPartial := strings.CutPrefix(t.kind, "*")
	return kind == t.kind || isPartial && strings.HasSuffix(kind, lastWord)
}

// reference is a field that names another resource.
type reference struct {
	target
	// at holds the name, and partAt the part.
	at, partAt *field
	// isOptional says that a pod starts without the target.
	isOptional bool
}

// moreInPod and moreByKind hold the references that kustomize does not follow.
var moreInPod = []kuberefs.Field{
	{Kind: "ServiceAccount", Key: "serviceAccount"},
	{Kind: "RuntimeClass", Key: "runtimeClassName"},
	{Kind: "Secret", Path: "volumes/csi/nodePublishSecretRef", Key: "name"},
	{Kind: "StorageClass", Path: "volumes/ephemeral/volumeClaimTemplate/spec", Key: "storageClassName"},
}

var moreByKind = map[string][]kuberefs.Field{
	"Certificate":   {{Kind: "*Issuer", Path: "spec/issuerRef", Key: "name"}},
	"HTTPRoute":     routeReferences,
	"GRPCRoute":     routeReferences,
	"TCPRoute":      routeReferences,
	"TLSRoute":      routeReferences,
	"Gateway":       {{Kind: "Secret", Path: "spec/listeners/tls/certificateRefs", Key: "name"}},
	"ScaledObject":  {{Kind: "Deployment", Path: "spec/scaleTargetRef", Key: "name"}},
	"OperatorGroup": {{Kind: "ServiceAccount", Path: "spec", Key: "serviceAccountName"}},
}

var routeReferences = []kuberefs.Field{
	{Kind: "Service", Path: "spec/rules/backendRefs", Key: "name"}, {Kind: "Gateway", Path: "spec/parentRefs", Key: "name"},
}

// referencesOf returns the references of an object, which may be nil.
func referencesOf(o *object) []reference {
	if o == nil {
		return nil
	}
	found := referenceList{namespace: o.id.Namespace}
	if pod := model.PodPath(o.value()); pod != nil {
		found.addFields(o.top.at(pod...), kuberefs.InPod)
		found.addFields(o.top.at(pod...), moreInPod)
	}
	// The resourceNames of a role are permissions, which need no resource to exist.
	if o.is(o.id.Kind) && !o.is("Role", "ClusterRole") {
		found.addFields(o.top, kuberefs.ByKind[o.id.Kind])
	}
	found.addFields(o.top, moreByKind[o.id.Kind])
	if !o.is(o.id.Kind) || o.id.Kind == "VerticalPodAutoscaler" {
		found.addByConvention(o.top.at("spec"))
	}
	if o.annotation(dependsOnAnnotation) != "" {
		found.addDependencies(o.top.at("metadata", "annotations", dependsOnAnnotation))
	}
	return found.references
}

type referenceList struct {
	// namespace is that of the object that holds the references.
	namespace  string
	references []reference
}

func (l *referenceList) addFields(top *field, fields []kuberefs.Field) {
	for _, known := range fields {
		for _, holder := range top.find(known.Path) {
			l.add(holder, known.Key, known.Kind)
		}
	}
}

// add reads the name at a key of holder. The fields beside the name may give a kind, a namespace and parts.
func (l *referenceList) add(holder *field, key, kind string) {
	value := holder.value
	ref := reference{isOptional: value.Get("optional").IsTrue()}
	ref.target = target{kind: kind, namespace: cmp.Or(value.Text("namespace"), l.namespace), name: value.Text(key)}
	if key == "name" {
		ref.kind = cmp.Or(value.Text("kind"), kind)
	}
	if ref.name == "" || ref.kind == "" {
		return
	}
	ref.at = holder.at(key)
	var parts []*field
	switch ref.kind {
	case "ConfigMap", "Secret":
		parts = slices.Concat(holder.find("key"), holder.find("items/key"))
	case "Service":
		parts = slices.Concat(holder.find("port"), holder.find("port/name"), holder.find("port/number"), holder.find("servicePort"))
	}
	l.references = append(l.references, ref)
	for _, part := range parts {
		if ref.partAt, ref.part = part, part.value.Text(); ref.part != "" {
			l.references = append(l.references, ref)
		}
	}
}

var lastWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[A-Z])[a-z0-9]*$`) })

// addByConvention finds the references of a custom kind: mappings with a name, at keys that end in Ref or Refs.
func (l *referenceList) addByConvention(f *field) {
	for _, item := range f.each() {
		for _, entry := range item.value.MergedFields() {
			if entry.Value.Is(yamldoc.Scalar) {
				continue
			}
			child := item.at(entry.Key)
			if stem, isReference := strings.CutSuffix(strings.TrimSuffix(entry.Key, "s"), "Ref"); isReference && stem != "" {
				for _, holder := range child.each() {
					l.add(holder, "name", kindNamedBy(stem))
				}
			}
			l.addByConvention(child)
		}
	}
}

// kindNamedBy returns the kind that the stem of a key such as networkRef stands for.
func kindNamedBy(stem string) string {
	switch lower := strings.TrimSuffix(strings.ToLower(stem), "key"); {
	case strings.HasSuffix(lower, "secret"):
		return "Secret"
	case strings.HasSuffix(lower, "configmap"):
		return "ConfigMap"
	}
	word := cmp.Or(lastWord().FindString(stem), stem)
	return "*" + strings.ToUpper(word[:1]) + word[1:]
}

// addDependencies reads a list such as "apps/namespaces/shop/Deployment/web, /Namespace/shop".
func (l *referenceList) addDependencies(annotation *field) {
	for dependency := range strings.SplitSeq(annotation.value.Value, ",") {
		switch parts := strings.Split(strings.TrimSpace(dependency), "/"); {
		case len(parts) == 5 && parts[1] == "namespaces":
			l.references = append(l.references, reference{target: target{kind: parts[3], namespace: parts[2], name: parts[4]}, at: annotation})
		case len(parts) == 3:
			l.references = append(l.references, reference{target: target{kind: parts[1], name: parts[2]}, at: annotation})
		}
	}
}

// renamed returns the edit that makes the reference's field name another resource.
func (r reference) renamed(name string) func(string) string {
	if r.at.step != dependsOnAnnotation {
		return replaceWith(name)
	}
	suffix := "/" + r.kind + "/" + r.name
	if r.namespace != "" {
		suffix = "/" + r.namespace + suffix
	}
	return func(old string) string {
		dependencies := strings.Split(old, ",")
		for i, dependency := range dependencies {
			if trimmed := strings.TrimSpace(dependency); strings.HasSuffix(trimmed, suffix) {
				dependencies[i] = strings.Replace(dependency, trimmed, strings.TrimSuffix(trimmed, r.name)+name, 1)
			}
		}
		return strings.Join(dependencies, ",")
	}
}
