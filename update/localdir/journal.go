package localdir

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/nocopy"
)

const (
	journalName = ".regraft-write"
	// draftName is the journal's name until the journal is whole.
	draftName      = journalName + ".draft"
	journalVersion = 2
)

// journal lists the files that a write changes, in the order of the write. Each has an old and a new
// version. One version is in place, and the other is set aside under the name that [asideName] gives.
type journal struct {
	Version int `json:"version"`
	// Commit is what the old Kptfile's lock names.
	Commit string         `json:"commit,omitempty"`
	Files  []journalEntry `json:"files"`
}

// journalEntry holds the fingerprint and the mode of both versions of a file. A version that does not exist has none.
type journalEntry struct {
	Path    string       `json:"path"`
	Old     string       `json:"old,omitempty"`
	New     string       `json:"new,omitempty"`
	OldMode regraft.Mode `json:"oldMode,omitempty"`
	NewMode regraft.Mode `json:"newMode,omitempty"`
}

// side is one of the two states of a package that a write lies between.
type side string

const (
	oldSide side = "old"
	newSide side = "new"
	// noSide is the side of a file that is neither version.
	noSide side = ""
)

func (s side) other() side {
	if s == oldSide {
		return newSide
	}
	return oldSide
}

func (s side) fingerprintIn(entry journalEntry) string {
	if s == oldSide {
		return entry.Old
	}
	return entry.New
}

func (s side) modeIn(entry journalEntry) regraft.Mode {
	if s == oldSide {
		return entry.OldMode
	}
	return entry.NewMode
}

// sideOf says which version a file is.
func (e journalEntry) sideOf(file regraft.File, exists bool) side {
	switch sum := fingerprint(file, exists); {
	case sum == e.New && (sum != e.Old || file.Mode == e.NewMode):
		return newSide
	case sum == e.Old:
		return oldSide
	}
	return noSide
}

func stagedName(entry int, suffix string) string {
	return journalName + "." + strconv.Itoa(entry) + "." + suffix
}

// asideName returns the name of the version of a file that is not in place.
func asideName(entry int) string { return stagedName(entry, "aside") }

// spareName returns the third name that an exchange takes where the system cannot do it in one step.
func spareName(entry int) string { return stagedName(entry, "spare") }

// isJournalFile reports whether a file name is the journal's, or a staged file's.
func isJournalFile(name string) bool {
	rest, ok := strings.CutPrefix(name, journalName)
	if !ok || rest == "" || name == draftName {
		return ok
	}
	number, _, _ := strings.Cut(rest[1:], ".")
	entry, err := strconv.Atoi(number)
	return err == nil && slices.Contains([]string{asideName(entry), spareName(entry), oldSide.nameInV1(entry), newSide.nameInV1(entry)}, name)
}

// lockedCommit returns "" for a package without a readable Kptfile.
func lockedCommit(pkg *regraft.Package) string {
	kptfile, err := pkg.Kptfile()
	if err != nil {
		return ""
	}
	return kptfile.Lock.Commit
}

// fingerprint leaves out the executable bit, which not every file system keeps.
func fingerprint(file regraft.File, exists bool) string {
	if !exists {
		return ""
	}
	sum := sha256.Sum256(nocopy.Bytes(file.Content))
	if file.Mode == regraft.Symlink {
		return "symlink:" + hex.EncodeToString(sum[:])
	}
	return "file:" + hex.EncodeToString(sum[:])
}

var errTornJournal = errors.New("the journal is cut short")

func parseJournal(content string) (journal, error) {
	var j journal
	if json.Unmarshal([]byte(content), &j) != nil {
		return journal{}, errTornJournal
	}
	if j.Version != 1 && j.Version != journalVersion {
		return journal{}, fmt.Errorf("%s is of version %d; run the release of regraft that left it", journalName, j.Version)
	}
	// A journal can arrive with a checkout, so its paths are held to the rules for any package.
	for _, entry := range j.Files {
		if _, err := regraft.FromMap(map[string]string{entry.Path: ""}); err != nil || isReserved(entry.Path) {
			return journal{}, fmt.Errorf("%s names %q: %w; delete it, since regraft did not write it", journalName, entry.Path, regraft.ErrUnsafePath)
		}
	}
	return j, nil
}

// isReserved also covers the spellings that a file system may take for a journal file's name.
func isReserved(file string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(file), "/"), isJournalFile)
}

// interruptedDirs returns the directories that hold journal files.
func interruptedDirs(found *regraft.Package) []string {
	var dirs []string
	for file := range found.All() {
		if isJournalFile(path.Base(file)) && !slices.Contains(dirs, path.Dir(file)) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	return dirs
}

// checkEnclosingWrite refuses a subpackage that an interrupted write of its parent has left half changed.
func checkEnclosingWrite(dir string) error {
	inner, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for below := ""; filepath.Dir(inner) != inner; inner = filepath.Dir(inner) {
		below = filepath.Base(inner) + "/" + below
		outer := filepath.Dir(inner)
		if info, err := os.Lstat(filepath.Join(outer, journalName)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(outer, journalName))
		j, _ := parseJournal(string(content))
		if slices.ContainsFunc(j.Files, func(entry journalEntry) bool { return strings.HasPrefix(entry.Path, below) }) {
			return fmt.Errorf("%s is part of the package %s, whose last write has not ended; update that package first", dir, outer)
		}
	}
	return nil
}
