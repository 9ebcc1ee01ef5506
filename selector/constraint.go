package selector

import (
	"slices"

	"github.com/Masterminds/semver/v3"
)

// Constraint is a set of versions. The zero Constraint allows all.
//
//	1.2.3  =1.2.3  ==1.2.3     that version, and no other build of it
//	!=1.2.3  !1.2.3            any other
//	>1.2.3  >=  <  <=          by order
//	1.2.x  1.2.*  1.2          >=1.2.0 <1.3.0, also after an operator: <=1.2 is <1.3.0
//	*                          all
//	~1.2.3                     >=1.2.3 <1.3.0-0
//	^1.2.3  ^0.2.3             >=1.2.3 <2.0.0-0, and >=0.2.3 <0.3.0-0
//	1.0.0 - 1.3.0              >=1.0.0 <=1.3.0
//
// A space or a comma means "and", and binds tighter than "||". A version may begin with "v".
// Prereleases compare by plain order; whether they are wanted is for a [Query] to say.
type Constraint struct {
	text string
	// A version must lie in every interval of some alternative.
	alternatives [][]interval
}

// Allows reports whether version is in the set.
func (c Constraint) Allows(version Version) bool {
	return c.IsZero() || !version.IsZero() && c.allows(&version.semver)
}

func (c Constraint) allows(version *semver.Version) bool {
	return c.IsZero() || slices.ContainsFunc(c.alternatives, func(intervals []interval) bool {
		return !slices.ContainsFunc(intervals, func(i interval) bool { return !i.contains(version) })
	})
}

// IsZero reports whether the constraint is empty, and so allows all.
func (c Constraint) IsZero() bool { return c.text == "" }

// String returns the constraint as it was written.
func (c Constraint) String() string { return c.text }

// MarshalText returns the constraint as it was written.
func (c Constraint) MarshalText() ([]byte, error) { return []byte(c.text), nil }

// UnmarshalText is [ParseConstraint].
func (c *Constraint) UnmarshalText(text []byte) (err error) {
	*c, err = ParseConstraint(string(text))
	return err
}

// interval is the versions between two bounds or, if inverted, all the others.
type interval struct {
	low, high bound
	inverted  bool
}

// bound is an end of an interval. Without a version, that end is open.
type bound struct {
	version   *semver.Version
	inclusive bool
}

func (i interval) contains(version *semver.Version) bool {
	return (i.low.admits(version, +1) && i.high.admits(version, -1)) != i.inverted
}

// admits reports whether version lies on the given side of the bound.
func (b bound) admits(version *semver.Version, side int) bool {
	if b.version == nil {
		return true
	}
	order := compareSemver(version, b.version)
	return order == side || order == 0 && b.inclusive
}
