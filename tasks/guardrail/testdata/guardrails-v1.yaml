apiVersion: regraft/v1
kind: Guardrails
metadata:
  name: production
mode: enforce
descendsFrom:
- https://example.com/platform/blueprints.git/base
mutators:
- name: owner
  image: set-labels:v0.2
  configMap:
    owner: platform
  selectors:
  - kind: Pod
validators:
- name: named
  image: starlark:v0.5
  config:
    apiVersion: fn.kpt.dev/v1alpha1
    kind: StarlarkRun
    metadata:
      name: named
    source: |
      for item in ctx.resource_list["items"]:
        if item["metadata"]["name"] == "web":
          fail("choose a name that says more")
rules:
- name: no-host-network
  selectors:
  - apiVersion: v1
    kind: Pod
  exclude:
  - namespace: kube-system
  expression: "!object.spec.?hostNetwork.orValue(false)"
  message: must not use the host's network
- name: closed
  scope: package
  expression: resources.exists(r, r.kind == "NetworkPolicy")
