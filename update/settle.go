package update

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

// Always makes the choices of [Engine.Settle] hold for those fields and files in later releases too.
// Each becomes an annotation of the Kptfile, and holds until that is deleted.
func Always() Option {
	return func(e *Engine) { e.always = true }
}

// Settle decides conflicts that a revision has on record, by their IDs, and takes them off it. It also
// drops the records of those that an edit has settled. A package that was rendered is rendered again.
//
// An ID that is not on record is [regraft.ErrNotFound]. Choosing upstream for a field that has been
// edited since is [ErrStale], so that no later edit is overwritten.
func (e *Engine) Settle(ctx context.Context, rev Revision, decisions map[string]regraft.Side, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	req, err := e.newRequest(rev)
	if err != nil {
		return nil, err
	}
	if len(req.records) > 0 {
		if err := req.stay(ctx); err != nil {
			return nil, err
		}
	}
	open, err := req.standing(ctx, req.records)
	if err != nil {
		return nil, err
	}
	s := &settlement{req: req, content: rev.Content}
	if err := s.choose(open, decisions); err != nil {
		return nil, err
	}
	res, err := s.carryOut(ctx)
	if err != nil {
		return nil, err
	}
	res.Before, res.From, res.To = rev.Content, req.kptfile.Lock, req.kptfile.Lock
	if err := s.req.keepOpen(ctx, res, s.open); err != nil {
		return nil, err
	}
	if e.always {
		lasting, err := withAlways(res.Package, slices.Concat(res.Conflicts, s.edited))
		if err != nil {
			return nil, err
		}
		res.setPackage(lasting)
	}
	if s.takesUpstream() {
		if err := s.req.engine.guard(ctx, res); err != nil {
			return nil, err
		}
	}
	return orFailure(res, e.listEdit(ctx, rev, res))
}

// settlement is the work of one call of Settle.
type settlement struct {
	req     Request
	content *regraft.Package
	// decided and open part the conflicts that stand. edited are those decided that no longer do.
	decided, open []openConflict
	edited        []regraft.Conflict
}

func (s *settlement) choose(standing []openConflict, decisions map[string]regraft.Side) error {
	deletedFiles := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(decisions)) {
		side := decisions[id]
		if err := checkSide(id, side); err != nil {
			return err
		}
		rec, isOnRecord := s.req.records[id]
		i := slices.IndexFunc(standing, func(c openConflict) bool { return c.id == id })
		switch {
		case !isOnRecord:
			return fmt.Errorf("conflict %q %w; %s", id, regraft.ErrNotFound, describeOpen(standing))
		case i < 0 && side == regraft.Upstream:
			return fmt.Errorf("conflict %s: the local value in %s has %w; that edit settled the conflict, and is not overwritten", id, rec.File, ErrStale)
		case i < 0:
			s.edited = append(s.edited, regraft.Conflict{Subject: rec.Subject, Kept: side, Location: regraft.Location{File: rec.File}})
		case standing[i].lost != nil && side == regraft.Upstream:
			return fmt.Errorf("conflict %s: upstream's value is not known, so edit %s by hand and then choose local: %w", id, rec.File, standing[i].lost)
		case s.req.engine.always && side == regraft.Local && isOfDeletedFile(standing[i].Conflict, s.content):
			deletedFiles[standing[i].File] = true
		}
	}
	for _, c := range standing {
		side := decisions[c.id]
		if side == "" && deletedFiles[c.File] {
			side = regraft.Local
		}
		if c.Kept, c.Settled = cmp.Or(side, regraft.Local), side != ""; c.Settled {
			s.decided = append(s.decided, c)
		} else {
			s.open = append(s.open, c)
		}
	}
	return nil
}

func describeOpen(open []openConflict) string {
	if len(open) == 0 {
		return "the package has no open conflict"
	}
	var ids []string
	for _, c := range open {
		ids = append(ids, c.id)
	}
	return "open are " + someOf(ids, ", ")
}

func (s *settlement) takesUpstream() bool {
	return slices.ContainsFunc(s.decided, func(c openConflict) bool { return c.Kept == regraft.Upstream })
}

// carryOut returns the package with upstream's values where those were chosen.
func (s *settlement) carryOut(ctx context.Context) (*Result, error) {
	var origins []record
	taken := map[origin]map[string]regraft.Side{}
	for _, c := range s.decided {
		if from := c.record.origin(); c.Kept == regraft.Upstream {
			if taken[from] == nil {
				origins, taken[from] = append(origins, c.record), map[string]regraft.Side{}
			}
			taken[from][c.ID] = c.Kept
		}
	}
	for _, rec := range origins {
		if rec.Kind != regraft.Overwritten {
			if err := s.takeUpstream(ctx, rec, taken[rec.origin()]); err != nil {
				return nil, err
			}
		}
	}
	res := &Result{Package: s.req.Local.Content, Conflicts: conflictsOf(s.decided)}
	if !s.takesUpstream() {
		return res, nil
	}
	rendered, err := s.render(ctx, taken[origin{rendered: true}])
	if err != nil {
		return nil, err
	}
	res.setPackage(rendered.Package)
	rendered.Conflicts, rendered.Changes = res.Conflicts, merge.Diff(s.req.Local.Content, rendered.Package)
	return rendered, nil
}

// takeUpstream makes the one difference that the decisions make to a merge. The merge itself would
// also bring back each upstream change that the user has undone since.
func (s *settlement) takeUpstream(ctx context.Context, from record, decisions map[string]regraft.Side) error {
	req := s.req
	req.Local, req.Decisions, req.Policy = Revision{Content: s.content}, nil, nil
	kept, err := req.mergeSince(ctx, from)
	if err != nil {
		return err
	}
	req.Decisions = decisions
	taken, err := req.mergeSince(ctx, from)
	if err != nil {
		return err
	}
	if kept.Package.Equal(s.content) {
		s.content = taken.Package
	} else if s.content, err = carryOver(kept.Package, taken.Package, s.content); err != nil {
		return err
	}
	// Files that follow a subpackage's pin can collide with edits inside it.
	for _, c := range taken.Conflicts {
		isKnown := func(known regraft.Conflict) bool { return known.ID == c.ID }
		if !c.Settled && !slices.ContainsFunc(kept.Conflicts, isKnown) {
			rec := from
			rec.Pins = s.req.pins.around(c.File)
			s.open = append(s.open, openConflict{Conflict: c, id: c.ID, record: rec})
		}
	}
	return nil
}

func carryOver(before, after, content *regraft.Package) (*regraft.Package, error) {
	merged, err := merge.Packages(before, after, content)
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

// render lets the functions overwrite only the edits that are given up. A package that is kept
// unrendered stays so.
func (s *settlement) render(ctx context.Context, givenUp map[string]regraft.Side) (*Result, error) {
	req := s.req
	req.Decisions, req.Policy = nil, merge.KeepLocal
	if len(givenUp) == 0 {
		if res, err := req.rerender(ctx); err != nil || !res.Package.Equal(req.Local.Content) {
			s.req.engine = req.engine.with([]Option{WithRenderer(nil)})
			return &Result{Package: s.content}, ctx.Err()
		}
	}
	req.Decisions = givenUp
	return req.engine.combineAndRender(ctx, req, given{s.content})
}
