package merge_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
)

// owner is a tree of a model, and where it stands.
type owner struct {
	*tree
	at      location
	file    string
	inList  bool // it is in an item of a list whose items have no names
	renamed bool // it, or what holds it, has a new name
}

// ownersIn returns the trees of a model by their ids.
func ownersIn(m modelPackage) map[int]owner {
	owners := map[int]owner{}
	var visit func(parent owner)
	visit = func(parent owner) {
		owners[parent.id] = parent
		for _, t := range parent.children {
			o, name := parent, t.key
			switch o.tree = t; {
			case parent.inList:
			case parent.shape == mapping:
				o.at.path = o.at.path.Key(originalName(name))
			case t.name() != "" && originalName(parent.key) != "ports":
				name = t.name()
				o.at.path = o.at.path.Item("name=" + originalName(name))
			default:
				o.inList = true
			}
			o.renamed = o.renamed || name != originalName(name)
			visit(o)
		}
	}
	for _, doc := range m {
		name := doc.root.name()
		if name == "" {
			name = doc.path
		}
		visit(owner{tree: doc.root, at: location{document: originalName(name)}, file: doc.path, renamed: name != originalName(name)})
	}
	return owners
}

func (t *tree) name() string {
	if metadata := t.child("metadata"); metadata != nil {
		t = metadata
	}
	if name := t.child("name"); name != nil {
		return name.text
	}
	return ""
}

var modelComment = regexp.MustCompile(`# (note \d+)`)

// keyLines returns, for each copy of a comment, its own line, the next line that is no comment, and the next key.
func keyLines(pkg *regraft.Package) map[string][][3]string {
	found := map[string][][3]string{}
	for _, file := range pkg.All() {
		lines := strings.Split(strings.TrimPrefix(file.Content, "\ufeff"), "\n")
		for i, line := range lines {
			for _, match := range modelComment.FindAllStringSubmatch(line, -1) {
				next := i + 1 + slices.IndexFunc(lines[i+1:], func(l string) bool { return !strings.HasPrefix(strings.TrimSpace(l), "#") })
				found[match[1]] = append(found[match[1]], [3]string{line, lines[next], nextKey(lines[i+1:])})
			}
		}
	}
	return found
}

func nextKey(lines []string) string {
	for _, line := range lines {
		if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			key, _, _ := strings.Cut(text, ":")
			return key
		}
	}
	return ""
}

// commentsSurvive wants each comment that no side removed once and beside its key, and no other.
func (t trial) commentsSurvive(o outcome) {
	owners := sides[map[int]owner]{ownersIn(t.models.base), ownersIn(t.models.upstream), ownersIn(t.models.local)}
	written := sides[map[string][][3]string]{keyLines(t.base), keyLines(t.upstream), keyLines(t.local)}
	result, checked := keyLines(o.bare), map[string]bool{}
	copied, expanded := t.unfollowedRenames(o), t.expandedAliases(o)
	for _, side := range []map[int]owner{owners.local, owners.upstream} {
		for id, own := range side {
			c := commentCase{
				owners: sides[owner]{owners.base[id], owners.upstream[id], owners.local[id]},
				own:    own, written: written,
			}
			c.isConflict = anyContains(o.conflicts, own.at)
			// An item with no name that both sides added, and that differs, is two items.
			c.isCopied = anyContains(copied, own.at) ||
				own.inList && c.owners.base.tree == nil && t.readings.upstream.differsAt(t.readings.local, own.at)
			c.isUnclear = c.owners.upstream.renamed || c.owners.local.renamed || anyContains(expanded, own.at) ||
				own.inList && !slices.Equal(t.readings.upstream.order[own.at], t.readings.local.order[own.at])
			for place, comments := range own.comments {
				for _, comment := range comments {
					if !checked[comment] && written.upstream[comment] != nil || written.local[comment] != nil {
						checked[comment] = true
						t.checkComment(o, c, place, comment, result[comment])
					}
				}
			}
		}
	}
}

// commentCase is what decides the fate of the comments of one tree.
type commentCase struct {
	own     owner
	owners  sides[owner]
	written sides[map[string][][3]string]
	// isUnclear says that the merge need not see the sides' trees as one: there is a rename, or a changed item with no name.
	isConflict, isCopied, isUnclear bool
}

// removedBy reports whether a side lacks the comment that base has.
func (c commentCase) removedBy(side map[string][][3]string, comment string) bool {
	return c.written.base[comment] != nil && side[comment] == nil
}

// isContested reports whether both sides changed the same comment, so that local's version stays.
func (c commentCase) isContested(place int, own string) bool {
	if place == beside && c.owners.local.tree != nil && c.owners.upstream.tree != nil {
		isNew := func(comment string) bool { return c.written.base[comment] == nil && c.written.local[comment] != nil }
		if slices.ContainsFunc(c.owners.local.comments[beside], isNew) {
			return true
		}
	}
	for comment, lines := range c.written.base {
		// Comments with no key between them are one text, whichever tree the model gives them to.
		if c.removedBy(c.written.upstream, comment) && c.removedBy(c.written.local, comment) && c.isNear(comment, own, lines[0][2]) {
			return true
		}
	}
	return false
}

// isNear reports whether a comment of base, above the given key, is of the same tree or text as own.
func (c commentCase) isNear(comment, own, key string) bool {
	for _, lines := range slices.Concat(c.written.base[own], c.written.upstream[own]) {
		if lines[2] == key {
			return true
		}
	}
	return c.owners.base.tree != nil && slices.Contains(slices.Concat(c.owners.base.comments[:]...), comment)
}

func (t trial) checkComment(o outcome, c commentCase, place int, comment string, got [][3]string) {
	inUpstream, inLocal := c.written.upstream[comment] != nil, c.written.local[comment] != nil
	everywhere := c.owners.upstream.tree != nil && c.owners.local.tree != nil
	switch {
	case len(got) > 1 && !c.isCopied && !c.isConflict:
		t.Errorf("%q is there %d times", comment, len(got))
	case c.removedBy(c.written.upstream, comment) || c.removedBy(c.written.local, comment):
		if len(got) > 0 && !c.isConflict && !c.isUnclear && !c.isCopied && (!inLocal || !c.isContested(place, comment)) {
			t.Errorf("%q was removed by one side, and is still there", comment)
		}
	case len(got) == 0 && inLocal:
		isDeleted := t.isRenamedOrGone(location{document: c.own.at.document}, t.readings.upstream)
		warned := slices.ContainsFunc(o.Warnings, func(w string) bool { return strings.HasPrefix(w, c.own.file+": upstream deleted ") })
		if !warned || !isDeleted {
			t.Errorf("local's %q is gone", comment)
		}
	case len(got) == 0 && inUpstream:
		_, arrives := o.names[c.own.at]
		isNew := c.owners.base.tree == nil && c.owners.local.tree == nil && arrives && !c.own.inList
		if place == below && everywhere && len(c.owners.local.children) == 0 && len(c.own.children) > 0 {
			return // it closes a collection that local has replaced
		}
		if (everywhere || isNew) && !c.isConflict && !c.isUnclear && !c.isContested(place, comment) {
			t.Errorf("upstream's %q is gone", comment)
		}
	case (place == above || place == beside) && c.own.key != "" && everywhere && !c.isUnclear && !c.isConflict:
		if line := got[0][beside-place]; !strings.Contains(line, c.own.key+":") {
			t.Errorf("%q is not beside %s, but %q", comment, c.own.key, line)
		}
	}
}

// noWorseThanGit wants git's bytes wherever its merge is clean, has the same values, has no comment twice
// and none in the wrong resource.
func (t trial) noWorseThanGit(o outcome) {
	plain := func(s style) style { return style{indent: s.indent, dashIndent: s.dashIndent, crlf: s.crlf} }
	if plain(t.styles.base) != plain(t.styles.upstream) || plain(t.styles.base) != plain(t.styles.local) {
		return // git's result would mix styles
	}
	base, upstream, local := t.base.Map(), t.upstream.Map(), t.styles.local.spell(t.models.local).Map()
	for path, got := range o.bare.Map() {
		b, u, l := base[path], upstream[path], local[path]
		if b == "" || u == "" || l == "" || b == u || b == l || t.hasMovedDocument(path) {
			continue
		}
		if want, isClean := t.mergeWithGit(b, u, l); isClean && want != got && sameValues(want, got) &&
			!doublesComment(want) && !misplacesComment(want, u, l) {
			t.Errorf("%s differs from git's merge (-git +ours):\n%s", path, cmp.Diff(want, got))
		}
	}
}

func doublesComment(content string) bool {
	comments := modelComment.FindAllString(content, -1)
	slices.Sort(comments)
	return len(slices.Compact(slices.Clone(comments))) < len(comments)
}

// misplacesComment reports whether a comment stands between the keys of a resource that has it on neither side.
func misplacesComment(merged, upstream, local string) bool {
	type place struct{ resource, comment string }
	placesIn := func(content string, text func(document string) string) (places []place) {
		for document := range strings.SplitSeq(content, "\n---") {
			roots, _ := decodeAll(document)
			for _, root := range roots {
				for _, comment := range modelComment.FindAllString(text(document), -1) {
					places = append(places, place{originalName(nameOf(root)), comment})
				}
			}
		}
		return places
	}
	written := placesIn(upstream+"\n---\n"+strings.TrimPrefix(local, "\ufeff"), func(document string) string { return document })
	return slices.ContainsFunc(placesIn(merged, betweenKeys.FindString), func(p place) bool { return !slices.Contains(written, p) })
}

var betweenKeys = regexp.MustCompile(`(?s)\w: .*\w: `)

// hasMovedDocument reports whether a document of the file is elsewhere on some side, where git does not look.
func (t trial) hasMovedDocument(path string) bool {
	all := slices.Concat(t.models.base, t.models.upstream, t.models.local)
	return slices.ContainsFunc(all, func(doc modelDocument) bool {
		return doc.path == path && slices.ContainsFunc(all, func(other modelDocument) bool {
			return other.root.id == doc.root.id && other.path != path
		})
	})
}

func (t trial) mergeWithGit(base, upstream, local string) (merged string, isClean bool) {
	git := exec.Command("git", "merge-file", "-p", "local", "base", "upstream")
	git.Dir = t.TempDir()
	for name, content := range map[string]string{"base": base, "upstream": upstream, "local": local} {
		if err := os.WriteFile(filepath.Join(git.Dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	output, err := git.Output()
	if len(output) == 0 && err != nil {
		t.Fatal(err)
	}
	return string(output), err == nil
}

func sameValues(a, b string) bool {
	var values [2][]any
	for i, content := range []string{a, b} {
		documents, err := decodeAll(content)
		for _, document := range documents {
			var value any
			if document.Decode(&value) != nil {
				return false
			}
			values[i] = append(values[i], value)
		}
		if err != nil {
			return false
		}
	}
	return cmp.Equal(values[0], values[1])
}
