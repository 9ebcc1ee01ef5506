package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/testenv"
)

// In a module of its own, the tour cannot import an internal package.
func TestTheTourRunsInAnotherModule(t *testing.T) {
	const regraft = "github.com/regraft/regraft"
	dir := t.TempDir()
	err := os.CopyFS(dir, os.DirFS("tour"))
	// With this module's requirements, nothing has to be downloaded.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, readErr := os.ReadFile(filepath.Join(testenv.Root(), name))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	runGo := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
		}
		return string(output)
	}
	runGo("mod", "edit", "-module=example.com/tour", "-require="+regraft+"@v0.0.0", "-replace="+regraft+"="+testenv.Root())
	output := runGo("test", "-vet=off", "-v", ".")
	for _, want := range []string{"--- PASS: Example", "--- PASS: TestMemoryStore", "example.com/tour"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}
