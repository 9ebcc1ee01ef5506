package gitdb

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/hash"
	"github.com/klauspost/compress/zlib"
)

// packWriter puts entries that are compressed already into a pack, and indexes them as it goes.
// With go-git's encoder, all would be compressed on one core and then inflated again for the index.
type packWriter struct {
	// out must not fail, or else keep its error for later, as a bufio.Writer does.
	out   io.Writer
	sum   hash.Hash
	size  uint64
	index *idxfile.Writer
}

func newPackWriter(out io.Writer, count int) *packWriter {
	w := &packWriter{out: out, sum: hash.New(hash.CryptoType), index: new(idxfile.Writer)}
	_ = w.index.OnHeader(uint32(count))
	w.write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count)))
	return w
}

func (w *packWriter) write(data []byte) {
	_, _ = w.out.Write(data)
	_, _ = w.sum.Write(data)
	w.size += uint64(len(data))
}

func (w *packWriter) add(name Hash, entry []byte) {
	w.index.Add(name, w.size, crc32.ChecksumIEEE(entry))
	w.write(entry)
}

func (w *packWriter) finish() *idxfile.Writer {
	sum := w.sum.Sum(nil)
	w.write(sum)
	_ = w.index.OnFooter(Hash(sum))
	return w.index
}

func (o object) packed() []byte {
	header := []byte{byte(o.kind)<<4 | byte(len(o.data)&0x0f)}
	if sizeAbove4Bits := uint64(len(o.data) >> 4); sizeAbove4Bits > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, sizeAbove4Bits)
	}
	return deflate(header, o.data)
}

var deflaters, storers = newWriterPool(zlib.BestSpeed), newWriterPool(zlib.NoCompression)

func newWriterPool(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		writer, _ := zlib.NewWriterLevel(nil, level)
		return writer
	}}
}

// fewestDeflated is the size below which building a code table takes longer than the few saved bytes are worth.
const fewestDeflated = 1024

func deflate(prefix, data []byte) []byte {
	writers := deflaters
	if len(data) < fewestDeflated {
		writers = storers
	}
	out, writer := bytes.NewBuffer(prefix), writers.Get().(*zlib.Writer)
	defer writers.Put(writer)
	writer.Reset(out)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}
