package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/yamldoc"
)

// runAcrossLists is [merger.run], but a resource that both sides added is there once even if a List holds it.
// The merge matches documents, and would not see that an item is the same resource as one outside its List.
func (m *merger) runAcrossLists() (*regraft.Package, error) {
	rivals := m.findRivalAdditions()
	if len(rivals) == 0 {
		return m.run()
	}
	var dropped sides[[]*model.Resource]
	for _, t := range rivals {
		if m.decideRivalAddition(t) == regraft.Local {
			dropped.upstream = append(dropped.upstream, t.upstream)
		} else {
			dropped.local = append(dropped.local, t.local)
		}
	}
	upstream, err := m.withoutResources(m.upstream, dropped.upstream)
	if err != nil {
		return nil, err
	}
	local, err := m.withoutResources(m.local, dropped.local)
	if err != nil {
		return nil, err
	}
	inner := prepare(m.base, m.options.Cache.Read(upstream, m.upstream), nil, m.options).newMerger(local, m.options)
	inner.report = m.report
	merged, err := inner.run()
	m.report = inner.report
	return merged, err
}

// findAdditions returns the resources, items of Lists included, that upstream has once and base lacks.
func (p *Prepared) findAdditions() (added []*model.Resource) {
	type identity struct {
		dir string
		id  regraft.ResourceID
	}
	identify := func(r *model.Resource) identity { return identity{r.Package.PackageDir(r.Path), r.OwnID} }
	parallel.Compute(len(p.changed), func(i int) {
		p.base.File(p.changed[i])
		p.upstream.File(p.changed[i])
	})
	count := map[identity]int{}
	for _, path := range p.changed {
		for _, r := range p.base.File(path).Resources() {
			count[identify(r)]++
		}
		for _, r := range p.upstream.File(path).Resources() {
			count[identify(r)]++
			added = append(added, r)
		}
	}
	return slices.DeleteFunc(added, func(r *model.Resource) bool { return !r.IsNamed() || count[identify(r)] > 1 })
}

// findRivalAdditions pairs upstream's additions with local's, where a List keeps the two from being matched.
func (m *merger) findRivalAdditions() (rivals []track) {
	for _, added := range m.additions() {
		if added.List == nil && len(m.local.FindItems(added.OwnID)) == 0 {
			continue
		}
		namesakes := func(pkg *model.Package) []*model.Resource {
			return slices.DeleteFunc(slices.Concat(pkg.Find(added.OwnID), pkg.FindItems(added.OwnID)), func(r *model.Resource) bool {
				return r.OwnID != added.OwnID || pkg.PackageDir(r.Path) != m.upstream.PackageDir(added.Path)
			})
		}
		locals := namesakes(m.local)
		isMatched := slices.ContainsFunc(locals, func(local *model.Resource) bool { return standAlike(added, local) })
		if len(locals) > 0 && !isMatched && len(namesakes(m.base)) == 0 {
			rivals = append(rivals, track{upstream: added, local: locals[0]})
		}
	}
	return rivals
}

// standAlike reports whether both resources are documents, or both are items of the same List of one file.
func standAlike(a, b *model.Resource) bool {
	if a.List == nil || b.List == nil {
		return a.List == b.List
	}
	listsBefore := func(item *model.Resource) (count int) {
		for _, document := range item.Package.File(item.Path).Documents()[:item.Index] {
			if document.Items() != nil {
				count++
			}
		}
		return count
	}
	return a.Path == b.Path && listsBefore(a) == listsBefore(b)
}

// decideRivalAddition returns the side whose resource stays. Equal ones are no conflict.
func (m *merger) decideRivalAddition(t track) regraft.Side {
	v := nodes{upstream: t.upstream.Value(), local: t.local.Value()}
	if v.upstream.Equal(v.local) {
		return regraft.Local
	}
	d := &document{merger: m, track: t, path: t.local.Path}
	return d.decideConflict(nil, regraft.Exclusive, v)
}

// withoutResources returns a side's content less some resources. A file or a new List that had no others goes too.
func (m *merger) withoutResources(pkg *model.Package, resources []*model.Resource) (*regraft.Package, error) {
	isDropped, files := map[*model.Resource]bool{}, map[string]*model.File{}
	for _, r := range resources {
		isDropped[r], files[r.Path] = true, pkg.File(r.Path)
	}
	put, remove := map[string]regraft.File{}, []string(nil)
	for path, file := range files {
		var docs []*yamldoc.Doc
		for _, document := range file.Documents() {
			doc := withoutItems(document, isDropped)
			isEmptied := doc != document.Doc && doc.Root.Get("items").IsEmpty()
			if !isDropped[document] && (!isEmptied || m.base.File(path) != nil) {
				docs = append(docs, doc)
			}
		}
		if len(docs) == 0 {
			remove = append(remove, path)
			continue
		}
		content, err := file.YAML().WithDocs(docs).Print()
		if err != nil {
			return nil, err
		}
		put[path] = regraft.File{Content: content, Mode: file.Mode}
	}
	return pkg.Content.Edit(put, remove...)
}

func withoutItems(document *model.Resource, isDropped map[*model.Resource]bool) *yamldoc.Doc {
	doc := document.Doc
	for i, item := range slices.Backward(document.Items()) {
		if isDropped[item] {
			items, _ := doc.Root.Get("items").Cut(i)
			doc = doc.WithRoot(doc.Root.Set(items, "items"))
		}
	}
	return doc
}
