package replay

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks"
)

// renames maps the identity that a resource has in the old upstream to the one in the new.
//
// Replaying onto each release in turn would find these too, but it would also drop an override
// that one release happens to equal, and raise conflicts over values that the last no longer has.
type renames map[regraft.ResourceID]regraft.ResourceID

// findRenames pairs each resource that the target lacks with its successor in every release up to the target.
func (r Runner) findRenames(ctx context.Context, cache *model.Cache, base, target *regraft.Package, through []regraft.Ref) (renames, error) {
	if len(through) == 0 {
		return nil, nil
	}
	first, last := cache.Read(base), cache.Read(target)
	var vanished []*model.Resource
	for _, f := range diff.Compare(first, last, diff.Values()).Resources {
		if old := f.Before.Resource; old != nil && old.IsNamed() && len(last.Find(old.UpstreamID)) == 0 {
			vanished = append(vanished, old)
		}
	}
	if len(vanished) == 0 {
		return nil, nil
	}
	var steps []diff.Pairing
	previous := first
	for _, ref := range through {
		lock, err := r.resolve(ctx, tasks.Upstream{}.At(ref))
		if err != nil {
			return nil, err
		}
		release, err := r.fetch(ctx, lock)
		if err != nil {
			return nil, err
		}
		if next := cache.Read(release); !breaksFile(previous, next) {
			steps, previous = append(steps, diff.PairUpdated(previous, next)), next
		}
	}
	successor, found := diff.Chain(append(steps, diff.PairUpdated(previous, last))...), renames{}
	for _, old := range vanished {
		if next := successor(old); next != nil && next.IsNamed() && len(first.Find(next.UpstreamID)) == 0 {
			found[old.UpstreamID] = next.UpstreamID
		}
	}
	return found, nil
}

// breaksFile reports whether a release has a broken file that its predecessor could read. Such a release is passed over.
func breaksFile(previous, next *model.Package) bool {
	for name := range next.Content.All() {
		if previous.File(name).YAML() != nil && next.File(name).Fault != nil {
			return true
		}
	}
	return false
}

// mark gives each renamed resource the tracking mark of its new identity, by which a merge finds it.
func (r renames) mark(pkg *regraft.Package) (*regraft.Package, error) {
	if len(r) == 0 {
		return pkg, nil
	}
	mentionsOne := func(content string) bool {
		for old := range r {
			if krm.MayMention(content, old.Name) {
				return true
			}
		}
		return false
	}
	return krm.EditDocuments(pkg, mentionsOne, func(_ string, root *yamldoc.Node) *yamldoc.Node {
		if id, isResource := krm.Identity(root); isResource && r[id] != (regraft.ResourceID{}) {
			return krm.SetMarks(root, r[id])
		}
		return root
	})
}
