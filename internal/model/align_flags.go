package model

import (
	"regexp"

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
	return areRelatedNames(a, b) && negation.MatchString(a) == negation.MatchString(b)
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
