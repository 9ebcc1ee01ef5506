package builtin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/tasks/render/internal/tree"
)

const (
	blueprintsGroup = "blueprints.cloud.google.com"
	ownerAnnotation = blueprintsGroup + "/ownerReference"
)

// enableGCPServices makes a Config Connector Service of each entry of each ProjectServiceSet, and
// deletes the Services that a set made earlier and no longer lists.
func enableGCPServices(ctx context.Context, call *Call) error {
	sets := slices.DeleteFunc(slices.Clone(call.Items), func(item *yaml.RNode) bool {
		return tree.Text(item.YNode(), "apiVersion") != blueprintsGroup+"/v1alpha1" || identify(item).Kind != "ProjectServiceSet"
	})
	g, owners := newGenerator(call), map[string]bool{}
	err := forEachItem(ctx, sets, func(set *yaml.RNode) error {
		owner := blueprintsGroup + "/ProjectServiceSet/" + identify(set).Name
		owners[owner] = true
		return generateServices(g, set, owner)
	})
	call.Items = slices.DeleteFunc(call.Items, func(item *yaml.RNode) bool {
		return owners[annotation(item, ownerAnnotation)] && !g.generated[item.YNode()]
	})
	return err
}

func generateServices(g *generator, set *yaml.RNode, owner string) error {
	id, services := identify(set), tree.Field(set.YNode(), "spec", "services")
	if services == nil || services.Kind != yaml.SequenceNode || len(services.Content) == 0 {
		return errors.New("spec.services lists no service; add one, such as compute.googleapis.com")
	}
	byShortName := map[string]string{}
	for _, entry := range services.Content {
		host := tree.Text(entry)
		if strings.Count(host, ".") < 2 {
			return fmt.Errorf("spec.services has %q; write a service's full name, such as compute.googleapis.com", host)
		}
		shortName, _, _ := strings.Cut(host, ".")
		name := id.Name + "-" + shortName
		if other, taken := byShortName[shortName]; taken && other != host {
			return fmt.Errorf("%s and %s would both be the Service %s; move one to another ProjectServiceSet", other, host, name)
		}
		byShortName[shortName] = host
		service := newResource("serviceusage.cnrm.cloud.google.com/v1beta1", "Service", name, set, true)
		setAnnotation(service, ownerAnnotation, owner)
		dir := path.Dir(annotation(set, kioutil.PathAnnotation))
		setAnnotation(service, kioutil.PathAnnotation, path.Join(dir, id.Namespace, "service_"+name+".yaml"))
		spec, projectRef := tree.Strings("resourceID", host), tree.Strings("external", tree.Text(set.YNode(), "spec", "projectID"))
		if tree.Text(projectRef, "external") != "" {
			tree.Add(spec, "projectRef", projectRef)
		}
		tree.Add(service, "spec", spec)
		g.put(service, set, "spec.services")
		recordInput(g.inputs, projectRef, "spec.projectID of "+id.String())
	}
	if annotation(set, localConfigAnnotation) == "true" {
		return nil
	}
	return tree.Set(set.YNode(), "true", "metadata", "annotations", localConfigAnnotation)
}
