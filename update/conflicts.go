package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/unrender"
)

// Conflicts returns the open conflicts that a revision and its subpackages have on record, with their present
// lines and values. One whose field has been edited since is settled, and left out.
//
// A conflict that cannot be found again has no value on any side, and only its file for a place.
// That is so if its base is gone, or if it is with a function and the engine has no renderer.
func (e *Engine) Conflicts(ctx context.Context, rev Revision, opts ...Option) ([]regraft.Conflict, error) {
	e, ctx = e.with(opts), Batch(ctx)
	local, err := readLocal(rev)
	if err != nil {
		return nil, err
	}
	ofSubpackages, err := e.subpackageConflicts(ctx, rev.Content)
	if err != nil || len(local.records) == 0 {
		return ofSubpackages, err
	}
	in, err := e.resolveInPlace(ctx, local)
	if err != nil {
		return nil, err
	}
	open, err := e.newFinder(local, in.base, in.workMemory).findOpen(ctx, local.records)
	return append(conflictsOf(open), ofSubpackages...), err
}

// openConflict is a conflict on record, as it stands now. Its ID may have changed with its surroundings.
type openConflict struct {
	regraft.Conflict
	// recordID is the ID that it is on record under.
	recordID string
	record   conflictRecord
	// places, unless nil, says where the conflict is, since no merge or render finds it.
	places *conflictPlaces
	// lost says why it cannot be found again, or is nil.
	lost error
}

func conflictsOf(open []openConflict) (conflicts []regraft.Conflict) {
	for _, c := range open {
		c.ID = c.recordID
		conflicts = append(conflicts, c.Conflict)
	}
	sortConflicts(conflicts)
	return conflicts
}

var errNotFoundAgain = errors.New("its place can no longer be found")

// isLost reports whether an error keeps a conflict from being shown, and says nothing against the package.
func isLost(err error) bool {
	return errors.Is(err, errNotFoundAgain) || errors.Is(err, regraft.ErrNotFound) || errors.Is(err, regraft.ErrFunctionUnavailable)
}

// finder finds recorded conflicts in one state of a package.
type finder struct {
	engine *Engine
	// in has the upstream that the package stands on for its base and its target.
	in    inputs
	found map[conflictOrigin]*candidates
	// since and locators are kept, as many records search the same packages.
	since    map[conflictOrigin]inputs
	locators map[locatorKey]*locator
}

// conflictOrigin is what the records that one merge or render finds have in common.
type conflictOrigin struct {
	base        regraft.Lock
	subpackages string
	isRender    bool
}

func (rec conflictRecord) origin() conflictOrigin {
	if rec.Kind == regraft.Overwritten {
		return conflictOrigin{isRender: true}
	}
	return conflictOrigin{base: rec.Base, subpackages: rec.Subpackages.key()}
}

func (e *Engine) newFinder(local localPackage, upstream Snapshot, memory workMemory) *finder {
	return &finder{
		engine: e, in: inputs{local: local, base: upstream, target: upstream, workMemory: memory},
		found: map[conflictOrigin]*candidates{}, locators: map[locatorKey]*locator{}, since: map[conflictOrigin]inputs{},
	}
}

// findOpen returns the conflicts of those records that nobody has settled by an edit.
func (f *finder) findOpen(ctx context.Context, records map[string]conflictRecord) (open []openConflict, err error) {
	for _, id := range slices.Sorted(maps.Keys(records)) {
		c, isOpen, err := f.find(ctx, id, records[id])
		if err != nil {
			return nil, fmt.Errorf("conflict %s: %w", id, err)
		}
		if isOpen {
			open = append(open, c)
		}
	}
	return open, nil
}

func (f *finder) find(ctx context.Context, id string, rec conflictRecord) (c openConflict, isOpen bool, err error) {
	switch {
	case f.in.base.Content == nil && f.in.local.kptfile.Lock.Commit != "":
		err = fmt.Errorf("%w without the package's base", errNotFoundAgain)
	case len(rec.Fields) > 0:
		c, isOpen, err = f.findByFields(ctx, rec)
	case rec.Seen == "":
		err = errNotFoundAgain
	default:
		c, isOpen, err = f.findByFingerprint(ctx, id, rec)
	}
	if isLost(err) {
		stub := regraft.Conflict{ID: id, Subject: rec.Subject, Kind: rec.Kind, Location: regraft.Location{File: rec.File}, Kept: regraft.Local}
		c, isOpen, err = openConflict{Conflict: stub, lost: err}, true, nil
	}
	c.ID, c.recordID, c.record = cmp.Or(c.ID, id), id, rec
	return c, isOpen, err
}

func (f *finder) findByFingerprint(ctx context.Context, id string, rec conflictRecord) (openConflict, bool, error) {
	candidates, err := f.candidates(ctx, rec)
	if err != nil {
		return openConflict{}, false, err
	}
	if c := candidates.unedited(id, rec); c != nil {
		return openConflict{Conflict: *c}, true, nil
	}
	// Either the field was edited, or the rules that raised the conflict have changed.
	if rec.Unrendered {
		// A resource without marks goes by its rendered name once upstream has deleted it.
		c := candidates.byFile[rec.File].first(func(c *regraft.Conflict) bool {
			_, isOnRecord := f.in.local.records[c.ID]
			return !isOnRecord && fingerprintOf(*c) == rec.Seen
		})
		if c == nil {
			return openConflict{}, false, nil
		}
		return openConflict{Conflict: *c}, true, nil
	}
	return f.findBySubject(ctx, rec)
}

// candidates returns the conflicts of the merge or render that would raise a record's.
func (f *finder) candidates(ctx context.Context, rec conflictRecord) (*candidates, error) {
	if found, known := f.found[rec.origin()]; known {
		return found, nil
	}
	var out repeatedRender
	var err error
	if rec.Kind == regraft.Overwritten {
		out, err = f.engine.renderAgain(ctx, f.in)
	} else {
		out.combined, err = f.mergeSince(ctx, rec, nil)
	}
	if err != nil {
		return nil, err
	}
	f.found[rec.origin()] = indexCandidates(unrender.Relocate(out.conflicts, f.in.cache.Read(out.content), f.in.cache.Read(f.in.local.Content)))
	return f.found[rec.origin()], nil
}

// inputsSince returns the inputs of the update that a record comes from, with the package as it is now.
func (f *finder) inputsSince(ctx context.Context, rec conflictRecord) (in inputs, err error) {
	origin := conflictOrigin{base: rec.Base, subpackages: rec.Subpackages.key()}
	if in, known := f.since[origin]; known {
		return in, nil
	}
	in = f.in
	in.base, in.local.subpackages = Snapshot{}, maps.Clone(in.local.subpackages)
	maps.Copy(in.local.subpackages, rec.Subpackages)
	if !rec.Base.IsZero() {
		in.base, err = f.engine.loadBaseOf(ctx, in.local.Content, rec.Base, in.target.Lock.Ref, in.local.subpackages)
	}
	if err == nil {
		f.since[origin] = in
	}
	return in, notFoundIfLeft(ctx, err, rec.Base.Repo, in.target.Lock.Repo)
}

// mergeSince merges into the package once more what upstream has changed since a record's base.
func (f *finder) mergeSince(ctx context.Context, rec conflictRecord, decisions map[string]regraft.Side) (combined, error) {
	in, err := f.inputsSince(ctx, rec)
	if err != nil {
		return combined{}, err
	}
	return f.engine.mergeUpstream(ctx, in, decisions)
}

// newRecord returns a conflict of the operation that made this state, with the record that will find it again.
func (f *finder) newRecord(ctx context.Context, c regraft.Conflict, rec conflictRecord, rendering *unrender.Rendering) (openConflict, error) {
	rec.Kind, rec.Subject, rec.File = c.Kind, c.Subject, c.File
	switch {
	case rendering != nil && len(rendering.HeldFields[c.ID]) > 0:
		rec.Step, rec.Input, rec.RemovedInput = c.Step, c.Input, rendering.RemovedInputs[c.ID]
		rec.Fields = f.fingerprintFields(rendering.HeldFields[c.ID])
		return openConflict{Conflict: c, record: rec}, nil
	case rendering != nil && rendering.Overwritten[c.ID]:
		rec.Unrendered = true
		return openConflict{Conflict: c, record: rec.describing(c)}, nil
	case c.Kind != regraft.Overwritten:
		candidates, err := f.candidates(ctx, rec)
		if err != nil {
			return openConflict{}, err
		}
		if now, found := candidates.successor(c); found {
			return openConflict{Conflict: now, record: rec.describing(now)}, nil
		}
	}
	return openConflict{Conflict: c, record: f.recordByLocation(ctx, c, rec)}, ctx.Err()
}

// relocate returns what has become of an earlier conflict in this state, which the engine made, and whether it stands.
func (f *finder) relocate(ctx context.Context, was openConflict) (_ openConflict, stands bool, _ error) {
	switch {
	case was.lost != nil:
		return was, true, nil //nolint:nilerr // a conflict that cannot be shown stays open
	case len(was.record.Fields) > 0:
		was.record.Fields = was.places.fieldsIn(f.in.cache.Read(f.in.local.Content))
		if len(was.record.Fields) == 0 {
			return was, false, nil
		}
		fallthrough
	case was.places != nil || was.record.Kind == regraft.Overwritten:
		return f.find(ctx, was.recordID, was.record)
	}
	candidates, err := f.candidates(ctx, was.record)
	if err != nil {
		return was, false, err
	}
	now, found := candidates.successor(was.Conflict)
	return openConflict{Conflict: now, recordID: was.recordID, record: was.record.describing(now)}, found, nil
}
