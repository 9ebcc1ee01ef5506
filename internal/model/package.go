package model

import (
	"path"
	"slices"
	"sync/atomic"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Package is a view of a package that parses each file on first use. It is safe for concurrent use.
type Package struct {
	Content *regraft.Package
	similar []*Package
	cache   *Cache

	files    parallel.Memo[string, *File]
	kinds    parallel.Memo[string, []*Resource]
	byName   parallel.Memo[string, map[regraft.ResourceID][]*Resource]
	byID     parallel.Memo[regraft.ResourceID, []*Resource]
	items    parallel.Memo[struct{}, map[regraft.ResourceID][]*Resource]
	schemas  parallel.Memo[versionedKind, listkeys.Schema]
	aliases  parallel.Memo[struct{}, error]
	searches atomic.Int32
}

// Read returns a view of content. A document that a similar package has at the same path is parsed
// only once, and both views share its nodes.
func Read(content *regraft.Package, similar ...*Package) *Package {
	return &Package{Content: content, similar: similar}
}

// CheckAliases refuses a package whose aliases stand for too much. It parses only the files that may have some.
func (p *Package) CheckAliases() error {
	return p.aliases.Get(struct{}{}, func() error {
		var files []*yamldoc.File
		for filePath, file := range p.Content.All() {
			if krm.IsStructured(filePath) && yamldoc.MayHaveAliases(file.Content) {
				files = append(files, p.File(filePath).YAML())
			}
		}
		return yamldoc.CheckPackageAliases(files)
	})
}

// File is a file of a [Package]. A nil *File is an absent one.
type File struct {
	regraft.File
	// Fault says why a file that is named like YAML or JSON could not be parsed.
	Fault error
	// Sealed says that sops has signed the file, so that it must not be edited.
	Sealed bool

	parsed    *yamldoc.File
	documents []*Resource
}

// File returns the file at a path, or nil.
func (p *Package) File(filePath string) *File {
	content, ok := p.Content.File(filePath)
	if !ok {
		return nil
	}
	return p.files.Get(filePath, func() *File { return p.parseFile(filePath, content) })
}

func (p *Package) parseFile(filePath string, content regraft.File) *File {
	f := &File{File: content}
	if content.Mode == regraft.Symlink || !krm.IsStructured(filePath) {
		f.Sealed = krm.IsSealedText(content.Content)
		return f
	}
	known := make([]*yamldoc.File, 0, len(p.similar))
	for _, other := range p.similar {
		known = append(known, other.File(filePath).YAML())
	}
	parsed, err := p.cache.parse(filePath, content.Content, known)
	switch {
	case err != nil:
		f.Fault, f.Sealed = err, krm.IsSealedText(content.Content)
	case krm.IsSealed(parsed):
		f.Sealed = true
	case !slices.ContainsFunc(parsed.Docs, func(doc *yamldoc.Doc) bool { return doc.Root.IsString() }):
		// A document that is one string is prose or a template, and merges better by line.
		f.parsed = parsed
		for i, doc := range parsed.Docs {
			f.documents = append(f.documents, newDocument(p, filePath, i, doc))
		}
	}
	return f
}

// YAML returns the parsed file, or nil for one that is absent, sealed, broken or plain text.
func (f *File) YAML() *yamldoc.File {
	if f == nil {
		return nil
	}
	return f.parsed
}

// Documents returns one [Resource] for each document. A List counts as one document.
func (f *File) Documents() []*Resource {
	if f == nil {
		return nil
	}
	return f.documents
}

// Resources is like [File.Documents], but has the items of a List in place of the List.
func (f *File) Resources() []*Resource {
	var resources []*Resource
	for _, document := range f.Documents() {
		if items := document.Items(); items != nil {
			resources = append(resources, items...)
		} else {
			resources = append(resources, document)
		}
	}
	return resources
}

// IsStructured reports whether the file is parsed or absent, so that it can be compared by structure.
func (f *File) IsStructured() bool { return f == nil || f.parsed != nil }

// SameText reports whether two parsed files differ at most in their bookkeeping and their encoding.
func (f *File) SameText(other *File) bool {
	return f.YAML() != nil && other.YAML() != nil && f.parsed.Trailer() == other.parsed.Trailer() &&
		slices.EqualFunc(f.documents, other.documents, func(a, b *Resource) bool {
			return a.Doc.Preamble() == b.Doc.Preamble() && a.SameText(b)
		})
}

// documentsMentioning parses only the files that hold all the words, and returns their documents.
func (p *Package) documentsMentioning(words ...string) (found []*Resource) {
	for filePath, file := range p.Content.All() {
		lacksOne := slices.ContainsFunc(words, func(word string) bool { return !krm.MayMention(file.Content, word) })
		if !lacksOne && krm.IsStructured(filePath) {
			found = append(found, p.File(filePath).documents...)
		}
	}
	return found
}

// OfKind returns the named documents of a kind, in any file.
func (p *Package) OfKind(kind string) []*Resource {
	return p.kinds.Get(kind, func() []*Resource {
		return slices.DeleteFunc(p.documentsMentioning(kind), func(r *Resource) bool { return r.OwnID.Kind != kind })
	})
}

// Find returns the documents that have id as their own or their upstream identity, in any file.
func (p *Package) Find(id regraft.ResourceID) []*Resource {
	// A search reads every file, so many searches cost more than parsing all files of a kind once.
	const fewSearches = 64
	return p.byID.Get(id, func() []*Resource {
		if p.searches.Add(1) > fewSearches {
			return p.byName.Get(id.Kind, func() map[regraft.ResourceID][]*Resource { return indexByID(p.OfKind(id.Kind)) })[id]
		}
		return slices.DeleteFunc(p.documentsMentioning(id.Name, id.Kind), func(r *Resource) bool {
			return r.UpstreamID != id && r.OwnID != id
		})
	})
}

// FindItems is like [Package.Find], but returns items of Lists.
func (p *Package) FindItems(id regraft.ResourceID) []*Resource {
	return p.items.Get(struct{}{}, func() map[regraft.ResourceID][]*Resource {
		var items []*Resource
		for _, document := range p.documentsMentioning("List", "items") {
			items = append(items, document.Items()...)
		}
		return indexByID(items)
	})[id]
}

func indexByID(resources []*Resource) map[regraft.ResourceID][]*Resource {
	index := map[regraft.ResourceID][]*Resource{}
	for _, r := range resources {
		index[r.UpstreamID] = append(index[r.UpstreamID], r)
		if r.OwnID != r.UpstreamID {
			index[r.OwnID] = append(index[r.OwnID], r)
		}
	}
	return index
}

// PackageDir returns the directory of the nearest Kptfile above a path.
func (p *Package) PackageDir(filePath string) string {
	dir := path.Dir(filePath)
	for ; dir != "."; dir = path.Dir(dir) {
		if _, ok := p.Content.File(dir + "/" + regraft.KptfileName); ok {
			break
		}
	}
	return dir
}
