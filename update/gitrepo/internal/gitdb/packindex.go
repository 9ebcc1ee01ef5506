package gitdb

import (
	"bytes"
	"encoding/binary"
	"sort"
)

// packIndex is the content of an index file of version 2. After the header come the number of
// objects up to each first byte, and then tables of names, checksums, offsets and large offsets.
//
// It is searched as it lies. go-git's index hashes the whole file when it opens, and takes a lock
// for each search.
type packIndex []byte

const (
	indexHeader = "\xfftOc\x00\x00\x00\x02"
	indexNames  = len(indexHeader) + 256*4
	hashSize    = len(Hash{})
)

func (x packIndex) valid() bool {
	if len(x) < indexNames || !bytes.HasPrefix(x, []byte(indexHeader)) {
		return false
	}
	for first := range 256 {
		if from, to := x.span(byte(first)); from > to {
			return false
		}
	}
	return x.count() <= (len(x)-indexNames)/(hashSize+8)
}

func (x packIndex) uint32At(at int) int { return int(binary.BigEndian.Uint32(x[at:])) }

func (x packIndex) count() int { return x.uint32At(indexNames - 4) }

func (x packIndex) name(i int) []byte { return x[indexNames+i*hashSize:][:hashSize] }

// span returns the positions of the names that start with a byte.
func (x packIndex) span(first byte) (from, to int) {
	at := len(indexHeader) + int(first)*4
	if first > 0 {
		from = x.uint32At(at - 4)
	}
	return from, x.uint32At(at)
}

// find returns where an object lies in the pack.
func (x packIndex) find(hash Hash) (int64, bool) {
	from, to := x.span(hash[0])
	i, found := sort.Find(to-from, func(i int) int { return bytes.Compare(hash[:], x.name(from+i)) })
	if !found {
		return 0, false
	}
	offset := x.offset(from + i)
	return offset, offset >= 0
}

func (x packIndex) checksum(i int) uint32 {
	return binary.BigEndian.Uint32(x[indexNames+x.count()*hashSize+i*4:])
}

// offset is negative if the index is damaged.
func (x packIndex) offset(i int) int64 {
	const isLarge = 1 << 31
	offsets := indexNames + x.count()*(hashSize+4)
	offset := int64(binary.BigEndian.Uint32(x[offsets+i*4:]))
	if offset < isLarge {
		return offset
	}
	at := int64(offsets+x.count()*4) + (offset-isLarge)*8
	if at+8 > int64(len(x)) {
		return -1
	}
	return int64(binary.BigEndian.Uint64(x[at:]))
}
