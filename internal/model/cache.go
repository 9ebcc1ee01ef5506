package model

import (
	"context"
	"slices"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Cache lets the stages of an update share what they parse. It is safe for concurrent use and keeps
// everything, so it should live as long as one update. A nil *Cache keeps nothing.
type Cache struct {
	parent *Cache

	mu       sync.Mutex
	packages map[*regraft.Package]*Package
	versions map[string][]parsedVersion // by path
}

type parsedVersion struct {
	content string
	file    *yamldoc.File
}

// NewCache returns a cache that also finds what parent has, and adds nothing to parent. Parent may be nil.
func NewCache(parent *Cache) *Cache {
	return &Cache{parent: parent, packages: map[*regraft.Package]*Package{}, versions: map[string][]parsedVersion{}}
}

// Read is like [Read], but returns one view for each package, and parses no file or document that
// the cache already has at the same path.
func (c *Cache) Read(content *regraft.Package, similar ...*Package) *Package {
	for holder := c; holder != nil; holder = holder.parent {
		holder.mu.Lock()
		view := holder.packages[content]
		holder.mu.Unlock()
		if view != nil {
			return view
		}
	}
	view := &Package{Content: content, similar: similar, cache: c}
	if c == nil {
		return view
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.packages[content] == nil {
		c.packages[content] = view
	}
	return c.packages[content]
}

// Add keeps a file that was parsed or reparsed from content.
func (c *Cache) Add(file *yamldoc.File, content string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.versions[file.Path], func(v parsedVersion) bool { return v.content == content }) {
		c.versions[file.Path] = append(c.versions[file.Path], parsedVersion{content, file})
	}
}

func (c *Cache) versionsOf(filePath string) []parsedVersion {
	if c == nil {
		return nil
	}
	inherited := c.parent.versionsOf(filePath)
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(inherited, c.versions[filePath]...)
}

// Parse is [yamldoc.Parse] through the cache.
func (c *Cache) Parse(filePath, content string) (*yamldoc.File, error) {
	return c.parse(filePath, content, nil)
}

// Print is [yamldoc.File.Print] through the cache, which keeps the file as it reads once it is printed.
func (c *Cache) Print(file *yamldoc.File) (string, error) {
	var known []*yamldoc.File
	for _, version := range c.versionsOf(file.Path) {
		known = append(known, version.file)
	}
	printed, err := file.Reparse(known...)
	if err != nil {
		return "", err
	}
	content, err := printed.Print()
	if err == nil {
		c.Add(printed, content)
	}
	return content, err
}

type cacheKey struct{}

// Attach returns a context that carries the cache across a public interface, such as a renderer's.
func (c *Cache) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, cacheKey{}, c)
}

// CacheOf returns the cache that is attached to a context, or nil.
func CacheOf(ctx context.Context) *Cache {
	cache, _ := ctx.Value(cacheKey{}).(*Cache)
	return cache
}

// parse returns the cached file, or parses it without parsing again the documents of the known files.
func (c *Cache) parse(filePath, content string, known []*yamldoc.File) (*yamldoc.File, error) {
	for _, version := range c.versionsOf(filePath) {
		if version.content == content {
			return version.file, nil
		}
		if !slices.Contains(known, version.file) {
			known = append(known, version.file)
		}
	}
	file, err := yamldoc.Parse(filePath, content, known...)
	if err == nil {
		c.Add(file, content)
	}
	return file, err
}

// MergeSettings are the options of a merge that only this module can set. The merge's options embed them.
type MergeSettings struct {
	Cache *Cache
}

func (s *MergeSettings) settings() *MergeSettings { return s }

// WithCache returns the merge option that parses through a cache: model.WithCache[merge.Option](cache).
// It is generic so that package merge need not export it.
func WithCache[Option ~func(*T), T any, P interface {
	*T
	settings() *MergeSettings
}](cache *Cache) Option {
	return func(options *T) { P(options).settings().Cache = cache }
}

// Cache returns the cache that the package parses through, or nil.
func (p *Package) Cache() *Cache { return p.cache }
