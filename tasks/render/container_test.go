//go:build container

package render_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"testing"

	"github.com/regraft/regraft/tasks/render"
)

// TestRealContainer adds an image to an engine's store for a while, so it is built only with its tag.
func TestRealContainer(t *testing.T) {
	engine := cmp.Or(os.Getenv("REGRAFT_CONTAINER_ENGINE"), "docker")
	const image = "localhost/regraft-testfn:v1"
	program := must(os.ReadFile(buildTestFunction(t, "CGO_ENABLED=0", "GOOS=linux")))
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := archive.WriteHeader(&tar.Header{Name: "testfn", Mode: 0o755, Size: int64(len(program))}); err != nil {
		t.Fatal(err)
	}
	must(archive.Write(program))
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	load := exec.CommandContext(t.Context(), engine, "import", "--change", `ENTRYPOINT ["/testfn"]`, "-", image)
	load.Stdin = &layer
	if output, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Cleanup(func() { _ = exec.Command(engine, "rmi", "--force", image).Run() })

	t.Setenv("TESTFN", "inherited")
	res, err := render.New(render.WithRuntime(render.Container(engine))).Render(t.Context(), shop("- {image: '"+image+"', configMap: {do: describe}}"))
	if err != nil {
		t.Fatal(err)
	}
	wantAppText(t, res.Package, "seen: args= uid=65534 env=\n")
}
