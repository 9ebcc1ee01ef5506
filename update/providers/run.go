// Package providers carries out the plans of package skew.
//
// [NewPlanner] reads the providers' releases from their upstreams, and [Run] executes a plan with
// an [Upgrader], such as [Packages] for providers that are kept as customised packages.
package providers

import (
	"context"
	"fmt"

	"github.com/regraft/regraft/selector/skew"
)

// Upgrader is the place where providers are installed.
type Upgrader interface {
	// Inventory returns the providers as they are now.
	Inventory(ctx context.Context) ([]skew.Provider, error)
	// Prepare fetches and computes all that the steps need, upgrades nothing, and returns them in
	// the same order. A provider may have several steps, each building on the last.
	Prepare(ctx context.Context, steps []skew.Step) ([]PreparedStep, error)
}

// PreparedStep carries out one step. The inventory must show the new version once it has
// succeeded, and not before.
type PreparedStep func(ctx context.Context) error

// Run carries out what remains of a plan, in order, and returns the steps that it finished.
//
// Nothing changes unless every step could be prepared. A plan that is blocked, or no longer fits
// the inventory, is refused with a *[skew.Violation]. After any interruption, running the same
// plan again continues where it stopped.
func Run(ctx context.Context, plan *skew.Plan, upgrader Upgrader) ([]skew.Step, error) {
	inventory, err := upgrader.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	steps, err := plan.Remaining(inventory)
	if err != nil {
		return nil, err
	}
	prepared, err := upgrader.Prepare(ctx, steps)
	if err == nil && len(prepared) != len(steps) {
		err = fmt.Errorf("the upgrader prepared %d of %d steps", len(prepared), len(steps))
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was upgraded: %w", err)
	}
	for i, carryOut := range prepared {
		if err = ctx.Err(); err == nil {
			err = carryOut(ctx)
		}
		if err != nil {
			return steps[:i], fmt.Errorf("stopped at step %d of %d, %s to %s; run it again to continue: %w",
				i+1, len(steps), steps[i].Provider, steps[i].To, err)
		}
	}
	return steps, nil
}
