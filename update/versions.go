package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/selector"
)

// Latest is the version of a target that stands for the highest release that is no prerelease.
// A tag or branch of that name wins, unless it is older than the package.
const Latest = "latest"

// Selection is where an update to some target leads.
type Selection struct {
	// Ref is what the Kptfile's upstream is to name. For a selected release that is its tag, since kpt
	// knows nothing of constraints.
	Ref  regraft.Ref
	Lock regraft.Lock
	// CannotTell, unless empty, says why no release can be compared with the package. Lock is then the
	// package's own, though the package may well be out of date.
	CannotTell string
	// Next is the release that a second update would go on to, if the declared upgrade path stops at Lock.
	Next string
	// Warnings name the newer releases that were passed over, the next step on a declared path, and any
	// rule that a release breaks which was named outright.
	Warnings []string

	// isNamed says that the target named the release outright, and stays that there was none to move to.
	isNamed, stays bool
}

// Select says where an update to target would lead. The target's version is a name that the source knows
// or, failing that, [Latest] or a [selector.Constraint] such as ^1.2. Current is the package's lock, or zero
// for a new package.
//
// Latest and constraints choose within the [selector.Series] of the package's tag. They pass over withdrawn
// releases, and those that the declared upgrade path does not reach in one step. Only a constraint that rules
// out the package's version can lead to a lower version or an older commit.
func (e *Engine) Select(ctx context.Context, target regraft.Ref, current regraft.Lock) (Selection, error) {
	selection, err := e.selectTarget(Batch(ctx), versionRequest{target: target, current: current})
	selection.Warnings = slices.Clone(selection.Warnings)
	return selection, err
}

// Resolve returns the lock that [Engine.Select] leads to.
func (e *Engine) Resolve(ctx context.Context, target regraft.Ref, current regraft.Lock) (regraft.Lock, error) {
	selection, err := e.selectVersion(Batch(ctx), versionRequest{target: target, current: current})
	return selection.Lock, err
}

// versionRequest asks where a package that is on current goes.
type versionRequest struct {
	target  regraft.Ref
	current regraft.Lock
	// isRange says that the target's version is the range that the package follows, and never a name.
	isRange bool
	// neverDown keeps the package where it is even if the constraint rules out its version.
	neverDown bool
}

// namesOneVersion reports whether the target is a single version, which is missing if no release has it.
func (req versionRequest) namesOneVersion() bool {
	_, err := selector.ParseVersion(req.target.Version)
	return err == nil && !req.isRange
}

type selectionKey struct {
	source  *cachedSource
	request versionRequest
}

// selectTarget is selectVersion with warnings for a release that was named outright. A fleet has few
// distinct requests, so the batch keeps each answer.
func (e *Engine) selectTarget(ctx context.Context, req versionRequest) (Selection, error) {
	return batch.Once(ctx, selectionKey{e.cached, req}, func() (Selection, error) {
		selection, err := e.selectVersion(ctx, req)
		if err == nil && selection.isNamed {
			selection.Warnings, err = e.checkRelease(ctx, selection.Lock, req.current)
		}
		return selection, err
	})
}

func (e *Engine) selectVersion(ctx context.Context, req versionRequest) (Selection, error) {
	target := req.target
	constraint, malformed := parseRange(target.Version)
	if req.isRange {
		return e.selectRelease(ctx, req, constraint)
	}
	hasOperator := strings.ContainsAny(target.Version, "=!<>*|, ") || strings.IndexAny(target.Version, "~^") == 0
	lock, unknown := e.resolveName(ctx, target, req.current)
	switch {
	case unknown == nil:
		if isStale, err := e.isStaleLatest(ctx, req, lock); err != nil || !isStale {
			target.Version = cmp.Or(target.Version, lock.Version)
			return Selection{Ref: target, Lock: lock, isNamed: true}, err
		}
	case target.Version == "", !hasOperator && (malformed != nil || !errors.Is(unknown, regraft.ErrNotFound)):
		return Selection{}, unknown
	case errors.Is(unknown, regraft.ErrUnreachable) || errors.Is(unknown, regraft.ErrUnauthorized):
		return Selection{}, unknown
	case malformed != nil:
		return Selection{}, malformed
	}
	selection, err := e.selectRelease(ctx, req, constraint)
	if noMatch, ok := errors.AsType[*noMatchError](err); ok && !noMatch.isBlocked && !hasOperator && target.Version != Latest {
		return Selection{}, unknown // more likely a mistyped tag than a range
	}
	return selection, err
}

// parseRange reads a constraint, or Latest as the constraint that allows all.
func parseRange(text string) (selector.Constraint, error) {
	if text == Latest {
		return selector.Constraint{}, nil
	}
	return selector.ParseConstraint(text)
}

// resolveName looks among the current tag's siblings first where only that tag tells the package's place:
// Porch locks the directory "web" at "base/web/v1" for a package in base/web.
func (e *Engine) resolveName(ctx context.Context, target regraft.Ref, current regraft.Lock) (regraft.Lock, error) {
	prefix := path.Dir(strings.TrimPrefix(current.Version, tagsPrefix))
	if target.Version != "" && strings.HasSuffix(prefix, "/"+target.Dir()) && target.SamePackage(current.Ref) {
		sibling := withVersion(target, prefix+"/"+target.Version)
		if lock, err := e.source.Resolve(ctx, sibling); !errors.Is(err, regraft.ErrNotFound) {
			return lock, err
		}
	}
	return e.source.Resolve(ctx, target)
}

func withVersion(ref regraft.Ref, version string) regraft.Ref {
	ref.Version = version
	return ref
}

// isStaleLatest reports whether a tag or branch named "latest" would take a package back to an older commit.
// A package that is on that very name goes wherever the name does.
func (e *Engine) isStaleLatest(ctx context.Context, req versionRequest, named regraft.Lock) (bool, error) {
	if req.target.Version != Latest || !req.target.SamePackage(req.current.Ref) || req.current.Version == named.Version {
		return false, nil
	}
	history, err := extensionOf[History](ctx, e.source, req.target)
	if history == nil || err != nil {
		return false, err
	}
	relations, err := history.Relate(ctx, req.current, []regraft.Lock{named})
	if err != nil {
		return false, unlessNotFound(err)
	}
	return relations[0] == Ancestor, nil
}

func unlessNotFound(err error) error {
	if errors.Is(err, regraft.ErrNotFound) {
		return nil
	}
	return err
}

// noMatchError means that no release will do.
type noMatchError struct {
	target regraft.Ref
	cause  error
	// isBlocked says that a release matches, but is withdrawn or out of reach.
	isBlocked bool
}

func (e *noMatchError) Error() string { return fmt.Sprintf("%s: %v", e.target, e.cause) }
func (e *noMatchError) Unwrap() error { return e.cause }

// selectRelease picks the highest release that the constraint and the series' policy allow.
func (e *Engine) selectRelease(ctx context.Context, req versionRequest, constraint selector.Constraint) (Selection, error) {
	index, err := e.indexReleases(ctx, req.target, req.current)
	if err != nil {
		return Selection{}, err
	}
	at, err := index.locate(ctx, req.current)
	if err != nil {
		return Selection{}, err
	}
	if exact, ok := exactRelease(at.series, constraint); ok && !req.isRange {
		selection, err := index.selectTag(ctx, exact)
		selection.isNamed = true
		return selection, err
	}
	stay := Selection{Ref: withVersion(req.target, req.current.Version), CannotTell: at.cannotTell, stays: true}
	stay.Lock = regraft.Lock{Ref: stay.Ref, Commit: req.current.Commit}
	noMatch := index.checkMatch(at, constraint)
	switch isRuledOut := !constraint.Allows(at.version); {
	case len(at.series.Releases) == 0 && (!at.isLocked || !index.hasPlainVersion(req.current) || req.namesOneVersion()):
		cause := fmt.Errorf("version %w: cannot tell which release is newest: %s; name a version", regraft.ErrNotFound, at.cannotTell)
		return Selection{}, &noMatchError{target: req.target, cause: cause}
	case noMatch != nil && len(at.series.Releases) > 0 && isRuledOut && !req.neverDown:
		return Selection{}, &noMatchError{target: req.target, cause: noMatch}
	case at.cannotTell != "":
		return stay, nil
	}

	mayGoDown := !req.neverDown && !at.version.IsZero() && !constraint.Allows(at.version)
	candidates := at.ahead
	if mayGoDown {
		candidates = slices.Concat(at.below(), at.ahead)
	}
	set, err := index.readPolicy(ctx, at, candidates)
	if err != nil {
		return Selection{}, err
	}
	choice, err := set.choose(ctx, constraint)
	switch {
	case err != nil:
		return Selection{}, err
	case choice.version.IsZero() && (!at.isLocked || mayGoDown):
		return Selection{}, &noMatchError{target: req.target, cause: choice.noMatch, isBlocked: len(choice.passedOver) > 0}
	case choice.version.IsZero():
		stay.CannotTell, stay.Warnings = set.uncertainty(constraint), choice.warnings()
		return stay, nil
	}
	selection, err := index.selectTag(ctx, choice.version)
	if choice.version.String() == at.version.String() && at.isRelease && selection.Lock.Commit == req.current.Commit {
		selection = stay
	}
	selection.Next, selection.Warnings = choice.next.String(), choice.warnings()
	return selection, err
}

// checkMatch returns an error, which names the nearest releases, if a constraint matches none in the series.
func (x *releaseIndex) checkMatch(at position, constraint selector.Constraint) error {
	short := selector.Series{Prefix: x.shortName(at.series.Prefix)}
	for _, release := range at.series.Releases {
		short.Releases = append(short.Releases, selector.Release{Version: x.shortName(release.Version)})
	}
	_, err := short.Select(selector.Query{Constraint: constraint, Installed: at.version})
	return err
}

// exactRelease returns the release that a constraint such as 1.2.3 or =1.2.3 names outright.
func exactRelease(series selector.Series, constraint selector.Constraint) (selector.Version, bool) {
	version, err := selector.ParseVersion(strings.TrimLeft(constraint.String(), "= "))
	if err != nil || version.IsRevision() {
		return selector.Version{}, false
	}
	selection, err := series.Select(selector.Query{Constraint: constraint, Prereleases: &selector.Prereleases{}})
	return selection.Version, err == nil
}

// checkRelease returns a warning for each rule of the publisher's that a move from current to lock breaks.
func (e *Engine) checkRelease(ctx context.Context, lock, current regraft.Lock) ([]string, error) {
	if _, isVersion := selector.ParseTag(lock.Version); !isVersion || isSameContent(lock, current) {
		return nil, nil
	}
	index, err := e.indexReleases(ctx, lock.Ref, current)
	var warnings []string
	if err == nil {
		warnings, err = index.checkMove(ctx, current, lock)
	}
	// The release is at hand, so failing to read the others must not stop the update.
	if unlessNotFound(err) != nil && !errors.Is(err, errors.ErrUnsupported) && ctx.Err() == nil {
		warnings = []string{fmt.Sprintf("cannot tell whether %s is withdrawn: %v", lock.Version, err)}
	}
	return warnings, ctx.Err()
}

// releasesBetween returns the releases strictly between two versions of one series, in the order of travel
// and without prereleases. There are none from or to a branch, a commit or another package.
func (e *Engine) releasesBetween(ctx context.Context, from, to regraft.Lock) ([]regraft.Lock, error) {
	_, fromIsVersion := selector.ParseTag(from.Version)
	_, toIsVersion := selector.ParseTag(to.Version)
	if !fromIsVersion || !toIsVersion || !from.SamePackage(to.Ref) {
		return nil, nil
	}
	index, err := e.indexReleases(ctx, to.Ref, from)
	if err != nil {
		return nil, err
	}
	low, fromErr := index.versionOf(ctx, from)
	high, toErr := index.versionOf(ctx, to)
	if err := cmp.Or(fromErr, toErr); err != nil || low.IsZero() || high.IsZero() || low.Prefix() != high.Prefix() {
		return nil, err
	}
	downwards := low.Compare(high) > 0
	if downwards {
		low, high = high, low
	}
	var locks []regraft.Lock
	for _, version := range index.series(low.Prefix()).Updates(selector.Query{Installed: low}) {
		if version.Compare(high) >= 0 {
			break
		}
		lock, err := index.lockOf(ctx, version)
		if err == nil {
			_, err = e.cached.Fetch(ctx, lock)
		}
		// A tag of the whole repository need not hold this package.
		if err == nil {
			locks = append(locks, lock)
		} else if !errors.Is(err, regraft.ErrNotFound) {
			return nil, err
		}
	}
	if downwards {
		slices.Reverse(locks)
	}
	return locks, nil
}
