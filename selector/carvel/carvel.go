// Package carvel reads Carvel package repositories for a [selector.Catalog].
//
// [Entries] takes a repository as a [regraft.Package]: a directory from [regraft.FromFS], or a
// bundle that a [regraft.Source] fetched.
package carvel

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/releasepolicy"
	"github.com/regraft/regraft/selector"
)

const (
	revisionAnnotation  = "packaging.carvel.dev/revision"
	withdrawnAnnotation = "regraft/withdrawn"
)

// What kapp-controller leaves out when it compares two objects.
var (
	ignoredLabels      = []string{"kapp.k14s.io/app", "kapp.k14s.io/association"}
	ignoredAnnotations = []string{
		revisionAnnotation, "packaging.carvel.dev/package-repository-ref", "kapp.k14s.io/identity",
		"kapp.k14s.io/create-strategy", "kapp.k14s.io/disable-original", "kapp.k14s.io/disable-wait",
	}
)

// specFields has the fields that each kind knows. The API server drops any other.
var specFields = map[string][]string{
	"Package": {
		"refName", "version", "template", "valuesSchema", "kubernetesVersionSelection", "kappControllerVersionSelection",
		"releasedAt", "releaseNotes", "licenses", "includedSoftware", "capacityRequirementsDescription",
	},
	"PackageMetadata": {
		"displayName", "shortDescription", "longDescription", "providerName", "maintainers", "categories",
		"supportDescription", "iconSVGBase64",
	},
}

// Entries returns the Package and PackageMetadata objects below packages/, and passes over other
// kinds. Images are replaced by what .imgpkg/images.yml locks them to. Templates for ytt are refused.
//
// A Package is withdrawn by the annotation regraft/withdrawn: "true", and declares the versions
// that may move up to it with a constraint in regraft/previous-version.
func Entries(repository *regraft.Package) ([]selector.Entry, error) {
	if repository.Sub("packages").Len() == 0 {
		return nil, fmt.Errorf("packages/ is %w: name the root of a Carvel package repository, which holds that directory", regraft.ErrNotFound)
	}
	images, err := lockedImages(repository)
	if err != nil {
		return nil, err
	}
	var entries []selector.Entry
	for name, file := range repository.All() {
		if extension := strings.ToLower(path.Ext(name)); !strings.HasPrefix(name, "packages/") || extension != ".yml" && extension != ".yaml" {
			continue
		}
		err := eachObject(name, file, func(node *yaml.Node) error {
			var header struct {
				APIVersion string `yaml:"apiVersion"`
				Kind       string
			}
			if err := node.Decode(&header); err != nil {
				return err
			}
			if !strings.HasPrefix(header.APIVersion, "data.packaging.carvel.dev/") || specFields[header.Kind] == nil {
				return nil
			}
			entry, err := entryOf(header.Kind, node, images)
			entries = append(entries, entry)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

type objectMeta struct {
	Name        string            `json:"-"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func entryOf(kind string, node *yaml.Node, images map[string]string) (entry selector.Entry, err error) {
	replaceImages(node, images)
	var object struct {
		Metadata objectMeta     `json:"metadata"`
		Spec     map[string]any `json:"spec"`
	}
	if err := node.Decode(&object); err != nil {
		return entry, err
	}
	entry = selector.Entry{Package: object.Metadata.Name, Revision: object.Metadata.Annotations[revisionAnnotation]}
	if kind == "Package" {
		if entry.Package, entry.Release, err = releaseOf(node, object.Metadata); err != nil {
			return entry, err
		}
	} else if entry.Package == "" {
		return entry, errors.New("a PackageMetadata needs metadata.name")
	}
	maps.DeleteFunc(object.Metadata.Labels, func(key, _ string) bool { return slices.Contains(ignoredLabels, key) })
	maps.DeleteFunc(object.Metadata.Annotations, func(key, _ string) bool { return slices.Contains(ignoredAnnotations, key) })
	maps.DeleteFunc(object.Spec, func(key string, _ any) bool { return !slices.Contains(specFields[kind], key) })
	definition, err := json.Marshal(object)
	entry.Definition = string(definition)
	return entry, err
}

func releaseOf(node *yaml.Node, metadata objectMeta) (name string, release selector.Release, err error) {
	type gate struct{ Constraints selector.Constraint }
	var object struct {
		Spec struct {
			RefName        string `yaml:"refName"`
			Version        string
			Kubernetes     gate `yaml:"kubernetesVersionSelection"`
			KappController gate `yaml:"kappControllerVersionSelection"`
		}
	}
	if err := node.Decode(&object); err != nil {
		return "", release, err
	}
	spec := object.Spec
	if _, err := selector.ParseVersion(spec.Version); err != nil || strings.HasPrefix(spec.Version, "v") {
		return "", release, fmt.Errorf(`spec.version is %q; write three numbers without a "v", such as 1.2.3`, spec.Version)
	}
	if want := spec.RefName + "." + spec.Version; spec.RefName == "" || metadata.Name != want {
		return "", release, fmt.Errorf("metadata.name is %q; it must be spec.refName and spec.version, %q", metadata.Name, want)
	}
	release = selector.Release{Version: spec.Version, Withdrawn: metadata.Annotations[withdrawnAnnotation] == "true"}
	release.Requires = map[selector.Platform]selector.Constraint{
		selector.Kubernetes:     spec.Kubernetes.Constraints,
		selector.KappController: spec.KappController.Constraints,
	}
	maps.DeleteFunc(release.Requires, func(_ selector.Platform, gate selector.Constraint) bool { return gate.IsZero() })
	release.UpgradeFrom, err = selector.ParseConstraint(metadata.Annotations[releasepolicy.PreviousAnnotation])
	return spec.RefName, release, err
}
