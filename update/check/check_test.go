package check_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/check"
)

var shop = files{
	"web.yaml":     deployment("web"),
	"service.yaml": resource("v1", "Service", "front", "spec:\n  selector: {app: web}\n  ports:\n  - {name: public, port: 80, targetPort: http}"),
	"ingress.yaml": resource("networking.k8s.io/v1", "Ingress", "door", "spec:\n  defaultBackend:\n    service: {name: front, port: {name: public}}"),
	"flags.yaml":   resource("v1", "ConfigMap", "flags", "data:\n  FAST: a\n  SAFE: b\n  LOUD: c"),
	"token.yaml":   resource("v1", "Secret", "token", "stringData: {key: hunter2}"),
	"claim.yaml":   resource("v1", "PersistentVolumeClaim", "uploads", "spec:\n  accessModes: [ReadWriteOnce]"),
	"role.yaml":    resource("rbac.authorization.k8s.io/v1", "Role", "reader", ""),
	"binding.yaml": resource("rbac.authorization.k8s.io/v1", "RoleBinding", "readers", "roleRef: {kind: Role, name: reader}"),
	"scaler.yaml": resource("autoscaling/v2", "HorizontalPodAutoscaler", "scaler",
		"  annotations:\n    config.kubernetes.io/depends-on: /Namespace/other, apps/Deployment/web\nspec:\n  scaleTargetRef: {kind: Deployment, name: web}"),
	"budget.yaml": resource("policy/v1", "PodDisruptionBudget", "budget", "spec:\n  selector:\n    matchExpressions: [{key: tier, operator: Exists}]"),
	"pod.yaml": resource("v1", "Pod", "reporter", `spec:
  imagePullSecrets: [{name: token}, {name: from-elsewhere}]
  containers:
  - name: main
    env:
    - {name: A, valueFrom: {configMapKeyRef: {name: flags, key: FAST}}}
    - {name: B, valueFrom: {configMapKeyRef: {name: flags, key: SAFE, optional: true}}}`),
	"network.yaml": resource("compute.cnrm.cloud.google.com/v1beta1", "ComputeNetwork", "vpc", ""),
	"subnet.yaml":  resource("compute.cnrm.cloud.google.com/v1beta1", "ComputeSubnetwork", "vpc", "spec:\n  networkRef: {name: vpc}"),
	"crd.yaml":     widgetDefinition,
	"widget.yaml":  resource("example.com/v1", "Widget", "w", "spec: {zone: a, size: 1}"),
}

func TestFindings(t *testing.T) {
	const keyRef = "dangling-reference pod.yaml spec.containers[name=main].env[name=A].valueFrom.configMapKeyRef."
	selecting := shop.with("Kptfile", "", kptfile+"pipeline:\n  mutators:\n  - image: set-labels\n    selectors: [{name: uploads}, {name: flags}]\n")
	typo := shop.with("role.yaml", "", "rulez: []\n")
	for name, c := range map[string]struct {
		before, after files
		want          string
	}{
		"new image":           {shop, shop.with("web.yaml", "server:1", "server:2"), ""},
		"ConfigMap goes":      {shop, shop.with("flags.yaml"), keyRef + "name"},
		"ConfigMap moves":     {shop, shop.with("flags.yaml").with("other.yml", "", shop["flags.yaml"]), ""},
		"other namespace":     {shop, shop.with("flags.yaml", "flags\n", "flags\n  namespace: far\n"), keyRef + "name"},
		"key goes":            {shop, shop.with("flags.yaml", "FAST", "QUICK"), keyRef + "key"},
		"optional key goes":   {shop, shop.with("flags.yaml", "SAFE", "SURE"), ""},
		"Secret goes":         {shop, shop.with("token.yaml"), "dangling-reference pod.yaml spec.imagePullSecrets[name=token].name"},
		"Secret from a vault": {shop, shop.with("token.yaml", "v1\nkind: Secret", "external-secrets.io/v1\nkind: ExternalSecret"), ""},
		"Secret is sealed":    {shop, shop.with("token.yaml", "", "sops: {mac: x}\n"), ""},
		"role goes":           {shop, shop.with("role.yaml"), "dangling-reference binding.yaml roleRef.name"},
		"port renamed":        {shop, shop.with("service.yaml", "public", "open"), "dangling-reference ingress.yaml spec.defaultBackend.service.port.name"},
		"pod's port renamed":  {shop, shop.with("web.yaml", "name: http", "name: h2"), "dangling-reference service.yaml spec.ports[name=public].targetPort"},
		"label goes":          {shop, shop.with("web.yaml", ", tier: front", ""), "dangling-reference budget.yaml spec.selector"},
		"another has label":   {shop.with("b.yaml", "", deployment("b")), shop.with("b.yaml", "", deployment("b")).with("web.yaml", ", tier: front", ""), ""},
		"network goes":        {shop, shop.with("network.yaml"), "dangling-reference subnet.yaml spec.networkRef.name"},
		"claim goes":          {shop, shop.with("claim.yaml"), "destructive-delete claim.yaml"},
		"claim in a List":     {shop, shop.with("claim.yaml").with("l.yaml", "", "apiVersion: v1\nkind: List\nitems:\n- "+strings.ReplaceAll(shop["claim.yaml"], "\n", "\n  ")), ""},
		"removed API":         {shop, shop.with("budget.yaml", "policy/v1", "policy/v1beta1"), "removed-api budget.yaml apiVersion"},
		"version unserved":    {shop, shop.with("crd.yaml", "served: true", "served: false"), "removed-api widget.yaml apiVersion"},
		"CRD drops a field":   {shop, shop.with("crd.yaml", "size:", "count:"), "invalid widget.yaml spec.size"},
		"old mistake":         {typo, typo.with("role.yaml", "", "rules: []\n"), ""},
		"local config":        {shop, shop.with("c.yaml", "", resource("v1", "ConfigMap", "c", "  annotations: {config.kubernetes.io/local-config: 'true'}\ndata: {n: 1}")), ""},
		"pipeline selector":   {selecting, selecting.with("flags.yaml").with("pod.yaml"), "dead-patch Kptfile pipeline.mutators[image=set-labels].selectors[name=flags]"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := compare(c.before, c.after).Findings; summary(got) != c.want {
				t.Errorf("got %q, want %q\n%v", summary(got), c.want, got)
			}
		})
	}
}

func TestFixWritesOnlyTheNewNames(t *testing.T) {
	renamed := shop.with("web.yaml", "name: web", "name: site")
	want := renamed.with("scaler.yaml", "name: web", "name: site", "Deployment/web", "Deployment/site")
	if res := compare(shop, renamed); !res.Fixed.Equal(want.pkg()) {
		t.Errorf("got %v\n%s", res.Findings, res.Fixed.Map()["scaler.yaml"])
	}
}

func TestValuesThatNothingReads(t *testing.T) {
	base := files{
		"Kptfile":                  kptfile + "pipeline:\n  mutators:\n  - {image: apply-setters, configPath: setters.yaml}\n",
		"setters.yaml":             resource("v1", "ConfigMap", "setters", "data:\n  host: a\n  port: b"),
		"relay.yaml":               resource("v1", "ConfigMap", "relay", "data:\n  host: a # kpt-set: ${host}\n  port: b # kpt-set: ${port}"),
		"README.md":                "Set ${host}.\n",
		"chart/Chart.yaml":         "name: db\n",
		"chart/values.yaml":        "db: {size: 1, user: a, zone: z}\n",
		"chart/templates/all.yaml": "a: {{ .Values.db.size }} {{ $.Values.db.user }} {{ .Values.db.zone }}\n",
	}
	local := base.with("setters.yaml", "host: a", "host: mine").with("chart/values.yaml", "size: 1", "size: 9", "user: a", "user: me")
	after := local.with("relay.yaml").with("chart/templates/all.yaml", "db.size", "db.disk", "db.zone", "db.region")
	res := must(checker.Check(t.Context(), update.CheckRequest{Base: base.pkg(), Before: local.pkg(), After: after.pkg()}))
	if got, want := summary(res.Findings), "dead-value chart/values.yaml db.size; dead-value setters.yaml data.host"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKubeVersion(t *testing.T) {
	job := files{"job.yaml": resource("batch/v1beta1", "CronJob", "nightly", "")}.pkg()
	for version, want := range map[string]int{"1.24": 0, "v1.25.3-gke.1": 1, "": 1} {
		if got := must(must(check.New(check.Options{KubeVersion: version})).Check(t.Context(), update.CheckRequest{After: job})).Findings; len(got) != want {
			t.Errorf("at %q: got %v", version, got)
		}
	}
	for _, version := range []string{"latest", "2.0", "1"} {
		if _, err := check.New(check.Options{KubeVersion: version}); err == nil {
			t.Errorf("%q passes as a version", version)
		}
	}
}

func TestKustomizeStaysOffline(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	for _, text := range []string{
		"resources: [%s/a.yaml]", "components: [%s/a]", "patches: [{path: %s/a}]", "crds: [%s/a]", "configurations: [%s/a]",
		"replacements: [{path: %s/a}]", "configMapGenerator: [{name: a, files: [k=%s/a]}]", "secretGenerator: [{name: a, envs: [%s/a]}]",
		"transformers: [%s/a]", "patchesStrategicMerge: [%s/a]",
		"transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  metadata: {name: a}\n  path: %s/a\n",
	} {
		res := must(checker.Check(t.Context(), update.CheckRequest{After: files{"kustomization.yaml": fmt.Sprintf(text, server.URL)}.pkg()}))
		if len(res.Findings) != 0 || len(res.Warnings) != 1 {
			t.Errorf("%s: got %v, %v; want one warning", text, res.Findings, res.Warnings)
		}
	}
}

func TestFindingsQuoteNoSecret(t *testing.T) {
	for _, pkg := range []files{
		shop.with("token.yaml", "stringData", "data"),
		{"kustomization.yaml": "secretGenerator: [{name: a, literals: [hunter2]}]"},
		{"kustomization.yaml": "patches: [{patch: 'password: hunter2'}]"},
	} {
		res := must(checker.Check(t.Context(), update.CheckRequest{After: pkg.pkg()}))
		if len(res.Findings) == 0 || strings.Contains(fmt.Sprint(res.Findings, res.Warnings), "hunter2") {
			t.Errorf("got %v, %v", res.Findings, res.Warnings)
		}
	}
}

func TestIDsAreTheSameAcrossAFleet(t *testing.T) {
	idIn := func(namespace string) regraft.Finding {
		site := shop.with("pod.yaml", "reporter\n", "reporter\n  namespace: "+namespace+"\n")
		return compare(site, site.with("flags.yaml")).Findings[0]
	}
	if a, b, other := idIn("berlin"), idIn("lima"), compare(shop, shop.with("token.yaml")).Findings[0]; a.ID != b.ID || a.ID == other.ID {
		t.Errorf("got the ids %s, %s and, for another cause, %s", a.ID, b.ID, other.ID)
	}
}

func TestKrmignoreHidesAFileHoweverItIsSaved(t *testing.T) {
	const patterns = "role.yaml\nother.yaml\n"
	typo := shop.with("role.yaml", "", "rulez: []\n")
	for saved, want := range map[string]string{
		"other.yaml": "invalid role.yaml rulez", patterns: "", "\ufeff" + patterns: "", savedas.UTF16(patterns): "",
	} {
		req := update.CheckRequest{After: typo.with(".krmignore", "", saved).pkg()}
		if got := summary(must(checker.Check(t.Context(), req)).Findings); got != want {
			t.Errorf("with %q, got %q, want %q", saved, got, want)
		}
	}
}

func TestAFileThatCannotBeParsedIsNotClean(t *testing.T) {
	broken := shop.with("role.yaml", "  name", "\tname")
	for name, c := range map[string]struct {
		before, after files
		want          string
	}{
		"a manifest":      {shop, broken, "invalid role.yaml:4: invalid YAML: the line is indented with a tab"},
		"a kustomization": {nil, files{"kustomization.yaml": "resources:\n\t- a.yaml\n"}, "dead-patch kustomization.yaml:2: "},
		"a template":      {shop, shop.with("role.yaml", "", "{{ if .a }}\nrules: []\n{{ end }}\n"), "; the file is not checked"},
		"broken before":   {broken, broken.with("role.yaml", "", "rules: []\n"), ""},
		"a hidden file":   {shop, broken.with(".krmignore", "", "role.yaml\n"), ""},
		"no resource":     {shop, shop.with("notes.yaml", "", "a: [\n"), ""},
	} {
		req := update.CheckRequest{After: c.after.pkg()}
		if c.before != nil {
			req.Before = c.before.pkg()
		}
		res := must(checker.Check(t.Context(), req))
		got := strings.Join(res.Warnings, "\n")
		for _, f := range res.Findings {
			got += fmt.Sprintf("%s %s:%d: %s\n", f.Check, f.File, f.Line, f.Message)
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
