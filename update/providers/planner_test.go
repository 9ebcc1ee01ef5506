package providers_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/selector/skew"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/providers"
)

// release publishes a provider's package. Each annotation is a line without the prefix "regraft/".
func release(repo *gittest.Repo, name, version string, annotations ...string) {
	kind := skew.Infrastructure
	if name == "core" {
		kind = skew.Core
	}
	annotations = append(annotations, "provider-type: "+string(kind), "namespace: system")
	repo.Release(name, version, map[string]string{
		"Kptfile": "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: " + name + "\n  annotations:\n    regraft/" +
			strings.Join(annotations, "\n    regraft/") + "\n",
		"settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  region: default\n  image: " + version + "\n",
	})
}

// planFor returns the plans for a core and docker, both on v1.0.0, as lines of text.
func planFor(t *testing.T, repo *gittest.Repo, core string) []string {
	inventory := []skew.Provider{
		{Namespace: "n", Name: core, Type: skew.Core, Version: "v1.0.0"},
		{Namespace: "n", Name: "docker", Type: skew.Infrastructure, Version: "v1.0.0"},
	}
	upstreams := map[string]regraft.Ref{core: {Repo: repo.Dir, Directory: core}, "docker": {Repo: repo.Dir, Directory: "docker"}}
	planner, err := providers.NewPlanner(t.Context(), gitrepo.NewSource(), inventory, upstreams)
	if err != nil {
		t.Fatal(err)
	}
	plans, err := planner.Plans(inventory)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, plan := range plans {
		lines = append(lines, fmt.Sprint(plan.Contract, " ", plan.Hops, " ", plan.Blocked))
	}
	for _, warning := range plans[0].Warnings {
		lines = append(lines, fmt.Sprint(warning.Reason, " ", warning.Name, " ", warning.Version))
	}
	return lines
}

func TestReleasesFromKptfiles(t *testing.T) {
	repo := gittest.New(t)
	release(repo, "core", "v1.0.0", "contract: a")
	release(repo, "core", "v1.1.0", "contract: a")
	release(repo, "core", "v1.2.0", "contract: b", "accepts-contracts: z, a", "max-minor-step: 1")
	release(repo, "docker", "v1.0.0", "contract: a")
	release(repo, "docker", "v1.5.0", "contract: a")
	release(repo, "docker", "v1.5.1", "contract: a")
	release(repo, "docker", "v2.0.0", "contract: a", `previous-version: ">=1.5"`, "withdrawn-versions: 1.5.1")
	release(repo, "docker", "v2.0.1", "contract: a", "previous-version: soon")
	repo.Release("docker", "v2.0.2", map[string]string{"Kptfile": "a: ["})
	repo.Tag("docker/v3.0.0", repo.Commit("empty", "", map[string]string{"README": ""}))
	want := []string{
		"a [[{n/core v1.0.0 v1.1.0} {n/docker v1.0.0 v1.5.0}] [{n/docker v1.5.0 v2.0.0}]] <nil>",
		"b [[{n/core v1.0.0 v1.1.0} {n/docker v1.0.0 v1.5.0}] [{n/core v1.1.0 v1.2.0} {n/docker v1.5.0 v2.0.0}]] <nil>",
		"no-series docker v2.0.1", "no-series docker v2.0.2", "no-series docker v3.0.0",
	}
	if diff := cmp.Diff(want, planFor(t, repo, "core")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestReleasesFromClusterctlMetadata(t *testing.T) {
	metadata := func(contracts map[int]string) map[string]string {
		text := "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nreleaseSeries:\n"
		for minor, contract := range contracts {
			text += fmt.Sprintf("- {major: 1, minor: %d, contract: %s}\n", minor, contract)
		}
		return map[string]string{"metadata.yaml": text}
	}
	repo := gittest.New(t)
	for _, version := range []string{"v1.0.0", "v1.3.0", "v1.4.0"} {
		repo.Release("cluster-api", version, metadata(map[int]string{0: "v1beta1", 3: "v1beta1", 4: "v1beta2"}))
	}
	repo.Release("docker", "v1.0.0", metadata(map[int]string{0: "v1beta1"}))
	repo.Release("docker", "v1.1.0", metadata(map[int]string{1: "v1beta2"}))      // forgets the series before it
	repo.Release("docker", "v1.2.0-rc.0", metadata(map[int]string{1: "v1beta2"})) // forgets its own
	want := []string{
		"v1beta1 [[{n/cluster-api v1.0.0 v1.3.0}]] <nil>",
		"v1beta2 [[{n/cluster-api v1.0.0 v1.3.0}] [{n/cluster-api v1.3.0 v1.4.0} {n/docker v1.0.0 v1.1.0}]] <nil>",
		"no-series docker v1.2.0-rc.0",
	}
	if diff := cmp.Diff(want, planFor(t, repo, "cluster-api")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUpstreamThatCannotBeRead(t *testing.T) {
	inventory := []skew.Provider{{Namespace: "n", Name: "core", Type: skew.Core, Version: "v1.0.0"}}
	for want, upstreams := range map[error]map[string]regraft.Ref{
		regraft.ErrNotFound:    nil,
		regraft.ErrUnreachable: {"core": {Repo: filepath.Join(t.TempDir(), "gone.git")}},
	} {
		if _, err := providers.NewPlanner(t.Context(), gitrepo.NewSource(), inventory, upstreams); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
