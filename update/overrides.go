package update

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/override"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/selector"
)

// Override is an edit by which a package departs from its base. What a function derived is none,
// so a setter that fills fifty fields is one override, at the setter.
type Override struct {
	Kind regraft.ChangeKind `json:"kind"`
	regraft.Location
	// Base is what the base holds there once it is rendered with the package's own inputs.
	Base  regraft.Value `json:"base"`
	Local regraft.Value `json:"local"`
	// Redundant says that the target has made the same change, and WillConflict that an update to
	// the target raises a conflict over this override.
	Redundant    bool `json:"redundant"`
	WillConflict bool `json:"willConflict"`

	// key is the same for equal overrides of one blueprint.
	key string
}

// Customization is how a package departs from its base, and what an update would make of that.
type Customization struct {
	// Current is the package's lock. Target is the release that the overrides were held against,
	// and zero if there is none.
	Current regraft.Lock `json:"current"`
	Target  regraft.Lock `json:"target,omitzero"`
	// Overrides are in order of file and line.
	Overrides []Override `json:"overrides"`
	// Conflicts are all that an update to Target would report.
	Conflicts []regraft.Conflict `json:"expectedConflicts,omitempty"`
	// CannotTell, unless empty, says why no override is marked as redundant or conflicting, though some may be.
	CannotTell string `json:"cannotTell,omitempty"`
	// Subpackages are left out, since they stand on an upstream that the base does not give them.
	Subpackages []string `json:"subpackages,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
}

// Overrides lists a package's overrides, and marks them by a trial update to target. Comments, layout, the
// package's name and its inventory are no overrides. With no renderer, what functions derived counts as edits.
//
// A zero target stands for the newest release, or for the newest in the range that the package follows if
// that has a newer one. Any other is read as in [Engine.Update].
func (e *Engine) Overrides(ctx context.Context, rev Revision, target regraft.Ref, opts ...Option) (*Customization, error) {
	e, ctx = e.with(opts), Batch(ctx)
	found, err := e.inspect(ctx, rev)
	if err == nil {
		err = found.RenderBase(ctx)
	}
	if err != nil {
		return nil, err
	}
	c := &Customization{Current: found.in.local.kptfile.Lock, Overrides: []Override{}, Subpackages: found.foreign, Warnings: found.Warnings}
	forecast, err := e.foresee(ctx, found, target, c)
	if err != nil {
		if c.Target.IsZero() && target != (regraft.Ref{}) || ctx.Err() != nil {
			return nil, err
		}
		c.CannotTell = redact.URL(err.Error())
	}
	for _, o := range found.Overrides {
		c.Overrides = append(c.Overrides, Override{
			Kind: o.Kind, Location: o.Location, Base: o.Base, Local: o.Local, key: o.Key(),
			Redundant: forecast != nil && forecast.IsRedundant(o), WillConflict: forecast != nil && forecast.WillConflict(o),
		})
	}
	return c, nil
}

// inspection is a package with its base and its overrides.
type inspection struct {
	*override.Set
	in         inputs
	unrendered *unrender.Result
	// foreign are the directories of the subpackages that stand on another upstream than in the base.
	foreign []string
}

// inspect runs the stages resolve and unrender, and compares what they leave with the base.
func (e *Engine) inspect(ctx context.Context, rev Revision) (*inspection, error) {
	local, err := readLocal(rev)
	if err != nil {
		return nil, err
	}
	if local.kptfile.Lock.Commit == "" {
		return nil, fmt.Errorf("%w: the Kptfile has no commit in upstreamLock, so there is nothing to compare with; "+
			"adopt the release that the package was taken from", ErrNoBase)
	}
	found := &inspection{}
	if found.in, err = e.resolveInPlace(ctx, local); err != nil {
		return nil, err
	}
	base := found.in.base
	for _, dir := range dirsOf(local.subpackages) {
		if !local.subpackages[dir].equals(upstreamAt(base.Content, dir)) {
			found.foreign = append(found.foreign, dir)
		}
	}
	if found.unrendered, err = e.unrender(ctx, found.in); err != nil {
		return nil, err
	}
	// Against a base with tracking marks, only edited files differ and are parsed.
	if found.unrendered.Rendered() == nil {
		marked, err := found.in.baseAsLocalHasIt(ctx)
		if err != nil {
			return nil, err
		}
		found.unrendered.Base = found.in.cache.Read(marked)
	}
	found.Set, err = override.Find(found.unrendered, found.in.cache, func(file string) bool { return dirAround(found.foreign, file) != "" })
	return found, err
}

// dirAround returns the first of the directories that holds a file, or "".
func dirAround(dirs []string, file string) string {
	if i := slices.IndexFunc(dirs, func(dir string) bool { return model.IsBelow(file, dir) }); i >= 0 {
		return dirs[i]
	}
	return ""
}

// foresee tries the update, and notes its target and its conflicts in c. It returns nil if there is no update.
func (e *Engine) foresee(ctx context.Context, found *inspection, target regraft.Ref, c *Customization) (*override.Forecast, error) {
	rev := found.in.local.Revision
	if target == (regraft.Ref{}) {
		available, err := e.AvailableFor(ctx, rev)
		if err != nil {
			return nil, err
		}
		target.Version, c.CannotTell = available.newest(), available.CannotTell
		if target.Version == "" {
			return nil, nil
		}
	}
	in, err := e.resolve(ctx, rev, target)
	if err != nil {
		return nil, err
	}
	c.Target, c.CannotTell = in.target.Lock, ""
	e = e.with([]Option{WithoutTasks(), OnConflict(nil)})
	kept, failure := e.Update(ctx, rev, target, nil)
	e.skipCheck = true
	if failure != nil {
		failure = fmt.Errorf("the update to %s would fail: %w", in.target.Lock.Version, failure)
		// The conflicts are known before the stage check, so a validator or a guardrail does not hide them.
		if kept, err = e.Update(ctx, rev, target, nil); err != nil {
			return nil, failure
		}
		c.Warnings = append(c.Warnings, redact.URL(failure.Error()))
	}
	c.Conflicts = kept.Conflicts
	trial := override.Trial{Target: in.target.Content, Result: kept.Package, Conflicts: kept.Conflicts}
	trial.Kept = cmp.Or(kept.Unrendered, kept.Package)
	trial.Taken = trial.Kept
	if len(kept.Conflicts) > 0 {
		// If upstream's side cannot be taken, the conflicts' own places still mark the overrides.
		if taken, err := e.Update(ctx, rev, target, nil, OnConflict(merge.TakeUpstream)); err == nil {
			trial.Taken = cmp.Or(taken.Unrendered, taken.Package)
		}
	}
	return found.Foresee(trial), ctx.Err()
}

// newest returns the version that the package would go to next, or "".
func (a *Availability) newest() string {
	_, isOnRelease := selector.VersionOf(a.Current.Ref)
	switch {
	case !a.Moved.IsZero() && (!isOnRelease || len(a.Updates) == 0):
		return a.Moved.Version
	case len(a.Allowed) > 0:
		return a.Allowed[len(a.Allowed)-1].String()
	case len(a.Updates) > 0:
		return a.Updates[len(a.Updates)-1].String()
	}
	return ""
}

// CommonOverride is an override that packages of one blueprint have in common.
type CommonOverride struct {
	// Override is as the first package has it, but with no line. It is redundant if it is so in every
	// package, and will conflict if it will in any.
	Override
	// Blueprint has no version.
	Blueprint regraft.Ref `json:"blueprint"`
	// Count is the length of Packages, which are in order.
	Count    int      `json:"count"`
	Packages []string `json:"dirs"`
}

// CommonOverrides groups the equal overrides of packages, which are given by any names, the most frequent first.
// Overrides are equal if they give the same place in the same blueprint the same value.
func CommonOverrides(packages map[string]*Customization) []CommonOverride {
	type groupKey struct{ repo, dir, override string }
	groups, positions := []CommonOverride{}, map[groupKey]int{}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		if packages[name] == nil {
			continue
		}
		lock := packages[name].Current
		for _, o := range packages[name].Overrides {
			key := groupKey{strings.TrimSuffix(strings.TrimRight(lock.Repo, "/"), ".git"), lock.Dir(), o.key}
			if o.key == "" { // the override was read from JSON
				key.override = fmt.Sprintf("%q %q %q %q", o.File, o.Resource, o.Path, o.Local.Text)
			}
			if _, isKnown := positions[key]; !isKnown {
				o.Line, positions[key] = 0, len(groups)
				groups = append(groups, CommonOverride{Override: o, Blueprint: regraft.Ref{Repo: redact.URL(lock.Repo), Directory: lock.Directory}})
			}
			groups[positions[key]].add(name, o)
		}
	}
	slices.SortStableFunc(groups, func(a, b CommonOverride) int { return b.Count - a.Count })
	return groups
}

func (c *CommonOverride) add(name string, o Override) {
	c.Redundant, c.WillConflict = c.Redundant && o.Redundant, c.WillConflict || o.WillConflict
	if c.Count == 0 || c.Packages[c.Count-1] != name {
		c.Count, c.Packages = c.Count+1, append(c.Packages, name)
	}
}
