package bulk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// lastWave names the packages that no wave of the spec takes.
const lastWave = "rest"

type wave struct {
	// name is empty in an upgrade without waves.
	name    string
	members []*member
	gates   []ConditionGate
	// soakEnd is set once a wave with a soak is seen published.
	soak    time.Duration
	soakEnd time.Time
	// soakIsUnstarted says that a plan is the first to see the wave published.
	soakIsUnstarted bool
	// wait says why the wave has not started, if that is so.
	wait string
}

func (r *run) formWaves() {
	left := r.members
	for _, spec := range r.Spec.Waves {
		w, takes := wave{name: spec.Name, gates: spec.Gates}, r.waveMatcher(spec, left)
		w.soak, _ = spec.soakTime()
		// A descendant cannot move before its ancestors, so it brings those that no earlier wave has.
		taken := map[*member]bool{}
		for _, m := range left {
			for at := m; at != nil && takes(m); at = at.parent {
				taken[at] = true
			}
		}
		var others []*member
		for _, m := range left {
			if taken[m] {
				m.wave, w.members = w.name, append(w.members, m)
			} else {
				others = append(others, m)
			}
		}
		r.waves, left = append(r.waves, w), others
	}
	last := wave{members: left}
	if len(r.waves) > 0 {
		last.name = lastWave
	}
	for _, m := range left {
		m.wave = last.name
	}
	if len(left) > 0 {
		r.waves = append(r.waves, last)
	}
}

func (r *run) waveMatcher(spec Wave, left []*member) func(*member) bool {
	if spec.Selector != nil {
		compiled, _ := spec.Selector.compile()
		return func(m *member) bool { return compiled.Matches(r.labelsOf(m)) }
	}
	if spec.Percent > 0 {
		// A hash spreads the share over the fleet, and few packages change waves when others appear.
		ranks := make(map[*member]string, len(left))
		for _, m := range left {
			sum := sha256.Sum256([]byte(r.Name + "\n" + m.fullName()))
			ranks[m] = string(sum[:])
		}
		ranked := slices.SortedFunc(slices.Values(left), func(a, b *member) int { return cmp.Compare(ranks[a], ranks[b]) })
		share := min(len(ranked), (len(r.members)*int(spec.Percent)+99)/100)
		return func(m *member) bool { return ranks[m] <= ranks[ranked[share-1]] }
	}
	return nameMatcher(spec.Packages)
}

// labelsOf returns the labels that a package had before the upgrade wrote it, so that it stays in its wave.
func (r *run) labelsOf(m *member) labels.Set {
	entry := cmp.Or(m.published, m.latest)
	if r.capabilities.Branches {
		entry = cmp.Or(r.firstOrigin(m), entry)
	} else if record := r.recordOf(entry); record != nil {
		entry = cmp.Or(m.publishedRevision(record.From.Number), entry)
	}
	if entry == nil {
		return nil
	}
	return entry.Labels
}

// forEachWave does the work of each wave in turn, for as long as the one before is published.
func (r *run) forEachWave(ctx context.Context, work func(context.Context, wave) error) error {
	wait := ""
	for i := range r.waves {
		w := &r.waves[i]
		if wait == "" && i > 0 && slices.ContainsFunc(w.members, r.hasWork) {
			var err error
			if wait, err = r.waitReason(ctx, i); err != nil {
				return err
			}
		}
		if w.wait = wait; wait != "" {
			continue
		}
		if err := work(ctx, *w); err != nil {
			return err
		}
		switch {
		case len(w.members) == 0:
			// Skipping a mistyped canary wave would upgrade the whole fleet at once.
			wait = fmt.Sprintf("the wave %s has no package; correct or remove it", w.name)
		case slices.ContainsFunc(w.members, isUnfinished):
			wait = fmt.Sprintf("the wave %s is not published yet", w.name)
		}
		if i < len(r.waves)-1 && r.incomplete == nil {
			if err := r.trackSoak(ctx, w, wait == ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) hasWork(m *member) bool {
	action, settled := r.outcomeFromList(m)
	return !settled && action.outcome != Published
}

func isUnfinished(m *member) bool { return !isFinished(m.outcome) }

func isFinished(outcome Outcome) bool {
	return slices.Contains([]Outcome{Published, UpToDate, Skipped, Managed}, outcome)
}

func (r *run) applyWave(ctx context.Context, w wave) error {
	return r.forEachLevel(ctx, w.members, func(ctx context.Context, level []*member) error { return r.applyLevel(ctx, w, level) })
}

func (r *run) applyLevel(ctx context.Context, w wave, level []*member) error {
	if err := r.runInBatches(ctx, Progress{Step: Apply, Wave: w.name}, level, r.apply); err != nil {
		return err
	}
	drafted := slices.DeleteFunc(slices.Clone(level), func(m *member) bool { return m.outcome != Drafted })
	if r.Spec.Approval != Automatic || len(drafted) == 0 || r.budgetIsSpent() {
		return nil
	}
	if r.wrote {
		if err := r.relist(ctx, drafted); err != nil {
			return err
		}
	}
	return r.runInBatches(ctx, Progress{Step: Approve, Wave: w.name}, drafted, r.approve)
}
