package main

import "fmt"

// basens returns a release of the blueprint, which sets up a namespace for a team.
// Release 4 raises the quota of pods. Release 5 raises those of CPU and memory, and adds a NetworkPolicy.
func basens(release int) map[string]string {
	cpu, memory, pods := 10, 20, 50
	if release >= 4 {
		pods = 100
	}
	files := map[string]string{"Kptfile": kptfile, "namespace.yaml": namespace}
	if release >= 5 {
		cpu, memory = 20, 40
		files["networkpolicy.yaml"] = networkPolicy
	}
	files["quota.yaml"] = fmt.Sprintf(quota, cpu, memory, pods)
	return files
}

const kptfile = `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: basens
  annotations:
    config.kubernetes.io/local-config: "true"
pipeline:
  mutators:
    - image: set-namespace:v0.4.1
      configMap:
        namespace: example
`

const namespace = `apiVersion: v1
kind: Namespace
metadata:
  name: example
`

const quota = `apiVersion: v1
kind: ResourceQuota
metadata:
  name: default
  namespace: example
spec:
  hard:
    cpu: "%d"
    memory: %dGi
    pods: "%d"
`

const networkPolicy = `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-ingress
  namespace: example
spec:
  podSelector: {}
  policyTypes: [Ingress]
`
