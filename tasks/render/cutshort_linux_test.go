package render_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/tasks/render"
)

func TestKilledProgramIsCutShort(t *testing.T) {
	renderer := render.New(render.WithRuntime(render.Exec()))
	for command, want := range map[string]bool{"kill -KILL $$": true, "exit 137": true, "exit 1": false} {
		_, err := renderer.Render(t.Context(), shop(`- exec: sh -c '`+command+`'`))
		if err == nil || fnfault.IsCutShort(err) != want {
			t.Errorf("%s gave %v; want it cut short: %t", command, err, want)
		}
	}
}

// Callers go on without a function that is unavailable, which a passing shortage must not make them do.
func TestShortageOfFilesIsCutShort(t *testing.T) {
	renderer := render.New(render.WithRuntime(render.Exec()), render.WithIsolatedScripts(render.ScriptLimits{}))
	var usual syscall.Rlimit
	if err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: usual.Max})); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual) })
	for _, req := range []regraft.RenderRequest{script(setZone), shop("- exec: cat")} {
		if _, err := renderer.Render(t.Context(), req); !fnfault.IsCutShort(err) || errors.Is(err, regraft.ErrFunctionUnavailable) {
			t.Errorf("got %v", err)
		}
	}
}
