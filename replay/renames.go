package replay

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// renames maps the identity that a resource has in the old upstream to the one in the new.
//
// Replaying onto each release in turn would find these too, but it would also drop an override
// that one release happens to equal, and raise conflicts over values that the last no longer has.
type renames map[regraft.ResourceID]regraft.ResourceID

// tracerKey is a field that rides on a resource from merge to merge, as a local edit would.
const tracerKey = "regraftTracer"

type renamesKey struct {
	base, target *regraft.Package
	through      string
}

func (b *rebase) followRenames(ctx context.Context, base, target *regraft.Package) (renames, error) {
	if len(b.through) == 0 {
		return nil, nil
	}
	return batch.Once(ctx, renamesKey{base, target, fmt.Sprint(b.through)}, func() (renames, error) {
		before, after := identities(base), identities(target)
		if !hasOthers(before, after) || !hasOthers(after, before) {
			return nil, nil
		}
		var vanished []regraft.ResourceID
		traced, err := editResources(base, nil, func(id regraft.ResourceID, root *yamldoc.Node) *yamldoc.Node {
			if after[id] {
				return root
			}
			vanished = append(vanished, id)
			return root.Set(yamldoc.String(strconv.Itoa(len(vanished)-1)), tracerKey)
		})
		if err != nil {
			return nil, err
		}
		if traced, err = b.stepThrough(ctx, base, target, traced); err != nil {
			return nil, err
		}
		found := renames{}
		_, err = editResources(traced, []string{tracerKey}, func(id regraft.ResourceID, root *yamldoc.Node) *yamldoc.Node {
			if i, err := strconv.Atoi(root.Text(tracerKey)); err == nil && i >= 0 && i < len(vanished) && after[id] && !before[id] {
				found[vanished[i]] = id
			}
			return root
		})
		return found, err
	})
}

// stepThrough updates a copy of base to each release in between, and then to target.
func (b *rebase) stepThrough(ctx context.Context, base, target, traced *regraft.Package) (*regraft.Package, error) {
	var releases []*regraft.Package
	for _, ref := range b.through {
		lock, err := b.runner.resolve(ctx, tasks.Upstream{}.At(ref))
		if err != nil {
			return nil, err
		}
		release, err := b.runner.fetch(ctx, lock)
		if err != nil {
			return nil, err
		}
		releases = append(releases, release)
	}
	for _, release := range append(releases, target) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// A release with a broken file is passed over: nothing of it would reach the result.
		if merged, err := merge.Packages(base, release, traced, merge.OnConflict(merge.TakeUpstream), merge.WithoutMarks()); err == nil {
			base, traced = release, merged.Package
		}
	}
	return traced, nil
}

func identities(pkg *regraft.Package) map[regraft.ResourceID]bool {
	ids := map[regraft.ResourceID]bool{}
	_, _ = editResources(pkg, nil, func(id regraft.ResourceID, root *yamldoc.Node) *yamldoc.Node {
		ids[id] = true
		return root
	})
	return ids
}

func hasOthers(ids, than map[regraft.ResourceID]bool) bool {
	for id := range ids {
		if !than[id] {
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
	var names []string
	for old := range r {
		names = append(names, old.Name)
	}
	return editResources(pkg, names, func(id regraft.ResourceID, root *yamldoc.Node) *yamldoc.Node {
		renamed, ok := r[id]
		if !ok {
			return root
		}
		return krm.SetMarks(root, renamed)
	})
}

// editResources edits the resources in the files that hold one of the given words, or else in all.
// It passes over a file that is not YAML, or that any edit would break.
func editResources(pkg *regraft.Package, words []string, edit func(identity regraft.ResourceID, root *yamldoc.Node) *yamldoc.Node) (*regraft.Package, error) {
	put := map[string]regraft.File{}
	for name, file := range pkg.All() {
		holds := func(word string) bool { return strings.Contains(file.Content, word) }
		if file.Mode == regraft.Symlink || !krm.IsStructured(name) || krm.IsKptfile(name) || words != nil && !slices.ContainsFunc(words, holds) {
			continue
		}
		parsed, err := yamldoc.Parse(name, file.Content)
		if err != nil || krm.IsSealed(parsed) {
			continue
		}
		docs := slices.Clone(parsed.Docs)
		for i, doc := range docs {
			if id, isResource := krm.Identity(doc.Root); isResource {
				docs[i] = doc.WithRoot(edit(id, doc.Root))
			}
		}
		if file.Content, err = parsed.WithDocs(docs).Print(); err != nil {
			return nil, err
		}
		put[name] = file
	}
	return pkg.Edit(put)
}
