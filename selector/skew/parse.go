package skew

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlstream"
)

const clusterctlGroup = "clusterctl.cluster.x-k8s.io/"

// ParseMetadata reads the series from clusterctl's metadata.yaml. The name is for errors.
func ParseMetadata(name string, content []byte) ([]Series, error) {
	var series []Series
	contracts := map[Series]string{}
	err := eachDocument(name, content, func(node *yaml.Node) error {
		var document struct {
			APIVersion    string `yaml:"apiVersion"`
			ReleaseSeries []struct {
				Major, Minor uint64
				Contract     string
			} `yaml:"releaseSeries"`
		}
		if err := node.Decode(&document); err != nil {
			return err
		}
		if !strings.HasPrefix(document.APIVersion, clusterctlGroup) {
			return fmt.Errorf("apiVersion is %q; clusterctl's metadata has %sv1alpha3", document.APIVersion, clusterctlGroup)
		}
		for _, listed := range document.ReleaseSeries {
			key := Series{Major: listed.Major, Minor: listed.Minor}
			if earlier, known := contracts[key]; listed.Contract == "" || known && earlier != listed.Contract {
				return fmt.Errorf("the series %d.%d needs exactly one contract", listed.Major, listed.Minor)
			}
			contracts[key], series = listed.Contract, append(series, Series(listed))
		}
		return nil
	})
	if err == nil && len(series) == 0 {
		err = &regraft.FileError{Path: name, Err: errors.New("has no releaseSeries; list each with its major, minor and contract")}
	}
	if err != nil {
		return nil, err
	}
	return series, nil
}

type providerObject struct {
	Kind             string
	Metadata         struct{ Name, Namespace string }
	Type             Type
	Version          string
	WatchedNamespace string `yaml:"watchedNamespace"`
}

// ParseInventory reads the output of "kubectl get providers -A -o yaml", as a list or as single
// documents, in YAML or JSON. The name is for errors.
func ParseInventory(name string, content []byte) ([]Provider, error) {
	const advice = `save the output of "kubectl get providers.clusterctl.cluster.x-k8s.io -A -o yaml"`
	var inventory []Provider
	err := eachDocument(name, content, func(node *yaml.Node) error {
		var document struct {
			Object providerObject `yaml:",inline"`
			Items  []providerObject
		}
		if err := node.Decode(&document); err != nil {
			return err
		}
		if !strings.HasSuffix(document.Object.Kind, "List") {
			document.Items = []providerObject{document.Object}
		}
		for _, item := range document.Items {
			if item.Kind != "Provider" && document.Object.Kind != "ProviderList" {
				return fmt.Errorf("holds the kind %q, and not Provider; %s", item.Kind, advice)
			}
			if item.Metadata.Name == "" || item.Metadata.Namespace == "" || item.Type == "" || item.Version == "" {
				return fmt.Errorf("the Provider %q lacks a name, namespace, type or version; %s", item.Metadata.Name, advice)
			}
			inventory = append(inventory, Provider{
				Namespace: item.Metadata.Namespace, Name: item.Metadata.Name,
				Type: item.Type, Version: item.Version, Watches: item.WatchedNamespace,
			})
		}
		return nil
	})
	if err == nil && len(inventory) == 0 {
		err = &regraft.FileError{Path: name, Err: errors.New("lists no providers; " + advice)}
	}
	if err != nil {
		return nil, err
	}
	return inventory, nil
}

// eachDocument visits the documents that are not empty.
func eachDocument(name string, content []byte, visit func(*yaml.Node) error) error {
	if len(content) > regraft.MaxFileSize {
		return &regraft.FileError{Path: name, Err: fmt.Errorf("%w: a file may have %d MiB", regraft.ErrTooLarge, regraft.MaxFileSize>>20)}
	}
	return yamlstream.Visit(name, string(content), func(document *yaml.Node) error {
		for _, root := range document.Content {
			var err error
			if root.Kind == yaml.MappingNode {
				err = visit(root)
			} else if root.Tag != "!!null" {
				err = errors.New("is not a Kubernetes object in YAML or JSON")
			}
			if err != nil {
				return &regraft.FileError{Path: name, Line: root.Line, Err: err}
			}
		}
		return nil
	})
}
