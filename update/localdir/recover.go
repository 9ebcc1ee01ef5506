package localdir

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// recoverRoot makes the package whole after a write that did not end, and removes that write's files.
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
	leftovers := asideFiles(found)
	for _, entry := range plan.out {
		leftovers = append(leftovers, plan.to.other().aside(entry))
	}
	return cleanUp(d, leftovers, plan.sync)
}

// cleanUp ends a write. The journal goes first: without one, what is set aside is waste.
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

func asideFiles(found *regraft.Package) []string {
	var names []string
	for name := range found.All() {
		if name != journalName && isOurs(name) {
			names = append(names, name)
		}
	}
	return names
}

// planRecovery returns the swap that makes a snapshot whole. It prefers the old side, since running
// the update again then also shows its report.
func planRecovery(found *regraft.Package) (swap, error) {
	file, hasJournal := found.File(journalName)
	j, err := parseJournal(file.Content)
	if errors.Is(err, errTornJournal) {
		// No old file moves before the journal is whole, and it is not removed before all have arrived.
		isOld := func(name string) bool { return strings.HasSuffix(name, string(oldSide)) }
		if slices.ContainsFunc(asideFiles(found), isOld) && hasJournal {
			return swap{}, fmt.Errorf("%s is damaged; move each %[1]s.N.old back to its place, and delete the other %[1]s files", journalName)
		}
		return swap{}, nil
	} else if err != nil {
		return swap{}, err
	}
	back, obstacle := planSwap(found, j, oldSide)
	if obstacle < 0 {
		return back, nil
	}
	forward, forwardObstacle := planSwap(found, j, newSide)
	if forwardObstacle < 0 {
		return forward, nil
	}
	return swap{}, fmt.Errorf("a write was interrupted, and %s has changed since in a way that fits neither the old package "+
		"nor the new one; move it out of the package, run again, and redo that edit", j.Files[forwardObstacle].Path)
}

// planSwap returns the swap to one side, or the entry in which that would lose an edit, or else -1.
func planSwap(found *regraft.Package, j journal, to side) (plan swap, obstacle int) {
	plan = swap{journal: j, to: to}
	for i, entry := range j.Files {
		present, wanted, unwanted := fingerprint(found.File(entry.Path)), to.of(entry), to.other().of(entry)
		_, wantedIsAside := found.File(to.aside(i))
		unwantedAside := fingerprint(found.File(to.other().aside(i)))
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

// preview returns a snapshot as a recovery in its directory dir would leave it.
func (s swap) preview(found *regraft.Package, dir string) (*regraft.Package, error) {
	put, remove := map[string]regraft.File{}, []string{path.Join(dir, journalName)}
	for _, name := range asideFiles(found.Sub(dir)) {
		remove = append(remove, path.Join(dir, name))
	}
	for _, entry := range s.out {
		remove = append(remove, path.Join(dir, s.Files[entry].Path))
	}
	for _, entry := range s.in {
		put[path.Join(dir, s.Files[entry].Path)], _ = found.File(path.Join(dir, s.to.aside(entry)))
	}
	return found.Edit(put, remove...)
}
