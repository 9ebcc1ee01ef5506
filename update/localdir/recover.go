package localdir

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// recoverWrite finishes or undoes a write that was interrupted, and removes that write's files.
func recoverWrite(d disk) error { return settleWrite(d, planRecovery) }

// undoWrite undoes a write of this process that has failed.
func undoWrite(d disk) error {
	return settleWrite(d, func(found *regraft.Package) (swap, error) {
		j, err := readJournal(found)
		if err != nil {
			return swap{}, err
		}
		return inspectWrite(found, j).planSwap(oldSide)
	})
}

func settleWrite(d disk, planFor func(found *regraft.Package) (swap, error)) error {
	found, err := readAll(d)
	if err != nil {
		return err
	}
	plan, err := planFor(found)
	if err != nil {
		return err
	}
	sync := len(plan.Files) > 0 // rare enough to afford, whatever the write asked for
	w, err := newWriter(d, sync)
	if err == nil {
		err = clearSpares(d, found, plan.journal)
	}
	if err == nil {
		err = w.run(plan)
	}
	if err != nil {
		return fmt.Errorf("recover from an interrupted write: %w", err)
	}
	leftovers := append(listStagedFiles(found), plan.displaced()...)
	for entry := range plan.Files {
		leftovers = append(leftovers, asideName(entry))
	}
	return cleanUp(d, leftovers, sync)
}

// clearSpares ends the exchanges that stopped between their steps.
func clearSpares(d disk, found *regraft.Package, j journal) error {
	for entry := range j.Files {
		var err error
		if _, hasSpare := found.File(spareName(entry)); !hasSpare {
			continue
		} else if _, hasAside := found.File(asideName(entry)); hasAside {
			err = d.Remove(spareName(entry))
		} else {
			err = d.Rename(spareName(entry), asideName(entry))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cleanUp ends a write. The journal goes first: without a journal, staged files are only leftovers.
func cleanUp(d disk, aside []string, sync bool) error {
	if err := d.Remove(journalName); err != nil && !isAbsent(err) {
		return err
	}
	if sync {
		if err := syncDir(d, "."); err != nil {
			return err
		}
	}
	for _, name := range aside {
		if err := d.Remove(name); err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}

func listStagedFiles(found *regraft.Package) []string {
	var names []string
	for name := range found.All() {
		if name != journalName && isJournalFile(name) {
			names = append(names, name)
		}
	}
	return names
}

// keepAsItIs is the way out of any interrupted write. The old lock makes the next update merge the rest.
const keepAsItIs = "to keep the files as they are now, check them, delete the " + journalName + " files, and run again"

// readJournal returns an empty journal if the write stopped before its first move or after its last.
func readJournal(found *regraft.Package) (journal, error) {
	file, hasJournal := found.File(journalName)
	if !hasJournal {
		return journal{}, nil
	}
	j, err := parseJournal(file.Content)
	if !errors.Is(err, errTornJournal) {
		return j, err
	}
	for _, name := range listStagedFiles(found) {
		switch {
		case strings.HasSuffix(name, string(oldSide)):
			return journal{}, fmt.Errorf("%s is damaged; move each %[1]s.N.old back to its place, and delete the other %[1]s files", journalName)
		case !strings.HasSuffix(name, string(newSide)):
			return journal{}, fmt.Errorf("%s is damaged, so some files may be old and some new; %s", journalName, keepAsItIs)
		}
	}
	// Version 1 wrote its journal in place, before any file moved.
	return journal{}, nil
}

// planRecovery returns the swap that finishes or undoes an interrupted write, and loses no edit that was made since.
// It prefers the old side, since running the update again then also shows its report.
func planRecovery(found *regraft.Package) (swap, error) {
	j, err := readJournal(found)
	if err != nil {
		return swap{}, err
	}
	if j.Version == 1 {
		return planRecoveryV1(found, j)
	}
	state := inspectWrite(found, j)
	var firstErr error
	for _, to := range []side{oldSide, newSide} {
		plan, err := state.planSwap(to)
		if err == nil && len(plan.moves) > 0 {
			err = state.checkNotOvertaken(to)
		}
		if err == nil {
			return plan, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return swap{}, fmt.Errorf("a write was interrupted, and later edits fit neither the old package nor the new one: %w", firstErr)
}

// writeState is how far a write came, and what has happened to its files since.
type writeState struct {
	journal
	found *regraft.Package
	files []fileState
}

type fileState struct {
	journalEntry
	present, aside regraft.File
	hasAside       bool
	asideName      string
	// left is the version that the write left in place.
	left side
	// presentSide and asideSide say which version each file is now.
	presentSide, asideSide side
}

func inspectWrite(found *regraft.Package, j journal) writeState {
	state := writeState{journal: j, found: found}
	for entry, versions := range j.Files {
		f := fileState{journalEntry: versions, left: newSide}
		present, isPresent := found.File(f.Path)
		f.asideName = locateAside(found, entry)
		f.aside, f.hasAside = found.File(f.asideName)
		f.present, f.presentSide, f.asideSide = present, f.sideOf(present, isPresent), f.sideOf(f.aside, f.hasAside)
		switch {
		case f.Old == "" && f.hasAside, f.asideSide == newSide:
			f.left = oldSide
		case f.Old != "" && !f.hasAside && f.presentSide != newSide:
			f.left = oldSide // somebody put the old version back by hand
		}
		state.files = append(state.files, f)
	}
	return state
}

// locateAside allows for an exchange that stopped before its last step.
func locateAside(found *regraft.Package, entry int) string {
	if _, ok := found.File(asideName(entry)); ok {
		return asideName(entry)
	}
	return spareName(entry)
}

// planSwap fails if the swap to a side would lose an edit.
func (s writeState) planSwap(to side) (swap, error) {
	plan := swap{journal: s.journal, to: to}
	for entry, f := range s.files {
		switch {
		case to == newSide && f.hasAside && f.asideSide == noSide: // edited just before it was set aside
			return swap{}, f.editedError()
		case f.presentSide == to || f.left == to:
		case f.presentSide == noSide || f.wasGivenAnotherMode() || !f.hasAside && to.fingerprintIn(f.journalEntry) != "":
			return swap{}, f.editedError()
		default:
			plan.moves = append(plan.moves, s.moveTo(to, entry, f.present))
		}
	}
	if to == oldSide {
		slices.Reverse(plan.moves)
	}
	return plan, nil
}

// wasGivenAnotherMode compares with the other version too, since on some file systems all files have one mode.
func (f fileState) wasGivenAnotherMode() bool {
	return f.hasAside && f.present.Mode != f.left.modeIn(f.journalEntry) && f.present.Mode != f.aside.Mode &&
		f.aside.Mode != regraft.Symlink
}

// editedError says how to get past an edit that keeps a write from being undone.
func (f fileState) editedError() error {
	switch {
	case f.Old == "":
		return fmt.Errorf("%s has changed; move it out of the package, run again, and redo that edit", f.Path)
	case f.hasAside:
		return fmt.Errorf("%s has changed; keep a copy of it, move %s to its place, run again, and redo that edit", f.Path, f.asideName)
	}
	return fmt.Errorf("%s has changed, and its old version is gone; %s", f.Path, keepAsItIs)
}

// checkNotOvertaken fails if another tool, such as git or kpt, has since taken the package away from a side.
// Moving the remaining files to that side would then leave them under a lock that is not theirs.
func (s writeState) checkNotOvertaken(to side) error {
	for _, f := range s.files {
		if f.left == to && f.presentSide == to.other() {
			return fmt.Errorf("something else has put the %s version of %s in place; %s", f.presentSide, f.Path, keepAsItIs)
		}
	}
	isUndone := func(f fileState) bool { return f.Path == regraft.KptfileName && f.left == newSide }
	if commit := lockedCommit(s.found); to == oldSide && commit != "" && commit != s.Commit && !slices.ContainsFunc(s.files, isUndone) {
		return fmt.Errorf("something else has changed the lock in the Kptfile; %s", keepAsItIs)
	}
	return nil
}

// preview returns the files as a recovery in dir would leave them.
func (s swap) preview(found *regraft.Package, dir string) (*regraft.Package, error) {
	put, remove := map[string]regraft.File{}, []string{path.Join(dir, journalName)}
	written := found.Sub(dir)
	for _, name := range listStagedFiles(written) {
		remove = append(remove, path.Join(dir, name))
	}
	for _, m := range s.moves {
		file := path.Join(dir, m.path)
		remove = append(remove, file)
		if m.kind == moveOut {
			continue
		}
		arriving, ok := written.File(m.aside)
		if !ok {
			arriving, _ = written.File(spareName(m.entry))
		}
		put[file] = arriving
	}
	return found.Edit(put, remove...)
}
