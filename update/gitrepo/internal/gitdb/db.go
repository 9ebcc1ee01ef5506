// Package gitdb reads and writes a git repository on disk, from many goroutines and processes at once.
//
// It stands in for go-git's file storage, which is not safe for concurrent use even to read, and
// whose ref updates ignore git's locks.
package gitdb

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/regraft/regraft/internal/lru"
)

// Hash names an object.
type Hash = plumbing.Hash

var (
	// ErrNoRepository means that a path holds no git repository.
	ErrNoRepository = errors.New("no git repository is there")
	// ErrNoObject means that the repository lacks an object.
	ErrNoObject = errors.New("no such object")
	// ErrBadPack means that a pack was cut short or damaged on its way.
	ErrBadPack = errors.New("the data from the server is incomplete")
	// ErrSHA256 means that a repository is of the newer object format.
	ErrSHA256 = fmt.Errorf("%w: it names objects by SHA-256; use a repository that uses SHA-1", errors.ErrUnsupported)
)

// DB is one repository.
type DB struct {
	dir         string // what all work trees share
	headDir     string // where HEAD is, which differs in a linked work tree
	objectDirs  []string
	hasWorkTree bool

	packedRefs atomic.Pointer[packedRefs]

	scanning sync.Mutex
	packs    atomic.Pointer[[]*pack]
	recent   recentPacks

	deltaBases *lru.Cache[packOffset, object]
	trees      *lru.Cache[Hash, Tree]
	commits    *lru.Cache[Hash, *Commit]
}

// Find returns the git directory of the repository at path. Like git it tries adding ".git";
// it also tries dropping it, since Porch adds that to every URL.
func Find(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for _, root := range []string{path, path + ".git", strings.TrimSuffix(path, ".git")} {
		for _, dir := range []string{filepath.Join(root, ".git"), root} {
			info, err := os.Stat(dir)
			if err == nil && !info.IsDir() && filepath.Base(dir) == ".git" {
				dir = readPathFile(root, dir, "gitdir: ")
			}
			if err == nil {
				info, err = os.Stat(filepath.Join(dir, "HEAD"))
			}
			if err == nil && !info.IsDir() {
				return dir, nil
			}
			if errors.Is(err, fs.ErrPermission) {
				return "", err
			}
		}
	}
	return "", ErrNoRepository
}

// readPathFile returns the path that a file holds after prefix, or base if there is no such file.
func readPathFile(base, file, prefix string) string {
	content, _ := os.ReadFile(file)
	return absolutePath(base, strings.TrimPrefix(strings.TrimSpace(string(content)), prefix))
}

func absolutePath(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// Open opens a git directory that [Find] returned.
func Open(gitDir string) (*DB, error) {
	db := &DB{
		dir:        readPathFile(gitDir, filepath.Join(gitDir, "commondir"), ""),
		headDir:    gitDir,
		deltaBases: lru.New[packOffset, object](16 << 20),
		trees:      lru.New[Hash, Tree](16 << 20),
		commits:    lru.New[Hash, *Commit](16 << 20),
	}
	if err := db.readConfig(); err != nil {
		return nil, err
	}
	db.addObjectDir(filepath.Join(db.dir, "objects"))
	return db, db.Rescan()
}

func (db *DB) readConfig() error {
	// What git reads and this parser does not is no reason to refuse a repository.
	content, _ := os.ReadFile(db.path("config"))
	settings := config.New()
	_ = config.NewDecoder(bytes.NewReader(content)).Decode(settings)
	db.hasWorkTree = settings.Section("core").Option("bare") == "false"
	switch extensions := settings.Section("extensions"); {
	case extensions.Option("objectformat") == "sha256":
		return ErrSHA256
	case extensions.Option("refstorage") == "reftable":
		return fmt.Errorf(`%w: it keeps refs in a reftable; run "git refs migrate --ref-format=files" in it, or reach it over HTTP or SSH`, errors.ErrUnsupported)
	}
	return nil
}

// Init makes dir a bare repository, unless it is one, and opens it. Only the user may read it.
func Init(dir string) (*DB, error) {
	if err := (&DB{dir: dir}).Restore(); err != nil {
		return nil, err
	}
	return Open(dir)
}

// Restore makes the repository anew, and empty, if it is not there.
func (db *DB) Restore() error {
	if _, err := os.Stat(db.path("HEAD")); err == nil {
		return nil
	}
	for _, dir := range []string{"objects", "refs"} {
		if err := os.MkdirAll(db.path(dir), 0o700); err != nil {
			return err
		}
	}
	return replaceFile(db.path("HEAD"), []byte("ref: refs/heads/main\n"), 0o644)
}

// addObjectDir adds a directory of objects, and those that it borrows from.
func (db *DB) addObjectDir(dir string) {
	if slices.Contains(db.objectDirs, dir) {
		return
	}
	db.objectDirs = append(db.objectDirs, dir)
	alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			db.addObjectDir(absolutePath(dir, line))
		}
	}
}
