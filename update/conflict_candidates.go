package update

import (
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// candidates are the conflicts of one merge or render, indexed by all that recognises an earlier conflict among them.
type candidates struct {
	byID, bySubject map[string]conflictList
	// The key of byFingerprint is a subject and a fingerprint, and that of byValues is what valuesOf returns.
	byFingerprint, byValues map[[2]string]conflictList
	byFile                  map[string]conflictList
}

// conflictList is in the order of the merge or render.
type conflictList []*regraft.Conflict

func indexCandidates(conflicts []regraft.Conflict) *candidates {
	index := &candidates{
		byID: map[string]conflictList{}, bySubject: map[string]conflictList{}, byFile: map[string]conflictList{},
		byFingerprint: map[[2]string]conflictList{}, byValues: map[[2]string]conflictList{},
	}
	for i := range conflicts {
		c := &conflicts[i]
		addTo(index.byID, c.ID, c)
		addTo(index.bySubject, c.Subject, c)
		addTo(index.byFile, c.File, c)
		addTo(index.byFingerprint, [2]string{c.Subject, fingerprintOf(*c)}, c)
		addTo(index.byValues, valuesOf(*c), c)
	}
	return index
}

func addTo[Key comparable](lists map[Key]conflictList, key Key, c *regraft.Conflict) {
	lists[key] = append(lists[key], c)
}

func valuesOf(c regraft.Conflict) [2]string {
	return [2]string{strings.TrimSuffix(c.Local.Text, "\n"), strings.TrimSuffix(c.Upstream.Text, "\n")}
}

// first returns the earliest conflict that passes a test, or nil.
func (l conflictList) first(test func(*regraft.Conflict) bool) *regraft.Conflict {
	if i := slices.IndexFunc(l, test); i >= 0 {
		return l[i]
	}
	return nil
}

// unedited returns the conflict that a record describes, or nil if none has its subject and fingerprint.
func (index *candidates) unedited(id string, rec conflictRecord) *regraft.Conflict {
	isUnedited := func(c *regraft.Conflict) bool { return c.Subject == rec.Subject && fingerprintOf(*c) == rec.Seen }
	if c := index.byID[id].first(isUnedited); c != nil {
		return c
	}
	return index.byFingerprint[[2]string{rec.Subject, rec.Seen}].first(isUnedited)
}

// successor returns the conflict that stands for an earlier one.
func (index *candidates) successor(was regraft.Conflict) (regraft.Conflict, bool) {
	for _, rule := range []struct {
		among conflictList
		test  func(*regraft.Conflict) bool
	}{
		{index.byID[was.ID], func(c *regraft.Conflict) bool { return c.Local == was.Local }},
		{index.byID[was.ID], func(*regraft.Conflict) bool { return true }},
		{index.bySubject[was.Subject], func(c *regraft.Conflict) bool { // a hunk of text moved or grew, or upstream changed the field again
			return strings.Contains(c.Base.Text, was.Base.Text) && strings.Contains(c.Local.Text, was.Local.Text)
		}},
		{index.byValues[valuesOf(was)], func(c *regraft.Conflict) bool { // a replay or a caller's strategy gave it another ID
			return c.File == was.File && c.Path == was.Path && (c.Resource == was.Resource || was.Resource.Kind == "")
		}},
		{index.byValues[valuesOf(was)], func(c *regraft.Conflict) bool { // upstream renamed what holds it
			return c.Kind == was.Kind && c.Resource.Kind == was.Resource.Kind && c.Base == was.Base
		}},
	} {
		if c := rule.among.first(rule.test); c != nil {
			return *c, true
		}
	}
	return regraft.Conflict{}, false
}
