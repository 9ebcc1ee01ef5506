package guardrail_test

import (
	"context"
	"errors"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
)

// oneBlueprint answers every lock with a blueprint that mandates one step, after failing a number of times.
type oneBlueprint struct {
	regraft.Source
	step              string
	failures, fetches int
}

func (s *oneBlueprint) Fetch(context.Context, regraft.Lock) (*regraft.Package, error) {
	s.fetches++
	if s.fetches <= s.failures {
		return nil, errors.New("the server is down")
	}
	return regraft.FromMap(files{"Kptfile": kptfile + "  annotations: {regraft/mandated: " + s.step + "}\n" +
		"pipeline:\n  mutators: [{name: " + s.step + ", image: set-labels, configMap: {a: b}}]\n"})
}

func TestBatchCachesLineageBySourceAndKeepsNoFailure(t *testing.T) {
	ctx, g := batch.Begin(t.Context()), guardrails(t, "")
	mandated := func(source regraft.Source) string {
		req := request(t, nil, regraft.Lock{Ref: regraft.Ref{Repo: "https://example.com/blueprints"}, Commit: "abc"})
		req.Source = source
		for _, step := range must(g.Mandated(ctx, req)).Mutators {
			return step.Name
		}
		return ""
	}
	first, second := &oneBlueprint{step: "first"}, &oneBlueprint{step: "second", failures: 1}
	got := [...]string{mandated(first), mandated(second), mandated(second), mandated(first), mandated(second)}
	if want := [...]string{"first", "", "second", "first", "second"}; got != want {
		t.Errorf("mandated steps are %q, want %q", got, want)
	}
	if first.fetches != 1 || second.fetches != 2 {
		t.Errorf("the sources were asked %d and %d times, want 1 and 2", first.fetches, second.fetches)
	}
}
