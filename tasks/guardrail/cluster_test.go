package guardrail_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
)

func (c *cluster) addNamespace(t *testing.T, name string) guardrail.ExportOptions {
	if err := c.create(t.Context(), "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+name+"}"); err != nil {
		t.Fatal(err)
	}
	return guardrail.ExportOptions{Name: name, NamespaceLabels: map[string]string{"kubernetes.io/metadata.name": name}}
}

// testFunctions requires that each expression has its stated outcome, both here and in the cluster.
func (c *cluster) testFunctions(t *testing.T) {
	probe := func(name string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: functions, name: " + name + "}"
	}
	var cases [][2]string
	rules := "rules:\n- {name: probe, selectors: [{name: probe}], expression: 'false'}\n"
	for line := range strings.Lines(string(must(os.ReadFile("testdata/expressions.txt")))) {
		if want, expression, _ := strings.Cut(strings.TrimSpace(line), " "); want != "#" {
			rules += fmt.Sprintf("- {name: r%d, selectors: [{name: r%[1]d}], expression: %q, message: is false}\n", len(cases), expression)
			cases = append(cases, [2]string{want, expression})
		}
	}
	settings := must(guardrail.Parse("guardrails.yaml", header+rules))
	c.install(t, settings, c.addNamespace(t, "functions"), probe("probe"))
	outcome := func(err error) string {
		switch {
		case err == nil:
			return "true"
		case strings.Contains(err.Error(), "is false (rule"):
			return "false"
		}
		return "error"
	}
	for i, test := range cases {
		object := probe(fmt.Sprint("r", i))
		_, ourErr := guardrail.New(render.New(), settings).Check(t.Context(), request(t, files{"a.yaml": object}, regraft.Lock{}))
		theirErr := c.create(t.Context(), object, client.DryRunAll)
		if outcome(ourErr) != test[0] || outcome(theirErr) != test[0] {
			t.Errorf("%s\nwant %s; we say %v, and the cluster %v", test[1], test[0], ourErr, theirErr)
		}
	}
}

func (c *cluster) testSomeNamespaces(t *testing.T) {
	object := func(apiVersion, kind, metadata, rest string) string {
		return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s", apiVersion, kind, metadata, rest)
	}
	const here, controller = "namespace: production, name: a", "system:serviceaccount:kube-system:"
	pod := func(spec string) string {
		return object("v1", "Pod", here, "spec: {containers: [{name: c, image: 'i:1'}], "+spec+"}")
	}
	settings := must(guardrail.Parse("guardrails.yaml", header+"rules:\n- {name: team, expression: 'has(object.metadata.labels)'}\n"+
		strings.NewReplacer("no-host-network", "host", "hostNetwork", "hostPID").Replace(rootRule)))
	c.install(t, settings, c.addNamespace(t, "production"), object("v1", "ConfigMap", here, ""))

	for _, test := range []struct{ user, object, deniedBy string }{
		{"alice", object("v1", "ConfigMap", here, ""), "team"},
		{"alice", object("v1", "ConfigMap", "namespace: kube-system, name: a", ""), ""},
		{"alice", object("v1", "Node", "name: a", ""), ""},
		{"alice", object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: a", "rules: [{nonResourceURLs: [/], verbs: [get]}]"), ""},
		{"alice", object("v1", "Event", here, "involvedObject: {namespace: production}"), ""},
		{"a-distribution", object("v1", "ServiceAccount", "namespace: production, name: default", ""), ""},
		{controller + "root-ca-cert-publisher", object("v1", "ConfigMap", "namespace: production, name: kube-root-ca.crt", ""), ""},
		{controller + "endpoint-controller", object("v1", "Endpoints", here, ""), ""},
		{"system:kube-controller-manager", object("v1", "Secret", here, ""), ""},
		{controller + "replicaset-controller", pod(""), ""},
		{controller + "replicaset-controller", pod("hostPID: true"), "host"},
		{controller + "deployer", pod(""), "team"},
		{"system:serviceaccount:production:my-controller", pod(""), "team"},
	} {
		config := rest.CopyConfig(c.config)
		config.Impersonate = rest.ImpersonationConfig{UserName: test.user, Groups: []string{"system:masters"}}
		user := &cluster{client: must(client.New(config, client.Options{Mapper: c.client.RESTMapper()}))}
		err := user.create(t.Context(), test.object, client.DryRunAll)
		if (err != nil) != (test.deniedBy != "") || err != nil && !strings.Contains(err.Error(), "(rule "+test.deniedBy+")") {
			t.Errorf("%s creates\n%s\nwant it denied by %q; the cluster says %v", test.user, test.object, test.deniedBy, err)
		}
	}
}
