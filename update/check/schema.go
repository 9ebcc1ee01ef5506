package check

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// definitions finds the CustomResourceDefinitions of a package, and parses only the files that may hold a wanted one.
type definitions struct {
	pkg   *model.Package
	files func() []string

	mu     sync.Mutex
	byKind map[[2]string]*yamldoc.Node
}

func newDefinitions(pkg *model.Package) *definitions {
	return &definitions{pkg: pkg, byKind: map[[2]string]*yamldoc.Node{}, files: sync.OnceValue(func() (files []string) {
		for name, file := range pkg.Content.All() {
			if krm.MayMention(file.Content, kubeschema.DefinitionKind) {
				files = append(files, name)
			}
		}
		return files
	})}
}

func (d *definitions) find(group, kind string) *yamldoc.Node {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := [2]string{group, kind}
	if crd, isKnown := d.byKind[key]; isKnown {
		return crd
	}
	d.byKind[key] = nil
	for _, name := range d.files() {
		if file, _ := d.pkg.Content.File(name); !krm.MayMention(file.Content, kind) {
			continue
		}
		for _, r := range d.pkg.File(name).Resources() {
			// A patch of a definition has no versions.
			if kubeschema.Defines(r.Value(), group, kind) && r.Value().Get("spec", "versions") != nil {
				d.byKind[key] = r.Value()
				return r.Value()
			}
		}
	}
	return nil
}

// schema is what is known of an object's kind at its version.
type schema struct {
	// root is nil if there is no schema.
	root     *kubeschema.Type
	isCustom bool
	// refusal, unless empty, says why the cluster does not serve the version, and what to do.
	refusal string
	// isUnknown says that the group is Kubernetes' own, and has no such kind at that version.
	isUnknown bool
}

type definitionKey struct {
	hash    uint64
	version string
}

func (r *run) schemaOf(ctx context.Context, o *object, inPackage *definitions) schema {
	apiVersion := o.value().Text("apiVersion")
	if kind := kubeschema.Builtin(apiVersion, o.id.Kind); kind != nil {
		return schema{root: kind.Type, refusal: r.refusalOf(apiVersion, kind)}
	}
	crd := inPackage.find(o.id.Group, o.id.Kind)
	if crd == nil {
		crd = r.crds.find(o.id.Group, o.id.Kind)
	}
	if crd == nil {
		// Another version of Kubernetes may have alpha kinds that the table lacks.
		return schema{isUnknown: r.minor == kubeschema.Minor && kubeschema.IsBuiltinGroup(o.id.Group) && apiVersion != "builtin"}
	}
	// The copies of a blueprint have equal definitions, so a fleet reads each once. The only error is that ctx has ended.
	found, _ := batch.Once(ctx, definitionKey{crd.Hash(), apiVersion}, func() (schema, error) {
		root, isServed := kubeschema.FromCRD(crd, path.Base(apiVersion))
		if !isServed {
			return schema{refusal: "the definition of this kind does not serve " + apiVersion + ". Move to a version that it serves"}, nil
		}
		return schema{root: root, isCustom: true}, nil
	})
	return found
}

func (r *run) refusalOf(apiVersion string, kind *kubeschema.Kind) string {
	switch {
	case kind.Removed != 0 && r.minor >= kind.Removed:
		return fmt.Sprintf("Kubernetes 1.%d no longer serves this kind as %s, which went in 1.%d. Move to %s",
			r.minor, apiVersion, kind.Removed, cmp.Or(kind.Replacement, "another version or kind"))
	case r.minor < kind.Introduced:
		return fmt.Sprintf("Kubernetes 1.%d does not yet serve this kind as %s, which came in 1.%d. Upgrade the cluster first",
			r.minor, apiVersion, kind.Introduced)
	}
	return ""
}

// checkSchema returns the faults that an object has, less those that it had before.
func (r *run) checkSchema(ctx context.Context, o *object) []finding {
	old := o.partner
	if old.value().Equal(o.value()) && (kubeschema.IsBuiltinGroup(o.id.Group) ||
		r.crdsBefore.find(o.id.Group, o.id.Kind).Equal(r.crdsAfter.find(o.id.Group, o.id.Kind))) {
		return nil
	}
	// Under one schema, what the two have in common has the same faults in both.
	var oldValue, newValue *yamldoc.Node
	if r.haveSameSchema(old, o) {
		oldValue, newValue = old.value(), o.value()
	}
	faults := faultsOf(o, oldValue, r.schemaOf(ctx, o, r.crdsAfter))
	if old == nil || len(faults) == 0 {
		return faults
	}
	oldSchema, earlier := r.schemaOf(ctx, old, r.crdsBefore), map[string]int{}
	if oldSchema.root == nil && oldSchema.refusal == "" {
		oldSchema = r.schemaOf(ctx, old, r.crdsAfter) // the definition was in the cluster before it was in the package
	}
	for _, fault := range faultsOf(old, newValue, oldSchema) {
		earlier[fault.cause]++
	}
	return slices.DeleteFunc(faults, func(fault finding) bool {
		earlier[fault.cause]--
		return earlier[fault.cause] >= 0
	})
}

func (r *run) haveSameSchema(old, o *object) bool {
	apiVersion := o.value().Text("apiVersion")
	return old != nil && old.id.Kind == o.id.Kind && old.value().Text("apiVersion") == apiVersion &&
		(kubeschema.Builtin(apiVersion, o.id.Kind) != nil || r.crdsBefore.find(o.id.Group, o.id.Kind).Equal(r.crdsAfter.find(o.id.Group, o.id.Kind)))
}

// faultsOf leaves out the faults in the parts that an object shares with other, which may be nil.
func faultsOf(o *object, other *yamldoc.Node, s schema) (findings []finding) {
	const refused = "The API server will refuse the resource"
	apiVersion := o.top.at("apiVersion")
	switch {
	case s.refusal != "":
		return []finding{o.report(RemovedAPI, apiVersion, apiVersion.value.Text(), "the resource cannot be applied: "+s.refusal)}
	case s.isUnknown:
		message := fmt.Sprintf("Kubernetes 1.%d has no kind %s in %s. %s; correct its kind or its version", kubeschema.Minor, o.id.Kind, apiVersion.value.Text(), refused)
		return []finding{o.report(Invalid, apiVersion, apiVersion.value.Text(), message)}
	}
	for _, problem := range s.root.ValidateChanges(o.value(), other) {
		at, advice := o.top.at(problem.Steps...), refused+"; correct the value"
		switch {
		// The API server does not enforce what the built-in schemas require, and drops the status of a new resource.
		case problem.Fault == kubeschema.MissingField && !s.isCustom, problem.Fault != kubeschema.UnknownField && s.isCustom && problem.Steps[0] == "status":
			continue
		case problem.Fault == kubeschema.MissingField:
			advice = refused + "; add the field"
		case problem.Fault == kubeschema.UnknownField:
			advice = refused + ", or drop the field if it is applied without strict validation; correct or remove it"
		}
		findings = append(findings, o.report(Invalid, at, fmt.Sprint(at.keys(), " ", problem.Fault), problem.Message+". "+advice))
	}
	return findings
}
