package localdir

import (
	"fmt"

	"github.com/regraft/regraft"
)

// A write with version 1 of the journal moved every old file aside before the first new one arrived.
// So the package never showed both sides at once, and all later edits belong to one of them.

// nameInV1 returns the name of this side's version of a file while that version is set aside.
func (s side) nameInV1(entry int) string { return stagedName(entry, string(s)) }

func planRecoveryV1(found *regraft.Package, j journal) (swap, error) {
	back, blockingEntry := planSwapV1(found, j, oldSide)
	if blockingEntry < 0 {
		return back, nil
	}
	forward, blockingEntry := planSwapV1(found, j, newSide)
	if blockingEntry < 0 {
		return forward, nil
	}
	return swap{}, fmt.Errorf("a write was interrupted, and %s has changed since in a way that fits neither the old package "+
		"nor the new one; move it out of the package, run again, and redo that edit", j.Files[blockingEntry].Path)
}

// planSwapV1 returns the swap to one side. blockingEntry is an entry whose edit the swap would lose, or -1.
func planSwapV1(found *regraft.Package, j journal, to side) (_ swap, blockingEntry int) {
	var out, in []move
	for i, entry := range j.Files {
		file, exists := found.File(entry.Path)
		present, wanted, unwanted := fingerprint(file, exists), to.fingerprintIn(entry), to.other().fingerprintIn(entry)
		_, wantedIsAside := found.File(to.nameInV1(i))
		unwantedAside := fingerprint(found.File(to.other().nameInV1(i)))
		unwantedInPlace := unwanted != "" && unwantedAside == ""
		switch {
		case unwantedAside != "" && unwantedAside != unwanted && to == newSide:
			return swap{}, i // edited just before it was set aside
		case unwantedInPlace && present == unwanted && (wantedIsAside || wanted == ""):
			out = append(out, move{kind: moveOut, entry: i, path: entry.Path, aside: to.other().nameInV1(i), leaving: file})
		case present == wanted:
			continue
		case unwantedInPlace || wantedIsAside && present != "":
			return swap{}, i // an edit, which belongs to the other side or to none
		}
		if wantedIsAside {
			in = append(in, move{kind: moveIn, entry: i, path: entry.Path, aside: to.nameInV1(i)})
		}
	}
	return swap{journal: j, to: to, moves: append(out, in...)}, -1
}
