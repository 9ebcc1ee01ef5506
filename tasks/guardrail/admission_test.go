package guardrail_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
)

const clusterRules = "rules:\n" + rootRule + `- name: pinned
  selectors: [{apiVersion: v1, kind: Pod}]
  exclude: [{labels: {example.com/tier: dev}}, {annotations: {note: 'd"ev'}}, {name: debug, namespace: default}]
  expression: |
    object.spec.containers.all(c, c.image.contains(":") && !c.image.lowerAscii().endsWith(":latest")) // a comment
- name: few
  selectors: [{kind: Deployment}, {annotations: {scaled: "yes"}}]
  expression: object.spec.replicas <= 3.0
  message: |
    has too
    many replicas
- name: known-keys
  selectors: [{kind: ConfigMap, namespace: default}]
  expression: object.?data.orValue({}).all(key, value, sets.contains(["a", "day"], [key]) && value.matches("^[0-9-]+$"))
- name: no-admin
  selectors: [{kind: ClusterRole}]
  expression: object.?rules.orValue([]).all(r, !("*" in r.verbs))
- name: small
  selectors: [{kind: Pod, name: sized}]
  expression: |
    object.spec.containers.all(c,
      quantity(c.resources.limits.memory).isLessThan(quantity("1Gi")) && quantity(c.resources.limits.cpu).isLessThan(quantity("2")))
- name: nowhere
  expression: object.metadata.name != "forbidden"
`

func clusterObjects() map[string][]string {
	pod := func(metadata, spec, image string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {namespace: default, %s}\nspec:\n  %s\n  containers: [{name: c, image: '%s'}]", metadata, spec, image)
	}
	deployment := func(replicas string) string {
		return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a, namespace: default}\nspec: {replicas: " + replicas +
			", selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}"
	}
	config := func(metadata, data string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {" + metadata + "}\ndata: " + data
	}
	role := func(name, verb string) string {
		return "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: " + name + "}\nrules: [{apiGroups: [''], resources: [pods], verbs: ['" + verb + "']}]"
	}
	sized := func(limits string) string {
		return strings.Replace(pod("name: sized", "", "i:1"), "name: c,", "name: c, resources: {limits: {"+limits+"}},", 1)
	}
	const here = "name: a, namespace: default"
	return map[string][]string{
		"": {
			pod("name: a", "", "i:1"), pod("name: a", "hostNetwork: off", "i:1"), pod("name: a", "hostNetwork: null", "i:1"),
			pod("name: debug", "", "i"), pod("name: a, labels: {example.com/tier: dev}", "", "i"), pod(`name: a, annotations: {note: 'd"ev'}`, "", "i"),
			pod("name: a", "<<: {hostNetwork: true}\n  hostNetwork: false", "i:1"),
			deployment("3"), deployment("0x2"), config(here, "{day: 2024-01-01}"), config(here, ""),
			config("name: a, namespace: kube-public", "{b: c}"), role("a", "get"),
			sized("memory: 1023Mi, cpu: 1"), sized("memory: 1G, cpu: 1.5"), sized("memory: 1000, cpu: 500m"),
		},
		"no-host-network": {
			pod("name: a", "hostNetwork: true", "i:1"), pod("name: debug", "hostNetwork: Yes", "i"), pod("name: a", "<<: {hostNetwork: true}", "i:1"),
			pod("name: a, annotations: {config.kubernetes.io/local-config: 'true'}", "hostNetwork: true", "i:1"),
		},
		"pinned":     {pod("name: a", "", "i"), pod("name: a, labels: {example.com/tier: prod}", "", "i:LATEST")},
		"few":        {deployment("4"), deployment("010"), config(here+", annotations: {scaled: 'yes'}", "{}")},
		"known-keys": {config(here, "{b: '1'}"), config(here, "{a: x}")},
		"small":      {sized("memory: 1024Mi, cpu: 1"), sized("memory: 1Mi, cpu: 2")},
		"no-admin":   {role("a", "*")},
		"nowhere":    {role("forbidden", "get"), "apiVersion: v1\nkind: Namespace\nmetadata: {name: forbidden}"},
	}
}

type cluster struct {
	config   *rest.Config
	client   client.Client
	warnings []string
}

func (c *cluster) HandleWarningHeader(_ int, _, text string) { c.warnings = append(c.warnings, text) }

func startCluster(t *testing.T) *cluster {
	env := &envtest.Environment{BinaryAssetsDirectory: testenv.KubeAssets(t), UseExistingCluster: new(false), ControlPlaneStartTimeout: 3 * time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Set("watch-cache", "false") // an etcd before 3.5 cannot feed it
	config, err := env.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := env.Stop(); err != nil {
			t.Error(err)
		}
	})
	c := &cluster{config: config}
	config.WarningHandler, config.QPS = c, -1
	c.client = must(client.New(config, client.Options{}))
	return c
}

func (c *cluster) create(ctx context.Context, text string, opts ...client.CreateOption) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(must(yaml.YAMLToJSON([]byte(text)))); err != nil {
		return err
	}
	c.warnings = nil
	return c.client.Create(ctx, object, append(opts, client.FieldValidation("Strict"))...)
}

// install returns once the cluster has something to say of the probe.
func (c *cluster) install(t *testing.T, settings *guardrail.Settings, opts guardrail.ExportOptions, probe string) {
	for text := range strings.SplitSeq(must(settings.Export(opts)).Manifest, "\n---\n") {
		if err := c.create(t.Context(), text); err != nil {
			t.Fatal(err)
		}
	}
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return strings.Contains(fmt.Sprint(c.create(ctx, probe, client.DryRunAll), c.warnings), "(rule "), nil
	}); err != nil {
		t.Fatalf("the policy did not take effect: %v", err)
	}
}

func TestClusterAdmitsAndDeniesAsWeDo(t *testing.T) {
	c, objects := startCluster(t), clusterObjects()
	settings := must(guardrail.Parse("guardrails.yaml", header+clusterRules+policyRule))
	c.install(t, settings, guardrail.ExportOptions{}, objects["nowhere"][0])
	ours := guardrail.New(render.New(), settings)

	for rule, texts := range objects {
		for _, text := range texts {
			_, ourErr := ours.Check(t.Context(), request(t, files{"object.yaml": text, "policy.yaml": policy}, regraft.Lock{}))
			theirErr := c.create(t.Context(), text, client.DryRunAll)
			if rule == "" {
				if err := errors.Join(ourErr, theirErr); err != nil {
					t.Errorf("%s\nwant it admitted; we say %v, and the cluster %v", text, ourErr, theirErr)
				}
				continue
			}
			wantViolations(t, ourErr, "(rule "+rule+",")
			if said := fmt.Sprint(theirErr); !strings.Contains(said, "(rule "+rule+")") && (!strings.Contains(said, "no such key") || !strings.Contains(ourErr.Error(), "no such key")) {
				t.Errorf("%s\nwant it denied by %s; the cluster says %v", text, rule, theirErr)
			}
		}
	}

	t.Run("functions", c.testFunctions)
	t.Run("in some namespaces", c.testSomeNamespaces)
	t.Run("warn only, in some namespaces", func(t *testing.T) {
		const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a, namespace: %s}"
		probe := fmt.Sprintf(account, "kube-public")
		c.install(t, must(guardrail.Parse("dev.yaml", header+"mode: warn\nrules: [{name: none, expression: 'false'}]")),
			guardrail.ExportOptions{Name: "dev", NamespaceLabels: map[string]string{"kubernetes.io/metadata.name": "kube-public"}}, probe)
		if err := c.create(t.Context(), probe); err != nil || len(c.warnings) != 1 {
			t.Errorf("got %v and warnings %q, want one warning", err, c.warnings)
		}
		if err := c.create(t.Context(), fmt.Sprintf(account, "default")); err != nil || len(c.warnings) != 0 {
			t.Errorf("in another namespace got %v and warnings %q", err, c.warnings)
		}
	})
}

func TestExportTellsWhatItLeavesOut(t *testing.T) {
	var omitted []string
	for _, omission := range must(must(guardrail.Parse("guardrails.yaml", sampleSettings())).Export(guardrail.ExportOptions{})).Omitted {
		omitted = append(omitted, omission.Rule)
	}
	if want := []string{"descendsFrom", "owner", "named", "closed"}; !slices.Equal(omitted, want) {
		t.Errorf("got %v, want %v", omitted, want)
	}
	if exported := must(must(guardrail.Parse("guardrails.yaml", header+"rules:\n"+policyRule)).Export(guardrail.ExportOptions{})); exported.Manifest != "" {
		t.Errorf("with no rule to export got %s", exported.Manifest)
	}
}
