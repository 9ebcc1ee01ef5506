package guardrail_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
)

const exampleSettings = `apiVersion: regraft/v1
kind: Guardrails
rules:
- name: no-host-network
  selectors: [{kind: Pod}]
  expression: "!object.spec.?hostNetwork.orValue(false)"
  message: must not use the host's network
- name: closed
  scope: package
  expression: resources.exists(r, r.kind == "NetworkPolicy")
  message: needs a NetworkPolicy
`

func ExampleGuardrails_Check() {
	pkg := must(regraft.FromMap(map[string]string{
		"Kptfile":  "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: shop}\n",
		"pod.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {hostNetwork: true}\n",
	}))
	guardrails := guardrail.New(render.New(), must(guardrail.Parse("guardrails.yaml", exampleSettings)))
	_, err := guardrails.Check(context.Background(), regraft.GuardrailRequest{Package: pkg})
	fmt.Println(err)
	// Output:
	// the package breaks its guardrails; correct it, or ask whoever mandated the rule:
	//   pod.yaml:1: Pod web: must not use the host's network (rule no-host-network, mandated by guardrails.yaml)
	//   Kptfile: needs a NetworkPolicy (rule closed, mandated by guardrails.yaml)
}

func ExampleSettings_Export() {
	settings := must(guardrail.Parse("guardrails.yaml", exampleSettings))
	policy := must(settings.Export(guardrail.ExportOptions{NamespaceLabels: map[string]string{"tier": "production"}}))
	for line := range strings.Lines(policy.Manifest) {
		if strings.HasPrefix(line, "kind:") {
			fmt.Print(line)
		}
	}
	fmt.Println("left out:", policy.Omitted[0].Rule)
	// Output:
	// kind: ValidatingAdmissionPolicy
	// kind: ValidatingAdmissionPolicyBinding
	// left out: closed
}
