package guardrail_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update/gitrepo"
)

type files = map[string]string

const (
	header  = "apiVersion: regraft/v1\nkind: Guardrails\n"
	kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\n"

	rootRule = `- name: no-host-network
  selectors: [{kind: Pod}]
  expression: "!object.spec.?hostNetwork.orValue(false)"
  message: must not use the host's network
`
	policyRule = `- name: closed
  scope: package
  selectors: [{kind: NetworkPolicy}]
  expression: size(resources) > 0 && resources.all(p, p.spec.ingress.all(i, i.ports.all(p, p.port in [443])))
  message: needs a NetworkPolicy that admits only port 443
`
	goodPod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  hostNetwork: false\n"
	badPod  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  hostNetwork: true\n"
	policy  = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata:\n  name: web\nspec:\n  ingress:\n  - ports:\n    - port: 443\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// with returns base with more files, and without those that are given as "".
func with(base files, changes files) files {
	all := maps.Clone(base)
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_, content string) bool { return content == "" })
	return all
}

func asLocalConfig(resource string) string {
	return strings.Replace(resource, "metadata:\n", "metadata:\n  annotations: {config.kubernetes.io/local-config: 'true'}\n", 1)
}

func lockText(lock regraft.Lock) string {
	return fmt.Sprintf("upstreamLock:\n  type: git\n  git: {repo: %q, directory: %q, ref: %q, commit: %q}\n",
		lock.Repo, lock.Directory, lock.Version, lock.Commit)
}

func guardrails(t testing.TB, settings string) *guardrail.Guardrails {
	t.Helper()
	if settings == "" {
		return guardrail.New(render.New(), nil)
	}
	parsed, err := guardrail.Parse("guardrails.yaml", header+settings)
	if err != nil {
		t.Fatal(err)
	}
	return guardrail.New(render.New(), parsed)
}

func request(t testing.TB, content files, lock regraft.Lock) regraft.GuardrailRequest {
	return regraft.GuardrailRequest{
		Package: must(regraft.FromMap(with(files{"Kptfile": kptfile}, content))),
		Lock:    lock, Source: gitrepo.NewSource(gitrepo.WithCacheDir(t.TempDir())),
	}
}

// wantViolations requires one violation for each text, which it must contain.
func wantViolations(t *testing.T, err error, want ...string) {
	t.Helper()
	refusal := &regraft.ViolationError{}
	if err != nil && !errors.As(err, &refusal) {
		t.Fatalf("got %v, want violations %q", err, want)
	}
	if len(refusal.Violations) != len(want) {
		t.Fatalf("got %v, want violations %q", err, want)
	}
	for i, violation := range refusal.Violations {
		if !strings.Contains(violation.String(), want[i]) {
			t.Errorf("got %q, want %q in it", violation, want[i])
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want %q in it", err, part)
		}
	}
}
