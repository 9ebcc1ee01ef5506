package bulk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/regraft/regraft/internal/redact"
)

// This file decides whether a wave may start once those before it are published.

// WithHealthCheck sets a check of the wave just published, which runs after its soak and before the next wave
// starts. It gets the names of the wave's packages. Any error holds the rollout, and is reported in [Report.Wait].
//
// The check runs again in each run that has work to do on the next wave.
func WithHealthCheck(check func(ctx context.Context, wave string, packages []string) error) Option {
	return func(f *Fleet) { f.healthCheck = check }
}

// WithConditionCheck sets what evaluates the gates that a [Wave] declares. The check returns nil if the condition
// holds. Without a check such a gate cannot be evaluated, and so holds the rollout.
func WithConditionCheck(check func(ctx context.Context, gate ConditionGate) error) Option {
	return func(f *Fleet) { f.conditionCheck = check }
}

// Wait says what holds up a rollout whose earlier waves are published.
type Wait struct {
	// Wave is the published wave that is soaking, or whose gate has not passed.
	Wave   string `json:"wave"`
	Reason string `json:"reason"`
	// Until is the end of the soak. It is zero if a gate failed or could not be evaluated.
	Until time.Time `json:"until,omitzero"`
}

// waitReason returns why the wave at a position has to wait although those before it are published, if it has to.
func (r *run) waitReason(ctx context.Context, position int) (string, error) {
	w := &r.waves[position]
	switch {
	case r.incomplete != nil:
		return "the store's list is incomplete, so an earlier wave may be too", nil //nolint:nilerr // It is a reason to wait.
	case !r.capabilities.Drafts && r.wrote && r.Spec.Approval != Automatic:
		return "an earlier wave was just written; have that reviewed, then apply again", nil
	}
	if r.gate != nil && r.step == Apply {
		switch open, err := r.gate(ctx, w.name); {
		case err != nil:
			return "", fmt.Errorf("the gate of the wave %s: %w", w.name, err)
		case !open:
			return fmt.Sprintf("the gate of the wave %s is closed", w.name), nil
		}
	}
	r.wait = soakWait(r.waves[:position])
	if hasDrafts := slices.ContainsFunc(w.members, func(m *member) bool { return m.draft != nil }); r.wait == nil && (r.step == Apply || hasDrafts) {
		r.wait = r.gateWait(ctx, r.waves[:position])
	}
	if r.wait == nil {
		return "", ctx.Err()
	}
	return r.wait.Reason, ctx.Err()
}

// gateWait checks the last of the published waves. If the upgrade changed nothing there, that wave never had to
// pass a gate, so the one before it is checked too.
func (r *run) gateWait(ctx context.Context, published []wave) *Wait {
	hasPackagesToCheck := func(w wave) bool { return len(w.packagesToCheck()) > 0 }
	if r.healthCheck != nil && !slices.ContainsFunc(published, hasPackagesToCheck) {
		// Passing would upgrade the rest of the fleet with no canary at all.
		name := published[len(published)-1].name
		return &Wait{Wave: name, Reason: fmt.Sprintf("the gate after the wave %s has nothing to check, since the upgrade "+
			"leaves out all of the wave's packages; give the wave one that is upgraded", name)}
	}
	for _, w := range slices.Backward(published) {
		if err := r.checkHealth(ctx, w); err != nil {
			return &Wait{Wave: w.name, Reason: redact.URL(fmt.Sprintf("the gate after the wave %s has not passed: %v", w.name, err))}
		}
		if slices.ContainsFunc(w.members, func(m *member) bool { return m.outcome == Published }) {
			break
		}
	}
	return nil
}

func (r *run) checkHealth(ctx context.Context, w wave) error {
	for _, gate := range w.gates {
		if r.conditionCheck == nil {
			return errors.New("it is a condition in a cluster, which only the controller and porchupgrade can evaluate")
		}
		if err := r.conditionCheck(ctx, gate); err != nil {
			return err
		}
	}
	names := w.packagesToCheck()
	if r.healthCheck == nil || len(names) == 0 {
		return nil
	}
	return r.healthCheck(ctx, w.name, names)
}

// packagesToCheck returns the names of the wave's packages that are on their intended version.
func (w wave) packagesToCheck() (names []string) {
	for _, m := range w.members {
		if m.outcome == Published || m.outcome == UpToDate {
			names = append(names, m.name)
		}
	}
	return names
}
