package gitdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/lru"
)

// maxDeltaChain is well above the 4095 that git allows, and ends a cycle.
const maxDeltaChain = 10_000

type pack struct {
	file  *os.File
	index packIndex
}

type packOffset struct {
	pack   *pack
	offset int64
}

// Rescan opens the packs that are new, and closes those that are gone.
func (db *DB) Rescan() error {
	db.scanning.Lock()
	defer db.scanning.Unlock()
	gone := map[string]*pack{}
	if known := db.packs.Load(); known != nil {
		for _, p := range *known {
			gone[p.file.Name()] = p
		}
	}
	var packs []*pack
	for _, dir := range db.objectDirs {
		entries, err := os.ReadDir(filepath.Join(dir, "pack"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			stem, isIndex := strings.CutSuffix(filepath.Join(dir, "pack", entry.Name()), ".idx")
			if !isIndex {
				continue
			}
			p := gone[stem+".pack"]
			delete(gone, stem+".pack")
			if p == nil {
				if p, err = openPack(stem); errors.Is(err, fs.ErrNotExist) {
					continue
				} else if err != nil {
					return err
				}
			}
			packs = append(packs, p)
		}
	}
	slices.SortStableFunc(packs, func(a, b *pack) int { return len(b.index) - len(a.index) })
	db.packs.Store(&packs)
	for _, p := range gone {
		_ = p.file.Close()
	}
	return nil
}

// Close closes the packs. The next read opens them again.
func (db *DB) Close() error {
	db.scanning.Lock()
	defer db.scanning.Unlock()
	var errs []error
	for _, p := range *db.packs.Swap(new([]*pack)) {
		errs = append(errs, p.file.Close())
	}
	return errors.Join(errs...)
}

func openPack(stem string) (*pack, error) {
	data, err := os.ReadFile(stem + ".idx")
	if err != nil {
		return nil, err
	}
	if !packIndex(data).valid() {
		return nil, fmt.Errorf("%s.idx: %w", stem, errDamaged)
	}
	file, err := os.Open(stem + ".pack")
	return &pack{file, data}, err
}

// read returns the object at offset, applying the chain of deltas that leads to it.
func (p *pack) read(offset int64, bases *lru.Cache[packOffset, object]) (object, error) {
	var chain []packEntry
	found, cached := bases.Get(packOffset{p, offset})
	for !cached {
		entry, err := p.entry(offset)
		if err != nil {
			return object{}, err
		}
		if found = entry.object; !entry.kind.IsDelta() {
			break
		}
		if chain = append(chain, entry); len(chain) > maxDeltaChain {
			return object{}, errDamaged
		}
		offset = entry.base
		found, cached = bases.Get(packOffset{p, offset})
	}
	for _, delta := range slices.Backward(chain) {
		if !cached {
			bases.Add(packOffset{p, delta.base}, found, len(found.data))
		}
		data, err := applyDelta(found.data, delta.data)
		if err != nil {
			return object{}, err
		}
		found, cached = object{found.kind, data}, false
	}
	return found, nil
}

func applyDelta(base, delta []byte) ([]byte, error) {
	_, skip := binary.Uvarint(delta)
	if size, _ := binary.Uvarint(delta[max(skip, 0):]); size > regraft.MaxFileSize {
		return nil, errTooLarge
	}
	data, err := packfile.PatchDelta(base, delta)
	return data, damaged(err)
}

// packEntry is an object as it is stored: whole, or as a delta against the entry at base.
type packEntry struct {
	object
	base int64
}

func (p *pack) entry(offset int64) (entry packEntry, err error) {
	in := newInflater(io.NewSectionReader(p.file, offset, math.MaxInt64-max(offset, 0)))
	defer inflaters.Put(in)
	first, err := in.raw.ReadByte()
	var sizeAbove4Bits uint64
	if err == nil && first&0x80 != 0 {
		sizeAbove4Bits, err = binary.ReadUvarint(in.raw)
	}
	if err != nil {
		return entry, damaged(err)
	}
	switch entry.kind = plumbing.ObjectType(first >> 4 & 7); entry.kind {
	case plumbing.OFSDeltaObject:
		distance, err := gitbinary.ReadVariableWidthInt(in.raw)
		if entry.base = offset - distance; err != nil || distance <= 0 || entry.base <= 0 {
			return entry, errors.Join(errDamaged, err)
		}
	case plumbing.REFDeltaObject:
		var base Hash
		_, err := io.ReadFull(in.raw, base[:])
		var found bool
		if entry.base, found = p.index.find(base); err != nil || !found {
			return entry, errors.Join(errDamaged, err)
		}
	}
	if err := in.start(); err != nil {
		return entry, err
	}
	entry.data, err = readExactly(in.zlib, sizeAbove4Bits<<4|uint64(first&0x0f))
	return entry, err
}
