package gitdb

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const packedRefsFile = "packed-refs"

type packedRefs struct {
	refs Refs
	// peeled says that every annotated tag has its Peeled, which spares git from looking.
	peeled bool
	// content is the file, kept so that it is parsed again only when it differs.
	content []byte
}

func (db *DB) readPackedRefs() (packedRefs, error) {
	content, err := os.ReadFile(db.path(packedRefsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return packedRefs{}, err
	}
	if last := db.packedRefs.Load(); last != nil && bytes.Equal(last.content, content) {
		return *last, nil
	}
	packed, err := parsePackedRefs(content)
	if err != nil {
		return packed, fmt.Errorf("%s: %w", db.path(packedRefsFile), err)
	}
	db.packedRefs.Store(&packed)
	return packed, nil
}

func parsePackedRefs(content []byte) (packedRefs, error) {
	peeled := len(content) == 0
	refs := make([]Ref, 0, bytes.Count(content, []byte("\n")))
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasPrefix(line, "#") {
			peeled = strings.Contains(line, " fully-peeled")
			continue
		}
		line, isPeeled := strings.CutPrefix(line, "^")
		hashText, name, _ := strings.Cut(line, " ")
		switch hash, ok := ParseHash(hashText); {
		case ok && isPeeled && len(refs) > 0:
			refs[len(refs)-1].Peeled = hash
		case ok && !isPeeled && name != "":
			refs = append(refs, Ref{Name: name, Hash: hash})
		default:
			return packedRefs{}, errDamaged
		}
	}
	return packedRefs{SortRefs(refs), peeled, content}, nil
}

func (db *DB) writePackedRefs(refs Refs, peeled bool) error {
	content := append(make([]byte, 0, 80*len(refs)), "# pack-refs with: "...)
	if peeled {
		content = append(content, "peeled fully-peeled "...)
	}
	content = append(content, "sorted \n"...)
	for _, ref := range refs {
		content = append(append(append(hex.AppendEncode(content, ref.Hash[:]), ' '), ref.Name...), '\n')
		if !ref.Peeled.IsZero() {
			content = append(hex.AppendEncode(append(content, '^'), ref.Peeled[:]), '\n')
		}
	}
	db.packedRefs.Store(&packedRefs{refs, peeled, content})
	return replaceFile(db.path(packedRefsFile), content, 0o666)
}

// MirrorRefs replaces all refs of a repository that [Init] made.
func (db *DB) MirrorRefs(refs Refs) error { return db.writePackedRefs(refs, false) }
