package bulk

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
)

// recordOutcome keeps what the report needs of an action, but not the content, so that memory stays flat.
func (r *run) recordOutcome(m *member, action plannedAction) {
	if action.err != nil {
		action = plannedAction{outcome: Failed, reason: action.err.Error(), cause: action.err}
		m.changes, m.conflicts = changeKey{}, nil
	}
	r.counts.add(m.outcome, -1)
	r.counts.add(action.outcome, 1)
	m.outcome, m.reason, m.err = action.outcome, redact.URL(action.reason), action.cause
	if len(action.conflicts) > 0 {
		m.conflicts = action.conflicts
	}
	if action.result == nil {
		return
	}
	m.warnings = append(m.warnings, action.result.Warnings...)
	for _, finding := range action.result.Findings {
		if finding.Check != "" {
			m.findings = append(m.findings, finding)
		} else if finding.Severity != regraft.SeverityInfo {
			m.warnings = append(m.warnings, finding.Step+": "+finding.Message)
		}
	}
	if action.result.From != action.result.To || len(action.result.Changes) > 0 {
		m.from, m.to = action.result.From, action.result.To
		m.changes, m.resultsKey = changeKeysOf(action.result.Changes)
		if r.step == Undo {
			// A reversal has only rendered values, which differ in every package.
			m.changes, _ = changeKeysOf(mapped(action.result.Changes, func(c regraft.Change) regraft.Change {
				return regraft.Change{Kind: c.Kind, Location: c.Location}
			}))
		}
		key := sampleKey{m.changes, slices.ContainsFunc(m.conflicts, isOpen)}
		if sample, known := r.changes[key]; !known || m.name < sample.of {
			r.changes[key] = changeSample{m.name, action.result.Changes}
		}
	}
}

// sampleKey names a group of changes. Packages with an open conflict have groups of their own.
type sampleKey struct {
	changes    changeKey
	conflicted bool
}

// changeSample is a set of changes as one package has it.
type changeSample struct {
	of      string
	changes []regraft.Change
}

// recordUnreached gives an outcome to the packages that no step reached.
func (r *run) recordUnreached() {
	stopped := "the run stopped before its turn"
	if r.budgetIsSpent() {
		stopped = fmt.Sprintf("more packages failed than the failure budget of %d allows", *r.Spec.FailureBudget)
	}
	for _, w := range r.waves {
		for _, m := range w.members {
			if m.outcome != "" {
				continue
			}
			action, settled := r.outcomeFromList(m)
			if !settled && action.outcome != Published {
				action = noWrite(Waiting, "%s", cmp.Or(w.wait, stopped))
			}
			r.recordOutcome(m, action)
		}
	}
}

// changeKey is the same for equal sets of changes. The zero key is that of no update at all.
type changeKey [sha256.Size]byte

// changeKeysOf hashes changes without what differs between packages: local values, resource names
// and files. The first key has the values before rendering, and the second those after.
func changeKeysOf(changes []regraft.Change) (unrendered, rendered changeKey) {
	hash := func(value func(regraft.Change) string) changeKey {
		lines := mapped(changes, func(c regraft.Change) string {
			place := cmp.Or(c.Resource.Kind, c.File)
			return strings.Join([]string{string(c.Kind), c.Resource.Group, place, string(c.Path), string(c.Cause), c.Step, value(c)}, "\x00")
		})
		slices.Sort(lines)
		return sha256.Sum256([]byte(strings.Join(lines, "\x01")))
	}
	return hash(func(c regraft.Change) string { return c.Upstream.Text }), hash(func(c regraft.Change) string { return c.Result.Text })
}
