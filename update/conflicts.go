package update

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// Conflicts returns the open conflicts that a revision has on record, with their present lines and
// values. One whose field has been edited since is settled, and left out.
//
// A conflict that cannot be found again has no value on any side, and only its file for a place.
// That is so if its base is gone, or if it is with a function and the engine has no renderer.
func (e *Engine) Conflicts(ctx context.Context, rev Revision, opts ...Option) ([]regraft.Conflict, error) {
	e, ctx = e.with(opts), Batch(ctx)
	req, err := e.newRequest(rev)
	if err != nil || len(req.records) == 0 {
		return nil, err
	}
	if err := req.stay(ctx); err != nil {
		return nil, err
	}
	open, err := req.standing(ctx, req.records)
	return conflictsOf(open), err
}

// stay makes the locked upstream both the base and the target of a request.
func (r *Request) stay(ctx context.Context) (err error) {
	if r.kptfile.Lock.Commit != "" {
		r.Base, err = r.engine.baseSnapshot(ctx, r.kptfile.Lock, r.kptfile.Upstream, r.pins)
	}
	r.Target, r.Ref, r.inPlace = r.Base, r.kptfile.Upstream, true
	return err
}

// openConflict is a conflict on record, as it stands now. Its ID may have changed with its surroundings.
type openConflict struct {
	regraft.Conflict
	// id is the one that it is on record under.
	id     string
	record record
	// lost says why it cannot be found again, or is nil.
	lost error
}

func conflictsOf(open []openConflict) (conflicts []regraft.Conflict) {
	for _, c := range open {
		c.ID = c.id
		conflicts = append(conflicts, c.Conflict)
	}
	sortConflicts(conflicts)
	return conflicts
}

// standing returns those of the records that are still open in Local, which stands on Base.
func (r Request) standing(ctx context.Context, records map[string]record) (open []openConflict, err error) {
	search := r.searchIn(r.Local, r.Base)
	for _, id := range slices.Sorted(maps.Keys(records)) {
		rec := records[id]
		found, err := search.candidates(ctx, rec)
		if isLost(err) {
			stub := regraft.Conflict{ID: id, Subject: rec.Subject, Kind: rec.Kind, Location: regraft.Location{File: rec.File}, Kept: regraft.Local}
			open = append(open, openConflict{stub, id, rec, err})
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("conflict %s: %w", id, err)
		}
		isUnedited := func(c regraft.Conflict) bool { return c.Subject == rec.Subject && fingerprintOf(c) == rec.Seen }
		if c, ok := first(found, func(c regraft.Conflict) bool { return c.ID == id && isUnedited(c) }, isUnedited); ok {
			open = append(open, openConflict{c, id, rec, nil})
		}
	}
	return open, nil
}

var errNotFoundAgain = errors.New("no merge finds it again")

// isLost reports whether an error keeps a conflict from being shown, and says nothing against the package.
func isLost(err error) bool {
	return errors.Is(err, errNotFoundAgain) || errors.Is(err, regraft.ErrNotFound) || errors.Is(err, regraft.ErrFunctionUnavailable)
}

// first returns the first conflict that passes the first test that any does.
func first(conflicts []regraft.Conflict, tests ...func(regraft.Conflict) bool) (regraft.Conflict, bool) {
	for _, test := range tests {
		if i := slices.IndexFunc(conflicts, test); i >= 0 {
			return conflicts[i], true
		}
	}
	return regraft.Conflict{}, false
}

// search finds recorded conflicts in one state of a package.
type search struct {
	// req has the upstream that the package stands on for its base and its target.
	req   Request
	found map[origin][]regraft.Conflict
}

// origin is what the records of one update have in common.
type origin struct {
	base     regraft.Lock
	pins     string
	rendered bool
}

func (rec record) origin() origin {
	if rec.Kind == regraft.Overwritten {
		return origin{rendered: true}
	}
	return origin{base: rec.Base, pins: rec.Pins.key()}
}

func (r Request) searchIn(local Revision, upstream Snapshot) *search {
	r.Local, r.Base, r.Target, r.inPlace = local, upstream, upstream, true
	r.Decisions, r.Policy = nil, nil
	return &search{req: r, found: map[origin][]regraft.Conflict{}}
}

// candidates returns the conflicts among which that of a record is, unless it is settled.
func (s *search) candidates(ctx context.Context, rec record) ([]regraft.Conflict, error) {
	if rec.Seen == "" {
		return nil, errNotFoundAgain
	}
	return s.conflictsFrom(ctx, rec)
}

func (s *search) conflictsFrom(ctx context.Context, rec record) ([]regraft.Conflict, error) {
	if found, known := s.found[rec.origin()]; known {
		return found, nil
	}
	var res *Result
	var err error
	if rec.Kind == regraft.Overwritten {
		res, err = s.req.rerender(ctx)
	} else {
		res, err = s.req.mergeSince(ctx, rec)
	}
	if err != nil {
		return nil, err
	}
	s.found[rec.origin()] = res.Conflicts
	return res.Conflicts, nil
}

// mergeSince merges into Local once more what upstream has changed from a record's base to Target.
func (r Request) mergeSince(ctx context.Context, rec record) (_ *Result, err error) {
	if r.pins, err = pinsOf(r.Local.Content); err != nil {
		return nil, err
	}
	maps.Copy(r.pins, rec.Pins)
	if r.Base = (Snapshot{}); !rec.Base.IsZero() {
		r.Base, err = r.engine.baseSnapshot(ctx, rec.Base, r.Target.Lock.Ref, r.pins)
		// A repository that the blueprint has left may never answer again.
		if err != nil && ctx.Err() == nil && rec.Base.Repo != r.Target.Lock.Repo {
			err = fmt.Errorf("%w: %w", errNotFoundAgain, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.mergeAsDecided(ctx)
}

// rerender tells what the functions would do to Local as it is.
func (r Request) rerender(ctx context.Context) (*Result, error) {
	if r.engine.renderer == nil {
		return nil, fmt.Errorf("%w: it is a conflict with a function; turn rendering on", regraft.ErrFunctionUnavailable)
	}
	r.probe = true
	return r.engine.combineAndRender(ctx, r, given{r.Local.Content})
}

// successor returns what has become of a conflict, in a state of the package that the engine made.
func successor(was regraft.Conflict, candidates []regraft.Conflict) (regraft.Conflict, bool) {
	return first(candidates,
		func(c regraft.Conflict) bool { return c.ID == was.ID && c.Local == was.Local },
		func(c regraft.Conflict) bool { return c.ID == was.ID },
		func(c regraft.Conflict) bool { // a hunk of text moved or grew, or upstream changed the field again
			return c.Subject == was.Subject && strings.Contains(c.Base.Text, was.Base.Text) && strings.Contains(c.Local.Text, was.Local.Text)
		},
		func(c regraft.Conflict) bool { // a replay met it before a function ran
			return c.Path != "" && c.Path == was.Path && c.File == was.File && c.Resource.Kind == was.Resource.Kind && c.Resource.Name == was.Resource.Name
		},
		func(c regraft.Conflict) bool { // upstream renamed what holds it
			return c.Kind == was.Kind && c.Resource.Kind == was.Resource.Kind && c.Base == was.Base && c.Local == was.Local && c.Upstream == was.Upstream
		})
}

// record brings the records in a result's Kptfile up to date.
func (r Request) record(ctx context.Context, res *Result) error {
	carried := maps.Clone(r.records)
	if res.renderInput != nil {
		// The render has raised anew those that still stand.
		maps.DeleteFunc(carried, func(_ string, rec record) bool { return rec.Kind == regraft.Overwritten && rec.Seen != "" })
	}
	earlier, err := r.standing(ctx, carried)
	if err != nil {
		return err
	}
	if err := r.keepOpen(ctx, res, earlier); err != nil {
		return err
	}
	res.Conflicts = slices.DeleteFunc(res.Conflicts, func(c regraft.Conflict) bool {
		isQuiet := c.Kept == regraft.Local && r.lasting.of(c, r.Local.Content) == regraft.Local
		if isQuiet {
			res.Warnings = append(res.Warnings, fmt.Sprintf("%s: local stays, as was decided for good", c.Location))
		}
		return isQuiet
	})
	return nil
}

// keepOpen leaves on record the open conflicts of a result, and the earlier ones that it has not overtaken.
func (r Request) keepOpen(ctx context.Context, res *Result, earlier []openConflict) error {
	search, records := r.searchIn(Revision{Content: res.Package}, r.Target), map[string]record{}
	overtaken := map[string]bool{}
	for _, c := range res.Conflicts {
		if overtaken[c.ID] = true; c.Settled {
			continue
		}
		rec := record{Version: recordVersion, Kind: c.Kind, Subject: c.Subject, File: c.File, Base: r.Base.Lock, Pins: r.pins.around(c.File)}
		now, found, err := search.follow(ctx, c, rec)
		if err != nil {
			return err
		}
		if found {
			rec, overtaken[now.ID] = rec.of(now), true
		}
		records[c.ID] = rec
	}
	var still []openConflict
	for _, c := range earlier {
		if c.lost == nil {
			now, found, err := search.follow(ctx, c.Conflict, c.record)
			if err != nil {
				return err
			}
			if !found {
				continue
			}
			c.Conflict, c.record = now, c.record.of(now)
		}
		if !overtaken[c.id] && !overtaken[c.ID] {
			still, records[c.id] = append(still, c), c.record
		}
	}
	res.Earlier = conflictsOf(still)
	recorded, err := withRecords(res.Package, r.records, records)
	if err == nil {
		res.setPackage(recorded)
	}
	return err
}

func (s *search) follow(ctx context.Context, c regraft.Conflict, rec record) (regraft.Conflict, bool, error) {
	if c.Kind == regraft.Overwritten {
		return c, c.Task == 0, nil // no later render runs a replayed eval task again
	}
	candidates, err := s.conflictsFrom(ctx, rec)
	now, found := successor(c, candidates)
	return now, found, err
}

// of returns the record of a conflict as that is now.
func (rec record) of(c regraft.Conflict) record {
	rec.Kind, rec.Subject, rec.File, rec.Seen = c.Kind, c.Subject, c.File, fingerprintOf(c)
	return rec
}
