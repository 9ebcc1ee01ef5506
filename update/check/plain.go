package check

import (
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/chartvalues"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/krmignore"
	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/kustomize"
	"github.com/regraft/regraft/internal/model"
)

// plainScope returns the resources as they are written. Most files do not change in an update, and one
// of those is parsed only if it mentions something that did.
func (r *run) plainScope(after manifests) *scope {
	before := newManifests(r.before, kustomize.Roots(r.before))
	olds, news := before.objectsIn(r.changed), after.objectsIn(r.changed)
	changed := r.newScope(olds, news)
	words := changed.affectedWords()
	if len(words) == 0 {
		return changed
	}
	others := r.unchangedFilesMentioning(words)
	// A selector with expressions need not spell any label of what it selects.
	if slices.ContainsFunc(slices.Concat(news, after.objectsIn(others)), selectsByExpression) {
		others = r.unchangedFilesMentioning([]string{""})
	}
	return r.newScope(append(olds, before.objectsIn(others)...), append(news, after.objectsIn(others)...))
}

func (r *run) unchangedFilesMentioning(words []string) (files []string) {
	// Searching for many words costs more than parsing does.
	const manyWords = 64
	for name, file := range r.after.Content.All() {
		mentions := func(word string) bool { return krm.MayMention(file.Content, word) }
		if _, isChanged := slices.BinarySearch(r.changed, name); !isChanged && (len(words) > manyWords || slices.ContainsFunc(words, mentions)) {
			files = append(files, name)
		}
	}
	return files
}

// affectedWords returns words of which a file must hold one, if the changes in the scope can matter to it or it to them.
func (s *scope) affectedWords() (words []string) {
	add := func(old, next *object) {
		if old.value().Equal(next.value()) {
			return
		}
		words = slices.Concat(words, referenceWords(old, next), selectorWords(old, next))
		for _, o := range []*object{old, next} {
			if o != nil && o.is(kubeschema.DefinitionKind) {
				words = append(words, o.value().Text("spec", "names", "kind"))
			}
		}
	}
	for _, old := range s.before.objects {
		add(old, old.partner)
	}
	for _, next := range s.after.objects {
		if next.partner == nil {
			add(nil, next)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// manifests tells the files of a package that hold whole resources from patches, templates and ignored files.
type manifests struct {
	pkg      *model.Package
	roles    map[string]kustomize.Role
	isHidden func(file string) bool
}

func newManifests(pkg *model.Package, trees []*kustomize.Tree) manifests {
	m := manifests{pkg: pkg, roles: map[string]kustomize.Role{}, isHidden: krmignore.Hidden(pkg.Content)}
	for _, tree := range trees {
		for name, role := range tree.Files {
			m.roles[name] = max(m.roles[name], role)
		}
	}
	return m
}

func (m manifests) has(name string) bool {
	role := m.roles[name]
	isApplied := role == kustomize.Manifest || role == 0 && !m.isHidden(name)
	return krm.IsStructured(name) && !krm.IsKptfile(name) && isApplied && !m.isTemplate(name)
}

func (m manifests) objectsIn(files []string) (objects []*object) {
	for _, name := range files {
		if !m.has(name) {
			continue
		}
		for _, resource := range m.pkg.File(name).Resources() {
			if o := newObject(resource.Value(), resource, name); o != nil {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

func (m manifests) isTemplate(name string) bool {
	for dir := path.Dir(name); strings.Contains(dir, "templates"); dir = path.Dir(dir) {
		if _, isChart := m.pkg.Content.File(path.Join(path.Dir(dir), chartvalues.ChartFile)); isChart && path.Base(dir) == "templates" {
			return true
		}
	}
	return false
}
