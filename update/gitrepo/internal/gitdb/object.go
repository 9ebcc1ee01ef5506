package gitdb

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zlib"

	"github.com/regraft/regraft"
)

var (
	errDamaged  = errors.New(`damaged data; check the repository with "git fsck"`)
	errTooLarge = fmt.Errorf("%w: a file may have %d MiB; split it or move it out of the package", regraft.ErrTooLarge, regraft.MaxFileSize>>20)
)

type object struct {
	kind plumbing.ObjectType
	data []byte
}

// Has reports whether the repository holds an object. It overlooks the packs that others have
// added since the last read that missed, or the last [DB.Rescan].
func (db *DB) Has(hash Hash) bool {
	return db.hasPacked(hash) || slices.ContainsFunc(db.objectDirs, func(dir string) bool {
		_, err := os.Stat(loosePath(dir, hash))
		return err == nil
	})
}

func (db *DB) hasPacked(hash Hash) bool {
	p, _ := db.findPacked(hash)
	return p != nil
}

// Offset returns where an object lies in its pack, or 0 if it is in none.
func (db *DB) Offset(hash Hash) int64 {
	_, offset := db.findPacked(hash)
	return offset
}

// recentPacks holds the positions of the packs that were found last. A fleet has a pack for each batch that was written,
// and is read in the same order, so those few spare a search through all.
type recentPacks struct {
	positions [8]atomic.Int64
	found     atomic.Uint64
}

// findPacked returns nil if no pack has the object.
func (db *DB) findPacked(hash Hash) (*pack, int64) {
	packs, recent := *db.packs.Load(), &db.recent
	for i := range recent.positions {
		if at := int(recent.positions[i].Load()); at < len(packs) && len(packs) > len(recent.positions) {
			if offset, found := packs[at].index.find(hash); found {
				return packs[at], offset
			}
		}
	}
	for at, p := range packs {
		if offset, found := p.index.find(hash); found {
			recent.positions[recent.found.Add(1)%uint64(len(recent.positions))].Store(int64(at))
			return p, offset
		}
	}
	return nil, 0
}

// Blob returns the content of a file. The caller must not change it.
func (db *DB) Blob(hash Hash) ([]byte, error) { return db.readAs(plumbing.BlobObject, hash) }

func (db *DB) readAs(kind plumbing.ObjectType, hash Hash) ([]byte, error) {
	found, err := db.read(hash)
	if err == nil && found.kind != kind {
		return nil, fmt.Errorf("%s is a %s, not a %s", hash, found.kind, kind)
	}
	return found.data, err
}

func (db *DB) read(hash Hash) (object, error) {
	found, err := db.readKnown(hash)
	if errors.Is(err, ErrNoObject) || errors.Is(err, fs.ErrClosed) {
		if err = db.Rescan(); err == nil {
			found, err = db.readKnown(hash)
		}
	}
	if err != nil {
		return object{}, fmt.Errorf("object %s: %w", hash, err)
	}
	return found, nil
}

func (db *DB) readKnown(hash Hash) (object, error) {
	if p, offset := db.findPacked(hash); p != nil {
		return p.read(offset, db.deltaBases)
	}
	for _, dir := range db.objectDirs {
		if found, err := readLoose(loosePath(dir, hash)); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	return object{}, ErrNoObject
}

// WithPrefix returns the objects whose names start with two or more lower-case hex digits.
func (db *DB) WithPrefix(prefix string) ([]Hash, error) {
	if err := db.Rescan(); err != nil {
		return nil, err
	}
	var near []Hash
	for _, p := range *db.packs.Load() {
		for i, end := p.index.span(plumbing.NewHash(prefix[:2])[0]); i < end; i++ {
			near = append(near, Hash(p.index.name(i)))
		}
	}
	for _, dir := range db.objectDirs {
		entries, _ := os.ReadDir(filepath.Join(dir, prefix[:2]))
		for _, entry := range entries {
			near = append(near, plumbing.NewHash(prefix[:2]+entry.Name()))
		}
	}
	near = slices.DeleteFunc(near, func(hash Hash) bool { return !strings.HasPrefix(hash.String(), prefix) })
	plumbing.HashesSort(near)
	return slices.Compact(near), nil
}

func loosePath(dir string, hash Hash) string {
	name := hash.String()
	return filepath.Join(dir, name[:2], name[2:])
}

func readLoose(path string) (object, error) {
	file, err := os.Open(path)
	if err != nil {
		return object{}, err
	}
	defer file.Close()
	in := newInflater(file)
	defer inflaters.Put(in)
	if err := in.start(); err != nil {
		return object{}, err
	}
	content := bufio.NewReaderSize(in.zlib, 64)
	header, err := content.ReadSlice(0)
	kindName, sizeText, _ := strings.Cut(strings.TrimSuffix(string(header), "\x00"), " ")
	kind, kindErr := plumbing.ParseObjectType(kindName)
	size, sizeErr := strconv.ParseUint(sizeText, 10, 64)
	if errors.Join(err, kindErr, sizeErr) != nil {
		return object{}, errDamaged
	}
	data, err := readExactly(content, size)
	return object{kind, data}, err
}

// An inflater is kept for reuse, as making one costs more than reading a small object.
type inflater struct {
	raw  *bufio.Reader
	zlib io.ReadCloser
}

var inflaters = sync.Pool{New: func() any { return &inflater{raw: bufio.NewReaderSize(nil, 2048)} }}

func newInflater(from io.Reader) *inflater {
	in := inflaters.Get().(*inflater)
	in.raw.Reset(from)
	return in
}

// start begins to inflate what follows in raw.
func (in *inflater) start() (err error) {
	if in.zlib == nil {
		in.zlib, err = zlib.NewReader(in.raw)
	} else {
		err = in.zlib.(zlib.Resetter).Reset(in.raw, nil)
	}
	return damaged(err)
}

// readExactly reads to the end, since that is where zlib checks its sum.
func readExactly(from io.Reader, size uint64) ([]byte, error) {
	if size > regraft.MaxFileSize {
		return nil, errTooLarge
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(from, data[:size]); err != nil {
		return nil, damaged(err)
	}
	if extra, err := io.ReadFull(from, data[size:]); extra > 0 || !errors.Is(err, io.EOF) {
		return nil, errors.Join(errDamaged, err)
	}
	return data[:size], nil
}

func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", cause, errDamaged)
}
