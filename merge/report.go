package merge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
)

// report collects the changes, conflicts and warnings of a merge.
type report struct {
	changes   []*regraft.Change
	conflicts []*regraft.Conflict
	warnings  []string
	// withdrawn holds the locations of changes that did not reach the result after all.
	withdrawn []*regraft.Location
	// refused says that the policy refused the merge, and err is any other error from the policy.
	refused bool
	err     error
}

func (r *report) change(change regraft.Change) *regraft.Location {
	r.changes = append(r.changes, &change)
	return &change.Location
}

func (r *report) warn(format string, args ...any) {
	r.warnings = append(r.warnings, prose.OneLine(fmt.Sprintf(format, args...)))
}

// add appends the report of a part of the merge.
func (r *report) add(part report) {
	r.changes, r.withdrawn = append(r.changes, part.changes...), append(r.withdrawn, part.withdrawn...)
	r.conflicts, r.warnings = append(r.conflicts, part.conflicts...), append(r.warnings, part.warnings...)
	r.refused, r.err = r.refused || part.refused, cmp.Or(r.err, part.err)
}

// sorted returns the changes and conflicts in order of file and line.
func (r *report) sorted() (changes []regraft.Change, conflicts []regraft.Conflict) {
	isWithdrawn := make(map[*regraft.Location]bool, len(r.withdrawn))
	for _, location := range r.withdrawn {
		isWithdrawn[location] = true
	}
	r.changes = slices.DeleteFunc(r.changes, func(c *regraft.Change) bool { return isWithdrawn[&c.Location] })
	compare := func(a, b *regraft.Location) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) }
	slices.SortStableFunc(r.changes, func(a, b *regraft.Change) int { return compare(&a.Location, &b.Location) })
	slices.SortStableFunc(r.conflicts, func(a, b *regraft.Conflict) int { return compare(&a.Location, &b.Location) })
	return dereference(r.changes), dereference(r.conflicts)
}

func dereference[T any](pointers []*T) []T {
	values := slices.Grow([]T(nil), len(pointers))
	for _, pointer := range pointers {
		values = append(values, *pointer)
	}
	return values
}

func newChange(location regraft.Location, v sides[regraft.Value]) regraft.Change {
	kind := regraft.Modified
	switch {
	case !v.local.Present:
		kind = regraft.Added
	case !v.upstream.Present:
		kind = regraft.Removed
	}
	return regraft.Change{
		Kind: kind, Location: location, Base: v.base, Upstream: v.upstream, Local: v.local,
		Result: v.upstream, Cause: regraft.CauseUpstream,
	}
}

// newMove reports that something went from one file, or one field, to another.
func newMove(location regraft.Location, from, to string) regraft.Change {
	old, next := regraft.Value{Text: from, Present: true}, regraft.Value{Text: to, Present: true}
	change := newChange(location, sides[regraft.Value]{old, next, old})
	change.Kind = regraft.Moved
	return change
}

// newHunkChange is always a modification, since the file or string is there before and after.
func newHunkChange(location regraft.Location, h hunk) regraft.Change {
	change := newChange(location, h.values)
	change.Kind = regraft.Modified
	return change
}

// decide reports a conflict, with the side that a decision, the policy or the default keeps.
func (m *merger) decide(
	location regraft.Location, subject string, kind regraft.ConflictKind, v sides[regraft.Value], idInput string,
) *regraft.Conflict {
	policy := m.options.policy
	if m.report.err != nil {
		policy = nil
	}
	conflict, err := model.Decide(regraft.Conflict{
		ID: krm.ConflictID(subject, kind, idInput), Subject: subject, Kind: kind, Location: location,
		Base: v.base, Upstream: v.upstream, Local: v.local,
	}, policy, m.options.decisions)
	if _, isRefusal := errors.AsType[*ConflictError](err); isRefusal {
		m.report.refused = true // the merge goes on, to find the other conflicts
	} else if err != nil {
		m.report.err = fmt.Errorf("%s: %w", location, err)
	}
	m.report.conflicts = append(m.report.conflicts, &conflict)
	return &conflict
}
