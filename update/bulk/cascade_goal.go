package bulk

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/upgraderecord"
	"github.com/regraft/regraft/update"
)

// This file says which revision of its parent a descendant moves to.

// plannedCommit stands, in a plan, for the commit of a revision that is not published yet.
var plannedCommit = strings.Repeat("0", 40)

// descendantGoal returns the goal of moving to the parent's new revision.
func (r *run) descendantGoal(ctx context.Context, m *member) *goal {
	parent := m.parent
	release := parent.publishedInfo().Self
	switch upgraded := r.lastUpgradeRevision(parent); {
	case parent.planned != nil:
		if release.Commit = plannedCommit; !r.capabilities.Branches {
			release.Version = path.Join(path.Dir(release.Version), fmt.Sprint("v", parent.publishedNumber()+1))
		}
	case r.capabilities.Branches:
		// The main branch moves with every merge, and a descendant need only follow where its parent has changed.
		for _, entry := range []*update.Entry{m.published, m.draft} {
			if entry != nil && r.step != Undo && r.hasContentAt(ctx, parent, entry.Lock) {
				release.Commit = entry.Lock.Commit
				break
			}
		}
	case upgraded != nil && (r.step == Undo || !r.wasUndone(parent)):
		release = upgraded.Self
		for _, later := range parent.revisions {
			// Someone has moved the descendant further already.
			if later.Number > upgraded.Number && later.Self.Commit == m.publishedInfo().Lock.Commit && r.step != Undo {
				release = later.Self
			}
		}
	}
	if r.parentGoals[release] == nil {
		source := &parentSource{Source: r.engine.Source(), release: release, planned: parent.planned}
		if parent.planned != nil && parent.goal.parent != nil {
			source.Source = parent.goal.parent // guardrails follow the planned locks upwards
		}
		r.parentGoals[release] = &goal{ref: regraft.Ref{Version: release.Version}, parent: source, options: []update.Option{update.WithSource(source)}}
	}
	return r.parentGoals[release]
}

// hasContentAt reports whether a parent's published content is what a lock names. If either cannot be read it says
// no, and the update then meets that error.
func (r *run) hasContentAt(ctx context.Context, parent *member, lock regraft.Lock) bool {
	published := parent.publishedInfo()
	if lock.Commit == published.Self.Commit || !lock.SamePackage(published.Self.Ref) {
		return lock.Commit == published.Self.Commit
	}
	key := parentState{lock, published.Token}
	if _, known := r.isParentAt[key]; !known {
		now, nowErr := r.readContent(ctx, parent.published)
		then, err := r.engine.Source().Fetch(ctx, lock)
		if err == nil {
			then, err = upgraderecord.Remove(then)
		}
		r.isParentAt[key] = cmp.Or(nowErr, err) == nil && now.Equal(then)
	}
	return r.isParentAt[key]
}

// parentState is a lock that names a parent, with the token of the parent's published revision.
type parentState struct {
	lock  regraft.Lock
	token string
}

// parentSource is the engine's source, with one version of a parent bound to the commit that the store lists for it.
// In a plan it also serves the content that the parent is going to have.
type parentSource struct {
	regraft.Source
	release regraft.Lock
	planned *regraft.Package
}

// lockFor spells the release as a descendant spells its upstream.
func (s *parentSource) lockFor(upstream regraft.Ref) regraft.Lock {
	upstream.Repo, upstream.Version = redact.URL(upstream.Repo), s.release.Version
	return regraft.Lock{Ref: upstream, Commit: s.release.Commit}
}

func (s *parentSource) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	if ref.SamePackage(s.release.Ref) && ref.Version == s.release.Version {
		return s.lockFor(ref), nil
	}
	return s.Source.Resolve(ctx, ref)
}

func (s *parentSource) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if s.planned != nil && lock.Commit == plannedCommit && lock.SamePackage(s.release.Ref) {
		return s.planned, nil
	}
	return s.Source.Fetch(ctx, lock)
}

// SourceFor implements [update.Router]. It hides the parent's history, which may lack the release.
func (s *parentSource) SourceFor(_ context.Context, ref regraft.Ref) (regraft.Source, error) {
	if ref.SamePackage(s.release.Ref) {
		return nil, nil
	}
	return s.Source, nil
}

// planWithDescendants is plan, and keeps the content from which the member's children are to be planned.
func (r *run) planWithDescendants(ctx context.Context, m *member) (plannedAction, error) {
	action, err := r.plan(ctx, m)
	switch {
	case err != nil || len(m.children) == 0 || !slices.Contains([]Outcome{Pending, Drafted}, action.outcome):
	case action.result != nil:
		m.planned = action.result.Package
	default:
		m.planned, err = r.readContent(ctx, m.draft)
	}
	return action, err
}
