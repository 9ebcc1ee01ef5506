package unrender

import "github.com/regraft/regraft"

// keptConflicts finds the conflicts of a merge in which a field kept its local value, and gives each away once.
type keptConflicts struct {
	all     []regraft.Conflict
	isTaken []bool
	// bySubject and byLine hold positions in all, in order.
	bySubject map[string][]int
	byLine    map[valueAtLine][]int
}

type valueAtLine struct {
	file  string
	line  int
	local string
}

func indexKept(conflicts []regraft.Conflict) keptConflicts {
	k := keptConflicts{conflicts, make([]bool, len(conflicts)), map[string][]int{}, map[valueAtLine][]int{}}
	for i, c := range conflicts {
		if c.Kept == regraft.Local && (c.Kind == regraft.BothChanged || c.Kind == regraft.Overwritten) {
			at := valueAtLine{c.File, c.Line, c.Local.Text}
			k.bySubject[c.Subject], k.byLine[at] = append(k.bySubject[c.Subject], i), append(k.byLine[at], i)
		}
	}
	return k
}

// take returns the first conflict that is left with the subject or at the line, or nil.
func (k keptConflicts) take(subject string, at valueAtLine) *regraft.Conflict {
	k.bySubject[subject], k.byLine[at] = k.skipTaken(k.bySubject[subject]), k.skipTaken(k.byLine[at])
	first := len(k.all)
	for _, positions := range [][]int{k.bySubject[subject], k.byLine[at]} {
		if len(positions) > 0 {
			first = min(first, positions[0])
		}
	}
	if first == len(k.all) {
		return nil
	}
	k.isTaken[first] = true
	return &k.all[first]
}

func (k keptConflicts) skipTaken(positions []int) []int {
	for len(positions) > 0 && k.isTaken[positions[0]] {
		positions = positions[1:]
	}
	return positions
}

// rest returns the conflicts of any kind that were not taken.
func (k keptConflicts) rest() (rest []regraft.Conflict) {
	for i, c := range k.all {
		if !k.isTaken[i] {
			rest = append(rest, c)
		}
	}
	return rest
}
