package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/yamldoc"
)

// NeedsOwnSchemas reports whether a step's settings name schemas that only the function's image can fetch.
func NeedsOwnSchemas(settings map[string]string) bool {
	return settings["schema_location"] != "" || settings["additional_schema_locations"] != ""
}

// kubeval fails on a kind that has no schema. The catalog's kubeconform lets such a kind pass.
func kubeval(ctx context.Context, call *Call) error {
	return validateSchemas(ctx, call, regraft.SeverityError)
}

func kubeconform(ctx context.Context, call *Call) error {
	return validateSchemas(ctx, call, regraft.SeverityWarning)
}

func validateSchemas(ctx context.Context, call *Call, ifMissing regraft.Severity) error {
	settings := call.configData()
	if NeedsOwnSchemas(settings) {
		return fmt.Errorf("%w: the built-in function fetches no schemas; put the CRDs into the package, "+
			"or name the locations in the step's configMap and use a container runtime", regraft.ErrFunctionUnavailable)
	}
	isSet := func(key string) bool { return strings.EqualFold(settings[key], "true") || settings[key] == "1" }
	skipped := strings.Split(strings.ReplaceAll(settings["skip_kinds"], " ", ""), ",")
	schemas := schemaSet{items: call.Items, custom: map[string]*kubeschema.Type{}}
	err := forEachItem(ctx, withoutLocalConfig(call.Items), func(item *yaml.RNode) error {
		id := identify(item)
		if slices.Contains(skipped, id.Kind) || slices.Contains(skipped, item.GetApiVersion()+"/"+id.Kind) ||
			id.Group == "kpt.dev" || id.Group == "fn.kpt.dev" || id.Group == "kustomize.config.k8s.io" {
			return nil
		}
		schema, err := schemas.find(item)
		switch {
		case err != nil:
			return err
		case schema != nil:
			return call.reportProblems(item, schema, isSet("strict"))
		case isSet("ignore_missing_schemas"):
		case strings.HasSuffix(id.Group, ".cnrm.cloud.google.com"): // the images have Config Connector's schemas
			call.report(regraft.SeverityWarning, item, "it is not validated, since its CRD is not in the package")
		default:
			call.report(ifMissing, item, "there is no schema for this kind; add its CRD, or set ignore_missing_schemas or skip_kinds")
		}
		return nil
	})
	if err == nil && slices.ContainsFunc(call.Findings, func(f regraft.Finding) bool { return f.Severity == regraft.SeverityError }) {
		return errors.New("resources do not fit their schemas")
	}
	return err
}

func (c *Call) reportProblems(item *yaml.RNode, schema *kubeschema.Type, isStrict bool) error {
	value, err := yamldoc.FromYAML(item.YNode())
	if err != nil {
		return err
	}
	for _, problem := range schema.Validate(value) {
		if problem.Fault == kubeschema.UnknownField && !isStrict {
			continue
		}
		location, holder := locate(item), value
		for _, step := range problem.Steps {
			if i, err := strconv.Atoi(step); err == nil && holder.Is(yamldoc.Sequence) {
				location.Path, holder = location.Path.Item(step), holder.Entries()[i].Value
			} else {
				location.Path, holder = location.Path.Key(step), holder.Get(step)
			}
		}
		c.Findings = append(c.Findings, regraft.Finding{Severity: regraft.SeverityError, Message: problem.Message, Location: location})
	}
	return nil
}

// schemaSet has the built-in schemas, and those that the items define.
type schemaSet struct {
	items  []*yaml.RNode
	custom map[string]*kubeschema.Type
}

// find returns nil if the item's kind has no schema.
func (s schemaSet) find(item *yaml.RNode) (*kubeschema.Type, error) {
	id, apiVersion := identify(item), item.GetApiVersion()
	if kind := kubeschema.Builtin(apiVersion, id.Kind); kind != nil {
		return kind.Type, nil
	}
	key := apiVersion + "/" + id.Kind
	if schema, isKnown := s.custom[key]; isKnown {
		return schema, nil
	}
	s.custom[key] = nil
	for _, candidate := range s.items {
		if candidate.GetKind() != kubeschema.DefinitionKind || !strings.HasSuffix(candidate.GetName(), "."+id.Group) {
			continue
		}
		crd, err := yamldoc.FromYAML(candidate.YNode())
		if err != nil {
			return nil, err
		}
		if kubeschema.Defines(crd, id.Group, id.Kind) {
			s.custom[key], _ = kubeschema.FromCRD(crd, strings.TrimPrefix(apiVersion, id.Group+"/"))
			break
		}
	}
	return s.custom[key], nil
}
