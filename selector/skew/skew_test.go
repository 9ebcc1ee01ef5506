package skew_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/selector/skew"
)

// inventory reads providers written as namespace/name@version, with :watched if not all.
func inventory(text string) []skew.Provider {
	var providers []skew.Provider
	for word := range strings.FieldsSeq(text) {
		p := skew.Provider{Type: skew.Infrastructure}
		word, p.Watches, _ = strings.Cut(word, ":")
		word, p.Version, _ = strings.Cut(word, "@")
		if p.Namespace, p.Name, _ = strings.Cut(word, "/"); p.Name == "core" || p.Name == "cluster-api" {
			p.Type = skew.Core
		}
		providers = append(providers, p)
	}
	return providers
}

func releases(tags ...string) []skew.Release {
	var listed []skew.Release
	for _, release := range selector.Releases(tags...) {
		listed = append(listed, skew.Release{Release: release})
	}
	return listed
}

func twoContracts() skew.Planner {
	metadata := skew.Metadata{
		Series: []skew.Series{{Major: 1, Minor: 1, Contract: "v1beta2"}, {Major: 1, Minor: 0, Contract: "v1beta1"}},
		Releases: append(releases("v1.1.0", "v1.0.0", "v1.0.1-rc.1", "v1", "v1.1.1", "test/v1.1.9"),
			skew.Release{Release: selector.Release{Version: "1.1.1", Withdrawn: true}}),
	}
	return skew.Planner{Metadata: map[string]skew.Metadata{"core": metadata, "docker": metadata}}
}

func summary(err error) string {
	if violation, ok := errors.AsType[*skew.Violation](err); ok {
		return fmt.Sprint(violation.Reason, violation.Providers)
	}
	return fmt.Sprint(err)
}

func TestCheckReturnsEveryViolation(t *testing.T) {
	for text, want := range map[string]string{
		"capi/core@v1.0.0 a/docker@v1.0.0:a b/docker@v1.0.5:b": "",
		"a/docker@v1.0.0": "bad-groups[a/docker]",
		"a/core@v1.0.0 b/core@v1.0.0:b c/docker@v1.0.0:c":                                       "bad-groups[a/core b/core]",
		"capi/core@v1.0.0 a/docker@v1.0.0:a a/docker@v1.0.0:b":                                  "bad-groups[a/docker]",
		"capi/core@v1.0.0 a/docker@v1.0.0 b/docker@v1.0.0:b":                                    "overlap[a/docker b/docker]",
		"capi/core@v1.0.0 a/docker@main:a b/docker@v0.9.0:b":                                    "unknown-version[a/docker] unknown-contract[a/docker b/docker]",
		"capi/core@v1.1.0 a/docker@v1.0.0:a b/docker@v1.0.0:b":                                  "contract-mismatch[a/docker b/docker]",
		"a/core@v1.0.0:a a/docker@v1.1.0:a b/core@v1.1.0:b b/docker@v1.0.0:b c/docker@v1.0.0:c": "bad-groups[c/docker] contract-mismatch[a/docker] contract-mismatch[b/docker]",
	} {
		var got []string
		for _, violation := range twoContracts().Check(inventory(text)) {
			got = append(got, summary(violation))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

func TestPicks(t *testing.T) {
	planner := twoContracts()
	docker := planner.Metadata["docker"]
	docker.Releases = append(releases("v1.2.0", "v0.9.0"), docker.Releases...)
	planner.Metadata["docker"] = docker
	for _, test := range []struct{ group, id, version, want string }{
		{"", "a/docker", "1.0.1-rc.1", "[[{a/docker v1.0.0 v1.0.1-rc.1}]]"},
		{"", "a/docker", "1.0.0", "[]"},
		{"", "z/docker", "v1.0.0", "not-in-group[z/docker]"},
		{"", "a/docker", "latest", "unknown-version[a/docker]"},
		{"", "a/docker", "v1.1.1", "unknown-version[a/docker]"},
		{"", "a/docker", "v1.2.0", "unknown-version[a/docker]"},
		{"", "a/docker", "v0.9.0", "downgrade[a/docker]"},
		{"other/core", "a/docker", "v1.0.0", "unknown-group[capi/core]"},
	} {
		plan, err := planner.Pick(inventory("capi/core@v1.0.0 a/docker@v1.0.0"), test.group, map[string]string{test.id: test.version})
		got := summary(err)
		if err == nil {
			got = fmt.Sprint(plan.Hops)
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"a/core@v1.0.0:a a/docker@v1.0.0:a b/core@v1.0.0:b": "shared-crds core",
		"a/core@v1.0.0 a/docker@v1.0.0:a b/docker@v1.0.0:b": "",
		"a/core@v1.0.0 a/docker@v1.0.0:a b/docker@v1.0.0:a": "overlap",
		"a/core@v0.3.0:a a/docker@v1.0.0:a":                 "unknown-contract core",
	} {
		plan, err := twoContracts().Plan(inventory(text), "a/core", "v1beta2")
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var got []string
		for _, warning := range plan.Warnings {
			got = append(got, strings.TrimSpace(string(warning.Reason)+" "+warning.Name))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

// oneMinorEach returns metadata in which v1.i.0 is on the contract that the ith letter names.
func oneMinorEach(contracts string, maxStep uint64) skew.Metadata {
	metadata := skew.Metadata{MaxMinorStep: maxStep}
	for i, contract := range contracts {
		metadata.Releases = append(metadata.Releases, skew.Release{Release: selector.Release{Version: modelVersion(i)}, Contract: string(contract)})
	}
	return metadata
}

func TestBlockedPlanNamesOnlyWhoBlocks(t *testing.T) {
	for want, metadata := range map[string]map[string]skew.Metadata{
		// x has no release for the contract in between.
		"no-path[n/x]": {"core": oneMinorEach("abd", 1), "x": oneMinorEach("ad", 0), "y": oneMinorEach("abd", 0), "z": oneMinorEach("abd", 0)},
		// The core can go by b or by c. One needs the first and one the second.
		"no-path[n/x n/z]": {"core": oneMinorEach("abcd", 2), "x": oneMinorEach("abd", 0), "y": oneMinorEach("abcd", 0), "z": oneMinorEach("acd", 0)},
	} {
		_, err := skew.Planner{Metadata: metadata}.Plan(inventory("n/core@v1.0.0 n/x@v1.0.0 n/y@v1.0.0 n/z@v1.0.0"), "", "d")
		if got := summary(err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestManyContractsAndTenants(t *testing.T) {
	metadata := oneMinorEach("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN", 3)
	providers := inventory("n/core@v1.0.0")
	for i := range 1000 {
		providers = append(providers, inventory(fmt.Sprintf("t%d/docker@v1.0.0:t%[1]d", i))...)
	}
	plan, err := skew.Planner{Metadata: map[string]skew.Metadata{"core": metadata, "docker": metadata}}.Plan(providers, "", "N")
	if err != nil || len(plan.Hops) != 13 || len(plan.Hops[12]) != 1001 {
		t.Fatalf("want 13 hops of everyone: %v", err)
	}
}

func storedPlan(t *testing.T) *skew.Plan {
	content, err := os.ReadFile("testdata/plan-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var plan skew.Plan
	if err := json.Unmarshal(content, &plan); err != nil {
		t.Fatal(err)
	}
	return &plan
}

func TestStoredPlanOpens(t *testing.T) {
	want, err := twoContracts().Plan(inventory("capi/core@v1.0.0 b/docker@v1.0.0:b a/docker@v1.0.0:a"), "", "v1beta2")
	if diff := cmp.Diff(want, storedPlan(t)); diff != "" || err != nil {
		t.Errorf("%v (-planned +stored):\n%s", err, diff)
	}
}

func TestRemaining(t *testing.T) {
	for text, want := range map[string]string{
		"capi/core@v1.1.0 a/docker@v1.1.0:a b/docker@v1.0.0:b":                   "[{b/docker v1.0.0 v1.1.0}]",
		"capi/core@v1.1.0 a/docker@v1.1.0:a b/docker@v1.1.0:b":                   "[]",
		"capi/core@v1.0.0 a/docker@v1.0.0:a b/docker@v1.1.0:b":                   "stale[b/docker]",
		"capi/core@v1.0.5 a/docker@v1.0.0:a b/docker@v1.0.0:b":                   "stale[capi/core]",
		"capi/core@v1.0.0 a/docker@v1.0.0:a":                                     "stale[b/docker]",
		"capi/core@v1.0.0 a/docker@v1.0.0:a b/docker@v1.0.0:c":                   "stale[b/docker]",
		"capi/core@v1.0.0 a/docker@v1.0.0:a b/docker@v1.0.0:b c/docker@v1.0.0:c": "stale[c/docker]",
		"new/core@v1.0.0": "stale[a/docker b/docker capi/core]",
	} {
		steps, err := storedPlan(t).Remaining(inventory(text))
		if got := fmt.Sprint(steps); err == nil && got != want || err != nil && summary(err) != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
	for want, spoil := range map[string]func(*skew.Plan){
		"format 2":               func(p *skew.Plan) { p.Format = 2 },
		"moves a/docker from v9": func(p *skew.Plan) { p.Hops[0][1].From = "v9" },
		"no-release":             func(p *skew.Plan) { p.Blocked = &skew.Violation{Reason: skew.NoRelease} },
	} {
		plan := storedPlan(t)
		spoil(plan)
		if _, err := plan.Remaining(plan.Providers); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRealProviders(t *testing.T) {
	planner := skew.Planner{Metadata: map[string]skew.Metadata{}, Compatible: map[string][]string{"v1beta2": {"v1beta1"}}}
	read := func(name, file string) []byte {
		content, err := os.ReadFile(testenv.Shared(t, "data", "versions", "providers", name, file))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	for name, maxStep := range map[string]uint64{"cluster-api": 3, "infrastructure-aws": 0, "infrastructure-vsphere": 0} {
		series, err := skew.ParseMetadata("metadata.yaml", read(name, "metadata.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		planner.Metadata[name] = skew.Metadata{Series: series, Releases: releases(strings.Fields(string(read(name, "tags.txt")))...), MaxMinorStep: maxStep}
	}
	if _, err := skew.ParseMetadata("metadata.yaml", read("cluster-api", "metadata-at-v0.3.25.yaml")); err != nil {
		t.Errorf("metadata without a kind: %v", err)
	}

	providers := inventory("capi-system/cluster-api@v1.0.0 capa-system/infrastructure-aws@v1.0.0 capv-system/infrastructure-vsphere@v1.0.1")
	plan, err := planner.Plan(providers, "", "v1beta2")
	if err != nil {
		t.Fatal(err)
	}
	for _, hop := range plan.Hops {
		t.Log(hop)
		for _, step := range hop {
			providers[slices.IndexFunc(providers, func(p skew.Provider) bool { return p.ID() == step.Provider })].Version = step.To
		}
		if violations := planner.Check(providers); len(violations) > 0 {
			t.Errorf("after %v: %v", hop, violations)
		}
	}
	want := inventory("capi-system/cluster-api@v1.14.0 capa-system/infrastructure-aws@v2.11.1 capv-system/infrastructure-vsphere@v1.16.1")
	if !slices.Equal(providers, want) || len(plan.Hops) != 5 {
		t.Errorf("%d hops end at %v", len(plan.Hops), providers)
	}
}

func TestProviderOf(t *testing.T) {
	kptfile := func(without string) *regraft.Kptfile {
		annotations := map[string]string{"regraft/contract": "v1", "regraft/provider-type": "AddonProvider", "regraft/namespace": "a", "regraft/watched-namespace": "b"}
		delete(annotations, without)
		return &regraft.Kptfile{Annotations: annotations, Lock: regraft.Lock{Ref: regraft.Ref{Repo: "r.git", Directory: "/addons/helm", Version: "addons/helm/v1.2.0"}}}
	}
	want := skew.Provider{Namespace: "a", Name: "helm", Type: skew.Addon, Version: "v1.2.0", Watches: "b", Contract: "v1"}
	if got, err := skew.ProviderOf(kptfile("")); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, annotation := range []string{"regraft/contract", "regraft/provider-type", "regraft/namespace"} {
		if _, err := skew.ProviderOf(kptfile(annotation)); !strings.Contains(fmt.Sprint(err), annotation) {
			t.Errorf("without %s: %v", annotation, err)
		}
	}
}
