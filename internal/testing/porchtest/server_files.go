package porchtest

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/comments"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/tasks/render"
)

func isYAML(file string) bool {
	return path.Ext(file) == ".yaml" || path.Ext(file) == ".yml" || path.Base(file) == regraft.KptfileName
}

// rewrite passes each YAML file through kyaml, as Porch does: layout is lost, and so is a file with no document.
func rewrite(files map[string]string, edit func(file string, node *yaml.RNode) error) (*regraft.Package, error) {
	rewritten := maps.Clone(files)
	for file, content := range files {
		if !isYAML(file) {
			continue
		}
		nodes, err := (&kio.ByteReader{Reader: strings.NewReader(content), OmitReaderAnnotations: true, DisableUnwrapping: true}).Read()
		if err != nil {
			return nil, err
		}
		for _, node := range nodes {
			// In a function's list of resources, a document's comment becomes that of its first key.
			if document, keys := node.Document(), node.Content(); document.HeadComment != "" && len(keys) > 0 {
				keys[0].HeadComment, document.HeadComment = strings.TrimSpace(document.HeadComment+"\n"+keys[0].HeadComment), ""
			}
			if err := edit(file, node); err != nil {
				return nil, err
			}
		}
		if rewritten[file], err = kio.StringAll(nodes); err != nil {
			return nil, err
		}
		if len(nodes) == 0 {
			delete(rewritten, file)
		}
	}
	return regraft.FromMap(rewritten)
}

// heal brings back the comments that a PUT leaves out.
func heal(old *regraft.Package, files map[string]string) (*regraft.Package, error) {
	id := func(node *yaml.RNode) [4]string {
		return [4]string{node.GetApiVersion(), node.GetKind(), node.GetNamespace(), node.GetName()}
	}
	before := map[[4]string]*yaml.RNode{}
	if _, err := rewrite(old.Map(), func(_ string, node *yaml.RNode) error { before[id(node)] = node; return nil }); err != nil {
		return nil, err
	}
	return rewrite(files, func(_ string, node *yaml.RNode) error {
		if was, ok := before[id(node)]; ok {
			return comments.CopyComments(was, node)
		}
		return nil
	})
}

var renderer = render.New()

// renderAsPorch runs the package's pipeline, and refuses YAML that is no resource unless .krmignore names it.
func renderAsPorch(ctx context.Context, content *regraft.Package) (*regraft.Package, error) {
	ignored, _ := content.File(".krmignore")
	requireResource := func(file string, node *yaml.RNode) error {
		if node.GetApiVersion() == "" && !slices.Contains(strings.Fields(ignored.Content), file) {
			return fmt.Errorf("pkg.render:\n\tpipeline.run: input resource list must contain only KRM resources: %s: resource must have `apiVersion`", file)
		}
		return nil
	}
	rendered, err := renderer.Render(ctx, regraft.RenderRequest{Package: content})
	if err == nil {
		content, err = rewrite(rendered.Package.Map(), requireResource)
	}
	if err != nil {
		return nil, fmt.Errorf("fn.render: pkg /:\n\t%w", err)
	}
	return content, nil
}

// mirrorToKptfile writes the object's gates, conditions and package metadata to the Kptfile. What
// the object leaves out stays, and at creation its labels and annotations are only added.
func mirrorToKptfile(content *regraft.Package, object porchapi.Revision, replace bool) (*regraft.Package, error) {
	was, err := content.Kptfile()
	if err != nil {
		return nil, err
	}
	var gates []map[string]string
	var gateTypes []string
	for _, gate := range object.Spec.ReadinessGates {
		gates, gateTypes = append(gates, map[string]string{"conditionType": gate.ConditionType}), append(gateTypes, gate.ConditionType)
	}
	var edits []func(*yaml.RNode) error
	if object.Spec.ReadinessGates != nil && !slices.Equal(gateTypes, was.ReadinessGates) {
		edits = append(edits, setField("info", "readinessGates", gates))
	}
	if object.Status.Conditions != nil && !slices.Equal(object.Status.Conditions, was.Conditions) {
		edits = append(edits, setField("status", "conditions", object.Status.Conditions))
	}
	for key, entries := range map[string][2]map[string]string{
		"labels": {was.Labels, object.Spec.Kptfile.Labels}, "annotations": {was.Annotations, object.Spec.Kptfile.Annotations},
	} {
		old, wanted := entries[0], map[string]string{}
		if !replace || entries[1] == nil {
			maps.Copy(wanted, old)
		}
		if maps.Copy(wanted, entries[1]); !maps.Equal(wanted, old) {
			edits = append(edits, setField("metadata", key, wanted))
		}
	}
	if edits == nil {
		return content, nil
	}
	return rewrite(content.Map(), func(file string, node *yaml.RNode) error {
		for _, edit := range edits {
			if file != regraft.KptfileName {
				break
			}
			if err := edit(node); err != nil {
				return err
			}
		}
		return nil
	})
}

func setField[T any](parent, key string, value T) func(*yaml.RNode) error {
	return func(kptfile *yaml.RNode) error {
		var node yaml.Node
		if err := node.Encode(value); err != nil {
			return err
		}
		return kptfile.PipeE(yaml.LookupCreate(yaml.MappingNode, parent), yaml.SetField(key, yaml.NewRNode(&node)))
	}
}
