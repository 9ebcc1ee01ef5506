package selector

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/regraft/regraft"
)

// Catalog pools the packages of repositories that may overlap. What it offers depends only on
// which repositories it holds, never on the order in which they came and went.
//
// The zero Catalog is empty and ready. It is safe for concurrent use, and each change is one step.
type Catalog struct {
	mutex sync.RWMutex
	// packagesOf has the names of each repository's packages.
	packagesOf map[string][]string
	// entries is keyed by package, and then by repository.
	entries map[string]map[string][]Entry
}

// Offer is the entry that counts for one version of a package.
type Offer struct {
	Entry
	// Repositories are those that hold this very entry, in order of name.
	Repositories []string `json:"repositories"`
}

// ClashError is a refusal of two entries that have the same package, version and revision, but differ.
type ClashError struct {
	Package, Version string
	// Repository is the newcomer, and Other the one that holds the other entry. They may be the same.
	Repository, Other string
	// Field is the first that differs.
	Field regraft.FieldPath
}

func (e *ClashError) Error() string {
	return fmt.Sprintf("repository %s is refused: its %s %s differs at %s from the one in %s; "+
		"make them identical, or give one a new version or a higher revision",
		e.Repository, e.Package, cmp.Or(e.Version, "metadata"), e.Field, e.Other)
}

// Put adds a repository, or replaces the one of that name. On an error, such as a *[ClashError],
// the catalog stays as it was.
//
// Entries clash even while a higher revision hides them both, since that one may be removed.
func (c *Catalog) Put(repository string, entries []Entry) error {
	byPackage := map[string][]Entry{}
	for _, entry := range entries {
		if err := entry.validate(); err != nil {
			return fmt.Errorf("repository %s is refused: %w", repository, err)
		}
		byPackage[entry.Package] = append(byPackage[entry.Package], entry.clone())
	}
	packages := slices.Sorted(maps.Keys(byPackage))

	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, name := range packages {
		if err := findClash(repository, byPackage[name], c.entries[name]); err != nil {
			return err
		}
	}
	c.remove(repository)
	if c.packagesOf == nil {
		c.packagesOf, c.entries = map[string][]string{}, map[string]map[string][]Entry{}
	}
	c.packagesOf[repository] = packages
	for _, name := range packages {
		if c.entries[name] == nil {
			c.entries[name] = map[string][]Entry{}
		}
		c.entries[name][repository] = byPackage[name]
	}
	return nil
}

// findClash holds the new entries of one package against each other and those of other repositories.
func findClash(repository string, entries []Entry, present map[string][]Entry) error {
	type slot struct{ version, revision string }
	type holder struct {
		repository string
		entry      Entry
	}
	holders := map[slot]holder{}
	for _, other := range slices.Backward(slices.Sorted(maps.Keys(present))) {
		for _, entry := range present[other] {
			if other != repository {
				holders[slot{entry.Version, entry.canonicalRevision()}] = holder{other, entry}
			}
		}
	}
	for _, entry := range entries {
		key := slot{entry.Version, entry.canonicalRevision()}
		if held, isHeld := holders[key]; !isHeld {
			holders[key] = holder{repository, entry}
		} else if field := firstDifference(entry, held.entry); field != "" {
			return &ClashError{Package: entry.Package, Version: entry.Version, Repository: repository, Other: held.repository, Field: field}
		}
	}
	return nil
}

// Remove drops a repository, if it is there. What another offers too stays, without a gap.
func (c *Catalog) Remove(repository string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.remove(repository)
}

func (c *Catalog) remove(repository string) {
	for _, name := range c.packagesOf[repository] {
		if delete(c.entries[name], repository); len(c.entries[name]) == 0 {
			delete(c.entries, name)
		}
	}
	delete(c.packagesOf, repository)
}

// Repositories returns the names of the repositories, in order.
func (c *Catalog) Repositories() []string {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return slices.Sorted(maps.Keys(c.packagesOf))
}

// Packages returns the names of the packages, in order.
func (c *Catalog) Packages() []string {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return slices.Sorted(maps.Keys(c.entries))
}

// Offers returns the entries that count for a package, from the lowest version to the highest.
// One without a version comes first.
func (c *Catalog) Offers(name string) []Offer {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	byVersion := map[string]Offer{}
	for _, repository := range slices.Sorted(maps.Keys(c.entries[name])) {
		for _, entry := range c.entries[name][repository] {
			offer, known := byVersion[entry.Version]
			switch order := compareDotted(entry.Revision, offer.Revision); {
			case !known || order > 0:
				offer = Offer{Entry: entry.clone(), Repositories: []string{repository}}
			case order == 0 && offer.Repositories[len(offer.Repositories)-1] != repository:
				offer.Repositories = append(offer.Repositories, repository)
			}
			byVersion[entry.Version] = offer
		}
	}
	return slices.SortedFunc(maps.Values(byVersion), func(a, b Offer) int {
		versionA, _ := parseStrictTag(a.Version, "")
		versionB, _ := parseStrictTag(b.Version, "")
		return cmp.Or(versionA.Compare(versionB), cmp.Compare(a.Version, b.Version))
	})
}

// Releases returns a package's versions, as [Select], [Reconcile] and [Prune] take them.
func (c *Catalog) Releases(name string) []Release {
	var releases []Release
	for _, offer := range c.Offers(name) {
		if offer.Version != "" {
			releases = append(releases, offer.Release)
		}
	}
	return releases
}
