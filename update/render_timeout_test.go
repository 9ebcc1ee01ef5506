package update_test

import (
	"context"
	"errors"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
)

// An update renders several times, and takes some failures for an answer. A timeout is none.
func TestTimeoutInAnyRenderFailsTheUpdate(t *testing.T) {
	const step = "    - image: example.com/slow\n"
	v1 := withReplicasSetter(webV1, "replicas", `"1"`).with("Kptfile", "", step)
	b := newBlueprints(t, v1, v1.with("app.yaml", "replicas: 1 # kpt-set: ${replicas}", "replicas: 2"))
	rev := edit(edit(b.clone("v1"), "setters.yaml", `"1"`, `"5"`), "app.yaml", "replicas: 1", "replicas: 5")
	for _, strategy := range []string{"merge", "replay"} {
		for slowCall := 1; ; slowCall++ {
			calls := 0
			renderer := render.New(render.WithFunc("example.com/slow", func(context.Context, *render.ResourceList) error {
				if calls++; calls == slowCall {
					return context.DeadlineExceeded
				}
				return nil
			}))
			_, err := b.Update(ctx, rev, regraft.Ref{Version: "v2"}, must(update.StrategyNamed(strategy)), update.WithRenderer(renderer))
			if calls < slowCall {
				if err != nil || calls < 3 {
					t.Errorf("%s without a timeout: %d renders, and %v", strategy, calls, err)
				}
				break
			}
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: render %d timed out, and the update gave %v", strategy, slowCall, err)
			}
		}
	}
}
