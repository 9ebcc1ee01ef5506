package gitdb

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const packHeaderSize = 12

// AddThinPack is [DB.AddPack] for a pack with deltas against objects that only the repository has. A pack on
// disk must stand alone, so those bases are put in front: the other deltas count their distances backwards.
func (db *DB) AddThinPack(ctx context.Context, from io.Reader) error {
	file, err := createTemp(db.packDir(), 0o444)
	if err != nil {
		return err
	}
	defer file.discard()
	size, err := io.Copy(file, from)
	if err != nil {
		return err
	}
	count, bases, err := db.readBases(cancellable{ctx, io.NewSectionReader(file, 0, size)})
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrBadPack, err))
	}
	var front bytes.Buffer
	whole := newPackWriter(&front, count+len(bases))
	for _, base := range bases {
		whole.write(base)
	}
	entries := func() io.Reader {
		return io.NewSectionReader(file, packHeaderSize, max(0, size-packHeaderSize-int64(hashSize)))
	}
	if _, err := io.Copy(whole.sum, entries()); err != nil {
		return err
	}
	return db.AddPack(ctx, io.MultiReader(&front, entries(), bytes.NewReader(whole.sum.Sum(nil))))
}

// readBases returns the number of a pack's entries, and an entry for each base that the repository has.
func (db *DB) readBases(pack io.ReadSeeker) (count int, bases [][]byte, err error) {
	scanner := packfile.NewScanner(pack)
	_, entries, err := scanner.Header()
	if err != nil {
		return 0, nil, err
	}
	seen := map[Hash]bool{}
	for range entries {
		entry, err := scanner.NextObjectHeader()
		if err != nil {
			return 0, nil, err
		}
		if entry.Type != plumbing.REFDeltaObject || seen[entry.Reference] || !db.Has(entry.Reference) {
			continue
		}
		base, err := db.read(entry.Reference)
		if err != nil {
			return 0, nil, err
		}
		seen[entry.Reference], bases = true, append(bases, base.packed())
	}
	return int(entries), bases, nil
}
