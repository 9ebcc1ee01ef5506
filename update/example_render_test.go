package update_test

import (
	"errors"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// A blueprint gains the set-namespace step that it had forgotten.
func ExampleWithRenderer() {
	b, cleanUp := exampleBlueprints(webV1.with("package-context.yaml", "", packageContext), withSetNamespace(webV1))
	defer cleanUp()
	rev := edit(b.shop("v1"), "app.yaml", "replicas: 1", "replicas: 4")

	engine := update.New(gitrepo.NewSource(), update.WithRenderer(render.New()))
	res := must(engine.Update(ctx, rev, regraft.Ref{Version: "v2"}, nil))
	fmt.Println(line(res.Package, "app.yaml", "namespace:"), line(res.Package, "app.yaml", "replicas"), len(res.Conflicts))
	// Output: namespace: shop replicas: 4 0
}

// A blueprint gains a resource and an attribute. The resource lands in the team's namespace.
func ExampleWithRenderer_newResources() {
	v1 := withSetNamespace(webV1)
	b, cleanUp := exampleBlueprints(v1, v1.with("policy.yaml", "", networkPolicy).with("app.yaml", "  template:", "  minReadySeconds: 5\n  template:"))
	defer cleanUp()
	b = b.rendering()

	res := b.update(edit(b.shop("v1"), "app.yaml", "replicas: 1", "replicas: 4"), "v2")
	fmt.Println(line(res.Package, "policy.yaml", "namespace:"), line(res.Package, "app.yaml", "minReady"), line(res.Package, "app.yaml", "replicas"))
	// Output: namespace: shop minReadySeconds: 5 replicas: 4
}

// A blueprint moves set-namespace to a new version. The team's own input to it stays.
func ExampleWithRenderer_newFunctionVersion() {
	pinned := func(version string) files {
		return webV1.with("Kptfile", "", "pipeline:\n  mutators:\n    - image: set-namespace:"+version+"\n      configMap:\n        namespace: example\n")
	}
	b, cleanUp := exampleBlueprints(pinned("v0.2.0"), pinned("v0.4.1"))
	defer cleanUp()
	b = b.rendering()
	rev := edit(b.withInput(b.clone("v1"), "Kptfile", "      namespace: example", "      namespace: shop"), "app.yaml", "replicas: 1", "replicas: 4")

	res := b.update(rev, "v2")
	fmt.Println(line(res.Package, "Kptfile", "image"), line(res.Package, "app.yaml", "namespace:"), line(res.Package, "app.yaml", "replicas"))
	// Output: - image: set-namespace:v0.4.1 namespace: shop replicas: 4
}

const mandatedValidator = `pipeline:
  validators:
    - name: has-policy
      image: starlark:v0.5
      configMap:
        source: |
          if not [r for r in ctx.resource_list["items"] if r["kind"] == "NetworkPolicy"]:
            fail("there must be a NetworkPolicy")
`

// A team deletes the mandated validator and its NetworkPolicy, and is stopped. Its other edits are its own affair.
func ExampleWithGuardrails() {
	guarded := func(f files) files {
		return f.with("policy.yaml", "", networkPolicy).with("Kptfile", "", "    regraft/mandated: has-policy\n"+mandatedValidator)
	}
	b, cleanUp := exampleBlueprints(guarded(webV1), guarded(webV2))
	defer cleanUp()
	edited := edit(edit(b.clone("v1"), "Kptfile", mandatedValidator, ""), "app.yaml", "replicas: 1", "replicas: 4")

	renderer := render.New()
	engine := update.New(gitrepo.NewSource(), update.WithRenderer(renderer), update.WithGuardrails(guardrail.New(renderer, nil)))
	_, err := engine.Update(ctx, remove(edited, "policy.yaml"), regraft.Ref{Version: "v2"}, nil)
	if refusal, ok := errors.AsType[*regraft.ViolationError](err); ok {
		fmt.Println("stopped by", refusal.Violations[0].Rule)
	}
	res := must(engine.Update(ctx, edited, regraft.Ref{Version: "v2"}, nil))
	fmt.Println("with the policy:", line(res.Package, "app.yaml", "image"), line(res.Package, "app.yaml", "replicas"))
	// Output:
	// stopped by has-policy
	// with the policy: image: web:2.0 replicas: 4
}
