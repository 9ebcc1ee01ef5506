package compat_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

func wantNoDrift(t *testing.T, engine *update.Engine, rev update.Revision) {
	t.Helper()
	if len(rev.Tasks) == 0 {
		t.Fatal("the revision has no tasks")
	}
	drift, err := engine.Drift(t.Context(), rev)
	check(t, err)
	if len(drift.Files)+len(drift.Tasks) > 0 {
		t.Errorf("the tasks do not give the content: %+v", drift)
	}
}

func TestPinsReproduceTheirBytes(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		stored := s.stored()
		wantNoDrift(t, s.engine(), stored)
		damaged := update.Revision{Content: must(stored.Content.Edit(nil, "app.yaml")), Tasks: stored.Tasks}
		res, err := s.engine().RevertDrift(t.Context(), damaged)
		check(t, err)
		wantBytes(t, stored.Content, res.Package)
		wantLines(t, "the list written back",
			linesOf(s.text("tasks.json")), linesOf(string(must(json.MarshalIndent(stored.Tasks, "", " ")))))
	}, "rendered")
}

func TestStoredListsTakeAMergeOrAReplay(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		engine, stored := s.engine(), s.stored()
		wasMerged := slices.ContainsFunc(stored.Tasks, func(task tasks.Task) bool { return task.Type == tasks.TypeUpdate })
		for _, strategy := range []string{"merge", "replay"} {
			res, err := engine.Update(t.Context(), stored, regraft.Ref{Version: "v3"}, must(update.StrategyNamed(strategy)))
			if strategy == "replay" && wasMerged {
				if refusal, ok := errors.AsType[*tasks.Error](err); !ok || refusal.Reason != tasks.ReasonReplayAfterMerge {
					t.Errorf("got %v, want a refusal to replay after a merge", err)
				}
				continue
			}
			check(t, err)
			wantValues(t, s.overlay(stored.Content, "updated"), res.Package)
			wantNoDrift(t, engine, revisionOf(res))
			if strategy == "merge" && len(res.Tasks) != len(stored.Tasks)+1 {
				t.Errorf("a list of %d tasks has %d after a merge", len(stored.Tasks), len(res.Tasks))
			}
		}
	}, "rendered")
}
