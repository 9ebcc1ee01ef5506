package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

// maxStatesCompared is how many of the states that a [History] finds by their text are compared by their values.
const maxStatesCompared = 12

// baseCandidates returns the versions that a copy may have been taken from. Of equally close ones, the first wins.
func (e *Engine) baseCandidates(ctx context.Context, content *regraft.Package, ref regraft.Ref) ([]Selection, error) {
	if ref.Version != "" {
		named, err := e.selectVersion(ctx, versionRequest{target: ref})
		return []Selection{named}, err
	}
	index, err := e.indexReleases(ctx, ref, regraft.Lock{})
	if err != nil {
		return nil, err
	}
	if index.history != nil {
		return index.closestStates(ctx, content)
	}
	var candidates []Selection
	for _, version := range index.adoptableVersions() {
		candidate, lastErr := e.selectVersion(ctx, versionRequest{target: withVersion(ref, version)})
		if err = lastErr; unlessNotFound(err) != nil {
			return nil, err
		}
		if err == nil {
			candidates = append(candidates, candidate)
		}
	}
	if len(candidates) == 0 {
		return nil, err
	}
	return candidates, nil
}

// adoptableVersions returns the releases from high to low, or else all tags and then the source's default.
func (x *releaseIndex) adoptableVersions() (versions []string) {
	for _, series := range x.likeliestSeries() {
		for _, version := range slices.Backward(allVersions(series, selector.Version{})) {
			versions = append(versions, version.String())
		}
	}
	if len(versions) > 0 {
		return versions
	}
	for tag := range x.isTag {
		versions = append(versions, tag)
	}
	slices.Sort(versions)
	return append(versions, "")
}

// closestStates returns the states of the history that are most like content: those that have a tag, and then
// the others, each from the newest to the oldest.
func (x *releaseIndex) closestStates(ctx context.Context, content *regraft.Package) ([]Selection, error) {
	states, err := x.history.Closest(ctx, x.ref, content, maxStatesCompared)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(states, func(a, b HistoryMatch) int { return b.Recency - a.Recency })
	var tagged, untagged []Selection
	for _, state := range states {
		tag, hasTag := x.bestTag(state.Tags)
		if !hasTag {
			untagged = append(untagged, Selection{Ref: withVersion(x.ref, state.Commit.Version), Lock: state.Commit})
			continue
		}
		selection, err := x.selectLock(ctx, tag)
		if err != nil {
			return nil, err
		}
		tagged = append(tagged, selection)
	}
	return append(tagged, untagged...), nil
}

// bestTag picks among tags with the same content, which run from the newest commit to the oldest. It never picks
// another package's tag, since the copy would then follow that package's releases.
func (x *releaseIndex) bestTag(tags []regraft.Lock) (best regraft.Lock, found bool) {
	likeliest := x.likeliestSeries()
	hasOwnSeries := len(likeliest) > 0 && x.affinity(likeliest[0].Prefix)%nameRanks != otherName
	bestRank, bestVersion := 0, selector.Version{}
	for _, tag := range tags {
		version, isVersion := selector.ParseTag(tag.Version)
		rank := x.affinity(version.Prefix())
		switch {
		case !isVersion: // such as "stable", which any version outranks
			rank = min(x.affinity(tag.Version), 1)
		case rank%nameRanks == otherName && hasOwnSeries:
			continue
		case rank > 0:
			rank++
		}
		isHigherOnSameCommit := tag.Commit == best.Commit && compareTags(version, bestVersion) > 0
		if rank > bestRank || rank == bestRank && isHigherOnSameCommit {
			best, bestRank, bestVersion = tag, rank, version
		}
	}
	return best, bestRank > 0
}
