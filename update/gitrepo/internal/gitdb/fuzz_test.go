package gitdb

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func emptyDB(tb testing.TB) *DB {
	db, err := Init(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	return db
}

func FuzzTree(f *testing.F) {
	hash := strings.Repeat("h", hashSize)
	f.Add("100644 a.b\x00" + hash + "40000 a\x00" + hash)
	f.Add("100644 cut\x00short")
	f.Fuzz(func(t *testing.T, data string) {
		tree, err := parseTree(data)
		if err != nil || len(slices.CompactFunc(slices.Clone(tree), func(a, b Entry) bool { return a.Name == b.Name })) < len(tree) {
			return
		}
		builder := new(DB).NewBuilder()
		again, err := parseTree(string(builder.objects[builder.Dir(slices.Clone(tree)).Hash].data))
		if err != nil || !slices.Equal(again, tree) {
			t.Fatalf("%v became %v (%v)", tree, again, err)
		}
	})
}

func FuzzPackedRefs(f *testing.F) {
	hash := strings.Repeat("a", 40)
	f.Add([]byte("# pack-refs with: peeled fully-peeled \n" + hash + " refs/tags/b\n^" + hash + "\n" + hash + " refs/heads/a\n"))
	f.Add([]byte("^" + hash))
	db := emptyDB(f)
	f.Fuzz(func(t *testing.T, content []byte) {
		packed, err := parsePackedRefs(content)
		if err != nil {
			return
		}
		if err := db.writePackedRefs(packed.refs, packed.peeled); err != nil {
			t.Fatal(err)
		}
		again, err := parsePackedRefs(db.packedRefs.Load().content)
		if err != nil || again.peeled != packed.peeled || !slices.Equal(again.refs, packed.refs) {
			t.Fatalf("%v became %v (%v)", packed.refs, again.refs, err)
		}
	})
}

// FuzzObjects reads any bytes as a pack, its index and a loose object. That may fail, but not panic or hang.
func FuzzObjects(f *testing.F) {
	builder := new(DB).NewBuilder()
	file := builder.File([]byte("content"))
	file.Name = "file"
	builder.Commit(&Commit{Tree: builder.Dir([]Entry{file}).Hash, Message: "Message"}, Signature{})
	pack, indexer := builder.pack()
	index, err := encodeIndex(indexer)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(pack, index, deflate(nil, []byte("tag 48\x00object "+plumbing.ZeroHash.String()+"\n")))
	dir := emptyDB(f).dir
	f.Fuzz(func(t *testing.T, pack, index, loose []byte) {
		for name, content := range map[string][]byte{"pack/p.pack": pack, "pack/p.idx": index, loosePath("", Hash{}): loose} {
			path := filepath.Join(dir, "objects", name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		db, err := Open(dir)
		if err != nil {
			return
		}
		defer (*db.packs.Load())[0].file.Close()
		_ = (*db.packs.Load())[0].copyTo(t.Context(), newPackWriter(io.Discard, 0), map[Hash]bool{builder.hashes[0]: true, builder.hashes[1]: true})
		for _, hash := range append(builder.hashes, Hash{}) {
			if commit, err := db.Commit(hash); err == nil {
				_, _, _ = db.Package(t.Context(), commit.Tree)
			}
		}
	})
}
