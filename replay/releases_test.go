package replay_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
)

func TestReleasesAreLockedByContent(t *testing.T) {
	f := &fixture{TB: t, runner: replay.Runner{Source: replay.Releases{"v1": values("a: 1\n")}}}
	list := f.run(tasks.NewClone(release("v1"))).Tasks

	moved := replay.Releases{"v1": values("a: 2\n")}
	f.runner.Source = moved
	if _, err := f.runner.Run(t.Context(), list); !errors.Is(err, regraft.ErrNotFound) {
		t.Errorf("with other content under the version: %v", err)
	}
	moved["old"] = values("a: 1\n")
	f.holds(f.run(list...), "values.yaml", "a: 1")

	_, err := f.runner.Run(t.Context(), []tasks.Task{tasks.NewClone(release("v9"))})
	f.fails(err, 0, `"v9" not found; the releases are ["old" "v1"]`)
	if versions, err := moved.Versions(t.Context(), release("")); err != nil || !slices.Equal(versions, []string{"old", "v1"}) {
		t.Errorf("versions: %q, %v", versions, err)
	}
}
