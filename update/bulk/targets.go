package bulk

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
)

var everyPackage = selector.ByLabels(labels.Everything())

// selectTargets returns the targets in order of name.
//
// An upgrade can change the very labels, parent or revision that a package was chosen by. So a package
// that the upgrade has written stays a target if it matched before.
func (r *run) selectTargets(entries []update.Entry) ([]*member, error) {
	now := make([]regraft.RevisionInfo, len(entries))
	for i, entry := range entries {
		now[i] = entry.RevisionInfo
	}
	verdicts, err := r.matchTargets(now)
	if err != nil {
		return nil, err
	}
	before, moved := r.revisionsBeforeUpgrade(entries)
	earlier, err := r.matchTargets(before)
	if err != nil {
		return nil, err
	}
	earlier = slices.DeleteFunc(earlier, func(v selector.Verdict) bool { return v.Latest == nil })
	if r.Spec.TargetPackages.ParentPackage != "" {
		earlier = append(earlier, selector.Eligibility(moved, selector.ByParent(r.ref), noTarget)...)
	}

	chosen := map[packageID]*member{}
	for _, verdict := range append(verdicts, earlier...) {
		m := r.newMember(packageID{verdict.Name.Repository, verdict.Name.Package})
		if verdict.Reason == selector.NotLatest {
			m.verdict = verdict
		}
		chosen[m.packageID] = m
	}
	if len(chosen) == 0 {
		r.warnings = append(r.warnings, "spec.targetPackages matches no package"+r.noMatchHint(now))
	}
	members := slices.SortedFunc(maps.Values(chosen), byName)
	if r.Spec.TargetPackages.Descendants {
		return r.addDescendants(entries, members)
	}
	return members, nil
}

// revisionsBeforeUpgrade returns the published revision from which each written package started.
// For a store without history, moved holds the written revisions that now follow spec.targetUpstream.
func (r *run) revisionsBeforeUpgrade(entries []update.Entry) (before, moved []regraft.RevisionInfo) {
	first := map[packageID]int{}
	for i := range entries {
		if record := r.recordOf(&entries[i]); record != nil {
			id := idOf(&entries[i].RevisionInfo)
			if number, seen := first[id]; !seen || record.From.Number < number {
				first[id] = record.From.Number
			}
			if r.ref.Repo != "" && !r.capabilities.History {
				moved = append(moved, entries[i].RevisionInfo)
			}
		}
	}
	for _, entry := range entries {
		if number, ok := first[idOf(&entry.RevisionInfo)]; ok && number == entry.Number {
			before = append(before, entry.RevisionInfo)
		}
	}
	return before, moved
}

// matchTargets returns a verdict, without a target, for each package that the spec chooses from a list.
func (r *run) matchTargets(infos []regraft.RevisionInfo) ([]selector.Verdict, error) {
	if len(infos) == 0 && len(r.Spec.TargetPackages.List) == 0 {
		return nil, nil
	}
	switch targets := r.Spec.TargetPackages; {
	case targets.Selector != nil:
		compiled, err := targets.Selector.compile()
		return selector.Eligibility(infos, selector.ByLabels(compiled), noTarget), err
	case targets.ParentPackage != "":
		return r.matchDownstreams(infos)
	default:
		return selector.Eligibility(infos, selector.ByName(resolveNames(infos, targets.List)...), noTarget), nil
	}
}

// resolveNames returns the packages and revisions that texts stand for. A package's own path wins
// over the other readings, and those over a glob. A text that fits nothing stays, to be reported.
func resolveNames(infos []regraft.RevisionInfo, texts []string) []selector.Name {
	readings := make(map[string]map[selector.Name]bool, len(texts))
	for _, text := range texts {
		readings[path.Clean(text)] = map[selector.Name]bool{}
	}
	isPath := map[string]bool{}
	for i := range infos {
		info := &infos[i]
		pkg := selector.Name{Repository: info.Repository, Package: info.Package}
		numbered, named := pkg, pkg
		numbered.Number, named.Workspace = info.Number, info.Workspace
		fullName, tag := idOf(info).fullName(), "/v"+strconv.Itoa(info.Number)
		if found := readings[info.Package]; found != nil {
			if !isPath[info.Package] {
				clear(found)
			}
			found[pkg], isPath[info.Package] = true, true
		}
		for text, name := range map[string]selector.Name{fullName: pkg, info.Package + tag: numbered, fullName + tag: numbered, revisionName(info): named} {
			if found := readings[text]; found != nil && !isPath[text] && (info.Number > 0 || !strings.HasSuffix(text, tag)) {
				found[name] = true
			}
		}
	}
	var names []selector.Name
	for text, found := range readings {
		if len(found) == 0 && isGlob(text) {
			for i := range infos {
				if idOf(&infos[i]).matches(text) {
					found[selector.Name{Repository: infos[i].Repository, Package: infos[i].Package}] = true
				}
			}
		}
		names = slices.AppendSeq(names, maps.Keys(found))
		if len(found) == 0 {
			names = append(names, selector.Name{Package: text})
		}
	}
	return names
}

// isRef tells REPO.git/DIR and the like from the name of a package.
func isRef(text string) bool {
	return strings.ContainsAny(text, ":") || strings.Contains(text, "//") || strings.Contains(text+"/", ".git/")
}

// matchDownstreams returns the verdicts of the packages that were taken from the spec's parent.
func (r *run) matchDownstreams(infos []regraft.RevisionInfo) ([]selector.Verdict, error) {
	var (
		parents  []string
		verdicts []selector.Verdict
	)
	candidates := parentCandidates(infos, r.Spec.TargetPackages.ParentPackage)
	for _, candidate := range candidates {
		if len(candidates) > 1 && r.ref.Repo != "" && candidate.SamePackage(r.ref) {
			continue // the blueprint's new place, under its old name
		}
		if found := selector.Eligibility(infos, selector.ByParent(candidate), noTarget); len(found) > 0 {
			parents, verdicts = append(parents, candidate.String()), found
		}
	}
	if len(parents) > 1 {
		slices.Sort(parents)
		return nil, fmt.Errorf("spec.targetPackages.parentPackage %q fits several blueprints; write it as one of %s",
			r.Spec.TargetPackages.ParentPackage, strings.Join(parents, ", "))
	}
	return verdicts, nil
}

// parentCandidates returns the distinct blueprints that a name may stand for.
func parentCandidates(infos []regraft.RevisionInfo, name string) []regraft.Ref {
	if isRef(name) {
		ref, _ := regraft.ParseRef(name)
		return []regraft.Ref{ref}
	}
	name = strings.Trim(name, "/")
	var candidates []regraft.Ref
	seen := map[regraft.Ref]bool{}
	add := func(ref regraft.Ref) {
		if ref.Version = ""; ref.Repo != "" && !seen[ref] && !slices.ContainsFunc(candidates, ref.SamePackage) {
			candidates = append(candidates, ref)
		}
		seen[ref] = true
	}
	for i := range infos {
		info := &infos[i]
		if upstreamName(info.Lock.Ref) == name || path.Dir(info.Lock.Version) == name {
			add(info.Lock.Ref)
		}
		if idOf(info).isNamed(name) || revisionName(info) == name {
			add(info.Self.Ref)
		}
	}
	return candidates
}

// upstreamName returns a blueprint's directory or, if it has a repository to itself, the name of that.
func upstreamName(ref regraft.Ref) string {
	if dir := ref.Dir(); dir != "" {
		return dir
	}
	return path.Base(strings.TrimSuffix(strings.TrimRight(strings.ReplaceAll(ref.Repo, ":", "/"), "/"), ".git"))
}

// noMatchHint says what the store has that the targets could have meant.
func (r *run) noMatchHint(infos []regraft.RevisionInfo) string {
	kind, found := "labels", map[string]bool{}
	for _, info := range infos {
		if r.Spec.TargetPackages.ParentPackage == "" {
			for key, value := range info.Labels {
				found[key+"="+value] = true
			}
		} else if kind = "parents"; !info.Lock.IsZero() {
			found[upstreamName(info.Lock.Ref)] = true
		}
	}
	switch {
	case len(infos) == 0:
		return "; the store is empty"
	case len(found) == 0:
		return "; the packages here have no " + kind
	}
	return fmt.Sprintf("; the %s here are %s", kind, prose.Abridge(slices.Sorted(maps.Keys(found)), 10, ", "))
}
