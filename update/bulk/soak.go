package bulk

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/regraft/regraft/update"
)

// soakTime returns the wave's soak, which is zero if it has none.
func (w Wave) soakTime() (time.Duration, error) {
	if w.Soak == "" {
		return 0, nil
	}
	soak, err := time.ParseDuration(w.Soak)
	if err != nil || soak < 0 {
		return 0, fmt.Errorf("%q is no duration; write one in hours, minutes or seconds, such as 2h or 90m", w.Soak)
	}
	return soak, nil
}

// checkSoakSupport refuses a soak that the store could not keep track of.
func (f *Fleet) checkSoakSupport(spec Spec) error {
	at := slices.IndexFunc(spec.Waves, func(w Wave) bool { return w.Soak != "" })
	if _, canRecord := f.store.(update.SoakRecorder); at >= 0 && !canRecord {
		return fmt.Errorf("%w: spec.waves[%d].soak needs a store that can record when a wave was published, which a directory cannot; "+
			"remove it, or use a git repository or Porch", errors.ErrUnsupported, at)
	}
	return nil
}

// trackSoak starts the soak of a wave that is first seen published, and sets its end. A run that writes a package of the
// wave ends any earlier soak, since a revert can lead to the very same state again.
func (r *run) trackSoak(ctx context.Context, w *wave, isPublished bool) error {
	isWritten := slices.ContainsFunc(w.members, func(m *member) bool { return m.written != nil && m.written.Package != "" })
	if w.soak == 0 || !isPublished && !isWritten {
		return nil
	}
	if isPublished && isWritten {
		if err := r.relist(ctx, w.members); err != nil {
			return err
		}
	}
	key, state := r.soakState(w)
	if key.Revision.Package == "" {
		return nil // nothing in the wave was ever published, so nothing is deployed
	}
	recorder := r.store.(update.SoakRecorder)
	record, err := recorder.ReadSoak(ctx, key)
	switch {
	case err != nil:
	case !isPublished && record.State != "":
		err = recorder.WriteSoak(ctx, key, update.SoakRecord{})
	case isPublished && (isWritten || record.State != state):
		record = update.SoakRecord{State: state, Since: time.Now().UTC().Truncate(time.Millisecond)}
		err = recorder.WriteSoak(ctx, key, record)
	}
	if err != nil {
		return fmt.Errorf("the soak of the wave %s: %w", w.name, err)
	}
	w.soakEnd = record.Since.Add(w.soak)
	return nil
}

// planSoaks marks the pending packages as waiting if the waves before theirs are published, and still soak.
func (r *run) planSoaks(ctx context.Context) error {
	next := slices.IndexFunc(r.waves, func(w wave) bool { return len(w.members) == 0 || slices.ContainsFunc(w.members, isUnfinished) })
	if next <= 0 || r.incomplete != nil {
		return nil //nolint:nilerr // with an incomplete list, no wave counts as published
	}
	for i := range next {
		if err := r.readSoak(ctx, &r.waves[i]); err != nil {
			return err
		}
	}
	if r.wait = soakWait(r.waves[:next]); r.wait == nil {
		return nil
	}
	for _, m := range r.members {
		if m.outcome == Pending {
			r.recordOutcome(m, noWrite(Waiting, "%s", r.wait.Reason))
		}
	}
	return nil
}

// readSoak sets the end of a published wave's soak. One that no run has started yet can at best start now.
func (r *run) readSoak(ctx context.Context, w *wave) error {
	if w.soak == 0 {
		return nil
	}
	key, state := r.soakState(w)
	if key.Revision.Package == "" {
		return nil
	}
	record, err := r.store.(update.SoakRecorder).ReadSoak(ctx, key)
	if err != nil {
		return fmt.Errorf("the soak of the wave %s: %w", w.name, err)
	}
	if w.soakIsUnstarted = record.State != state; w.soakIsUnstarted {
		record.Since = time.Now().UTC().Truncate(time.Millisecond)
	}
	w.soakEnd = record.Since.Add(w.soak)
	return nil
}

// soakState returns a hash that changes whenever a package of the wave takes another upstream, or the upgrade publishes
// it again. Neither the length of the soak nor a person's edit is part of it.
func (r *run) soakState(w *wave) (update.SoakKey, string) {
	key, hash := update.SoakKey{Upgrade: r.Name, Wave: w.name}, sha256.New()
	for _, m := range w.members {
		if m.published == nil {
			continue
		}
		revision, number := m.published, 0
		if upgraded := r.lastUpgradeRevision(m); upgraded != nil {
			revision, number = upgraded, upgraded.Number
		}
		if key.Revision.Package == "" {
			key.Revision = revision.RevisionInfo
		}
		fmt.Fprintf(hash, "%q %q %d\n", m.fullName(), m.published.Lock.Commit, number)
	}
	return key, fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// soakWait returns the wait for the soak that ends last, or nil if all are over.
func soakWait(published []wave) *Wait {
	last := slices.MaxFunc(published, func(a, b wave) int { return a.soakEnd.Compare(b.soakEnd) })
	if !time.Now().Before(last.soakEnd) {
		return nil
	}
	reason := fmt.Sprintf("the wave %s soaks until %s", last.name, last.soakEnd.UTC().Format(time.RFC3339))
	if last.soakIsUnstarted {
		reason = fmt.Sprintf("the wave %s is to soak for %s, from the next apply", last.name, last.soak)
	}
	return &Wait{Wave: last.name, Reason: reason, Until: last.soakEnd}
}
