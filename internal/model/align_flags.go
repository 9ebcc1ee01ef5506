package model

import (
	"regexp"
	"slices"

	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// hasArgument reports whether an item is a flag, and the next item may be its argument.
func (l *list) hasArgument(i int) bool { return i+1 < len(l.ids) && l.ids[i+1].IsArgument }

// attachFlagsToArguments gives the flag of each matched argument the partner that its argument implies,
// since the flags of "-e A -e B" cannot be told apart by themselves.
func (a *Alignment) attachFlagsToArguments() {
	for i, j := range a.Partner {
		if j < 0 || !a.old.ids[i].IsArgument || a.old.ids[i].Name != a.next.ids[j].Name {
			continue
		}
		if a.Partner[i-1] != j-1 && a.Partner[i-1] != excluded && a.Source[j-1] != excluded {
			a.unjoin(i - 1)
			a.unjoin(a.Source[j-1])
			a.join(i-1, j-1)
		}
	}
}

// joinAddedWords matches a word that both sides added, and that on one side happens to follow an old flag.
func (a *Alignment) joinAddedWords() {
	partners := map[*list][]int{a.old: a.Partner, a.next: a.Source}
	for _, withFlag := range []*list{a.old, a.next} {
		joinEqual(a, func(l *list, i int) string {
			if l.ids[i].IsArgument != (l == withFlag) || l == withFlag && partners[l][i-1] != excluded {
				return ""
			}
			return l.value(i).Value
		})
	}
}

// joinMovedArguments matches a word that stayed in its place while the flag before it came, went or
// changed. A flag that was swapped for another is matched too.
func (a *Alignment) joinMovedArguments() {
	for _, g := range a.gaps() {
		joinBestFirst(len(g.olds), len(g.news), func(i, j int) float64 {
			if old := a.old.value(g.olds[i]); old.Kind == yamldoc.Scalar && old.Equal(a.next.value(g.news[j])) {
				return 1
			}
			return -1
		}, func(c candidate) { a.joinArgument(g.olds[c.i], g.news[c.j]) })
	}
}

func (a *Alignment) joinArgument(i, j int) {
	lostFlag, isArgument := a.old.ids[i].IsArgument && a.Partner[i-1] == -1, a.next.ids[j].IsArgument
	switch {
	case a.Partner[i] != -1 || a.Source[j] != -1:
	case !lostFlag || !isArgument:
		a.join(i, j)
	case a.Source[j-1] == -1:
		a.join(i, j)
		a.join(i-1, j-1)
		a.guesses[i-1] = guess{respelledFlag: true, doubtful: !areSimilarFlags(a.old.value(i-1).Value, a.next.value(j-1).Value)}
	}
}

// areSimilarFlags reports whether one flag is likely a new spelling of the other: -c and -ec, or
// --level and --log-level. --debug and --allow-anonymous are not.
func areSimilarFlags(a, b string) bool {
	const longestCluster = len("-euxc")
	if a[1] != '-' && b[1] != '-' && max(len(a), len(b)) <= longestCluster {
		return a[len(a)-1] == b[len(b)-1] // the last letter takes the argument
	}
	return AreRelatedNames(a, b) && negation.MatchString(a) == negation.MatchString(b)
}

var negation = regexp.MustCompile(`\b(no|not|disable|skip)\b`)

// checkRespelledFlags takes back the guess that a flag was respelled, where the other side no longer
// has the flag. It reports false if the other side edited the argument of what may be another flag by now.
func (a *Alignment) checkRespelledFlags(other *Alignment) bool {
	for i, g := range a.guesses {
		switch {
		case !g.respelledFlag:
		case other.Partner[i] < 0 || other.Partner[i+1] < 0:
			a.unjoin(i)
			a.unjoin(i + 1)
		case g.doubtful && !a.old.value(i+1).Equal(other.next.value(other.Partner[i+1])):
			return false
		}
	}
	return true
}

// mixesFlagSpellings reports whether both sides set one flag, one as "--port=80" and the other as "--port 90".
// A merge by words would leave a value without its flag, or a flag without its value.
func mixesFlagSpellings(items []Item, base, upstream, local *list) bool {
	// isSplitAnew reports whether word j of a side is a flag or an argument, and the two are not base's.
	isSplitAnew := func(side *list, j, i int) bool {
		if !side.hasArgument(j) {
			return side.ids[j].IsArgument && (i < 0 || !base.value(i).Equal(side.value(j)))
		}
		return i < 0 || !base.hasArgument(i) || !base.value(i+1).Equal(side.value(j+1))
	}
	isJoinedAnew := func(side *list, j, i int) bool {
		return side.ids[j].HoldsValue && (i < 0 || !base.value(i).Equal(side.value(j)))
	}
	return slices.ContainsFunc(items, func(item Item) bool {
		if item.Upstream < 0 || item.Local < 0 || upstream.value(item.Upstream).Equal(local.value(item.Local)) {
			return false
		}
		return isJoinedAnew(upstream, item.Upstream, item.Base) && isSplitAnew(local, item.Local, item.Base) ||
			isJoinedAnew(local, item.Local, item.Base) && isSplitAnew(upstream, item.Upstream, item.Base)
	})
}

// strandsFurtherArgument reports whether a side added a word to a flag that takes several, as in "--hosts a b",
// while the other side deleted the flag's words, or added the flag with other words.
func strandsFurtherArgument(items []Item, side, other *list, positions func(Item) (inSide, inOther int)) bool {
	if !slices.ContainsFunc(side.ids, func(id listkeys.Identity) bool { return id.IsArgument }) {
		return false
	}
	itemAt := make([]Item, len(side.items))
	for _, item := range items {
		if j, _ := positions(item); j >= 0 {
			itemAt[j] = item
		}
	}
	// These describe the words since the last flag.
	hasRival, deleted := false, 0
	for j, id := range side.ids {
		_, inOther := positions(itemAt[j])
		isAdded := itemAt[j].Base < 0
		switch {
		case id.IsArgument:
			hasRival, deleted = isAdded && inOther >= 0 && !side.value(j).Equal(other.value(inOther)), 0
			if !isAdded && inOther < 0 {
				deleted = 1
			}
		case id.Name != "" || inOther >= 0:
			hasRival, deleted = false, 0
		case isAdded && (hasRival || deleted > 1):
			return true
		case !isAdded && deleted > 0:
			deleted++
		}
	}
	return false
}
