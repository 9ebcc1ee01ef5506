package skew

import (
	"fmt"
	"slices"

	"github.com/regraft/regraft"
)

// Going as high as possible in each hop can lead into a dead end, and trying every combination
// of versions takes exponential time. But the core may wait for any number of hops, so the other
// providers depend only on which contracts it passes through, and not on each other. The search
// therefore runs backwards along the core's releases, and notes for each the ways to finish.

// maxViableSets bounds that search. Real metadata needs about one viableSet for each contract.
const maxViableSets = 1000

// track is the releases that alike instances of a provider may pass: the installed one, then
// those that may be proposed, up to the target.
type track struct {
	*timeline
	stops []release
	ids   []string
}

func newTrack(t *timeline, installed release, fits func(release) bool) *track {
	stops, length := []release{installed}, 1
	for _, r := range t.newerThan(installed.version) {
		if r.Contract != "" && !r.Withdrawn && !r.version.IsPrerelease() {
			if stops = append(stops, r); fits(r) {
				length = len(stops)
			}
		}
	}
	return &track{timeline: t, stops: stops[:length]}
}

func (t *track) target() release { return t.stops[len(t.stops)-1] }

// canMove reports whether one hop may lead from a stop to the same or a later one.
func (t *track) canMove(from, to int) bool {
	return from == to || t.canStep(&t.stops[from], &t.stops[to])
}

// highestReachable returns the highest of the wanted stops that one hop can reach, or -1.
func (t *track) highestReachable(from int, wanted []bool) int {
	for to := len(wanted) - 1; to >= from; to-- {
		if wanted[to] && t.canMove(from, to) {
			return to
		}
	}
	return -1
}

// stopsLeadingTo returns the allowed stops from which hops among allowed stops, and then one more,
// lead to a goal.
func (t *track) stopsLeadingTo(goals []bool, allowed func(release) bool) []bool {
	leads := make([]bool, len(t.stops))
	for from, stop := range slices.Backward(t.stops) {
		leads[from] = allowed(stop) && (t.highestReachable(from, goals) >= 0 || t.highestReachable(from, leads) >= 0)
	}
	return leads
}

func (t *track) onlyTarget() []bool {
	return append(make([]bool, len(t.stops)-1), true)
}

// viableSet is one way to finish while the core is on some contract: for each of the other tracks,
// the stops from which it can.
type viableSet struct{ viable [][]bool }

type routeSearch struct {
	accepts  func(core, contract string) bool
	others   []*track
	distinct map[string]*viableSet
	earlier  map[viableSetKey]*viableSet
}

type viableSetKey struct {
	contract string
	next     *viableSet
}

// viableBefore returns the viableSet for a core that is on a contract, and then goes on as next says.
// The result is nil if some provider could not keep up with the core.
func (s *routeSearch) viableBefore(contract string, next *viableSet) *viableSet {
	if known, ok := s.earlier[viableSetKey{contract, next}]; ok {
		return known
	}
	found := &viableSet{}
	for i, track := range s.others {
		found.viable = append(found.viable, track.stopsLeadingTo(next.viable[i], func(r release) bool { return s.accepts(contract, r.Contract) }))
	}
	key := fmt.Sprint(found.viable)
	if _, known := s.distinct[key]; !known && !slices.ContainsFunc(found.viable, func(stops []bool) bool { return !slices.Contains(stops, true) }) {
		s.distinct[key] = found
	}
	s.earlier[viableSetKey{contract, next}] = s.distinct[key]
	return s.distinct[key]
}

// viableSetsByCoreStop returns the ways to finish from each of the core's stops.
func (s *routeSearch) viableSetsByCoreStop(core *track) ([][]*viableSet, error) {
	end := &viableSet{}
	for _, track := range s.others {
		end.viable = append(end.viable, track.onlyTarget())
	}
	ways := make([][]*viableSet, len(core.stops))
	for from, stop := range slices.Backward(core.stops) {
		seen := map[*viableSet]bool{nil: true}
		add := func(way *viableSet) {
			if !seen[way] {
				seen[way], ways[from] = true, append(ways[from], way)
			}
		}
		if from == len(core.stops)-1 {
			add(s.viableBefore(stop.Contract, end))
		}
		for to := from + 1; to < len(core.stops); to++ {
			if !core.canMove(from, to) {
				continue
			}
			for _, way := range ways[to] {
				if core.stops[to].Contract != stop.Contract {
					way = s.viableBefore(stop.Contract, way)
				}
				add(way)
			}
		}
		if len(s.distinct) > maxViableSets {
			return nil, fmt.Errorf("%w: the declared paths allow over %d ways through the contracts; plan for an earlier contract first",
				regraft.ErrTooLarge, maxViableSets)
		}
	}
	return ways, nil
}

// findRoute returns the stop of every track at the start and after each hop, or nil if there is
// no route. The first track is the core's.
func findRoute(accepts func(core, contract string) bool, tracks []*track) ([][]int, error) {
	s := &routeSearch{accepts: accepts, others: tracks[1:], distinct: map[string]*viableSet{}, earlier: map[viableSetKey]*viableSet{}}
	ways, err := s.viableSetsByCoreStop(tracks[0])
	if err != nil {
		return nil, err
	}
	route := [][]int{make([]int, len(tracks))}
	for {
		now := route[len(route)-1]
		next := s.nextHop(tracks[0], ways, now)
		if next == nil {
			return nil, nil
		}
		// Every viable stop but the target has a viable one after it, so only arrival stops all.
		if slices.Equal(next, now) {
			return route, nil
		}
		route = append(route, next)
	}
}

// nextHop moves the core, and then each other provider, as high as leaves a way to finish.
func (s *routeSearch) nextHop(core *track, ways [][]*viableSet, now []int) []int {
	for to := len(core.stops) - 1; to >= now[0]; to-- {
		if !core.canMove(now[0], to) {
			continue
		}
		open := slices.Clone(ways[to])
		for i, track := range s.others {
			open = slices.DeleteFunc(open, func(way *viableSet) bool { return track.highestReachable(now[i+1], way.viable[i]) < 0 })
		}
		if len(open) == 0 {
			continue
		}
		next := []int{to}
		for i, track := range s.others {
			best := -1
			for _, way := range open {
				best = max(best, track.highestReachable(now[i+1], way.viable[i]))
			}
			open = slices.DeleteFunc(open, func(way *viableSet) bool { return !way.viable[i][best] })
			next = append(next, best)
		}
		return next
	}
	return nil
}

// explainNoRoute names the providers that block a group: those that cannot reach their target even alone,
// or else those that cannot keep up with the core, or else a few that cannot keep up together.
func explainNoRoute(accepts func(core, contract string) bool, tracks []*track) (*Violation, error) {
	blocking := faults{}
	addBlocking := func(t *track, why string) {
		for _, id := range t.ids {
			blocking.add(id, "cannot get from %s to %s %s", t.stops[0].Version, t.target().Version, why)
		}
	}
	for _, track := range tracks {
		if !track.stopsLeadingTo(track.onlyTarget(), func(release) bool { return true })[0] {
			addBlocking(track, "by steps that its limit and its declared paths allow")
		}
	}
	if len(blocking) > 0 {
		return blocking.violation(NoPath), nil
	}
	for _, other := range tracks[1:] {
		if route, err := findRoute(accepts, []*track{tracks[0], other}); err != nil {
			return nil, err
		} else if route == nil {
			addBlocking(other, "on the contracts that the core must pass through")
		}
	}
	if len(blocking) > 0 {
		return blocking.violation(NoPath), nil
	}
	for i := len(tracks) - 1; i > 0; i-- {
		without := slices.Concat(tracks[:i], tracks[i+1:])
		if route, err := findRoute(accepts, without); err != nil {
			return nil, err
		} else if route == nil {
			tracks = without
		} else {
			addBlocking(tracks[i], "on the same contracts as the others named")
		}
	}
	return blocking.violation(NoPath), nil
}
