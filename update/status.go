package update

import (
	"context"
	"errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
)

// Status sums up a package. Its counts leave out the subpackages that have an upstream, and so a status, of their own.
type Status struct {
	// Availability has a Moved only if the package's files differ there.
	Availability
	Overrides int `json:"overrides"`
	// Conflicts counts the open conflicts on record in the package's Kptfile.
	Conflicts int `json:"conflicts"`
	// InputsChanged says that a chart's values or settings were edited, and that no update has applied them yet.
	InputsChanged bool     `json:"inputsChanged,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
}

// Status returns what a package can be updated to, and counts its overrides and its open conflicts.
//
// If the base can be read but the versions cannot be listed, it returns the error together with a status
// whose CannotTell says so. For [regraft.ErrOffline] it returns that status alone.
func (e *Engine) Status(ctx context.Context, rev Revision, opts ...Option) (*Status, error) {
	e, ctx = e.with(opts), Batch(ctx)
	found, err := e.inspect(ctx, rev)
	if err != nil {
		return nil, err
	}
	local := found.in.local
	open, err := e.newFinder(local, found.in.base, found.in.workMemory).findOpen(ctx, local.records)
	if err != nil {
		return nil, err
	}
	status, subpackages := &Status{Conflicts: len(open), Warnings: found.Warnings}, dirsOf(local.subpackages)
	for _, o := range found.Overrides {
		if dirAround(subpackages, o.File) == "" {
			status.Overrides++
		}
	}
	if comparer, ok := e.generatorOf(ctx, local.kptfile.Lock).(inputComparer); ok {
		if status.InputsChanged, err = comparer.InputsChanged(local.Content); err != nil {
			status.Warnings = append(status.Warnings, "cannot tell whether the inputs have changed: "+err.Error())
		}
	}
	available, err := e.AvailableFor(ctx, rev)
	if err != nil {
		status.Availability = Availability{Current: local.kptfile.Lock, CannotTell: redact.URL(err.Error())}
		if errors.Is(err, regraft.ErrOffline) {
			return status, nil
		}
		return status, err
	}
	status.Availability = *available
	// A branch moves with every commit to the repository, and an update may then have nothing to do.
	if !status.Moved.IsZero() {
		if moved, err := e.loadTarget(ctx, status.Moved); err == nil && moved.Content.Equal(found.in.base.Content) {
			status.Moved = regraft.Lock{}
		}
	}
	return status, ctx.Err()
}

// HasUpdate reports whether there is a newer release, or the package's tag or branch has moved.
func (a *Availability) HasUpdate() bool { return len(a.Updates) > 0 || !a.Moved.IsZero() }
