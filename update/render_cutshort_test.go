package update_test

import (
	"context"
	"errors"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
)

// An update renders several times, and takes some failures for an answer. A lack of time or memory is none.
func TestAnyRenderThatIsCutShortFailsTheUpdate(t *testing.T) {
	for name, cause := range map[string]error{"time": context.DeadlineExceeded, "memory": render.ErrScriptMemory} {
		t.Run(name, func(t *testing.T) { cutEachRenderShort(t, cause) })
	}
}

func cutEachRenderShort(t *testing.T, cause error) {
	const step = "    - image: example.com/slow\n"
	v1 := withReplicasSetter(webV1, "replicas", `"1"`).with("Kptfile", "", step)
	b := newBlueprints(t, v1, v1.with("app.yaml", "replicas: 1 # kpt-set: ${replicas}", "replicas: 2"))
	rev := edit(edit(b.clone("v1"), "setters.yaml", `"1"`, `"5"`), "app.yaml", "replicas: 1", "replicas: 5")
	for _, strategy := range []string{"merge", "replay"} {
		for slowCall := 1; ; slowCall++ {
			calls := 0
			renderer := render.New(render.WithFunc("example.com/slow", func(context.Context, *render.ResourceList) error {
				if calls++; calls == slowCall {
					return cause
				}
				return nil
			}))
			_, err := b.Update(ctx, rev, regraft.Ref{Version: "v2"}, must(update.StrategyNamed(strategy)), update.WithRenderer(renderer))
			if calls < slowCall {
				if err != nil || calls < 3 {
					t.Errorf("%s undisturbed: %d renders, and %v", strategy, calls, err)
				}
				break
			}
			if !errors.Is(err, cause) {
				t.Errorf("%s: render %d was cut short, and the update gave %v", strategy, slowCall, err)
			}
		}
	}
}

// flakyRenderer runs out of memory in one of its renders.
type flakyRenderer struct {
	regraft.Renderer
	calls, failingCall int
}

func (r *flakyRenderer) Render(ctx context.Context, req regraft.RenderRequest) (*regraft.RenderResult, error) {
	if r.calls++; r.calls == r.failingCall {
		return nil, &regraft.FunctionError{Step: "script", Err: render.ErrScriptMemory}
	}
	return r.Renderer.Render(ctx, req)
}

func TestAnyRenderThatIsCutShortFailsAPromotion(t *testing.T) {
	blueprints, cleanUp := exampleBlueprints(shop(" # kpt-set: example.com/web:${tag}", "apply-setters:v0.2.0, configMap: {tag: '1.0'}"))
	defer cleanUp()
	engine := blueprints.rendering()
	dev, prod := customised(engine, []replacement{{"Kptfile", "tag: '1.0'", "tag: '1.1'"}}), customised(engine, nil)
	for failingCall := 1; ; failingCall++ {
		renderer := &flakyRenderer{Renderer: render.New(), failingCall: failingCall}
		_, err := engine.Promote(ctx, dev, prod, update.WithRenderer(renderer))
		if renderer.calls < failingCall {
			if err != nil || renderer.calls < 3 {
				t.Errorf("undisturbed: %d renders, and %v", renderer.calls, err)
			}
			return
		}
		if !errors.Is(err, render.ErrScriptMemory) {
			t.Errorf("render %d was cut short, and the promotion gave %v", failingCall, err)
		}
	}
}
