package update

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamldoc"
)

// A subpackage is pending if its Kptfile asks for files that it does not have: the user has edited upstream.ref,
// or written a lone Kptfile. An update fetches such subpackages first, as an update of the whole package from the
// base to the same base with only those subpackages changed. So the parent's pipeline renders them, as it does any file.

func (p subpackageUpstream) isPending() bool {
	return !p.isZero() && (p.Lock.Commit == "" || !couldResolveTo(p.Ref, p.Lock))
}

// fetchSubpackages returns the result of fetching the pending subpackages, and the inputs with that result for
// the local package. With none pending, the result has local's content and nothing but warnings.
func (e *Engine) fetchSubpackages(ctx context.Context, in inputs) (*Result, inputs, error) {
	pending, warnings := pendingSubpackages(in)
	if len(pending) == 0 {
		return &Result{Before: in.local.Content, Package: in.local.Content, Warnings: warnings}, in, nil
	}
	fetch := inputs{local: in.local, base: in.base, target: in.base, ref: cmp.Or(in.local.kptfile.Upstream, in.ref), given: in.given}
	for _, dir := range pending {
		if err := e.addPending(ctx, &fetch, dir); err != nil {
			return nil, in, fmt.Errorf("subpackage %s: %w", dir, err)
		}
	}
	// The update that follows puts the difference in the task list, as it does for any edit.
	res, err := e.with([]Option{WithoutTasks()}).runStages(ctx, fetch.withCache(ctx), Merge())
	if err != nil {
		return nil, in, err
	}
	res.Warnings = append(res.Warnings, warnings...)
	rev := in.local.Revision
	rev.Content, in.given = res.Package, res.Package
	in.local, err = readLocal(rev)
	return res, in, err
}

// pendingSubpackages returns the directories to fetch, and a warning for each pending subpackage that is left as it is.
func pendingSubpackages(in inputs) (dirs, warnings []string) {
	for _, dir := range dirsOf(in.local.subpackages) {
		local := in.local.subpackages[dir]
		if !local.isPending() {
			continue
		}
		isInRemote := false
		for outer, upstream := range in.local.subpackages.around(dir) {
			isInRemote = isInRemote || !isOnThisMachine(upstream.Ref.Repo) && !model.HasKptfile(in.base.Content, outer)
		}
		switch {
		case local.equals(upstreamAt(in.base.Content, dir)): // it is the blueprint that left it so
		case local.Lock.Commit == "" && in.local.Content.Sub(dir).Len() > 1:
			warnings = append(warnings, prose.OneLine(dir)+": this subpackage has files but no lock, so it is not updated; adopt its upstream")
		case isInRemote && isOnThisMachine(local.Ref.Repo):
			warnings = append(warnings, prose.OneLine(dir)+": this subpackage may have come from a server, and names a repository on "+
				"this machine, so it is not fetched; update it by itself")
		default:
			dirs = append(dirs, dir)
		}
	}
	return dirs, warnings
}

// addPending gives the base a pending subpackage as it is locked, and the target that subpackage as it is asked for.
func (e *Engine) addPending(ctx context.Context, in *inputs, dir string) error {
	place := func(snapshot *Snapshot, upstream subpackageUpstream) error {
		sub, err := e.subpackageOn(ctx, snapshot.Content.Sub(dir), in.local.Content.Sub(dir), upstream)
		if err == nil {
			snapshot.Content, err = withSubtree(snapshot.Content, dir, sub)
		}
		return err
	}
	locked := in.local.subpackages[dir]
	selection, err := e.selectTarget(ctx, versionRequest{target: locked.Ref, current: locked.Lock})
	if err != nil {
		return err
	}
	for _, warning := range selection.Warnings {
		in.selection.Warnings = append(in.selection.Warnings, prose.OneLine(dir)+": "+warning)
	}
	if err := place(&in.base, locked); err != nil {
		return err
	}
	return place(&in.target, subpackageUpstream{selection.Ref, selection.Lock})
}

// subpackageOn is moveSubpackage for a subpackage whose upstream the user wrote. The blocks upstream and
// upstreamLock are one value in a merge, so they start from local's, which may say more than a ref and a commit.
func (e *Engine) subpackageOn(ctx context.Context, inBlueprint, local *regraft.Package, upstream subpackageUpstream) (sub *regraft.Package, err error) {
	if upstream.Lock.Commit == "" {
		sub, err = downstream.WithBlankKptfile(nil, ".", "")
		if err == nil {
			sub, err = krm.EditKptfile(sub, ".", func(root *yamldoc.Node) *yamldoc.Node { return root.Delete("metadata", "annotations") })
		}
	} else {
		sub, err = e.moveSubpackage(ctx, inBlueprint, upstream)
	}
	if err == nil {
		sub, err = downstream.WithUpstreamOf(sub, local)
	}
	if err != nil || upstream.equals(upstreamAt(local, ".")) {
		return sub, err
	}
	return downstream.WithUpstream(sub, upstream.Ref, upstream.Lock)
}

// after returns the result of an update together with that of the fetch that came before it.
func (r *Result) after(fetch *Result) *Result {
	r.Warnings = slices.Concat(fetch.Warnings, slices.DeleteFunc(r.Warnings, func(w string) bool { return slices.Contains(fetch.Warnings, w) }))
	if fetch.Package == fetch.Before {
		return r
	}
	if r.Package.Equal(r.Before) {
		r.Unrendered, r.Findings = fetch.Unrendered, fetch.Findings
	}
	r.Strategy = cmp.Or(r.Strategy, fetch.Strategy)
	r.includeChangesOf(fetch)
	// To the update, the open conflicts of the fetch were earlier ones.
	// One ID can stand for several places, so they are counted.
	earlier, moved := map[string][]regraft.Conflict{}, map[string]int{}
	for _, conflict := range r.Earlier {
		earlier[conflict.ID] = append(earlier[conflict.ID], conflict)
	}
	for _, conflict := range fetch.Conflicts {
		if i := moved[conflict.ID]; i < len(earlier[conflict.ID]) {
			r.Conflicts = append(r.Conflicts, earlier[conflict.ID][i])
			moved[conflict.ID]++
		} else if conflict.Settled {
			r.Conflicts = append(r.Conflicts, conflict)
		}
	}
	r.Earlier = slices.DeleteFunc(r.Earlier, func(c regraft.Conflict) bool {
		moved[c.ID]--
		return moved[c.ID] >= 0
	})
	sortConflicts(r.Conflicts)
	return r
}
