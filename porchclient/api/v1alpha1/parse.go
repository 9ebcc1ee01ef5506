package v1alpha1

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/update/bulk"
)

// Parse reads a BulkPackageUpgrade in YAML or JSON, as people write it or as kubectl prints it.
// An unknown field is an error. The path only names the document in errors.
func Parse(path string, content []byte) (*BulkPackageUpgrade, error) {
	file, err := yamldoc.Parse(path, string(content))
	if err != nil {
		return nil, err
	}
	upgrade, err := decode(file)
	if err != nil {
		return nil, &regraft.FileError{Path: path, Err: err}
	}
	return upgrade, nil
}

// decode reads as the API server does, so that kubectl and Parse take the same documents.
func decode(file *yamldoc.File) (*BulkPackageUpgrade, error) {
	if len(file.Docs) != 1 {
		return nil, fmt.Errorf("it holds %d documents; write one BulkPackageUpgrade into it", len(file.Docs))
	}
	root := file.Docs[0].Root
	if version, kind := root.Text("apiVersion"), root.Text("kind"); version != bulk.APIVersion || kind != bulk.Kind {
		return nil, fmt.Errorf("an upgrade needs apiVersion: %s and kind: %s, not %q and %q", bulk.APIVersion, bulk.Kind, version, kind)
	}
	data, err := yaml.YAMLToJSONStrict([]byte(file.Docs[0].Text()))
	if err != nil {
		return nil, err
	}
	var upgrade BulkPackageUpgrade
	faults, err := kjson.UnmarshalStrict(data, &upgrade)
	if err := errors.Join(append(faults, err)...); err != nil {
		return nil, fmt.Errorf("%w; check the spelling and the indentation, and quote a version that reads as a number", err)
	}
	if validation.IsDNS1123Subdomain(upgrade.Name) != nil {
		return nil, fmt.Errorf(`metadata.name is %q; name the upgrade in lower-case letters, digits, "-" and "."`, upgrade.Name)
	}
	return &upgrade, upgrade.Spec.Validate()
}

// Validate returns every fault of the spec.
func (s Spec) Validate() error {
	faults := []error{s.Spec.Validate()}
	if s.PorchStrategy != "" && !slices.Contains(porchapi.Strategies, s.PorchStrategy) {
		faults = append(faults, fmt.Errorf("spec.porchStrategy is %q; write one of %v", s.PorchStrategy, porchapi.Strategies))
	}
	if s.PorchStrategy != "" && (s.Strategy != "" || s.OnConflict != "" || s.OnFinding != "" || s.Decisions != nil || s.Mirrors != nil || s.TargetFunction != nil || s.VariantDrafts) {
		faults = append(faults, errors.New("spec.porchStrategy cannot go with strategy, onConflict, onFinding, decisions, mirrors, targetFunction or variantDrafts"))
	}
	for _, repository := range s.Repositories {
		if validation.IsDNS1123Subdomain(repository) != nil {
			faults = append(faults, fmt.Errorf("spec.repositories has %q; write the name of a Repository resource", repository))
		}
	}
	return errors.Join(faults...)
}
