package update

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/selector"
)

const tagsPrefix = "refs/tags/"

// releaseIndex holds the tags that a package can be taken from, divided into series.
type releaseIndex struct {
	// source's Fetch is cached.
	source *cachedSource
	// ref names the package. Its version means nothing.
	ref regraft.Ref
	// history is nil for a source that has none. With a history, tags have their whole names.
	history History
	// hasMetadata says that the source has filled in the releases, so that no Kptfile is to be read.
	hasMetadata bool

	allSeries []selector.Series
	isTag     map[string]bool
}

// indexReleases lists the releases of the package that ref names. Current may tell where that package lies.
func (e *Engine) indexReleases(ctx context.Context, ref regraft.Ref, current regraft.Lock) (*releaseIndex, error) {
	ref.Version = ""
	if ref.SamePackage(current.Ref) {
		ref.Version = current.Version
	}
	const bytesPerTag = 300
	size := func(index *releaseIndex) int { return bytesPerTag * len(index.isTag) }
	// Only the directory in a tag tells anything, so all versions of a package share an index.
	key := indexKey{e.cached, withVersion(ref, path.Dir(ref.Version))}
	return batch.OnceSized(ctx, key, size, func() (*releaseIndex, error) { return e.newReleaseIndex(ctx, ref) })
}

type indexKey struct {
	source *cachedSource
	ref    regraft.Ref
}

func (e *Engine) newReleaseIndex(ctx context.Context, ref regraft.Ref) (*releaseIndex, error) {
	history, err := extensionOf[History](ctx, e.source, ref)
	if err != nil {
		return nil, err
	}
	lister, err := extensionOf[ReleaseLister](ctx, e.source, ref)
	if err != nil {
		return nil, err
	}
	index := &releaseIndex{source: e.cached, ref: ref, history: history, hasMetadata: lister != nil, isTag: map[string]bool{}}
	releases, err := index.list(ctx, lister)
	if err != nil {
		return nil, err
	}
	// Order breaks the tie between 1.4.0 and v1.4.0, and a source's order means nothing.
	slices.SortFunc(releases, func(a, b selector.Release) int { return strings.Compare(a.Version, b.Version) })
	for _, release := range releases {
		index.isTag[release.Version] = true
	}
	index.allSeries = selector.SplitSeries(releases)
	return index, nil
}

func (x *releaseIndex) list(ctx context.Context, lister ReleaseLister) ([]selector.Release, error) {
	if lister == nil {
		listTags := x.source.Versions
		if x.history != nil {
			listTags = x.history.Tags
		}
		tags, err := listTags(ctx, x.ref)
		return selector.Releases(tags...), err
	}
	releases, err := lister.Releases(ctx, x.ref)
	releases = slices.Clone(releases)
	if err != nil || x.history == nil {
		return releases, err
	}
	for i, release := range releases {
		lock, err := x.source.Resolve(ctx, withVersion(x.ref, release.Version))
		if err != nil {
			return nil, err
		}
		releases[i].Version = strings.TrimPrefix(lock.Version, tagsPrefix)
	}
	return releases, nil
}

// series returns the series with a prefix, which is empty if no tag has that prefix.
func (x *releaseIndex) series(prefix string) selector.Series {
	byPrefix := func(series selector.Series, prefix string) int { return strings.Compare(series.Prefix, prefix) }
	if i, found := slices.BinarySearchFunc(x.allSeries, prefix, byPrefix); found {
		return x.allSeries[i]
	}
	return selector.Series{Prefix: prefix}
}

// hasPlainVersion reports whether the lock or any tag is a version without a prefix of its own.
func (x *releaseIndex) hasPlainVersion(lock regraft.Lock) bool {
	for tag := range x.isTag {
		if _, isPlain := selector.VersionOf(withVersion(x.ref, tag)); isPlain {
			return true
		}
	}
	_, isPlain := selector.VersionOf(lock.Ref)
	return isPlain
}

// lockOf resolves a tag of the index as that tag, even if a branch has the same name.
func (x *releaseIndex) lockOf(ctx context.Context, version selector.Version) (regraft.Lock, error) {
	if x.history == nil {
		return x.source.Resolve(ctx, withVersion(x.ref, version.String()))
	}
	lock, err := x.source.Resolve(ctx, withVersion(x.ref, tagsPrefix+version.String()))
	lock.Version = version.String()
	return lock, err
}

// selectTag returns the selection of a tag, under the shortest name that leads to the tag and nothing else.
func (x *releaseIndex) selectTag(ctx context.Context, version selector.Version) (Selection, error) {
	lock, err := x.lockOf(ctx, version)
	if err != nil || x.history == nil {
		return Selection{Ref: withVersion(x.ref, version.String()), Lock: lock}, err
	}
	return x.selectLock(ctx, lock)
}

// selectLock is selectTag for the lock of any tag in a [History].
func (x *releaseIndex) selectLock(ctx context.Context, tag regraft.Lock) (Selection, error) {
	for _, name := range []string{x.shortName(tag.Version), tag.Version} {
		ref := withVersion(x.ref, name)
		lock, err := x.source.Resolve(ctx, ref)
		if unlessNotFound(err) != nil || lock.Commit == tag.Commit && lock.Version == tag.Version {
			return Selection{Ref: ref, Lock: lock}, err
		}
	}
	// A branch has the tag's name, and would win in every later update, with kpt too.
	tag.Version = tagsPrefix + tag.Version
	return Selection{Ref: withVersion(x.ref, tag.Version), Lock: tag}, nil
}

// shortName leaves the package's directory, or one above it, out of a tag's name.
func (x *releaseIndex) shortName(tag string) string {
	if dir, name := path.Split(tag); strings.HasPrefix(x.ref.Dir()+"/", dir) {
		return name
	}
	return tag
}

// versionOf returns the release that a lock is on, as the index spells it. The release's tag may have been
// deleted since. The version is zero for a branch, a commit, and a tag that has no version.
func (x *releaseIndex) versionOf(ctx context.Context, lock regraft.Lock) (selector.Version, error) {
	name := strings.TrimPrefix(lock.Version, tagsPrefix)
	_, isPlain := selector.VersionOf(withVersion(lock.Ref, name))
	if x.history == nil && !x.isTag[name] && (isPlain || x.isTag[x.shortName(name)]) {
		if version, _ := selector.ParseTag(name); len(x.series(version.Prefix()).Releases) == 0 {
			name = path.Base(name) // the source lists tags without their directory
		}
	}
	version, isVersion := selector.ParseTag(name)
	if !isVersion || x.isTag[name] || isPlain && x.history == nil {
		return version, nil
	}
	now, err := x.source.Resolve(ctx, withVersion(x.ref, lock.Version))
	switch {
	case errors.Is(err, regraft.ErrNotFound) && (isPlain || len(x.series(version.Prefix()).Releases) > 0):
		return version, nil
	case err == nil && x.isTag[now.Version]: // the lock leaves out the tag's directory
		version, _ = selector.ParseTag(now.Version)
		return version, nil
	}
	return selector.Version{}, unlessNotFound(err)
}

// How well the name in a prefix, such as "controller-", fits a package.
const (
	otherName = iota + 1
	noName
	startsWithOwnName
	ownName
	nameRanks
)

// affinity ranks how surely tags with a prefix are the package's own. It is 0 for another directory's tags.
// A nearer directory outranks any name, as in kpt.
func (x *releaseIndex) affinity(prefix string) int {
	const separators = "-_@."
	own := x.ref.Dir()
	dir, name := path.Split(prefix)
	var dirRank int
	switch isPorchs := own != "" && !strings.HasPrefix(x.ref.Directory, "/") && strings.HasSuffix(dir, "/"+own+"/"); {
	case strings.HasPrefix(own+"/", dir):
		dirRank = 2 * strings.Count(dir, "/")
	case isPorchs:
		dirRank = 2*strings.Count(own, "/") + 1
	default:
		return 0
	}
	nameRank := otherName
	switch rest, isOwn := strings.CutPrefix(name, path.Base(own)); {
	case name == "":
		nameRank = noName
	case isOwn && strings.Trim(rest, separators) == "":
		nameRank = ownName
	case isOwn && strings.IndexAny(rest, separators) == 0:
		nameRank = startsWithOwnName
	}
	return dirRank*nameRanks + nameRank
}

// likeliestSeries returns the series with the highest affinity, for a package whose tag does not tell.
func (x *releaseIndex) likeliestSeries() (likeliest []selector.Series) {
	best := 1
	for _, series := range x.allSeries {
		rank := x.affinity(series.Prefix)
		if rank > best {
			best, likeliest = rank, nil
		}
		if rank == best {
			likeliest = append(likeliest, series)
		}
	}
	return likeliest
}

// allVersions returns the versions of a series from low to high, with prereleases and withdrawn releases.
func allVersions(series selector.Series, above selector.Version) []selector.Version {
	tags := make([]string, len(series.Releases))
	for i, release := range series.Releases {
		tags[i] = release.Version
	}
	series.Releases = selector.Releases(tags...)
	versions := series.Updates(selector.Query{Installed: above, Prereleases: &selector.Prereleases{}})
	slices.SortStableFunc(versions, compareTags)
	return versions
}

// compareTags orders versions, and puts v2.0.0 above v2.0 and v2: publishers move the shorter tags to later releases.
func compareTags(a, b selector.Version) int {
	numbers := func(v selector.Version) int { return strings.Count(v.String()[len(v.Prefix()):], ".") }
	return cmp.Or(a.Compare(b), numbers(a)-numbers(b))
}

// newestOf returns the highest release of a series, or else its highest prerelease.
func newestOf(series selector.Series) selector.Version {
	selection, err := series.Select(selector.Query{})
	if all := allVersions(series, selector.Version{}); err != nil && len(all) > 0 {
		return all[len(all)-1]
	}
	return selection.Version
}
