package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
)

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
		locals := namesakesOf(added, m.local)
		isMatched := slices.ContainsFunc(locals, func(local *model.Resource) bool { return standAlike(added, local) })
		if len(locals) > 0 && !isMatched && len(namesakesOf(added, m.base)) == 0 {
			rivals = append(rivals, track{upstream: added, local: locals[0]})
		}
	}
	return rivals
}

// namesakesOf returns the documents and items of a package that have a resource's name, in the same subpackage.
func namesakesOf(r *model.Resource, pkg *model.Package) []*model.Resource {
	if !r.IsNamed() {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(pkg.Find(r.OwnID), pkg.FindItems(r.OwnID)), func(found *model.Resource) bool {
		return found.OwnID != r.OwnID || pkg.PackageDir(found.Path) != r.Package.PackageDir(r.Path)
	})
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
