package porchupgrade

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/internal/testing/porchtest/cluster"
	"github.com/regraft/regraft/porchclient"
)

// kustomizationCRD stands in for Flux's. It has no status subresource, so that the test can play Flux in one write.
const kustomizationCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec:
  group: kustomize.toolkit.fluxcd.io
  names: {kind: Kustomization, plural: kustomizations}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

const rolloutSpec = ofWeb + `approval: Automatic, targetVersion: v1,
  versions: [{packages: [prod], version: v2}, {packages: [prod, "canary*"], version: latest}],
  waves: [{name: first, packages: ["canary*"], soak: %s, gates: [
    {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, selector: {matchLabels: {wave: first}}, condition: Ready}]}]`

func TestControllerRollsOut(t *testing.T) {
	c := cluster.Start(t)
	c.Fleet(twoReleases, porchtest.Package{Name: "canary"}, porchtest.Package{Name: "other"}, porchtest.Package{Name: "prod"})
	c.Release("third", porchtest.WebV3)
	versions := func() string {
		latest, numbers := map[string]string{}, map[string]int{}
		for _, rev := range c.Revisions("") {
			if name := rev.Spec.Package; rev.Spec.Lifecycle != regraft.Published {
				latest[name], numbers[name] = "a draft", 1000
			} else if rev.Spec.Number > numbers[name] {
				latest[name], numbers[name] = strings.TrimPrefix(rev.Status.Upstream.Git.Ref, "web/"), rev.Spec.Number
			}
		}
		return strings.TrimPrefix(fmt.Sprint(latest), "map")
	}
	awaitVersions := func(want string) {
		t.Helper()
		c.Await(want, func() (string, bool) { got := versions(); return got, got == want })
	}
	const held = "[canary:v3 other:v1 prod:v1]"
	awaitGate := func(text string) {
		t.Helper()
		c.Await(text, func() (string, bool) {
			waitingFor := c.AwaitUpgrade("web", "WaitingForGate", 3).Status.WaitingFor
			return waitingFor, strings.Contains(waitingFor, text)
		})
		wantText(t, versions(), held)
	}
	setHealth := func(name, wave, condition string) {
		document := fmt.Sprintf("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, labels: {wave: %s}}\n"+
			"status: {conditions: [{type: Ready, %s}]}", name, wave, condition)
		c.Await("the new kind", func() (string, bool) { err := c.TryApply(document); return fmt.Sprint(err), err == nil })
	}

	kill := startController(t, c, "--interval", "300ms", "--lease-duration", "3s")
	c.Apply(upgradeDocument("web", fmt.Sprintf(rolloutSpec, "1h")))
	soaking := c.AwaitUpgrade("web", "Soaking", 3).Status.WaitingFor
	wantText(t, soaking, "the wave first soaks until")
	wantText(t, versions(), held)

	// The next controller has only the cluster to go by. The new generation shows that the status is its own.
	kill()
	time.Sleep(time.Second) // so that a soak that started again would end in another second
	c.Apply(upgradeDocument("web", fmt.Sprintf(rolloutSpec, "60m")))
	startController(t, c, "--interval", "300ms", "--lease-duration", "3s")
	if again := c.AwaitUpgrade("web", "Soaking", 3).Status.WaitingFor; again != soaking {
		t.Errorf("before the restart %q, and after it %q", soaking, again)
	}

	c.Apply(upgradeDocument("web", fmt.Sprintf(rolloutSpec, "1s")))
	awaitGate("cannot list Kustomization")
	c.Apply(kustomizationCRD)
	setHealth("elsewhere", "last", `status: "True"`)
	awaitGate("finds no Kustomization")
	setHealth("canary", "first", `status: "False", reason: HealthCheckFailed`)
	awaitGate("canary (False HealthCheckFailed)")
	setHealth("canary", "first", `status: "True", observedGeneration: 1`)
	awaitGate("an earlier generation")
	setHealth("canary", "first", `status: "True", errorSummary: {totalCount: 1}`)
	awaitGate("reports errors")
	setHealth("canary", "first", `status: "True"`)
	if status := c.AwaitUpgrade("web", "Complete", 3).Status; status.WaitingFor != "" {
		t.Errorf("it is complete, and waits for %q", status.WaitingFor)
	}
	wantText(t, versions(), "[canary:v3 other:v1 prod:v2]")

	c.Release("fourth", porchtest.WebV3.With("README.md", "", "More.\n"))
	c.Publish(c.Create(porchclient.Draft{Repository: "deployments", Package: "canary-2", Workspace: "initial"}, porchtest.Clone("blueprints.web.v1")))
	awaitVersions("[canary:v4 canary-2:v4 other:v1 prod:v2]")
}

func TestCascadeThroughPorch(t *testing.T) {
	p := porchtest.New(t)
	p.Fleet(twoReleases, porchtest.Package{Name: "eu"})
	p.Publish(p.Create(porchclient.Draft{Repository: "deployments", Package: "paris", Workspace: "initial"}, porchtest.Clone("deployments.eu.initial")))
	document := upgradeDocument("web", "targetPackages: {parentPackage: web, descendants: true}, targetVersion: v2, approval: Automatic")
	for _, step := range [][2]string{{"plan", "2 pending"}, {"apply", "2 published"}, {"apply", "2 published"}, {"undo", "2 undone"}} {
		output, err := take(t, document, step[0], "--kubeconfig", p.Kubeconfig())
		if err != nil {
			t.Fatal(err, output)
		}
		wantText(t, output, step[1])
	}
	var history []string
	for _, rev := range p.Revisions("paris") {
		history = append(history, fmt.Sprint(rev.Spec.Number, rev.Status.Upstream.Git.Ref))
	}
	wantText(t, fmt.Sprint(len(history), history), "3 [", "1eu/v1", "2eu/v2", "3eu/v1")
}
