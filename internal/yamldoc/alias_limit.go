package yamldoc

import (
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlfault"
)

// CheckPackageAliases refuses the files of a package if their aliases together stand for too much, although
// those of each file do not. A nil file counts as empty.
func CheckPackageAliases(files []*File) error {
	var (
		total, largest yamlfault.Expansion
		blamed         string
		size           int
	)
	for _, file := range files {
		if file == nil {
			continue
		}
		var own yamlfault.Expansion
		for _, doc := range file.Docs {
			own = own.Plus(doc.aliases)
		}
		if own.Exceeds(largest) {
			largest, blamed = own, file.Path
		}
		if own != (yamlfault.Expansion{}) {
			total, size = total.Plus(own), size+len(file.content)
		}
	}
	if err := total.CheckPackage(size); err != nil {
		return &regraft.FileError{Path: blamed, Err: err}
	}
	return nil
}

// MayHaveAliases reports false for most texts that have none, and parses nothing: an alias starts as its anchor does.
func MayHaveAliases(content string) bool {
	var startsAnchor [256]bool
	hasAnchor := false
	for _, rest, _ := strings.Cut(content, "&"); rest != ""; _, rest, _ = strings.Cut(rest, "&") {
		if rest[0] != ' ' && rest[0] != '\n' {
			startsAnchor[rest[0]], hasAnchor = true, true
		}
	}
	if !hasAnchor {
		return false
	}
	for _, rest, _ := strings.Cut(content, "*"); rest != ""; _, rest, _ = strings.Cut(rest, "*") {
		if startsAnchor[rest[0]] {
			return true
		}
	}
	return false
}
