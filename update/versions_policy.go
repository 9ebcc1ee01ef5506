package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/releasepolicy"
	"github.com/regraft/regraft/selector"
)

// maxPolicyFetches is how many of the newest releases are asked for their policy, where that means fetching each whole.
const maxPolicyFetches = 5

// candidateSet holds the releases that a package may move to, with what their publisher declares.
type candidateSet struct {
	index    *releaseIndex
	at       position
	versions []selector.Version
	policy   releasepolicy.Policy
	// releases holds each release whose declaration is known, and malformed why one cannot be understood.
	releases  map[string]selector.Release
	malformed map[string]error
}

// readPolicy reads the policy for moves from a position to some versions, which run from low to high.
func (x *releaseIndex) readPolicy(ctx context.Context, at position, versions []selector.Version) (*candidateSet, error) {
	c := &candidateSet{index: x, at: at, versions: versions, releases: map[string]selector.Release{}, malformed: map[string]error{}}
	if x.hasMetadata {
		for _, release := range at.series.Releases {
			c.releases[release.Version] = release
		}
		return c, nil
	}
	if len(c.versions) == 0 {
		return c, nil
	}
	var toRead []selector.Version
	for _, version := range slices.Backward(allVersions(at.series, selector.Version{})) {
		isBehind := version.Compare(versions[0]) < 0 && (at.version.IsZero() || version.Compare(at.version) < 0)
		if isBehind || x.history == nil && len(toRead) == maxPolicyFetches {
			break
		}
		toRead = append(toRead, version)
		if x.history != nil {
			// A git source downloads in one request all that has been resolved. Reading reports any error.
			_, _ = x.lockOf(ctx, version)
		}
	}
	for _, version := range toRead {
		if err := c.read(ctx, version); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// read adds what one release declares, unless that is known. Releases are read from the newest down.
func (c *candidateSet) read(ctx context.Context, version selector.Version) error {
	if _, isKnown := c.releases[version.String()]; isKnown {
		return nil
	}
	annotations, err := c.index.declaredAnnotations(ctx, version)
	if err != nil {
		return err
	}
	declared, malformed := releasepolicy.Parse(annotations)
	if malformed != nil {
		c.malformed[version.String()] = malformed
	}
	c.policy = c.policy.WithOlder(declared)
	c.releases[version.String()] = selector.Release{Version: version.String(), UpgradeFrom: declared.UpgradeFrom}
	return nil
}

// declaredAnnotations returns the annotations of a release's Kptfile. A blueprint that is itself a downstream
// has its upstream's annotations too. Those speak of other versions, and are left out.
func (x *releaseIndex) declaredAnnotations(ctx context.Context, version selector.Version) (map[string]string, error) {
	lock, err := x.lockOf(ctx, version)
	if err != nil {
		return nil, unlessNotFound(err)
	}
	kptfile, err := x.declaringKptfile(ctx, x.history, lock)
	if kptfile == nil || err != nil {
		return nil, err
	}
	upstream := kptfile.Lock
	if upstream.Commit == "" || upstream.SamePackage(lock.Ref) || isOnThisMachine(upstream.Repo) && !isOnThisMachine(lock.Repo) {
		return kptfile.Annotations, nil
	}
	// If that upstream is out of reach, the annotations count.
	if inherited, _ := x.declaringKptfile(ctx, nil, upstream); inherited != nil {
		for _, key := range releasepolicy.Annotations() {
			if kptfile.Annotations[key] == inherited.Annotations[key] {
				delete(kptfile.Annotations, key)
			}
		}
	}
	return kptfile.Annotations, ctx.Err()
}

// declaringKptfile returns a release's Kptfile if that declares a policy, and otherwise nil. A release that lacks
// the package or is broken declares none; an update to it fails with the cause.
func (x *releaseIndex) declaringKptfile(ctx context.Context, history History, lock regraft.Lock) (*regraft.Kptfile, error) {
	var file regraft.File
	var err error
	if history != nil {
		file, err = history.ReadFile(ctx, lock, regraft.KptfileName)
	} else {
		var content *regraft.Package
		content, err = x.source.Fetch(ctx, lock)
		file, _ = content.File(regraft.KptfileName)
	}
	if _, isBroken := errors.AsType[*regraft.FileError](err); isBroken || errors.Is(err, regraft.ErrTooLarge) {
		return nil, nil
	}
	text := strings.ReplaceAll(file.Content, "\x00", "") // enough of UTF-16 to search in
	if err != nil || !slices.ContainsFunc(releasepolicy.Annotations(), func(key string) bool { return strings.Contains(text, key) }) {
		return nil, unlessNotFound(err)
	}
	alone, _ := regraft.NewPackage(map[string]regraft.File{regraft.KptfileName: file})
	kptfile, _ := alone.Kptfile()
	return kptfile, nil
}

// obstacle says why the policy forbids a move from one version to another. Its reason is empty if nothing does.
func (c *candidateSet) obstacle(from, to selector.Version) selector.Explanation {
	release, because := c.releases[to.String()], selector.Explanation{Version: to.String()}
	switch isUp := !from.IsZero() && to.Compare(from) > 0; {
	case release.Withdrawn || c.policy.Withdraws(to):
		because.Reason, because.Detail = selector.Withdrawn, "is withdrawn"
	case isUp && c.malformed[to.String()] != nil:
		fault := strings.ReplaceAll(c.malformed[to.String()].Error(), "\n", "; ")
		because.Reason, because.Detail = selector.NoPath, "has a Kptfile whose upgrade rules cannot be read: "+fault
	case isUp && !release.UpgradeFrom.Allows(from):
		because.Reason, because.Detail = selector.NoPath, fmt.Sprintf("can only be reached from %s, not from %s", release.UpgradeFrom, from)
	case isUp && !c.policy.AllowsStep(from, to):
		because.Reason, because.Detail = selector.NoPath, fmt.Sprintf("is over %d minor versions above %s", c.policy.MaxMinorStep, from)
	}
	return because
}

// choice is the highest release that a constraint and the policy allow.
type choice struct {
	// version is zero if no release will do, and noMatch then says why.
	version selector.Version
	noMatch error
	// passedOver are the higher releases that only the policy rules out, the highest first.
	passedOver []selector.Explanation
	// next is where a second update would lead.
	next selector.Version
}

// matching returns the versions that a constraint admits, from low to high.
func (c *candidateSet) matching(versions []selector.Version, constraint selector.Constraint) []selector.Version {
	series := selector.Series{Prefix: c.at.series.Prefix}
	for _, version := range versions {
		series.Releases = append(series.Releases, selector.Release{Version: version.String()})
	}
	selection, _ := series.Select(selector.Query{Constraint: constraint, Installed: c.at.version})
	isRejected := map[string]bool{}
	for _, other := range selection.PassedOver {
		isRejected[other.Version] = other.Reason != selector.Superseded
	}
	return slices.DeleteFunc(slices.Clone(versions), func(version selector.Version) bool { return isRejected[version.String()] })
}

func (c *candidateSet) choose(ctx context.Context, constraint selector.Constraint) (chosen choice, err error) {
	matching := c.matching(c.versions, constraint)
	for _, version := range slices.Backward(matching) {
		if err := c.read(ctx, version); err != nil {
			return choice{}, err
		}
		obstacle := c.obstacle(c.at.version, version)
		if obstacle.Reason == "" {
			chosen.version = version
			break
		}
		chosen.passedOver = append(chosen.passedOver, obstacle)
	}
	for _, version := range matching {
		if !chosen.version.IsZero() && version.Compare(chosen.version) > 0 && c.obstacle(chosen.version, version).Reason == "" {
			chosen.next = version
		}
	}
	switch {
	case !chosen.version.IsZero():
	case len(chosen.passedOver) > 0:
		chosen.noMatch = fmt.Errorf("version %w: %s; to take it all the same, name it", regraft.ErrNotFound, chosen.passedOver[0])
	default:
		chosen.noMatch = cmp.Or(c.index.checkMatch(c.at, constraint),
			fmt.Errorf("version %w: what matches is not known to be newer than the package; name a version", regraft.ErrNotFound))
	}
	return chosen, nil
}

// warnings name the highest release that was passed over for each reason, and the next step.
func (c choice) warnings() (warnings []string) {
	told := map[selector.Reason]bool{}
	for _, passed := range c.passedOver {
		if !told[passed.Reason] {
			told[passed.Reason], warnings = true, append(warnings, passed.String())
		}
	}
	if !c.next.IsZero() {
		warnings = append(warnings, fmt.Sprintf("the declared upgrade path stops at %s; the next update goes on to %s", c.version, c.next))
	}
	return warnings
}

// uncertainty says why a package that has nothing to move to may still be out of date, or is empty.
func (c *candidateSet) uncertainty(constraint selector.Constraint) string {
	diverged := c.matching(c.at.diverged, constraint)
	if len(diverged) == 0 {
		return c.at.cannotTell
	}
	return fmt.Sprintf("the package is on no release, and %s neither contains its commit nor is contained in it", diverged[len(diverged)-1])
}

// checkMove returns a warning if the policy forbids the move to a release that was named outright.
func (x *releaseIndex) checkMove(ctx context.Context, current, target regraft.Lock) ([]string, error) {
	to, err := x.versionOf(ctx, target)
	if err != nil || !x.isTag[to.String()] {
		return nil, err
	}
	at := position{series: x.series(to.Prefix())}
	if x.ref.SamePackage(current.Ref) {
		from, err := x.versionOf(ctx, current)
		if err != nil {
			return nil, err
		}
		if !from.IsZero() && from.Prefix() == to.Prefix() {
			at.version = from
		}
	}
	c, err := x.readPolicy(ctx, at, []selector.Version{to})
	if err != nil {
		return nil, err
	}
	if err := c.read(ctx, to); err != nil {
		return nil, err
	}
	if obstacle := c.obstacle(at.version, to); obstacle.Reason != "" {
		return []string{obstacle.String() + "; it is taken because it was named"}, nil
	}
	return nil, nil
}
