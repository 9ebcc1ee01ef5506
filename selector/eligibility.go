package selector

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// Verdict says whether one package may be updated. Its revisions point into the list that was judged.
type Verdict struct {
	// Name is the package's, or the one that fits nothing.
	Name   Name   `json:"name"`
	Reason Reason `json:"reason"`
	// Detail is the reason in words for people, with the way out. It may change.
	Detail string `json:"detail"`
	// Latest is the revision that counts: the one pending revision, or else the published one.
	// It is nil only if the reason is Missing.
	Latest *regraft.RevisionInfo `json:"latest,omitempty"`
	// Published is the highest published revision, if there is one.
	Published *regraft.RevisionInfo `json:"published,omitempty"`
	// Pending are the drafts and proposed revisions that are newer than Published.
	Pending []*regraft.RevisionInfo `json:"pending,omitempty"`
	// Target is where the update leads, if that was asked and answered.
	Target regraft.Lock `json:"target,omitzero"`
}

// Eligible reports whether the update may go ahead, starting from Latest.
func (v Verdict) Eligible() bool { return v.Reason == NeedsDraft || v.Reason == ReusesDraft }

// Eligibility returns a verdict for each package that targets chooses, in the order in which the
// packages first appear, and then one for each name that fits nothing.
//
// Only a package's latest revision counts. A draft is newer than the published revision unless
// its Parent says that it was begun from an earlier one.
//
// resolve returns the target of a package that is on the given upstream, or [regraft.ErrNotFound]
// if that has no such version. It is called once for each distinct lock.
func Eligibility(revisions []regraft.RevisionInfo, targets Targets, resolve func(current regraft.Lock) (regraft.Lock, error)) []Verdict {
	all, matcher := groupByPackage(revisions), newTargetMatcher(targets, revisions)
	checker := eligibilityChecker{resolve: resolve, targets: map[regraft.Lock]*resolvedTarget{}}
	verdicts := make([]Verdict, 0, len(all))
	for i := range all {
		h := &all[i]
		chosen, overtaken := matcher.match(h)
		if !chosen {
			continue
		}
		verdict := Verdict{Latest: h.latest(), Published: h.published, Pending: h.pending}
		verdict.Name = Name{Repository: verdict.Latest.Repository, Package: verdict.Latest.Package}
		if overtaken != nil {
			verdict.Reason, verdict.Detail = NotLatest, fmt.Sprintf("%s is not the latest revision; name the package instead", overtaken)
		} else {
			verdict.Reason, verdict.Detail, verdict.Target = checker.verdict(h)
		}
		verdicts = append(verdicts, verdict)
	}
	for i, name := range targets.names {
		if !matcher.found[i] {
			verdicts = append(verdicts, Verdict{Name: name, Reason: Missing, Detail: "there is no such package or revision; check the name"})
		}
	}
	return verdicts
}

type eligibilityChecker struct {
	resolve func(regraft.Lock) (regraft.Lock, error)
	targets map[regraft.Lock]*resolvedTarget
}

// resolvedTarget is the target of every package on one lock. The reason is set if there is no update to make.
type resolvedTarget struct {
	lock   regraft.Lock
	reason Reason
	detail string
}

func (c eligibilityChecker) verdict(h *history) (Reason, string, regraft.Lock) {
	switch {
	case h.owner != "":
		return Managed, "is managed by " + h.owner + "; change the upstream there", regraft.Lock{}
	case h.published != nil && h.published.Lifecycle == regraft.DeletionProposed:
		return DeletionProposed, "is proposed for deletion; reject that to update it", regraft.Lock{}
	}
	target := c.resolveTarget(h.latest().Lock)
	isProposed := func(revision *regraft.RevisionInfo) bool { return revision.Lifecycle == regraft.Proposed }
	isOffTarget := func(revision *regraft.RevisionInfo) bool { return c.resolveTarget(revision.Lock).reason != OnTarget }
	switch proposed := slices.IndexFunc(h.pending, isProposed); {
	case target.reason == OnTarget && !h.anyRevision(isOffTarget):
		// Whatever becomes of its drafts, the package is where it should be.
		return target.reason, target.detail, target.lock
	case proposed >= 0:
		return Proposed, "has the proposed revision " + h.pending[proposed].Workspace + "; approve or reject it first", target.lock
	case len(h.pending) > 1:
		return SeveralDrafts, "has the drafts " + workspaces(h.pending) + "; publish or delete all but one", target.lock
	case target.reason != "":
		return target.reason, target.detail, target.lock
	case len(h.pending) == 1:
		return ReusesDraft, "is updated in its draft " + h.pending[0].Workspace, target.lock
	}
	return NeedsDraft, "is updated in a new draft", target.lock
}

func (c eligibilityChecker) resolveTarget(current regraft.Lock) *resolvedTarget {
	if known, ok := c.targets[current]; ok {
		return known
	}
	resolved := &resolvedTarget{}
	c.targets[current] = resolved
	if current.IsZero() {
		resolved.reason, resolved.detail = NoUpstream, "has no upstream; adopt one to update it"
		return resolved
	}
	switch target, err := c.resolve(current); {
	case errors.Is(err, regraft.ErrNotFound):
		resolved.reason, resolved.detail = TargetMissing, err.Error()
	case err != nil:
		resolved.reason, resolved.detail = TargetUnknown, err.Error()
	case sameRelease(current, target):
		resolved.lock, resolved.reason, resolved.detail = target, OnTarget, "is on "+target.Version+" already"
	default:
		resolved.lock = target
	}
	return resolved
}

// sameRelease overlooks a tag's prefix. Two tags of one commit differ, since the lock must move.
func sameRelease(a, b regraft.Lock) bool {
	if a.Commit != b.Commit || !a.SamePackage(b.Ref) {
		return false
	}
	versionA, isVersion := VersionOf(a.Ref)
	versionB, _ := VersionOf(b.Ref)
	return a.Version == b.Version || isVersion && versionA.Compare(versionB) == 0
}

func workspaces(revisions []*regraft.RevisionInfo) string {
	names := make([]string, len(revisions))
	for i, revision := range revisions {
		names[i] = revision.Workspace
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
