package porchupgrade

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/internal/testing/porchtest/cluster"
	"github.com/regraft/regraft/porchclient"
)

// startController runs one under the shipped RBAC, and returns a way to kill it.
func startController(t *testing.T, c *cluster.Cluster, flags ...string) (kill func()) {
	kubeconfig := porchtest.WriteKubeconfig(t, c.Controller(), "porchupgrade")
	cmd := command(t, append([]string{"controller", "--kubeconfig", kubeconfig, "--namespaces", c.Namespace, "--qps", "1000"}, flags...)...)
	var log strings.Builder
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait()
		if strings.Contains(log.String(), "forbidden") {
			t.Error("the shipped RBAC is not enough")
		}
		if t.Failed() {
			t.Log(log.String())
		}
	})
	return func() { _ = cmd.Process.Kill() }
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func get(t *testing.T, url string) string {
	reply, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func TestControllerUpgradesAFleet(t *testing.T) { testFleet(t, cluster.Start(t), 200) }

// Porch reads a whole repository again for each write, so 200 packages would take it a quarter of an hour.
func TestRealPorchControllerUpgradesAFleet(t *testing.T) { testFleet(t, cluster.Real(t), 30) }

func testFleet(t *testing.T, c *cluster.Cluster, packages int32) {
	c.Fleet(twoReleases, porchtest.Numbered(int(packages))...)
	killLeader := startController(t, c, "--lease-duration", "6s")
	document, err := os.ReadFile("../../../examples/porchupgrade/upgrade.yaml")
	if err != nil {
		t.Fatal(err)
	}
	c.Apply(string(document))
	c.Await("progress", func() (string, bool) {
		row := c.Columns("web")
		return fmt.Sprint(row), row["State"] == "Upgrading" && row["Total"] == fmt.Sprint(packages) && row["Drafted"] != "0"
	})
	startController(t, c, "--lease-duration", "6s")
	killLeader()
	if published := c.Upgrade("web").Status.Counts.Published; published == packages {
		t.Fatal("the leader was done before it was killed")
	}
	c.AwaitUpgrade("web", "Complete", packages)

	c.Publish(c.Create(porchclient.Draft{Repository: "deployments", Package: "late", Workspace: "initial"}, porchtest.Clone("blueprints.web.v1")))
	c.AwaitUpgrade("web", "Complete", packages+1)
	histories := map[string][]string{}
	for _, rev := range c.Revisions("") {
		histories[rev.Spec.Package] = append(histories[rev.Spec.Package], fmt.Sprint(rev.Spec.Number, rev.Spec.Lifecycle, rev.Status.Upstream.Git.Ref))
	}
	for name, history := range histories {
		if slices.Sort(history); fmt.Sprint(history) != "[1Publishedweb/v1 2Publishedweb/v2]" {
			t.Errorf("%s has the revisions %v", name, history)
		}
	}
	if row := c.Columns("web"); len(histories) != int(packages)+1 || row["Published"] != fmt.Sprint(packages+1) || row["Target"] != "v2" {
		t.Errorf("kubectl would show %v for %d packages", row, len(histories))
	}
}

func TestControllerFollowsTheSpec(t *testing.T) {
	c := cluster.Start(t)
	c.Fleet(twoReleases, porchtest.Package{Name: "canary"}, porchtest.Package{Name: "prod", Edit: porchtest.Production})
	for want, spec := range map[string]string{
		"exactly one of list":          "targetPackages: {list: [a], parentPackage: b}, targetVersion: v2",
		"exactly one of targetVersion": ofWeb,
		"spec.strategy":                ofWeb + "targetVersion: v2, strategy: rebase",
	} {
		wantText(t, fmt.Sprint(c.TryApply(upgradeDocument("bad", spec))), want)
	}
	metrics, health := freeAddress(t), freeAddress(t)
	startController(t, c, "--guardrails-configmap", "guardrails", "--interval", "200ms", "--metrics-bind-address", metrics, "--health-probe-bind-address", health)
	setGuardrails := func(rules string) {
		c.Apply("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: guardrails, namespace: porchupgrade}\n" +
			"data: {guardrails.yaml: '{apiVersion: regraft/v1, kind: Guardrails, rules: [" + rules + "]}'}")
	}
	apply := func(spec, reason string) {
		t.Helper()
		c.Apply(upgradeDocument("web", ofWeb+spec))
		c.AwaitUpgrade("web", reason, 2)
	}
	wantRevisions := func(want int) {
		t.Helper()
		if got := len(c.Revisions("")); got != want {
			t.Fatalf("got %d revisions, want %d", got, want)
		}
	}

	c.Apply(upgradeDocument("web", ofWeb+"targetVersion: v2"))
	c.AwaitUpgrade("web", "Retrying", 0)
	setGuardrails(`{name: no-config, expression: object.metadata.name != "web-config"}`)
	wantText(t, c.AwaitUpgrade("web", "NeedsAttention", 2).Status.Packages[0].Reason, "no-config")
	apply("targetVersion: v2, planOnly: true", "Planned")
	setGuardrails("")
	apply("targetVersion: v2, suspend: true", "Suspended")
	wantRevisions(2)

	const inWaves = "targetVersion: latest, waves: [{name: first, packages: [canary]}]"
	apply(inWaves, "AwaitingApproval")
	wantRevisions(3)
	apply(inWaves+", approval: Automatic", "NeedsAttention")
	id := strings.TrimPrefix(c.Upgrade("web").Status.Packages[1].Reason, "awaits a decision on ")
	apply(inWaves+", approval: Automatic, decisions: [{id: '"+id+"', keep: local}]", "Complete")
	wantRevisions(4)

	c.Release("third", porchtest.WebV3)
	c.Await("the new release", func() (string, bool) {
		revisions := c.Revisions("prod")
		return fmt.Sprint(revisions), len(revisions) == 3 && !slices.ContainsFunc(revisions, func(rev porchapi.Revision) bool { return rev.Spec.Lifecycle != regraft.Published })
	})
	apply("targetVersion: v2, approval: Automatic", "Complete")
	wantRevisions(8)
	wantText(t, c.Files(c.Upgrade("web").Status.Packages[1].Revision)["deployment.yaml"], "nginx:1.27", "512Mi")

	version, lists := c.Upgrade("web").ResourceVersion, 0
	c.Requests()
	c.Await("idle reconciles", func() (string, bool) {
		requests := c.Requests()
		if writes := porchtest.Writes(requests); len(writes) > 0 {
			t.Errorf("with nothing changed, it sent %v", writes)
		}
		lists += strings.Count(fmt.Sprint(requests), "GET packagerevisions")
		return fmt.Sprint(lists), lists > 10
	})
	if c.Upgrade("web").ResourceVersion != version {
		t.Error("with nothing changed, it wrote the status")
	}
	wantText(t, get(t, "http://"+metrics+"/metrics"), `regraft_upgrade_packages{namespace="demo",status="Published",upgrade="web"} 2`)
	wantText(t, get(t, "http://"+health+"/readyz"), "ok")
	wantText(t, fmt.Sprint(c.Events()), "Complete", "NeedsAttention")

	undo := func() error {
		_, err := take(t, upgradeDocument("web", ofWeb+"targetVersion: v2"), "undo", "--kubeconfig", porchtest.WriteKubeconfig(t, c.Admin, c.Namespace))
		return err
	}
	if err := undo(); !errors.Is(err, porchclient.ErrActive) {
		t.Errorf("undo of an active upgrade: got %v, want ErrActive", err)
	}
	if err := c.Kube.Delete(t.Context(), c.Upgrade("web")); err != nil {
		t.Fatal(err)
	}
	wantRevisions(8)
	if err := undo(); err != nil {
		t.Error(err)
	}
	wantRevisions(10)
}
