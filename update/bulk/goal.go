package bulk

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// goal is what the upgrade is to do to a package. Packages with the same goal share one value.
type goal struct {
	// ref is the target as the engine takes it. Its empty fields default to each package's upstream.
	ref regraft.Ref
	// function is set, in place of ref, if the goal is to move a function.
	function *FunctionVersion
	// parent is set for a descendant in a cascade. It serves the revision that ref names.
	parent *parentSource
	// options are the engine's options beside those of the request.
	options []update.Option
}

// isNone reports whether the spec intends no version for the package.
func (g *goal) isNone() bool { return g.function == nil && g.ref.Version == "" }

// refFor returns the target of a package that is on a given lock.
func (g *goal) refFor(current regraft.Lock) regraft.Ref {
	ref := g.ref
	if ref.Repo == "" {
		ref.Repo, ref.Directory = current.Repo, current.Directory
	}
	return ref
}

// versionRule is an entry of spec.versions.
type versionRule struct {
	takesName func(*member) bool
	selector  labels.Selector
	goal      *goal
}

func newVersionRules(entries []IntendedVersion, upstream regraft.Ref) []versionRule {
	return mapped(entries, func(entry IntendedVersion) versionRule {
		upstream.Version = entry.Version
		compiled, _ := entry.Selector.compile()
		return versionRule{nameMatcher(entry.Packages), compiled, &goal{ref: upstream}}
	})
}

// goalOf returns the goal of a member whose revisions are listed, as are those of its parent.
func (r *run) goalOf(ctx context.Context, m *member) *goal {
	if m.parent != nil {
		return r.descendantGoal(ctx, m)
	}
	return r.intendedGoal(ctx, m)
}

// intendedGoal returns the goal of the first entry of spec.versions that takes a member, or else the spec's own.
func (r *run) intendedGoal(ctx context.Context, m *member) *goal {
	firstMatch := func(set labels.Set) *goal {
		for _, rule := range r.versionRules {
			if rule.takesName(m) || rule.selector.Matches(set) {
				return rule.goal
			}
		}
		return r.defaultGoal
	}
	if len(r.versionRules) == 0 || m.published == nil {
		return firstMatch(r.labelsOf(m))
	}
	goal := firstMatch(m.published.Labels)
	if slices.ContainsFunc(m.revisions, func(entry *update.Entry) bool { return firstMatch(entry.Labels) != goal }) {
		return firstMatch(r.labelsButForUpgrade(ctx, m))
	}
	return goal
}

// labelsButForUpgrade returns a member's labels without the changes that the upgrade has made to them since a person last
// edited the package. A person who relabels a package means to move it. A release must not, or the package could go back
// and forth between two versions for ever.
func (r *run) labelsButForUpgrade(ctx context.Context, m *member) labels.Set {
	set := labels.Merge(nil, m.published.Labels)
	for entry := m.published; r.recordOf(entry) != nil; {
		origin := m.publishedRevision(entry.Upgrade.From.Number)
		if origin == nil || origin.Number >= entry.Number {
			break
		}
		before, beforeErr := r.readContent(ctx, origin)
		written, err := r.readContent(ctx, entry)
		if beforeErr != nil || err != nil {
			return r.labelsOf(m) // those that the last write went by
		}
		if written.Digest() != entry.Upgrade.Digest {
			break
		}
		// Porch also has labels outside the Kptfile, which no upgrade changes.
		old, next := kptfileLabels(before), kptfileLabels(written)
		for key := range labels.Merge(old, next) {
			if value, had := origin.Labels[key]; had && old[key] != next[key] {
				set[key] = value
			} else if old[key] != next[key] {
				delete(set, key)
			}
		}
		entry = origin
	}
	return set
}

func kptfileLabels(content *regraft.Package) labels.Set {
	kptfile, err := content.Kptfile()
	if err != nil {
		return nil
	}
	return kptfile.Labels
}

// warnOfUnusedSelectors warns of each selector in spec.versions that matches no target. With a mistyped label,
// the packages that were meant to stay behind would take targetVersion.
func (r *run) warnOfUnusedSelectors() {
	for i, rule := range r.versionRules {
		matches := func(m *member) bool {
			return rule.selector.Matches(r.labelsOf(m)) || m.published != nil && rule.selector.Matches(labels.Set(m.published.Labels))
		}
		if r.Spec.Versions[i].Selector != nil && !slices.ContainsFunc(r.members, matches) {
			r.warnings = append(r.warnings, fmt.Sprintf("the selector of spec.versions[%d] matches no target; check its labels", i))
		}
	}
}

// warnOfIgnoredVersions warns of each descendant for which spec.versions asks another version than for its ancestor.
func (r *run) warnOfIgnoredVersions(ctx context.Context) {
	for _, m := range r.members {
		if m.parent == nil || len(r.versionRules) == 0 {
			continue
		}
		root := m.lineage()[0]
		if wanted := r.intendedGoal(ctx, m); wanted != r.defaultGoal && wanted.ref != root.goal.ref {
			m.warnings = append(m.warnings, fmt.Sprintf("spec.versions asks for %s, but a descendant follows its parent; name %s there",
				wanted.ref.Version, root.name))
		}
	}
}
