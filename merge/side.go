package merge

import (
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// side is one of the three packages. It parses a file when it is first asked for, and is safe for
// concurrent use.
type side struct {
	pkg *regraft.Package
	// similar sides may have parsed the same documents already.
	similar []*side

	files    memo[string, *file]
	kinds    memo[string, []*resource]
	byName   memo[string, map[regraft.ResourceID][]*resource]
	holding  memo[regraft.ResourceID, []*resource]
	schemas  memo[versionedKind, listkeys.Schema]
	searches atomic.Int32
}

func newSide(pkg *regraft.Package, similar ...*side) *side { return &side{pkg: pkg, similar: similar} }

// memo computes the value of each key once.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]*memoized[V]
}

type memoized[V any] struct {
	once  sync.Once
	value V
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	slot := m.values[key]
	if slot == nil {
		if m.values == nil {
			m.values = map[K]*memoized[V]{}
		}
		slot = &memoized[V]{}
		m.values[key] = slot
	}
	m.mu.Unlock()
	slot.once.Do(func() { slot.value = compute() })
	return slot.value
}

// file is a file of one side. A nil *file is an absent one.
type file struct {
	regraft.File
	// parsed is set for a file that merges by structure, and fault for one whose name says that it should.
	parsed    *yamldoc.File
	fault     error
	sealed    bool
	resources []*resource
}

func (s *side) file(filePath string) *file {
	content, ok := s.pkg.File(filePath)
	if !ok {
		return nil
	}
	return s.files.get(filePath, func() *file { return s.read(filePath, content) })
}

func (s *side) read(filePath string, content regraft.File) *file {
	f := &file{File: content}
	if content.Mode == regraft.Symlink || !krm.IsStructured(filePath) {
		return f
	}
	known := make([]*yamldoc.File, 0, len(s.similar))
	for _, other := range s.similar {
		known = append(known, other.file(filePath).yaml())
	}
	parsed, err := yamldoc.Parse(filePath, content.Content, known...)
	switch {
	case err != nil:
		f.fault = err
	case krm.IsSealed(parsed):
		f.sealed = true
	case !slices.ContainsFunc(parsed.Docs, func(doc *yamldoc.Doc) bool { return doc.Root.IsString() }):
		// A document that is one string is prose or a template, and merges better by line.
		f.parsed = parsed
		for i, doc := range parsed.Docs {
			f.resources = append(f.resources, newResource(s, filePath, i, doc))
		}
	}
	return f
}

func (f *file) yaml() *yamldoc.File {
	if f == nil {
		return nil
	}
	return f.parsed
}

func (f *file) documents() []*resource {
	if f == nil {
		return nil
	}
	return f.resources
}

// isStructured reports whether the file can take part in a merge by structure, as an absent one can.
func (f *file) isStructured() bool { return f == nil || f.parsed != nil }

// readsLike reports whether two parsed files differ at most in their bookkeeping and in how they were saved.
func (f *file) readsLike(other *file) bool {
	return f.yaml() != nil && other.yaml() != nil && f.parsed.Trailer() == other.parsed.Trailer() &&
		slices.EqualFunc(f.resources, other.resources, func(a, b *resource) bool { return a.doc.Preamble() == b.doc.Preamble() && a.readsLike(b) })
}

// mentioning parses only the files that hold all the words, and returns their documents.
func (s *side) mentioning(words ...string) (found []*resource) {
	for filePath, content := range s.pkg.All() {
		isUTF16 := strings.HasPrefix(content.Content, "\xff\xfe") || strings.HasPrefix(content.Content, "\xfe\xff")
		lacksOne := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(content.Content, word) })
		if (isUTF16 || !lacksOne) && krm.IsStructured(filePath) {
			found = append(found, s.file(filePath).resources...)
		}
	}
	return found
}

func (s *side) ofKind(kind string) []*resource {
	return s.kinds.get(kind, func() []*resource {
		return slices.DeleteFunc(s.mentioning(kind), func(r *resource) bool { return r.own.Kind != kind })
	})
}

// holders returns the resources that have the given identity or name, in any file.
func (s *side) holders(id regraft.ResourceID) []*resource {
	// A search reads every file, so many of them cost more than parsing all files of a kind once.
	const fewSearches = 64
	return s.holding.get(id, func() []*resource {
		if s.searches.Add(1) <= fewSearches {
			return slices.DeleteFunc(s.mentioning(id.Name, id.Kind), func(r *resource) bool { return r.id != id && r.own != id })
		}
		return s.byName.get(id.Kind, func() map[regraft.ResourceID][]*resource {
			index := map[regraft.ResourceID][]*resource{}
			for _, r := range s.ofKind(id.Kind) {
				if index[r.id] = append(index[r.id], r); r.own != r.id {
					index[r.own] = append(index[r.own], r)
				}
			}
			return index
		})[id]
	})
}

// packageOf returns the directory of the nearest Kptfile above a path.
func (s *side) packageOf(filePath string) string {
	dir := path.Dir(filePath)
	for ; dir != "."; dir = path.Dir(dir) {
		if _, ok := s.pkg.File(dir + "/" + regraft.KptfileName); ok {
			break
		}
	}
	return dir
}

type versionedKind struct {
	listkeys.Kind
	version string
}

// schema returns the keyed lists of a kind that this side has a definition of.
func (s *side) schema(kind versionedKind) listkeys.Schema {
	if s == nil {
		return nil
	}
	return s.schemas.get(kind, func() listkeys.Schema {
		for _, crd := range s.mentioning(listkeys.KeysField, kind.Name, kind.Group) {
			if defined, schema := listkeys.FromCRD(crd.doc.Root, kind.version); defined == kind.Kind {
				return schema
			}
		}
		return nil
	})
}
