package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// distanceMeter estimates how far trees are from one copy of a package. Commits share most of their
// files and directories, so each is looked at only once.
type distanceMeter struct {
	db    *gitdb.DB
	seed  maphash.Seed
	files map[string]copiedFile
	// weight is that of all the copy's files.
	weight int
	// inHistory has the paths that any tree has. The copy's other files may be renamed ones, and renamed pools them.
	inHistory map[string]bool
	renamed   features

	hashTotals, lineTotals map[placedObject]int
}

type copiedFile struct {
	hash     gitdb.Hash
	features features
}

type placedObject struct {
	path string
	hash gitdb.Hash
}

// features counts a text's lines and keys by their hashes. Order and indentation do not matter.
type features map[uint64]int

// keyWeight makes a field with another value closer than a missing field, since functions change values.
const keyWeight = 2

func newDistanceMeter(db *gitdb.DB, content *regraft.Package) *distanceMeter {
	m := &distanceMeter{
		db: db, seed: maphash.MakeSeed(), files: map[string]copiedFile{}, inHistory: map[string]bool{},
		hashTotals: map[placedObject]int{}, lineTotals: map[placedObject]int{},
	}
	for name, file := range content.All() {
		counted := features{}
		m.weight += m.count(counted, file.Content)
		m.files[name] = copiedFile{plumbing.ComputeHash(plumbing.BlobObject, []byte(file.Content)), counted}
	}
	return m
}

// count adds a text to counted, and returns the weight that it added.
func (m *distanceMeter) count(counted features, text string) int {
	weight := 0
	for line := range strings.Lines(textfile.Plain(text)) {
		line = strings.TrimSpace(line)
		key, _, _ := strings.Cut(line, ":")
		counted[maphash.String(m.seed, line)]++
		counted[^maphash.String(m.seed, key)] += keyWeight
		weight += 1 + keyWeight
	}
	return weight
}

// differingFiles counts the files of the copy that the tree does not have with the same path and hash.
func (m *distanceMeter) differingFiles(ctx context.Context, tree gitdb.Hash) (int, error) {
	identical, err := m.sum(ctx, m.hashTotals, placedObject{"", tree}, func(file placedObject) (int, error) {
		m.inHistory[file.path] = true
		if m.files[file.path].hash == file.hash {
			return 1, nil
		}
		return 0, nil
	})
	return len(m.files) - identical, err
}

// distance is the weight of the features that only the tree or only the copy has. Call differingFiles for
// every tree first.
func (m *distanceMeter) distance(ctx context.Context, tree gitdb.Hash) (int, error) {
	if m.renamed == nil {
		m.poolRenamedFiles()
	}
	total, err := m.sum(ctx, m.lineTotals, placedObject{"", tree}, m.distanceAddedBy)
	return m.weight + total, err
}

func (m *distanceMeter) poolRenamedFiles() {
	m.renamed = features{}
	for name, file := range m.files {
		if !m.inHistory[name] {
			for feature, weight := range file.features {
				m.renamed[feature] += weight
			}
		}
	}
}

// distanceAddedBy returns the weight that a file has alone, less the weight that it shares with the copy.
func (m *distanceMeter) distanceAddedBy(file placedObject) (added int, err error) {
	copied, isCopied := m.files[file.path]
	counted := copied.features
	if copied.hash != file.hash {
		content, err := m.db.Blob(file.hash)
		if err != nil && !errors.Is(err, regraft.ErrTooLarge) {
			return 0, err
		}
		counted = make(features, len(copied.features))
		m.count(counted, string(content))
	}
	if !isCopied {
		copied.features = m.renamed
	}
	for feature, weight := range counted {
		added += weight - 2*min(weight, copied.features[feature])
	}
	return added, nil
}

// sum adds up a measure over the files below a directory, and remembers each part in totals.
func (m *distanceMeter) sum(
	ctx context.Context, totals map[placedObject]int, dir placedObject, measure func(placedObject) (int, error),
) (int, error) {
	const maxPathLength, maxObjects = 4096, 1 << 22
	if len(dir.path) > maxPathLength || len(totals) > maxObjects {
		return 0, fmt.Errorf("%w: the history has too many files to search; name the version that was copied", regraft.ErrTooLarge)
	}
	entries, err := m.db.Tree(dir.hash)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return 0, err
	}
	total := 0
	for _, entry := range entries {
		object := placedObject{dir.path + entry.Name, entry.Hash}
		part, isKnown := totals[object]
		switch {
		case isKnown, entry.Mode == filemode.Submodule:
		case entry.IsDir():
			part, err = m.sum(ctx, totals, placedObject{object.path + "/", entry.Hash}, measure)
		default:
			part, err = measure(object)
		}
		if err != nil {
			return 0, err
		}
		if !isKnown {
			totals[object] = part
		}
		total += part
	}
	return total, nil
}
