package model

import (
	"hash/maphash"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/textfile"
)

// MatchFiles says which plain files of old were renamed or moved in next. A plain file holds no named
// resource, since those are matched one by one.
//
// A file that vanished is a very similar one that appeared. Its siblings that stayed compete with it:
// a new overlay that resembles all the old ones is no rename of the one that went.
func MatchFiles(old, next *Package) Moves {
	vanished := old.plainFilesMissingFrom(next)
	if len(vanished) == 0 {
		return nil
	}
	appeared := next.plainFilesMissingFrom(old)
	if len(appeared) == 0 {
		return nil
	}
	olds, moves := append(slices.Clone(vanished), old.siblingsKeptIn(next, vanished)...), Moves{}
	isOneLine := make([]bool, len(vanished))
	for i, filePath := range vanished {
		isOneLine[i] = old.isOneLine(filePath)
	}
	joinClearMatches(old.contentsOf(olds), next.contentsOf(appeared), func(i, j int, share float64) (float64, bool) {
		from, to := olds[i], appeared[j]
		return share, i >= len(vanished) || share >= shareForMove(from, to, isOneLine[i]) && formatOf(from) == formatOf(to)
	}, func(i, j int) {
		if i < len(vanished) {
			moves[olds[i]] = appeared[j]
		}
	})
	return moves
}

// plainFilesMissingFrom leaves out the files of a subpackage that the other package lacks as a whole.
func (p *Package) plainFilesMissingFrom(other *Package) (missing []string) {
	for filePath := range p.Content.All() {
		if _, isShared := other.Content.File(filePath); isShared || krm.IsKptfile(filePath) {
			continue
		}
		dir := p.PackageDir(filePath)
		if (dir == "." || HasKptfile(other.Content, dir)) && !slices.ContainsFunc(p.File(filePath).Documents(), (*Resource).IsNamed) {
			missing = append(missing, filePath)
		}
	}
	return missing
}

// siblingsKeptIn returns the files that both packages have, and that share with one of the given files
// either its name, or its directory and extension.
func (p *Package) siblingsKeptIn(other *Package, paths []string) (siblings []string) {
	family := func(filePath string) string { return path.Dir(filePath) + "/" + path.Ext(filePath) }
	isSibling := map[string]bool{}
	for _, filePath := range paths {
		isSibling[path.Base(filePath)], isSibling[family(filePath)] = true, true
	}
	for filePath := range p.Content.All() {
		if _, isKept := other.Content.File(filePath); isKept && (isSibling[path.Base(filePath)] || isSibling[family(filePath)]) {
			siblings = append(siblings, filePath)
		}
	}
	return siblings
}

// isOneLine reports whether a file is one short line, such as "enabled: false", which unrelated files have in common.
func (p *Package) isOneLine(filePath string) bool {
	const short = 32
	text := strings.TrimSpace(p.textOf(filePath))
	return len(text) <= short && !strings.Contains(text, "\n")
}

// textOf returns a file's decoded text, or its bytes if it is binary.
func (p *Package) textOf(filePath string) string {
	file, _ := p.Content.File(filePath)
	if text, _, isText := textfile.Decode(file.Content); isText {
		return text
	}
	return file.Content
}

func shareForMove(from, to string, isOneLine bool) float64 {
	const withRelatedName = 0.5
	stem := func(filePath string) string { return strings.TrimSuffix(path.Base(filePath), path.Ext(filePath)) }
	if stem(from) != "" && stem(to) != "" && AreRelatedNames(stem(from), stem(to)) {
		return withRelatedName
	}
	if isOneLine {
		return math.Inf(1)
	}
	return renameShare
}

// formatOf is equal for files that are read in the same way.
func formatOf(filePath string) [2]bool {
	return [2]bool{krm.IsStructured(filePath), strings.EqualFold(path.Ext(filePath), ".json")}
}

// contentsOf returns the lines of each file, whatever its indentation and encoding.
func (p *Package) contentsOf(paths []string) []content {
	contents := make([]content, len(paths))
	for i, filePath := range paths {
		lines := map[uint64]bool{}
		for line := range strings.Lines(p.textOf(filePath)) {
			if trimmed := strings.TrimSpace(line); trimmed != "" {
				lines[maphash.String(hashSeed, trimmed)] = true
			}
		}
		contents[i] = content{lines, lines}
	}
	return contents
}
