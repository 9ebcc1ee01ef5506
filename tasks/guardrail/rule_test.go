package guardrail_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/savedas"
)

func TestRuleSeesAResourceHoweverItIsSaved(t *testing.T) {
	const (
		head    = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n"
		refused = "Pod web: must not use the host's network (rule no-host-network, mandated by guardrails.yaml)"
	)
	for name, content := range map[string]files{
		"plain":           {"pod.yaml": badPod},
		"CRLF and BOM":    {"pod.yaml": "\ufeff" + strings.ReplaceAll(badPod, "\n", "\r\n")},
		"UTF-16":          {"pod.yaml": savedas.UTF16(badPod)},
		"upper case":      {"deep/POD.YML": badPod},
		"empty documents": {"pod.yaml": "---\n# nothing\n---\n" + badPod + "...\n"},
		"JSON":            {"pod.json": `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"hostNetwork": true}}`},
		"yes":             {"pod.yaml": head + "spec: {hostNetwork: yes}"},
		"alias":           {"pod.yaml": head + "x: &x true\nspec: {hostNetwork: *x}"},
		"merge key":       {"pod.yaml": head + "x: &x {hostNetwork: true}\nspec:\n  <<: *x"},
		"flow merge key":  {"pod.yaml": head + "spec: {<<: {hostNetwork: true}}"},
		"spaced merge":    {"pod.yaml": head + "spec:\n  << : {hostNetwork: true}"},
		"merged list":     {"pod.yaml": head + "spec:\n  <<: [{hostNetwork: true}, {hostNetwork: false}]"},
		"merged kind":     {"pod.yaml": "<<: {apiVersion: v1, kind: Pod}\nmetadata: {name: web}\nspec: {hostNetwork: true}"},
		"own key wins":    {"pod.yaml": head + "spec:\n  <<: {hostNetwork: false}\n  hostNetwork: true"},
		"List":            {"pod.yaml": "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {hostNetwork: true}}"},
		"PodList":         {"pod.yaml": "apiVersion: v1\nkind: PodList\nitems:\n- {metadata: {name: web}, spec: {hostNetwork: true}}"},
		"hidden":          {"pod.yaml": badPod, ".krmignore": "pod.yaml"},
		"local-config":    {"pod.yaml": asLocalConfig(badPod)},
		"subpackage":      {"sub/Kptfile": kptfile, "sub/pod.yaml": badPod},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := guardrails(t, "rules:\n"+rootRule).Check(t.Context(), request(t, content, regraft.Lock{}))
			wantViolations(t, err, refused)
		})
	}
}

func TestRules(t *testing.T) {
	const (
		labelled = "- {name: owned, expression: \"has(object.metadata.labels)\"}\n"
		config   = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n"
		secret   = "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData: {key: hunter2}\n"
	)
	open := strings.Replace(policy, "443", "22", 1)
	for name, c := range map[string]struct {
		rules   string
		content files
		want    []string
	}{
		"all is well":             {rootRule + policyRule, files{"a.yaml": goodPod, "b.yaml": policy, "values.yaml": "a: b", "README.md": badPod}, nil},
		"every violation is told": {rootRule + policyRule, files{"a.yaml": goodPod + "---\n" + badPod}, []string{"a.yaml:8: Pod web", "Kptfile: needs a NetworkPolicy"}},
		"another port":            {policyRule, files{"a.yaml": open}, []string{"only port 443"}},
		"hidden policy":           {policyRule, files{"a.yaml": policy, ".krmignore": "a.yaml"}, []string{"does not count"}},
		"local policy":            {policyRule, files{"a.yaml": asLocalConfig(policy)}, []string{"does not count"}},
		"hidden second policy":    {policyRule, files{"a.yaml": policy, "b.yaml": open, ".krmignore": "b.yaml"}, []string{"only port 443"}},
		"local second policy":     {policyRule, files{"a.yaml": policy, "b.yaml": asLocalConfig(open)}, []string{"only port 443"}},
		"local configuration":     {labelled, files{"a.yaml": asLocalConfig(config)}, nil},
		"local pod":               {labelled, files{"a.yaml": asLocalConfig(goodPod)}, []string{"must satisfy has(object.metadata.labels)"}},
		"null is absent":          {labelled, files{"a.yaml": config + "  labels:\n"}, []string{"rule owned"}},
		"excluded":                {"- {name: r, exclude: [{name: web}], expression: 'false'}", files{"a.yaml": goodPod}, nil},
		"empty exclusion":         {"- {name: r, exclude: [{}], expression: 'false'}", files{"a.yaml": goodPod}, []string{"rule r"}},
		"missing field":           {"- {name: r, expression: object.spec.x}", files{"a.yaml": goodPod}, []string{"could not be evaluated: no such key: x"}},
		"not a condition":         {"- {name: r, expression: object.kind}", files{"a.yaml": goodPod}, []string{"gave string"}},
		"a map for a condition":   {"- {name: r, expression: object.spec}", files{"a.yaml": goodPod}, []string{"gave map"}},
		"unreadable file":         {rootRule, files{"a.yaml": badPod + "  hostNetwork: false\n"}, []string{"cannot check this file"}},
		"hidden template":         {rootRule, files{"a.yaml": "apiVersion: v1\n{{ if }}\nkind: [", ".krmignore": "a.yaml"}, nil},
		"disputed key":            {rootRule, files{"a.yaml": goodPod + "  <<: {hostNetwork: true}\n"}, []string{"put the << first"}},
		"too costly": {
			"- {name: r, expression: 'object.n.all(a, object.n.all(b, object.n.all(c, a == c)))'}",
			files{"a.yaml": config + "'n': [" + strings.Repeat("1,", 200) + "1]"}, []string{"cost limit"},
		},
		"secret in a resource rule": {"- {name: r, expression: 'object.metadata[object.stringData.key] == 1'}", files{"a.yaml": secret}, []string{"could not be evaluated"}},
		"secret in a package rule": {
			"- {name: r, scope: package, expression: 'resources.all(o, o.metadata[o.stringData.key] == 1)'}",
			files{"a.yaml": secret}, []string{"could not be evaluated"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := guardrails(t, "rules:\n"+c.rules).Check(t.Context(), request(t, c.content, regraft.Lock{}))
			wantViolations(t, err, c.want...)
			if strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("the error reveals a secret: %v", err)
			}
		})
	}
}

func TestSymlinkMustLeadToACheckedFile(t *testing.T) {
	for target, want := range map[string][]string{"a.yaml": nil, "pod.txt": {"symlink"}, "../other/pod.yaml": {"symlink"}} {
		req := request(t, files{"a.yaml": goodPod, "pod.txt": badPod}, regraft.Lock{})
		req.Package = must(req.Package.Edit(map[string]regraft.File{"link.yaml": {Content: target, Mode: regraft.Symlink}}))
		_, err := guardrails(t, "rules:\n"+rootRule).Check(t.Context(), req)
		wantViolations(t, err, want...)
	}
}

func TestWarnOnly(t *testing.T) {
	g := guardrails(t, "mode: warn\nvalidators: [{image: example.com/absent:v1}]\nrules:\n"+rootRule)
	findings, err := g.Check(t.Context(), request(t, files{"pod.yaml": badPod}, regraft.Lock{}))
	if err != nil || len(findings) != 2 {
		t.Fatalf("got %v, %v; want two warnings", findings, err)
	}
	for i, want := range []string{"not built in", "must not use the host's network (mandated by guardrails.yaml)"} {
		if findings[i].Severity != regraft.SeverityWarning || !strings.Contains(findings[i].Message, want) {
			t.Errorf("got %v, want a warning of %q", findings[i], want)
		}
	}
}

func TestCancelledCheckIsNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, mode := range []string{"enforce", "warn"} {
		_, err := guardrails(t, "mode: "+mode+"\nrules:\n"+rootRule).Check(ctx, request(t, files{"pod.yaml": goodPod}, regraft.Lock{}))
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want the context's error", mode, err)
		}
	}
}
