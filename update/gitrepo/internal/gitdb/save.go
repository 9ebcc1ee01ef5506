package gitdb

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// fewestInPack is the number of objects from which git, too, keeps a pack. Every read looks in
// every pack, so there must not be one for each small write.
const fewestInPack = 100

// Save adds the builder's objects to its repository. Nothing may be added after it or Pack.
func (b *Builder) Save() error {
	if len(b.hashes) < fewestInPack {
		return b.saveLoose()
	}
	content, index := b.pack()
	file, err := createTemp(b.db.packDir(), 0o444)
	if err != nil {
		return err
	}
	defer file.discard()
	if _, err := file.Write(content); err != nil {
		return err
	}
	_, err = b.db.install(file, index)
	return err
}

func (b *Builder) saveLoose() error {
	for _, hash := range b.hashes {
		if b.db.Has(hash) {
			continue
		}
		object := b.objects[hash]
		content := deflate(nil, fmt.Appendf(nil, "%s %d\x00%s", object.kind, len(object.data), object.data))
		if err := replaceFile(loosePath(b.db.objectDirs[0], hash), content, 0o444); err != nil && !b.db.Has(hash) {
			return err
		}
	}
	return nil
}

// Pack returns the builder's objects as they are sent to a server.
func (b *Builder) Pack() []byte {
	content, _ := b.pack()
	return content
}

// encode makes no deltas, and compresses on every core. "git gc" can do better later.
func (b *Builder) encode() ([]byte, *idxfile.Writer) {
	entries, workers := make([][]byte, len(b.hashes)), runtime.GOMAXPROCS(0)
	var done sync.WaitGroup
	for first := range workers {
		done.Go(func() {
			for i := first; i < len(entries); i += workers {
				entries[i] = b.objects[b.hashes[i]].packed()
			}
		})
	}
	done.Wait()

	var content bytes.Buffer
	pack := newPackWriter(&content, len(entries))
	for i, entry := range entries {
		pack.add(b.hashes[i], entry)
	}
	index := pack.finish()
	return content.Bytes(), index
}

// AddPack adds a pack that a server sends. Its objects appear all at once.
func (db *DB) AddPack(ctx context.Context, from io.Reader) error {
	file, err := createTemp(db.packDir(), 0o444)
	if err != nil {
		return err
	}
	defer file.discard()
	if _, err := io.Copy(file, from); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	index := new(idxfile.Writer)
	parser, err := packfile.NewParser(packfile.NewScanner(cancellable{ctx, file}), index)
	if err == nil {
		_, err = parser.Parse()
	}
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrBadPack, err))
	}
	_, err = db.install(file, index)
	return err
}

// cancellable stops a parser that takes no context.
type cancellable struct {
	ctx context.Context
	io.ReadSeeker
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.ReadSeeker.Read(p)
}

// install puts the index in place last, as a pack does not count without it. It returns the path
// of both, without the ending.
func (db *DB) install(pack tempFile, indexer *idxfile.Writer) (stem string, err error) {
	index, err := encodeIndex(indexer)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadPack, err)
	}
	packSum := index[len(index)-2*hashSize:][:hashSize]
	stem = filepath.Join(db.packDir(), "pack-"+Hash(packSum).String())
	if err := pack.keepAs(stem + ".pack"); err != nil {
		return "", err
	}
	if err := replaceFile(stem+".idx", index, 0o444); err != nil {
		return "", err
	}
	return stem, db.Rescan()
}

func (db *DB) packDir() string { return filepath.Join(db.objectDirs[0], "pack") }

func encodeIndex(indexer *idxfile.Writer) ([]byte, error) {
	index, err := indexer.Index()
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	_, err = idxfile.NewEncoder(&encoded).Encode(index)
	return encoded.Bytes(), err
}
