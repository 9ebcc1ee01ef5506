package gitdb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Update moves a ref from Old to New. A zero hash means that it does not exist.
type Update struct {
	Name     string
	Old, New Hash
}

// Refusals says, for each ref that was not updated, why. The reason is empty if it only shared
// the fate of another.
type Refusals map[string]string

func (db *DB) updateDirectRefs(updates []Update) (refused Refusals, err error) {
	locks, err := db.newRefLocks()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, locks.release()) }()
	refuse := func(name, reason string) Refusals {
		refused := Refusals{}
		for _, update := range updates {
			refused[update.Name] = ""
		}
		refused[name] = reason
		return refused
	}

	checkedOut := db.checkedOut()
	var loose Refs
	for _, update := range updates {
		if slices.Contains(checkedOut, update.Name) {
			return refuse(update.Name, "it is checked out, and its work tree would fall behind; use a bare repository, or check out another branch"), nil
		}
		if err := locks.acquire(update.Name); errors.Is(err, fs.ErrExist) {
			return refuse(update.Name, db.lockHeld(update.Name)), nil
		} else if err != nil {
			return nil, err
		}
		if info, err := os.Lstat(db.path(update.Name)); isAbsent(err) || err == nil && info.IsDir() {
			continue
		}
		hash, err := db.looseRef(update.Name)
		if err != nil {
			return nil, err
		}
		if hash.IsZero() {
			return refuse(update.Name, "it is symbolic or broken; delete it"), nil
		}
		loose = append(loose, db.peel(Ref{Name: update.Name, Hash: hash}))
	}
	if err := locks.acquire(packedRefsFile); errors.Is(err, fs.ErrExist) {
		return nil, errors.New(db.lockHeld(packedRefsFile))
	} else if err != nil {
		return nil, err
	}
	packed, err := db.readPackedRefs()
	if err != nil {
		return nil, err
	}
	refs := packed.refs.With(loose)
	for _, update := range updates {
		if now, _ := refs.Get(update.Name); now.Hash != update.Old {
			return refuse(update.Name, "someone else moved it"), nil
		}
	}
	if len(loose) > 0 {
		if err := db.packLoose(loose, refs, packed.peeled); err != nil {
			return nil, err
		}
	}
	return nil, db.writePackedRefs(refs.After(updates), packed.peeled)
}

// After returns the list as the updates leave it.
func (r Refs) After(updates []Update) Refs {
	changes := make([]Ref, len(updates))
	for i, update := range updates {
		changes[i] = Ref{Name: update.Name, Hash: update.New}
	}
	return r.With(changes)
}

// packLoose moves refs into packed-refs unchanged, as a file of their own would hide their new value.
func (db *DB) packLoose(loose, all Refs, peeled bool) error {
	if err := db.writePackedRefs(all, peeled); err != nil {
		return err
	}
	for _, ref := range loose {
		if err := os.Remove(db.path(ref.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) peel(ref Ref) Ref {
	if commit, err := db.Commit(ref.Hash); err == nil && commit.Hash != ref.Hash {
		ref.Peeled = commit.Hash
	}
	return ref
}

func (db *DB) lockHeld(name string) string {
	return fmt.Sprintf("%s exists; wait for git to finish, or remove the file if none is running", db.path(name+lockSuffix))
}

// checkedOut returns the branches that work trees are on.
func (db *DB) checkedOut() []string {
	var dirs, branches []string
	if db.hasWorkTree {
		dirs = append(dirs, db.dir)
	}
	linked, _ := os.ReadDir(db.path("worktrees"))
	for _, entry := range linked {
		dirs = append(dirs, db.path("worktrees/"+entry.Name()))
	}
	for _, dir := range dirs {
		head, _ := os.ReadFile(filepath.Join(dir, "HEAD"))
		branches = append(branches, db.resolveSymref(strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: ")))
	}
	return branches
}
