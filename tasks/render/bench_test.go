package render_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

const benchmarkResource = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%d
  namespace: example
  labels:
    app: app-%[1]d
spec:
  replicas: 1 # kpt-set: ${replicas}
  selector:
    matchLabels:
      app: app-%[1]d
  template:
    metadata:
      labels:
        app: app-%[1]d
    spec:
      containers:
      - name: app
        image: example.com/app:v1 # kpt-set: example.com/app:${tag}
        ports:
        - containerPort: 8080
        env:
        - name: LEVEL
          value: info
`

// BenchmarkRender changes three fields of every resource, and reports the cost in plain parses of the same files.
func BenchmarkRender(b *testing.B) {
	for _, layout := range []struct{ resources, perFile int }{{30, 10}, {300, 10}, {3000, 10}, {300, 300}, {3000, 3000}} {
		b.Run(fmt.Sprintf("resources=%d/files=%d", layout.resources, layout.resources/layout.perFile), func(b *testing.B) {
			files := map[string]string{"Kptfile": withMutators(
				"- {image: 'set-namespace:v0.4.1', configMap: {namespace: team}}\n" +
					"- {image: 'apply-setters:v0.2.0', configMap: {replicas: '3', tag: v2}}")}
			for i := range layout.resources {
				files[fmt.Sprintf("app-%d.yaml", i/layout.perFile)] += fmt.Sprintf(benchmarkResource, i)
			}
			renderer, req := render.New(), regraft.RenderRequest{Package: must(regraft.FromMap(files)), Trace: true}
			var parsing time.Duration
			b.ReportAllocs()
			for b.Loop() {
				res := must(renderer.Render(b.Context(), req))
				b.StopTimer()
				if got := strings.Count(res.Package.Map()["app-0.yaml"], "app:v2"); got != layout.perFile {
					b.Fatalf("%d images were set, want %d", got, layout.perFile)
				}
				start := time.Now()
				parsePlainly(b, files)
				parsing += time.Since(start)
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(parsing), "parses")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*layout.resources), "µs/resource")
		})
	}
}

func parsePlainly(b *testing.B, files map[string]string) {
	for _, text := range files {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		for {
			if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				b.Fatal(err)
			}
		}
	}
}

// BenchmarkScript shows what a child process adds to the time of a script.
func BenchmarkScript(b *testing.B) {
	const source = `[r["metadata"].update(namespace = "team") for r in ctx.resource_list["items"] if r["kind"] == "Deployment"]`
	files := map[string]string{"Kptfile": withMutators("- {image: starlark, configMap: {source: '" + source + "'}}")}
	for i := range 30 {
		files["app.yaml"] += fmt.Sprintf(benchmarkResource, i)
	}
	req := regraft.RenderRequest{Package: must(regraft.FromMap(files))}
	for name, opts := range map[string][]render.Option{"in process": nil, "isolated": {render.WithIsolatedScripts(render.ScriptLimits{})}} {
		b.Run(name, func(b *testing.B) {
			renderer := render.New(opts...)
			for b.Loop() {
				must(renderer.Render(b.Context(), req))
			}
		})
	}
}
