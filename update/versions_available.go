package update

import (
	"context"
	"errors"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/selector"
)

// Availability is what a package can be updated to.
type Availability struct {
	Current regraft.Lock `json:"current"`
	// Moved is what the package's tag or branch stands for now, if that is no longer Current.
	Moved regraft.Lock `json:"moved,omitzero"`
	// Updates are the newer releases of the package's series that it can take in one step, from low to high.
	// For a package on a branch or a commit, history says which are newer.
	Updates []selector.Version `json:"updates"`
	// Prereleases are the newer prereleases that no release has overtaken, from low to high.
	Prereleases []selector.Version `json:"prereleases,omitempty"`

	// Follow is the range that the package follows, if any. Allowed and Beyond divide Updates by that range.
	Follow  string             `json:"follow,omitempty"`
	Allowed []selector.Version `json:"allowed"`
	Beyond  []selector.Version `json:"beyond"`
	// PassedOver are the releases from the package's own on that are withdrawn, or that the declared
	// upgrade path does not reach in one step. They run from low to high.
	PassedOver []selector.Explanation `json:"passedOver,omitempty"`
	// Series has the newest tag of each other series in the repository, but for those of other directories.
	Series []selector.Version `json:"series"`
	// CannotTell, unless empty, says why the package may be out of date though Updates is empty.
	CannotTell string `json:"cannotTell,omitempty"`
}

// AvailableFor returns what a package can be updated to, and which of that the range that it follows allows.
func (e *Engine) AvailableFor(ctx context.Context, rev Revision) (*Availability, error) {
	kptfile, err := rev.Content.Kptfile()
	if err != nil {
		return nil, err
	}
	followed, err := followedRange(kptfile)
	if err != nil {
		return nil, err
	}
	return e.listAvailable(Batch(ctx), kptfile.Lock, followed)
}

// Available is [Engine.AvailableFor] for a package of which only the lock is known.
func (e *Engine) Available(ctx context.Context, current regraft.Lock) (*Availability, error) {
	return e.listAvailable(Batch(ctx), current, "")
}

func (e *Engine) listAvailable(ctx context.Context, current regraft.Lock, followed string) (*Availability, error) {
	if current.IsZero() {
		return nil, errors.New("the package has no upstreamLock, and so no versions; adopt an upstream first")
	}
	// A fleet has few distinct locks. Each caller gets lists of its own.
	shared, err := batch.Once(ctx, availabilityKey{e.cached, current}, func() (Availability, error) { return e.findAvailable(ctx, current) })
	if err != nil {
		return nil, err
	}
	shared.Updates, shared.Prereleases = slices.Clone(shared.Updates), slices.Clone(shared.Prereleases)
	shared.PassedOver, shared.Series = slices.Clone(shared.PassedOver), slices.Clone(shared.Series)
	shared.divideByRange(followed)
	return &shared, nil
}

type availabilityKey struct {
	source  *cachedSource
	current regraft.Lock
}

func (e *Engine) findAvailable(ctx context.Context, current regraft.Lock) (available Availability, err error) {
	index, err := e.indexReleases(ctx, current.Ref, current)
	if err != nil {
		return available, err
	}
	at, err := index.locate(ctx, current)
	if err != nil {
		return available, err
	}
	set, err := index.readPolicy(ctx, at, at.ahead)
	if err != nil {
		return available, err
	}
	// Choosing reads the releases that the policy has not been read from.
	if _, err := set.choose(ctx, selector.Constraint{}); err != nil {
		return available, err
	}
	available = Availability{Current: current, Updates: []selector.Version{}, Series: index.otherSeries(at.series)}
	available.addReleases(set)
	if len(available.Updates) == 0 {
		available.CannotTell = set.uncertainty(selector.Constraint{})
	}
	// A tag that was deleted is one more reason to want the list.
	now, err := e.source.Resolve(ctx, current.Ref)
	if unlessNotFound(err) != nil {
		return available, err
	}
	if err == nil && now.Commit != current.Commit {
		available.Moved = now
	}
	return available, nil
}

func (a *Availability) addReleases(c *candidateSet) {
	for _, version := range c.versions {
		obstacle := c.obstacle(c.at.version, version)
		short, _ := selector.ParseTag(c.index.shortName(version.String()))
		switch {
		case obstacle.Reason != "":
			obstacle.Version = short.String()
			a.PassedOver = append(a.PassedOver, obstacle)
		case c.at.isRelease && version.Compare(c.at.version) == 0:
		case version.IsPrerelease():
			a.Prereleases = append(a.Prereleases, short)
		default:
			a.Updates, a.Prereleases = append(a.Updates, short), nil
		}
	}
}

func (a *Availability) divideByRange(followed string) {
	a.Follow, a.Allowed, a.Beyond = followed, []selector.Version{}, []selector.Version{}
	constraint, _ := parseRange(followed)
	for _, version := range a.Updates {
		if constraint.Allows(version) {
			a.Allowed = append(a.Allowed, version)
		} else {
			a.Beyond = append(a.Beyond, version)
		}
	}
}

func (x *releaseIndex) otherSeries(own selector.Series) []selector.Version {
	newest := []selector.Version{}
	for _, series := range x.allSeries {
		isOwn := series.Prefix == own.Prefix && len(own.Releases) > 0
		if !isOwn && (x.affinity(series.Prefix) > 0 || x.ref.Dir() == "") {
			newest = append(newest, newestOf(series))
		}
	}
	return newest
}
