package compat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/merge"
)

// Users keep ids and subjects in Kptfiles and in the decisions of upgrades.
func TestConflictIDsAndSubjectsStay(t *testing.T) {
	kindAndPlace := func(line string) string { return strings.SplitN(line, " ", 3)[2] }
	eachSample(t, func(t *testing.T, s sample) {
		res, err := merge.Packages(s.folder("v1"), s.folder("v2"), s.folder("local"))
		check(t, err)
		raised := describe(res.Conflicts)
		for _, frozen := range s.lines("merged") {
			samePlace := slices.IndexFunc(raised, func(line string) bool { return kindAndPlace(line) == kindAndPlace(frozen) })
			switch isRaised, isCorrected := slices.Contains(raised, frozen), s.isCorrected(idOf(frozen)); {
			case isRaised && isCorrected:
				t.Errorf("%s is still raised; take it out of testdata/corrected.txt", frozen)
			case !isRaised && !isCorrected && samePlace >= 0:
				t.Errorf("an id or subject changed:\nwas %s\nnow %s", frozen, raised[samePlace])
			case !isRaised && !isCorrected:
				t.Errorf("%s is no longer raised; if that is right, add to testdata/corrected.txt:\n%s %s REASON\nraised are %q",
					frozen, s.name, idOf(frozen), raised)
			}
		}
	}, "cases")
}
