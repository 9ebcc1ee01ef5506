package fnimage

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft"
)

// cutPrefix returns what follows a mirror's prefix in an image name, if the prefix ends where a part of the name does.
func cutPrefix(image, prefix string) (rest string, ok bool) {
	prefix = strings.TrimSuffix(prefix, "/")
	rest, ok = strings.CutPrefix(image, prefix)
	// After a registry alone, a colon starts a port and not a tag.
	mayEnd := strings.Contains(prefix, "/") && (rest == "" || rest[0] == ':' || rest[0] == '@')
	return rest, ok && prefix != "" && (strings.HasPrefix(rest, "/") || mayEnd)
}

// Originals returns the image, followed by each image that it is a copy of according to the mirrors.
func (i Image) Originals(mirrors []regraft.Mirror) []Image {
	images := []Image{i}
	for _, mirror := range mirrors {
		if rest, ok := cutPrefix(i.Repository, mirror.To); ok {
			images = append(images, Image{strings.TrimSuffix(mirror.From, "/") + rest, i.Tag, i.Digest})
		}
	}
	return images
}

// fullNames returns the ways to write an image with its registry. A name without one is on Docker Hub,
// or, in a pipeline, in the public catalog of functions.
func fullNames(image string) []string {
	first, _, hasPath := strings.Cut(image, "/")
	switch {
	case !hasPath:
		return []string{"docker.io/library/" + image, "docker.io/" + image, catalog + image, formerCatalog + image}
	case !strings.ContainsAny(first, ".:") && first != "localhost":
		return []string{image, "docker.io/" + image}
	}
	return []string{image}
}

// Copies returns the names that the mirrors give an image, those of the longest From first.
func Copies(mirrors []regraft.Mirror, image string) (names []string) {
	mirrors = slices.Clone(mirrors)
	slices.SortStableFunc(mirrors, func(a, b regraft.Mirror) int { return len(b.From) - len(a.From) })
	for _, mirror := range mirrors {
		for _, name := range fullNames(image) {
			if rest, ok := cutPrefix(name, mirror.From); ok {
				names = append(names, strings.TrimSuffix(mirror.To, "/")+rest)
			}
		}
	}
	return names
}

// imageLike matches the words of a text that could be image names, as in --sidecar=example.com/proxy:v1.
var imageLike = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w][\w.:/@-]*`) })

// MoveLikeLocal returns base and upstream with their images where local has moved base's, so that a merge no
// longer sees the move as local's edit. It reports false if local moved no image to a mirror, or if upstream
// replaced a moved image with one that no mirror holds.
func MoveLikeLocal(mirrors []regraft.Mirror, base, upstream, local string) (movedBase, movedUpstream string, ok bool) {
	// moved leads from each repository that local moved to its name on the mirror.
	moved, inLocal, inUpstream := map[string]string{}, repositories(local), repositories(upstream)
	for repository := range repositories(base) {
		names := Copies(mirrors, repository)
		if at := slices.IndexFunc(names, func(name string) bool { return inLocal[name] }); at >= 0 && !inLocal[repository] {
			moved[repository] = names[at]
		}
	}
	if len(moved) == 0 {
		return "", "", false
	}
	movedBase = replaceRepositories(base, moved)
	for repository := range moved {
		if inUpstream[repository] {
			continue
		}
		// Upstream has another image in its place. Only a value that is one image says which.
		renamed := Parse(upstream).Repository
		names := Copies(mirrors, renamed)
		if len(names) == 0 || imageLike().FindString(upstream) != upstream || !strings.ContainsAny(upstream, "/:") {
			return "", "", false
		}
		return movedBase, replaceRepositories(upstream, map[string]string{renamed: names[0]}), true
	}
	return movedBase, replaceRepositories(upstream, moved), true
}

func repositories(text string) map[string]bool {
	found := map[string]bool{}
	for _, word := range imageLike().FindAllString(text, -1) {
		found[Parse(word).Repository] = true
	}
	return found
}

func replaceRepositories(text string, names map[string]string) string {
	return imageLike().ReplaceAllStringFunc(text, func(word string) string {
		repository := Parse(word).Repository
		if name, ok := names[repository]; ok {
			return name + word[len(repository):]
		}
		return word
	})
}
