package selector

import (
	"slices"

	"github.com/regraft/regraft"
)

// history holds the revisions of one package that decide its eligibility.
type history struct {
	// published is the highest revision that is published or proposed for deletion.
	published *regraft.RevisionInfo
	// pending are the drafts and proposed revisions that are newer than published.
	pending []*regraft.RevisionInfo
	owner   string
}

type packageKey struct{ repository, path string }

func keyOf(revision *regraft.RevisionInfo) packageKey {
	return packageKey{revision.Repository, revision.Package}
}

// groupByPackage groups revisions by package, in the order in which the packages first appear.
func groupByPackage(revisions []regraft.RevisionInfo) []history {
	runs := 0
	for i := range revisions {
		if i == 0 || keyOf(&revisions[i]) != keyOf(&revisions[i-1]) {
			runs++
		}
	}
	all, index := make([]history, 0, runs), make(map[packageKey]int, runs)
	for i := range revisions {
		revision := &revisions[i]
		if revision.Number < 0 {
			continue // Porch lists the tip of its main branch once more, as revision -1.
		}
		at, known := index[keyOf(revision)]
		if !known {
			at, index[keyOf(revision)] = len(all), len(all)
			all = append(all, history{})
		}
		all[at].add(revision)
	}
	for i := range all {
		all[i].pending = slices.DeleteFunc(all[i].pending, all[i].isOvertaken)
	}
	return all
}

func (h *history) add(revision *regraft.RevisionInfo) {
	if revision.Owner != "" {
		h.owner = revision.Owner
	}
	switch {
	case revision.Lifecycle == regraft.Draft || revision.Lifecycle == regraft.Proposed:
		h.pending = append(h.pending, revision)
	case h.published == nil || revision.Number > h.published.Number:
		h.published = revision
	}
}

// isOvertaken reports whether another revision was published after the pending one was begun.
func (h *history) isOvertaken(pending *regraft.RevisionInfo) bool {
	return pending.Parent > 0 && h.published != nil && pending.Parent < h.published.Number
}

// latest returns the only pending revision. With none or several, it returns the published revision if
// there is one.
func (h *history) latest() *regraft.RevisionInfo {
	if len(h.pending) == 1 || h.published == nil {
		return h.pending[0]
	}
	return h.published
}

// anyRevision reports whether the published revision or a pending one passes the test.
func (h *history) anyRevision(test func(*regraft.RevisionInfo) bool) bool {
	return h.published != nil && test(h.published) || slices.ContainsFunc(h.pending, test)
}

// downstreamMatcher returns a test for revisions whose upstream is the given package. The test caches its
// answers, since a fleet has few upstreams and comparing URLs is slow.
func downstreamMatcher(upstream regraft.Ref) func(*regraft.RevisionInfo) bool {
	known := map[regraft.Ref]bool{}
	return func(revision *regraft.RevisionInfo) bool {
		same, ok := known[revision.Lock.Ref]
		if !ok {
			same = !revision.Lock.IsZero() && upstream.SamePackage(revision.Lock.Ref)
			known[revision.Lock.Ref] = same
		}
		return same
	}
}
