package update

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/merge"
)

// Settle decides conflicts that a revision or its subpackages have on record, by their IDs, and removes the records.
// It also drops the records of those that an edit has settled. A package that was rendered is rendered again.
//
// An ID that is not on record is [regraft.ErrNotFound]. Choosing upstream for a field that has been
// edited since is [ErrStale], so that no later edit is overwritten.
func (e *Engine) Settle(ctx context.Context, rev Revision, decisions map[string]regraft.Side, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	local, err := readLocal(rev)
	if err != nil {
		return nil, err
	}
	in := inputs{local: local}.withCache(ctx)
	decisions, forSubpackages := splitDecisions(local, decisions)
	if len(local.records)+len(forSubpackages) > 0 {
		if in, err = e.resolveInPlace(ctx, local); err != nil {
			return nil, err
		}
	}
	open, err := e.newFinder(local, in.base, in.workMemory).findOpen(ctx, local.records)
	if err != nil {
		return nil, err
	}
	chosen, err := e.chooseSides(local, open, decisions)
	if err != nil {
		return nil, err
	}
	content, arisen, err := e.takeUpstreamValues(ctx, in, chosen)
	if err != nil {
		return nil, err
	}
	content, inSubpackages, err := e.settleInSubpackages(ctx, content, forSubpackages)
	if err != nil {
		return nil, err
	}
	chosen.decided = append(chosen.decided, inSubpackages...)
	unrendered, out, err := e.renderSettled(ctx, in, content, chosen)
	if err != nil {
		return nil, err
	}
	var findings []regraft.Finding
	if len(chosen.forUpstream()) > 0 {
		if findings, err = e.validate(ctx, out); err != nil {
			return nil, err
		}
	}
	out.conflicts = unrender.Relocate(conflictsOf(chosen.decided), unrendered.Local, in.cache.Read(out.content))
	var lasting []regraft.Conflict
	if e.always {
		lasting = slices.Concat(out.conflicts, chosen.edited)
	}
	rec, err := e.recordConflicts(ctx, in, out, slices.Concat(chosen.open, arisen), lasting)
	if err != nil {
		return nil, err
	}
	h, err := e.appendEditTask(ctx, rev, content, rec.rendered)
	if err != nil {
		return nil, err
	}
	return reportInPlace(in, unrendered, rec.withHistory(h), findings, regraft.CauseUpstream), nil
}

// choices part the conflicts on record by what a call of Settle decides.
type choices struct {
	decided, open []openConflict
	// edited are the decided conflicts that an edit had settled already.
	edited []regraft.Conflict
}

func (c choices) forUpstream() []openConflict {
	return slices.DeleteFunc(slices.Clone(c.decided), func(c openConflict) bool { return c.Kept != regraft.Upstream })
}

func (e *Engine) chooseSides(local localPackage, open []openConflict, decisions map[string]regraft.Side) (chosen choices, err error) {
	deletedFiles, positions := map[string]bool{}, make(map[string]int, len(open))
	for i, c := range open {
		positions[c.recordID] = i
	}
	for _, id := range slices.Sorted(maps.Keys(decisions)) {
		side := decisions[id]
		if err := model.CheckSide(id, side); err != nil {
			return chosen, err
		}
		rec, isOnRecord := local.records[id]
		i, isOpen := positions[id]
		switch {
		case !isOnRecord:
			return chosen, fmt.Errorf("conflict %q %w; %s", id, regraft.ErrNotFound, describeOpen(open))
		case !isOpen && side == regraft.Upstream:
			return chosen, fmt.Errorf("conflict %s: the local value in %s has %w; that edit settled the conflict, and is not overwritten", id, rec.File, ErrStale)
		case !isOpen:
			chosen.edited = append(chosen.edited, regraft.Conflict{Subject: rec.Subject, Kept: side, Location: regraft.Location{File: rec.File}})
		case open[i].lost != nil && side == regraft.Upstream:
			return chosen, fmt.Errorf("conflict %s: upstream's value is not known, so edit %s by hand and then choose local: %w", id, rec.File, open[i].lost)
		case e.always && side == regraft.Local && isOfDeletedFile(open[i].Conflict, local.Content):
			deletedFiles[open[i].File] = true
		}
	}
	for _, c := range open {
		side := decisions[c.recordID]
		if side == "" && deletedFiles[c.File] {
			side = regraft.Local
		}
		c.Kept, c.Settled = cmp.Or(side, regraft.Local), side != ""
		if c.Settled {
			chosen.decided = append(chosen.decided, c)
		} else {
			chosen.open = append(chosen.open, c)
		}
	}
	return chosen, nil
}

func describeOpen(open []openConflict) string {
	if len(open) == 0 {
		return "the package has no open conflict"
	}
	var ids []string
	for _, c := range open {
		ids = append(ids, c.recordID)
	}
	return "open are " + prose.Abridge(ids, shownInMessage, ", ")
}

// takeUpstreamValues returns the content with upstream's values where those were chosen, and the conflicts that
// this brings. An edit that a function overwrites is left to renderSettled.
func (e *Engine) takeUpstreamValues(ctx context.Context, in inputs, chosen choices) (content *regraft.Package, arisen []openConflict, err error) {
	content = in.local.Content
	var origins []conflictRecord
	var byPlace []openConflict
	taken := map[conflictOrigin]map[string]regraft.Side{}
	for _, c := range chosen.forUpstream() {
		switch from := c.record.origin(); {
		case c.places != nil:
			byPlace = append(byPlace, c)
		case from.isRender:
		case taken[from] == nil:
			origins, taken[from] = append(origins, c.record), map[string]regraft.Side{c.ID: c.Kept}
		default:
			taken[from][c.ID] = c.Kept
		}
	}
	for _, rec := range origins {
		var more []openConflict
		if content, more, err = e.takeUpstreamInMerge(ctx, in, content, rec, taken[rec.origin()]); err != nil {
			return nil, nil, err
		}
		arisen = append(arisen, more...)
	}
	content, err = takeUpstreamAtPlaces(in.cache, content, byPlace, chosen.heldFields())
	return content, arisen, err
}

// takeUpstreamAtPlaces writes together the places that have the same source, since writing a name can change
// the subjects of the other fields. It spares the held fields.
func takeUpstreamAtPlaces(cache *model.Cache, content *regraft.Package, conflicts []openConflict, held map[string]bool) (_ *regraft.Package, err error) {
	var writes []*conflictPlaces
	for _, c := range conflicts {
		i := slices.IndexFunc(writes, func(other *conflictPlaces) bool {
			return other.upstream == c.places.upstream && other.isStrict == c.places.isStrict && len(other.siblings)+len(c.places.siblings) == 0
		})
		if i < 0 {
			i, writes = len(writes), append(writes, &conflictPlaces{upstream: c.places.upstream, siblings: c.places.siblings, isStrict: c.places.isStrict})
		}
		for _, subject := range append(slices.Clone(c.places.subjects), c.record.RemovedInput) {
			if subject != "" && !held[subject] {
				writes[i].subjects = append(writes[i].subjects, subject)
			}
		}
	}
	for _, places := range writes {
		if content, err = places.takeUpstream(cache, content); err != nil {
			return nil, err
		}
	}
	return content, nil
}

// heldFields returns the subjects of the fields that keep local's value for another conflict's sake.
func (c choices) heldFields() map[string]bool {
	records := map[string]conflictRecord{}
	for _, conflict := range slices.Concat(c.open, c.decided) {
		if conflict.Kept == regraft.Local {
			records[conflict.recordID] = conflict.record
		}
	}
	return heldFields(records)
}

// takeUpstreamInMerge makes the one difference that the decisions make to a merge. The merge itself would
// also bring back each upstream change that the user has undone since.
func (e *Engine) takeUpstreamInMerge(ctx context.Context, in inputs, content *regraft.Package, from conflictRecord, decisions map[string]regraft.Side) (_ *regraft.Package, arisen []openConflict, err error) {
	local, err := readLocal(Revision{Content: content})
	if err != nil {
		return nil, nil, err
	}
	finder := e.newFinder(local, in.target, in.workMemory)
	kept, err := finder.mergeSince(ctx, from, nil)
	if err != nil {
		return nil, nil, err
	}
	taken, err := finder.mergeSince(ctx, from, decisions)
	if err != nil {
		return nil, nil, err
	}
	// Files that follow a subpackage's upstream can collide with edits inside it.
	isKnown := map[string]bool{}
	for _, c := range kept.conflicts {
		isKnown[c.ID] = true
	}
	for _, c := range taken.conflicts {
		if !c.Settled && !isKnown[c.ID] {
			rec := from
			rec.Subpackages = in.local.subpackages.around(c.File)
			arisen = append(arisen, openConflict{Conflict: c, recordID: c.ID, record: rec})
		}
	}
	if kept.content.Equal(content) {
		return taken.content, arisen, nil
	}
	content, err = e.carryOver(kept.content, taken.content, content)
	return content, arisen, err
}

// carryOver makes the change from before to after in content, unless that would overwrite an edit.
func (e *Engine) carryOver(before, after, content *regraft.Package) (*regraft.Package, error) {
	merged, err := merge.Packages(before, after, content, e.mergeOptions...)
	if err != nil {
		return nil, err
	}
	var places []string
	for _, conflict := range merged.Conflicts {
		places = append(places, conflict.Location.String())
	}
	if len(places) > 0 {
		return nil, fmt.Errorf("%s has %w; that edit is not overwritten, so put upstream's value in by hand", strings.Join(places, "; "), ErrStale)
	}
	return merged.Package, nil
}

// renderSettled renders content so that functions overwrite only the edits that are given up. A package
// that is kept unrendered stays so.
func (e *Engine) renderSettled(ctx context.Context, in inputs, content *regraft.Package, chosen choices) (*unrender.Result, rendered, error) {
	rules := overwriteRules{decisions: map[string]regraft.Side{}, held: chosen.heldFields(), policy: keepEditsOnly}
	for _, c := range chosen.forUpstream() {
		if c.places == nil && c.Kind == regraft.Overwritten {
			rules.decisions[c.ID] = regraft.Upstream
		}
	}
	asItIs := rendered{combined: combined{content: content}}
	again, err := e.renderAgain(ctx, in)
	unrendered := again.unrendered
	switch {
	case err != nil && len(rules.decisions) > 0, fnfault.IsCutShort(err):
		return nil, asItIs, err
	case err != nil:
		return unrender.None(unrender.Functions{Cache: in.cache}, nil, in.local.Content), asItIs, ctx.Err()
	}
	isRendered := len(diff.Compare(unrendered.Local, in.cache.Read(again.content), diff.Values()).Leaves()) == 0
	if len(chosen.forUpstream()) == 0 {
		asItIs.forServer = again.forServer
		return unrendered, asItIs, nil
	}
	if !isRendered && len(rules.decisions) == 0 {
		return unrender.None(unrender.Functions{Cache: in.cache}, nil, in.local.Content), asItIs, nil
	}
	stripped, err := unrendered.Strip(content, in.cache.Read(in.target.Content))
	if err != nil {
		return nil, asItIs, err
	}
	out, err := e.render(ctx, in, unrendered, combined{content: stripped}, rules)
	return unrendered, out, err
}

// keepEditsOnly is the policy for what follows from a choice for upstream: an input that it takes away stops
// feeding its fields, and no other edit is overwritten.
func keepEditsOnly(conflict regraft.Conflict) (regraft.Side, error) {
	if conflict.Kind == regraft.InputLost {
		return regraft.Upstream, nil
	}
	return regraft.Local, nil
}
