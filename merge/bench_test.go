package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml/merge3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
)

const benchDeployment = `# Serves part %[1]d of the shop.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  namespace: shop
  labels: {app: app-%[1]d}
spec:
  replicas: %[2]d
  selector:
    matchLabels: {app: app-%[1]d}
  template:
    metadata:
      labels: {app: app-%[1]d}
    spec:
      containers:
      - name: app
        image: example.com/app:%[3]d
        args: ["--port=8080", "--verbose"]
        ports:
        - containerPort: 8080
        env:
        - name: MODE
          value: production # see the runbook
        resources:
          limits: {cpu: 500m, memory: 256Mi}
`

// benchPackages returns packages in which both sides changed every resource.
func benchPackages(resources, perFile int) (base, upstream, local *regraft.Package) {
	version := func(replicas, image int) *regraft.Package {
		contents := map[string]string{}
		for first := 0; first < resources; first += perFile {
			var documents []string
			for i := first; i < first+perFile; i++ {
				documents = append(documents, fmt.Sprintf(benchDeployment, i, replicas, image))
			}
			contents[fmt.Sprintf("app-%d.yaml", first)] = strings.Join(documents, "---\n")
		}
		return must(regraft.FromMap(contents))
	}
	return version(1, 1), version(1, 2), must(krm.Mark(version(3, 1)))
}

func BenchmarkMerge(b *testing.B) {
	for _, resources := range []int{30, 300, 3000} {
		base, upstream, local := benchPackages(resources, 1)
		run := func(name string, merge func()) {
			b.Run(fmt.Sprintf("resources=%d/by=%s", resources, name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					merge()
				}
			})
		}
		run("Packages", func() { must(merge.Packages(base, upstream, local)) })
		prepared := must(merge.Prepare(base, upstream))
		run("Apply", func() { must(prepared.Apply(local)) })
		oneBase, oneUpstream, oneLocal := benchPackages(resources, resources)
		run("PackagesInOneFile", func() { must(merge.Packages(oneBase, oneUpstream, oneLocal)) })

		// The baseline is handed each resource already matched, and its OpenAPI document already loaded.
		baseFiles, upstreamFiles := base.Map(), upstream.Map()
		baseline := func() {
			for path, file := range local.All() {
				must(merge3.MergeStrings(file.Content, baseFiles[path], upstreamFiles[path], false))
			}
		}
		if resources == 30 {
			baseline()
		}
		run("kyaml", baseline)
	}
}
