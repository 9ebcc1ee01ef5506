package regraft

import (
	"maps"
	"slices"
)

// Pipeline lists the functions that render a package.
type Pipeline struct {
	Mutators   []Function `yaml:"mutators,omitempty" json:"mutators,omitempty"`
	Validators []Function `yaml:"validators,omitempty" json:"validators,omitempty"`
}

// Function is one step of a [Pipeline], with the fields that a Kptfile gives it.
type Function struct {
	Name  string `yaml:"name,omitempty" json:"name,omitempty"`
	Image string `yaml:"image,omitempty" json:"image,omitempty"`
	// Tag overrides the tag of Image.
	Tag  string `yaml:"tag,omitempty" json:"tag,omitempty"`
	Exec string `yaml:"exec,omitempty" json:"exec,omitempty"`

	ConfigPath string            `yaml:"configPath,omitempty" json:"configPath,omitempty"`
	ConfigMap  map[string]string `yaml:"configMap,omitempty" json:"configMap,omitempty"`
	// ConfigRef names a resource of the step's own package as the configuration.
	ConfigRef *ConfigRef `yaml:"configRef,omitempty" json:"configRef,omitempty"`
	// Config is the configuration as YAML, for a function that comes from outside the package.
	// It is never read from or written to a Kptfile.
	Config string `yaml:"-" json:"config,omitempty"`

	// Selectors pick the resources that the function sees; none means all. Exclude then takes some away.
	Selectors []ResourceSelector `yaml:"selectors,omitempty" json:"selectors,omitempty"`
	Exclude   []ResourceSelector `yaml:"exclude,omitempty" json:"exclude,omitempty"`
	// When is a condition in CEL on the list resources, which holds what the function would see.
	// The step runs unless the condition is false.
	When string `yaml:"when,omitempty" json:"when,omitempty"`
}

// ConfigRef names one resource. An empty APIVersion or Namespace fits any.
type ConfigRef struct {
	APIVersion string `yaml:"apiVersion,omitempty" json:"apiVersion,omitempty"`
	Kind       string `yaml:"kind" json:"kind"`
	Name       string `yaml:"name" json:"name"`
	Namespace  string `yaml:"namespace,omitempty" json:"namespace,omitempty"`
}

// ResourceSelector matches the resources that agree with every field that it sets.
type ResourceSelector struct {
	APIVersion  string            `yaml:"apiVersion,omitempty" json:"apiVersion,omitempty"`
	Kind        string            `yaml:"kind,omitempty" json:"kind,omitempty"`
	Name        string            `yaml:"name,omitempty" json:"name,omitempty"`
	Namespace   string            `yaml:"namespace,omitempty" json:"namespace,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty" json:"labels,omitempty"`
	Annotations map[string]string `yaml:"annotations,omitempty" json:"annotations,omitempty"`
}

func cloneFunctions(functions []Function) []Function {
	functions = slices.Clone(functions)
	for i := range functions {
		fn := &functions[i]
		fn.ConfigMap, fn.Selectors, fn.Exclude = maps.Clone(fn.ConfigMap), cloneSelectors(fn.Selectors), cloneSelectors(fn.Exclude)
		if fn.ConfigRef != nil {
			fn.ConfigRef = new(*fn.ConfigRef)
		}
	}
	return functions
}

func cloneSelectors(selectors []ResourceSelector) []ResourceSelector {
	selectors = slices.Clone(selectors)
	for i, selector := range selectors {
		selectors[i].Labels, selectors[i].Annotations = maps.Clone(selector.Labels), maps.Clone(selector.Annotations)
	}
	return selectors
}
