package render_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

const (
	setZone = `[r for r in ctx.resource_list["items"] if r["kind"] == "ConfigMap"][0]["data"]["zone"] = "b"`
	// oneLongStep compares 2^60 pairs of lists in a single step of the interpreter.
	oneLongStep = "def tower():\n  x = [0]\n  for _ in range(6):\n    x = [x] * 1024\n  return x\ntower() == tower()"
)

func script(source string) regraft.RenderRequest {
	return shop("- {name: tune, image: starlark, configMap: {source: " + strconv.Quote(source) + "}}")
}

func wantScriptsRun(t *testing.T, renderer *render.Renderer) {
	t.Helper()
	res, err := renderer.Render(t.Context(), script(setZone))
	if err != nil {
		t.Fatal(err)
	}
	wantAppText(t, res.Package, "zone: b", "mode: 0x10")
}

func TestScriptMemoryIsLimited(t *testing.T) {
	renderer := render.New(render.WithIsolatedScripts(render.ScriptLimits{Memory: 48 << 20, Processes: 1}))
	for name, source := range map[string]string{
		"many small values":      "kept = []\nwhile True:\n  kept.append({'n': len(kept)})",
		"a text that doubles":    "text = 'x'\nwhile True:\n  text += text",
		"one large list":         "[0] * (1 << 26)",
		"one built-in operation": "x = [0]\nfor _ in range(60):\n  x = [x, x]\nstr(x)",
		"output that repeats":    "ctx.resource_list['items'][0]['copies'] = ['x' * 1000000] * 1000",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := renderer.Render(t.Context(), script(source))
			wantError(t, err, "Kptfile: mutator tune", "starlark", "48 MiB", "look for a")
			if !errors.Is(err, render.ErrScriptMemory) || !errors.Is(err, regraft.ErrTooLarge) {
				t.Errorf("got %v, want it too large", err)
			}
			wantScriptsRun(t, renderer)
		})
	}
}

func TestGarbageDoesNotCountAsScriptMemory(t *testing.T) {
	renderer := render.New(render.WithIsolatedScripts(render.ScriptLimits{Memory: 64 << 20}))
	for range 3 {
		if _, err := renderer.Render(t.Context(), script("kept = 'x' * 20000000\nfor _ in range(1000):\n  dropped = 'y' * 100000")); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWaitingForAProcessIsNotTimed(t *testing.T) {
	renderer := render.New(render.WithTimeout(2*time.Second), render.WithIsolatedScripts(render.ScriptLimits{Processes: 1}))
	var slow errgroup.Group
	for range 2 {
		slow.Go(func() error {
			_, err := renderer.Render(t.Context(), script(oneLongStep))
			return err
		})
	}
	time.Sleep(100 * time.Millisecond)
	wantScriptsRun(t, renderer)
	err := slow.Wait()
	if wantError(t, err, "mutator tune", "did not finish in 2s", "raise the timeout"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a deadline", err)
	}
}
