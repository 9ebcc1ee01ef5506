package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// object is a resource as a cluster would be given it.
type object struct {
	id  regraft.ResourceID
	top *field
	// source is where the object is written. It is nil for one that the kustomization in file generates.
	source *model.Resource
	file   string
	// partner is the same object on the other side of the update, perhaps under another name, or nil.
	partner *object
}

// newObject returns nil for a value that never reaches a cluster.
func newObject(value *yamldoc.Node, source *model.Resource, file string) *object {
	id, isResource := krm.ID(value)
	localConfig := value.Text("metadata", "annotations", "config.kubernetes.io/local-config")
	if !isResource || localConfig != "" && localConfig != "false" || id.Group == "kpt.dev" && id.Kind == regraft.KptfileName {
		return nil
	}
	return &object{id: id, top: topOf(value), source: source, file: file}
}

func (o *object) value() *yamldoc.Node {
	if o == nil {
		return nil
	}
	return o.top.value
}

// is reports whether the object is of one of Kubernetes' own kinds, and not of a custom kind with the same name.
func (o *object) is(kinds ...string) bool {
	return slices.Contains(kinds, o.id.Kind) && (!strings.Contains(o.id.Group, ".") || strings.HasSuffix(o.id.Group, ".k8s.io"))
}

func (o *object) annotation(key string) string { return o.value().Text("metadata", "annotations", key) }

// liveID is what the cluster knows the object by.
func (o *object) liveID() regraft.ResourceID {
	id := krm.Normalize(o.id)
	if o.is(clusterWideKinds...) {
		id.Namespace = ""
	}
	if id.Group == "extensions" && o.is("Deployment", "DaemonSet", "ReplicaSet") {
		id.Group = "apps"
	}
	return id
}

// clusterWideKinds are those of the checked kinds whose namespace means nothing, though a function may write one.
var clusterWideKinds = []string{
	"Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "PersistentVolume",
	"StorageClass", "PriorityClass", "IngressClass", "RuntimeClass", "CSIDriver",
}

// writtenName is the name before kustomize changed it.
func (o *object) writtenName() string {
	if o.source == nil {
		return o.id.Name
	}
	return o.source.Name.Name
}

// upstreamName is the same in every copy of a blueprint.
func (o *object) upstreamName() string {
	if o.source == nil {
		return o.id.Kind + " " + o.id.Name
	}
	return upstreamName(o.source)
}

// report returns a finding about a field of the object.
func (o *object) report(check string, at *field, cause, message string) finding {
	if o.source == nil {
		cause, message = o.upstreamName()+" "+cause, o.id.String()+", which it generates: "+message
	}
	return finding{check: check, document: o.source, file: o.file, field: at, cause: cause, message: message}
}

// scope is a set of objects that are applied together, before and after the update.
type scope struct {
	before, after *objectSet
	// patches are the documents that kustomize has merged into the objects after the update.
	patches []*model.Resource
	// unreadable holds the text of changed files that are sealed or broken, and so may hold any object that they name.
	unreadable []string
}

func (r *run) newScope(before, after []*object) *scope {
	s := &scope{before: &objectSet{objects: before}, after: &objectSet{objects: after}}
	r.pairObjects(before, after)
	for _, name := range r.changed {
		if file := r.after.File(name); file != nil && (file.Sealed || file.Fault != nil) {
			s.unreadable = append(s.unreadable, file.Content)
		}
	}
	return s
}

func (s *scope) mayHoldUnread(name string) bool {
	return slices.ContainsFunc(s.unreadable, func(text string) bool { return krm.MayMention(text, name) })
}

// pairObjects goes by what a cluster goes by, the id, and then by the resources that a merge takes for the same.
func (r *run) pairObjects(before, after []*object) {
	type key struct {
		id     regraft.ResourceID
		source *model.Resource
	}
	for _, by := range []struct{ id, source bool }{{true, true}, {true, false}, {false, true}} {
		keyOf := func(o *object, source *model.Resource) (k key) {
			if by.id {
				k.id = o.liveID()
			}
			if by.source {
				k.source = source
			}
			return k
		}
		waiting := map[key]*object{}
		for _, o := range slices.Backward(after) {
			if o.partner == nil {
				waiting[keyOf(o, o.source)] = o
			}
		}
		for _, old := range before {
			if old.partner != nil {
				continue
			}
			if k := keyOf(old, r.pair(old.source)); k != (key{}) && waiting[k] != nil && waiting[k].partner == nil {
				old.partner, waiting[k].partner = waiting[k], old
			}
		}
	}
}

// objectSet is one side of a scope. Its indexes are made on first use.
type objectSet struct {
	objects []*object
	offers  map[offerKey][]*offer
	byLabel map[label][]*selectable
}

// sameNamespace takes an object with no namespace to be in any, since that is chosen when it is applied.
func sameNamespace(a, b string) bool { return cmp.Or(a, b) == cmp.Or(b, a) }
