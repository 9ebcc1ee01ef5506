package bulk

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
)

// This file finds the levels of a cascade, and takes steps through them.

// addDescendants returns the direct downstreams with all packages below them, in order of name.
func (r *run) addDescendants(entries []update.Entry, direct []*member) ([]*member, error) {
	index, members := newLineageIndex(entries), map[packageID]*member{}
	for _, m := range direct {
		members[m.packageID] = m
	}
	for queue := slices.Clone(direct); len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		if self := index.selves[parent.packageID]; r.ref.Repo != "" && self.SamePackage(r.ref) {
			return nil, fmt.Errorf("spec.targetUpstream is %s, which is itself a target, so the cascade would form a cycle", parent.name)
		}
		for _, id := range index.downstreamsOf(parent.packageID) {
			known := members[id]
			if known == nil {
				child := r.newMember(id)
				child.parent, child.level = parent, parent.level+1
				members[id], parent.children, queue = child, append(parent.children, child), append(queue, child)
			} else if at := slices.Index(parent.lineage(), known); at >= 0 {
				names := mapped(append(parent.lineage()[at:], known), func(m *member) string { return m.name })
				return nil, fmt.Errorf("the cascade has a cycle, in which each package is the upstream of the next: %s; "+
					"give one of them another upstream", strings.Join(names, ", "))
			}
		}
	}
	sorted := slices.SortedFunc(maps.Values(members), byName)
	r.warnOfOtherRepositories(index, sorted, members)
	return sorted, nil
}

// lineageIndex finds the downstreams of a store's packages, without comparing each package with every other.
type lineageIndex struct {
	// selves holds how a downstream names each published package.
	selves    map[packageID]regraft.Ref
	revisions map[packageID][]regraft.RevisionInfo
	// followers holds the packages that have, or once had, an upstream in each directory.
	followers map[string]map[packageID]bool
}

func newLineageIndex(entries []update.Entry) lineageIndex {
	index := lineageIndex{map[packageID]regraft.Ref{}, map[packageID][]regraft.RevisionInfo{}, map[string]map[packageID]bool{}}
	for i := range entries {
		info, id := entries[i].RevisionInfo, idOf(&entries[i].RevisionInfo)
		index.revisions[id] = append(index.revisions[id], info)
		if info.Self.Repo != "" && !isPending(&entries[i]) {
			index.selves[id] = info.Self.Ref
		}
		if dir := info.Lock.Dir(); !info.Lock.IsZero() {
			if index.followers[dir] == nil {
				index.followers[dir] = map[packageID]bool{}
			}
			index.followers[dir][id] = true
		}
	}
	return index
}

func (x lineageIndex) downstreamsOf(parent packageID) []packageID {
	self, isPublished := x.selves[parent]
	if !isPublished {
		return nil
	}
	var candidates []regraft.RevisionInfo
	for _, id := range slices.SortedFunc(maps.Keys(x.followers[self.Dir()]), byFullName) {
		candidates = append(candidates, x.revisions[id]...)
	}
	return mapped(selector.Eligibility(candidates, selector.ByParent(self), noTarget), func(v selector.Verdict) packageID { return idOf(v.Latest) })
}

func byFullName(a, b packageID) int { return cmp.Compare(a.fullName(), b.fullName()) }

// warnOfOtherRepositories tells of packages that would be descendants if the store had been given by the URL that
// they know it by, and not as a checkout or a mirror.
func (r *run) warnOfOtherRepositories(index lineageIndex, sorted []*member, members map[packageID]*member) {
	leftOut, seen := map[string][]string{}, map[string]bool{}
	for _, m := range sorted {
		self, isPublished := index.selves[m.packageID]
		if !isPublished || len(m.children) > 0 || seen[self.Dir()] || r.severalRepositories {
			continue
		}
		seen[self.Dir()] = true
		for id := range index.followers[self.Dir()] {
			latest := slices.MaxFunc(index.revisions[id], func(a, b regraft.RevisionInfo) int { return a.Number - b.Number })
			if members[id] == nil && latest.Lock.Dir() == self.Dir() {
				repo := redact.URL(latest.Lock.Repo)
				leftOut[repo] = append(leftOut[repo], id.Package)
			}
		}
	}
	for _, repo := range slices.Sorted(maps.Keys(leftOut)) {
		slices.Sort(leftOut[repo])
		r.warnings = append(r.warnings, fmt.Sprintf("the cascade leaves out %s, whose upstream has the path of a target but is in %s; "+
			"if that is this repository, give the store by that URL", prose.Abridge(leftOut[repo], 5, ", "), repo))
	}
}

// lineage returns a member's ancestors in the cascade, from the top, and then the member.
func (m *member) lineage() (line []*member) {
	for ; m != nil; m = m.parent {
		line = append(line, m)
	}
	slices.Reverse(line)
	return line
}

// byLevel splits members by their level, from the top, and keeps their order. Outside a cascade there is one level.
func byLevel(members []*member) (levels [][]*member) {
	for _, m := range members {
		for len(levels) <= m.level {
			levels = append(levels, nil)
		}
		levels[m.level] = append(levels[m.level], m)
	}
	return slices.DeleteFunc(levels, func(level []*member) bool { return len(level) == 0 })
}

// forEachLevel does the work of each level in turn, and points the children at what their parents have become.
func (r *run) forEachLevel(ctx context.Context, members []*member, work func(context.Context, []*member) error) error {
	for _, level := range byLevel(members) {
		levelCtx := ctx
		if level[0].parent != nil {
			levelCtx = batch.Renew(ctx) // the run's batch knows the store as it was before the parents were published
		}
		if err := work(levelCtx, level); err != nil {
			return err
		}
		var parents, children []*member
		for _, m := range level {
			if len(m.children) > 0 {
				parents, children = append(parents, m), append(children, m.children...)
			}
		}
		switch {
		case len(parents) == 0:
		case r.step == Plan:
			r.judge(ctx, children)
		case r.wrote:
			if err := r.relist(ctx, slices.Concat(parents, children)); err != nil {
				return err
			}
		}
	}
	return nil
}

// runByLevel is runInBatches for members that may be each other's descendants.
func (r *run) runByLevel(ctx context.Context, progress Progress, members []*member, step stepFunc) error {
	return r.forEachLevel(ctx, members, func(ctx context.Context, level []*member) error {
		return r.runInBatches(ctx, progress, level, step)
	})
}

// undoByLevel takes the upgrade back from the lowest level up.
func (r *run) undoByLevel(ctx context.Context) error {
	undo := func(ctx context.Context, m *member) (plannedAction, error) {
		// A child that is skipped keeps its parent's upgraded revision, which stays in the history.
		for _, child := range m.children {
			if child.outcome == Failed || child.outcome == Held || child.outcome == Waiting {
				return noWrite(Waiting, "its downstream %s is not undone yet", child.name), nil
			}
		}
		return r.undo(ctx, m)
	}
	for _, level := range slices.Backward(byLevel(r.members)) {
		if err := r.runInBatches(ctx, Progress{Step: Undo}, level, undo); err != nil {
			return err
		}
	}
	return nil
}

// outcomeFromParent returns the outcome of a descendant that cannot follow its parent now, or ever.
func (r *run) outcomeFromParent(m *member) (plannedAction, bool) {
	parent := m.parent
	if main, own := parent.publishedInfo().Self.Version, m.publishedInfo().Lock.Version; r.capabilities.Branches && !isSameBranch(own, main) {
		return noWrite(Skipped, "follows %s of its parent, and a cascade reaches only those that follow %s", own, main), true
	}
	outcome := parent.outcome
	if outcome == "" {
		listed, settled := r.outcomeFromList(parent)
		if outcome = listed.outcome; !settled && outcome != Published {
			outcome = Waiting
		}
	}
	switch {
	case parent.planned != nil:
		return plannedAction{}, false
	case outcome == Conflicted || outcome == Held || outcome == Failed:
		return noWrite(Waiting, "its parent %s needs attention first", parent.name), true
	case !isFinished(outcome):
		return noWrite(Waiting, "its parent %s is not published yet", parent.name), true
	case m.verdict.Reason == selector.OnTarget:
		return plannedAction{}, false
	}
	if release := r.lastUpgradeRevision(parent); release == nil || r.wasUndone(parent) || outcome == Skipped || outcome == Managed {
		return noWrite(Skipped, "this upgrade publishes no revision of its parent %s", parent.name), true
	}
	return plannedAction{}, false
}

func isSameBranch(a, b string) bool {
	return strings.TrimPrefix(a, "refs/heads/") == strings.TrimPrefix(b, "refs/heads/")
}

// lastUpgradeRevision returns the latest revision of a member that this upgrade published, apart from reversals, or nil.
func (r request) lastUpgradeRevision(m *member) (last *update.Entry) {
	for _, entry := range m.revisions {
		if record := r.recordOf(entry); record != nil && !record.Undone && !isPending(entry) && (last == nil || entry.Number > last.Number) {
			last = entry
		}
	}
	return last
}

// wasUndone reports whether a reversal was published after the member's lastUpgradeRevision.
func (r request) wasUndone(m *member) bool {
	last := r.lastUpgradeRevision(m)
	return last != nil && slices.ContainsFunc(m.revisions, func(entry *update.Entry) bool {
		return r.recordOf(entry) != nil && !isPending(entry) && entry.Number > last.Number
	})
}
