package skew_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector/skew"
)

const (
	kubectlOutput = `apiVersion: v1
kind: List
items:
- apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
  kind: Provider
  metadata: {name: cluster-api, namespace: capi-system, uid: "1"}
  providerName: cluster-api
  type: CoreProvider
  version: v1.0.0
- apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
  kind: Provider
  metadata: {name: infrastructure-aws, namespace: a}
  providerName: aws
  type: InfrastructureProvider
  version: v1.0.0
  watchedNamespace: a
metadata: {resourceVersion: ""}
`
	metadataYAML = `apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
- {major: 1, minor: 1, contract: v1beta2}
- {major: 1, minor: 0, contract: v1beta1}
`
)

func asPeopleSaveIt(text string) map[string][]byte {
	utf16LE, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	return map[string][]byte{
		"clean":           []byte(text),
		"CRLF and a BOM":  []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")),
		"empty documents": []byte("---\n# nothing\n---\n" + text + "...\n---\n"),
		"UTF-16":          utf16LE,
	}
}

func TestParseAsPeopleSaveIt(t *testing.T) {
	for name, content := range asPeopleSaveIt(kubectlOutput) {
		got, err := skew.ParseInventory("providers.yaml", content)
		if !slices.Equal(got, inventory("capi-system/cluster-api@v1.0.0 a/infrastructure-aws@v1.0.0:a")) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	for name, content := range asPeopleSaveIt(metadataYAML) {
		if got, err := skew.ParseMetadata("metadata.yaml", content); fmt.Sprint(got) != "[{1 1 v1beta2} {1 0 v1beta1}]" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	check := func(err error, want string) {
		t.Helper()
		if fault, ok := errors.AsType[*regraft.FileError](err); !ok || fault.Path != "f.yaml" || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for content, want := range map[string]string{
		"":                      "lists no providers",
		"kind: List\nitems: []": "lists no providers",
		"NAMESPACE NAME AGE":    "not a Kubernetes object",
		metadataYAML:            `the kind "Metadata"`,
		"kind: [":               "f.yaml:1: invalid YAML",
		"kind: *unquoted":       "an alias refers to no anchor",
		strings.Replace(kubectlOutput, "  type: CoreProvider\n", "", 1): `"cluster-api" lacks`,
	} {
		_, err := skew.ParseInventory("f.yaml", []byte(content))
		check(err, want)
	}
	for content, want := range map[string]string{
		"":            "no releaseSeries",
		kubectlOutput: `apiVersion is "v1"`,
		metadataYAML + "- {major: 1, minor: 0, contract: v1}":  "1.0 needs exactly one contract",
		metadataYAML + "- {major: 2, minor: 0}":                "2.0 needs exactly one contract",
		metadataYAML + "- {major: -1, minor: 0, contract: v1}": "line 6",
	} {
		_, err := skew.ParseMetadata("f.yaml", []byte(content))
		check(err, want)
	}
}

func FuzzParseAndPlan(f *testing.F) {
	f.Add([]byte(kubectlOutput), []byte(metadataYAML))
	f.Fuzz(func(t *testing.T, inventoryFile, metadataFile []byte) {
		providers, _ := skew.ParseInventory("providers.yaml", inventoryFile)
		series, _ := skew.ParseMetadata("metadata.yaml", metadataFile)
		metadata := skew.Metadata{Series: series, Releases: releases("v1.0.0", "v1.0.1", "v1.1.0", "v1.2.0"), MaxMinorStep: 1}
		plans, _ := skew.Planner{Metadata: map[string]skew.Metadata{"cluster-api": metadata, "infrastructure-aws": metadata}}.Plans(providers)
		for _, plan := range plans {
			if steps, err := plan.Remaining(providers); plan.Blocked == nil && (err != nil || !slices.Equal(steps, slices.Concat(plan.Hops...))) {
				t.Errorf("the plan %v does not fit its own inventory: %v, %v", plan.Hops, steps, err)
			}
		}
	})
}
