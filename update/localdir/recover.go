package localdir

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// recoverRoot completes or undoes an interrupted write, and removes that write's files.
func recoverRoot(d disk) error {
	found, err := regraft.FromFS(newPackageFS(d))
	if err != nil {
		return err
	}
	plan, err := planRecovery(found)
	if err != nil {
		return err
	}
	if len(plan.Files) > 0 {
		plan.sync = true // rare enough to afford, whatever the write asked for
		if err := plan.run(d); err != nil {
			return fmt.Errorf("recover from an interrupted write: %w", err)
		}
	}
	leftovers := listStagedFiles(found)
	for _, entry := range plan.out {
		leftovers = append(leftovers, plan.to.other().stagedName(entry))
	}
	return cleanUp(d, leftovers, plan.sync)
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

// planRecovery returns the swap that completes or undoes an interrupted write. It prefers the old side, since running
// the update again then also shows its report.
func planRecovery(found *regraft.Package) (swap, error) {
	file, hasJournal := found.File(journalName)
	j, err := parseJournal(file.Content)
	if errors.Is(err, errTornJournal) {
		// No old file moves before the journal is whole, and it is not removed before all have arrived.
		isOld := func(name string) bool { return strings.HasSuffix(name, string(oldSide)) }
		if slices.ContainsFunc(listStagedFiles(found), isOld) && hasJournal {
			return swap{}, fmt.Errorf("%s is damaged; move each %[1]s.N.old back to its place, and delete the other %[1]s files", journalName)
		}
		return swap{}, nil
	} else if err != nil {
		return swap{}, err
	}
	back, blockingEntry := planSwap(found, j, oldSide)
	if blockingEntry < 0 {
		return back, nil
	}
	forward, forwardBlockingEntry := planSwap(found, j, newSide)
	if forwardBlockingEntry < 0 {
		return forward, nil
	}
	return swap{}, fmt.Errorf("a write was interrupted, and %s has changed since in a way that fits neither the old package "+
		"nor the new one; move it out of the package, run again, and redo that edit", j.Files[forwardBlockingEntry].Path)
}

// planSwap returns the swap to one side. blockingEntry is an entry whose edit the swap would lose, or -1.
func planSwap(found *regraft.Package, j journal, to side) (plan swap, blockingEntry int) {
	plan = swap{journal: j, to: to}
	for i, entry := range j.Files {
		present, wanted, unwanted := fingerprint(found.File(entry.Path)), to.fingerprintIn(entry), to.other().fingerprintIn(entry)
		_, wantedIsAside := found.File(to.stagedName(i))
		unwantedAside := fingerprint(found.File(to.other().stagedName(i)))
		unwantedInPlace := unwanted != "" && unwantedAside == ""
		switch {
		case unwantedAside != "" && unwantedAside != unwanted && to == newSide:
			return plan, i // edited just before it was set aside
		case unwantedInPlace && present == unwanted && (wantedIsAside || wanted == ""):
			plan.out = append(plan.out, i)
		case present == wanted:
			continue
		case unwantedInPlace || wantedIsAside && present != "":
			return plan, i // an edit, which belongs to the other side or to none
		}
		if wantedIsAside {
			plan.in = append(plan.in, i)
		}
	}
	return plan, -1
}

// preview returns the files as a recovery in dir would leave them.
func (s swap) preview(found *regraft.Package, dir string) (*regraft.Package, error) {
	put, remove := map[string]regraft.File{}, []string{path.Join(dir, journalName)}
	for _, name := range listStagedFiles(found.Sub(dir)) {
		remove = append(remove, path.Join(dir, name))
	}
	for _, entry := range s.out {
		remove = append(remove, path.Join(dir, s.Files[entry].Path))
	}
	for _, entry := range s.in {
		put[path.Join(dir, s.Files[entry].Path)], _ = found.File(path.Join(dir, s.to.stagedName(entry)))
	}
	return found.Edit(put, remove...)
}
