package gitdb

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

// maxSymrefDepth is git's own limit, and ends a cycle.
const maxSymrefDepth = 5

// resolveSymref returns the ref that a symbolic ref leads to, such as a master that was kept as another name
// for main. Any other name is returned as it is.
func (db *DB) resolveSymref(name string) string {
	for range maxSymrefDepth {
		content, _ := os.ReadFile(db.path(name))
		target, isSymbolic := strings.CutPrefix(strings.TrimSpace(string(content)), "ref: ")
		if !isSymbolic || !strings.HasPrefix(target, "refs/") || !fs.ValidPath(target) {
			break
		}
		name = target
	}
	return name
}

// withSymrefs adds each symbolic ref with the value of its target. One that leads nowhere is left out.
func (db *DB) withSymrefs(refs Refs, names []string) Refs {
	if len(names) == 0 {
		return refs
	}
	symrefs := make([]Ref, len(names))
	for i, name := range names {
		symrefs[i], _ = refs.Get(db.resolveSymref(name))
		symrefs[i].Name = name
	}
	return refs.With(symrefs)
}

// UpdateRefs makes all the updates or none, even if the process dies: they take effect in one
// rename of packed-refs. New values must be commits, and the caller must hold [DB.Lock].
// As in git, an update of a symbolic ref moves its target.
func (db *DB) UpdateRefs(updates []Update) (Refusals, error) {
	direct := slices.Clone(updates)
	for i, update := range updates {
		if !update.New.IsZero() {
			direct[i].Name = db.resolveSymref(update.Name)
		}
	}
	refused, err := db.updateDirectRefs(direct)
	for i, update := range updates {
		if reason, isRefused := refused[direct[i].Name]; isRefused {
			delete(refused, direct[i].Name)
			refused[update.Name] = reason
		}
	}
	return refused, err
}
