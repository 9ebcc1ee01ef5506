package gitdb

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
)

const (
	// mostPacks bounds what opening a repository costs, in time and in open files.
	mostPacks = 24
	// abandonedAfter is the age from which a temporary file can only be that of a killed process.
	abandonedAfter = 24 * time.Hour
)

// Tidy stands in for "git gc" in a repository that [Init] made. It drops no object, since the last
// copy of a package's base may be here.
func (db *DB) Tidy(ctx context.Context) error {
	entries, _ := os.ReadDir(db.packDir())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), tempPrefix) && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(db.packDir(), entry.Name()))
		}
	}
	if len(*db.packs.Load()) <= mostPacks {
		return nil
	}
	unlock, err := db.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := db.Rescan(); err != nil {
		return err
	}
	if packs := smallPacks(*db.packs.Load()); len(packs) > 1 {
		return db.join(ctx, packs)
	}
	return nil
}

// smallPacks spares each pack that is larger than all after it together, so that an object is
// copied only a few times in its life.
func smallPacks(largestFirst []*pack) []*pack {
	rest := 0
	for _, p := range largestFirst {
		rest += p.index.count()
	}
	for i, p := range largestFirst {
		if rest -= p.index.count(); p.index.count() <= rest {
			return largestFirst[i:]
		}
	}
	return nil
}

// join replaces packs by one. Readers find the new one before the others go.
func (db *DB) join(ctx context.Context, packs []*pack) error {
	missing := map[Hash]bool{}
	for _, p := range packs {
		for i := range p.index.count() {
			missing[Hash(p.index.name(i))] = true
		}
	}
	file, err := createTemp(db.packDir(), 0o444)
	if err != nil {
		return err
	}
	defer file.discard()
	buffered := bufio.NewWriter(file)
	joined := newPackWriter(buffered, len(missing))
	for _, p := range packs {
		if err := p.copyTo(ctx, joined, missing); err != nil {
			return err
		}
	}
	index := joined.finish()
	if err := buffered.Flush(); err != nil {
		return err
	}
	stem, err := db.install(file, index)
	if err != nil {
		return err
	}
	var errs []error
	for _, p := range packs {
		if old := strings.TrimSuffix(p.file.Name(), ".pack"); old != stem {
			errs = append(errs, os.Remove(old+".idx"), p.file.Close(), os.Remove(old+".pack"))
		}
	}
	return errors.Join(append(errs, db.Rescan())...)
}

// copyTo copies the missing entries without inflating them.
func (p *pack) copyTo(ctx context.Context, joined *packWriter, missing map[Hash]bool) error {
	info, err := p.file.Stat()
	if err != nil {
		return err
	}
	order, names := make([]int, p.index.count()), map[int64]Hash{}
	for i := range order {
		order[i], names[p.index.offset(i)] = i, Hash(p.index.name(i))
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p.index.offset(a), p.index.offset(b)) })
	for n, i := range order {
		name, offset, end := Hash(p.index.name(i)), p.index.offset(i), info.Size()-int64(hashSize)
		if n+1 < len(order) {
			end = min(end, p.index.offset(order[n+1]))
		}
		if !missing[name] {
			continue
		}
		entry := make([]byte, max(end-max(offset, 0), 0))
		if _, err := p.file.ReadAt(entry, offset); err != nil || len(entry) == 0 || crc32.ChecksumIEEE(entry) != p.index.checksum(i) {
			return errors.Join(errDamaged, err)
		}
		entry, err := withNamedBase(entry, func(distance int64) Hash { return names[offset-distance] })
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		joined.add(name, entry)
		delete(missing, name)
	}
	return nil
}

// withNamedBase makes a delta that says how far back its base lies fit for another place.
func withNamedBase(entry []byte, baseAt func(distance int64) Hash) ([]byte, error) {
	if plumbing.ObjectType(entry[0]>>4&7) != plumbing.OFSDeltaObject {
		return entry, nil
	}
	header := entry[:slices.IndexFunc(entry, func(b byte) bool { return b&0x80 == 0 })+1]
	rest := bytes.NewBuffer(entry[len(header):])
	distance, err := gitbinary.ReadVariableWidthInt(rest)
	base := baseAt(distance)
	if err != nil || base.IsZero() {
		return nil, errDamaged
	}
	entry[0] |= byte(plumbing.REFDeltaObject) << 4
	return slices.Concat(header, base[:], rest.Bytes()), nil
}
