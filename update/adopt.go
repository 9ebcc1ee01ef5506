package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Adopt gives a package that was copied by hand its upstream, its lock and its tracking marks, and a
// Kptfile if it has none. It changes nothing else. If ref has no version, the release that is closest
// to the package is taken, and of equally close ones the oldest. [Result.Edits] says how close it is.
func (e *Engine) Adopt(ctx context.Context, rev Revision, ref regraft.Ref, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	if rev.Content.Len() == 0 {
		return nil, errors.New("there are no files to adopt; name the directory that holds the copy, or get a new one")
	}
	own, err := downstream.WithoutInventories(rev.Content)
	if err != nil {
		return nil, err
	}
	if _, err := own.Kptfile(); err != nil && !errors.Is(err, regraft.ErrNoKptfile) {
		return nil, err
	}
	best, err := e.closestRelease(ctx, own, ref)
	if err != nil {
		return nil, err
	}
	res := &Result{Before: rev.Content, From: lockOf(rev.Content), To: best.Lock, Edits: best.edits}
	if res.Package, err = markAsCopyOf(rev.Content, best); err != nil {
		return nil, err
	}
	if _, exists := res.Package.File(regraft.KptfileName); !exists {
		if res.Package, err = downstream.WithBlankKptfile(res.Package, ".", path.Base(cmp.Or(rev.Package, downstream.DefaultName(ref)))); err != nil {
			return nil, err
		}
	}
	res.Package, err = krm.EditKptfile(res.Package, ".", func(root *yamldoc.Node) *yamldoc.Node {
		return downstream.SetText(krm.SetUpstream(root, best.ref, best.Lock), cmp.Or(root.Text("upstream", "updateStrategy"), defaultStrategyName), "upstream", "updateStrategy")
	})
	if err != nil {
		return nil, err
	}
	if !res.From.IsZero() && !isSameContent(res.From, res.To) {
		res.Warnings = append(res.Warnings, fmt.Sprintf("the package was locked to %s; what differs from %s now counts as a local edit", res.From.Ref, res.To.Ref))
	}
	h, err := e.appendEditTask(ctx, rev, res.Package, rendered{combined: combined{content: res.Package}})
	if err != nil {
		return nil, err
	}
	res.Tasks, res.Warnings = h.tasks, append(res.Warnings, h.warnings...)
	return res, nil
}

// candidate is a release that a copy may have been taken from.
type candidate struct {
	Snapshot
	ref   regraft.Ref
	edits []regraft.Change
	// values and lines count what differs. Lines break a tie, since they see comments too.
	values, lines int
}

func (e *Engine) closestRelease(ctx context.Context, content *regraft.Package, ref regraft.Ref) (best *candidate, err error) {
	versions := []string{ref.Version}
	if ref.Version == "" {
		if versions, err = e.adoptableVersions(ctx, ref); err != nil {
			return nil, err
		}
	}
	pins, err := subpackagesOf(content)
	if err != nil {
		return nil, err
	}
	if content, err = krm.Unmark(content); err != nil {
		return nil, err
	}
	for _, ref.Version = range versions {
		var c *candidate
		switch c, err = e.compare(ctx, content, pins, ref); {
		case errors.Is(err, regraft.ErrNotFound): // a tag of the whole repository need not hold this package
		case err != nil:
			return nil, err
		case best == nil || cmp.Or(c.values-best.values, c.lines-best.lines) < 0:
			best = c
		}
	}
	if best == nil {
		return nil, err
	}
	return best, nil
}

// adoptableVersions returns the releases, or else all tags, or else the default branch.
func (e *Engine) adoptableVersions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	versions, err := e.releases(ctx, ref)
	if err == nil && len(versions) == 0 {
		versions, err = e.source.Versions(ctx, ref)
		versions = append(slices.Sorted(slices.Values(versions)), "")
	}
	return versions, err
}

func (e *Engine) compare(ctx context.Context, content *regraft.Package, pins subpackageUpstreams, ref regraft.Ref) (*candidate, error) {
	ref, lock, err := e.resolveTarget(ctx, ref, regraft.Lock{})
	if err != nil {
		return nil, err
	}
	c := &candidate{ref: ref}
	if c.Snapshot, err = (snapshotLoader{engine: e, isBase: true, subpackages: pins}).loadCached(ctx, lock); err != nil {
		return nil, err
	}
	if !model.HasKptfile(content, ".") {
		kptfile, _ := c.Content.File(regraft.KptfileName)
		if content, err = content.Edit(map[string]regraft.File{regraft.KptfileName: kptfile}); err != nil {
			return nil, err
		}
	}
	c.edits = editsBetween(c.Content, content)
	for _, edit := range c.edits {
		c.values += 1 + max(strings.Count(edit.Base.Text, "\n"), strings.Count(edit.Upstream.Text, "\n"))
	}
	for name, file := range c.Content.All() {
		copied, _ := content.File(name)
		for _, hunk := range textmerge.Diff(textmerge.Lines(file.Content), textmerge.Lines(copied.Content)) {
			c.lines += hunk.Old.Len() + hunk.New.Len()
		}
	}
	return c, nil
}

// markAsCopyOf marks each resource that stands for one of a release's, under whatever name.
func markAsCopyOf(content *regraft.Package, release *candidate) (*regraft.Package, error) {
	type placed struct {
		file string
		id   regraft.ResourceID
	}
	// A merge has found the renames, and names a resource as the copy does.
	formerly := map[placed]regraft.ResourceID{}
	for _, edit := range release.edits {
		at := placed{edit.File, edit.Resource}
		was := cmp.Or(formerly[at], edit.Resource)
		switch edit.Path {
		case "metadata.name":
			was.Name = scalarOf(edit.Base)
		case "metadata.namespace":
			was.Namespace = scalarOf(edit.Base)
		}
		formerly[at] = was
	}
	identities := map[regraft.ResourceID]regraft.ResourceID{}
	_, err := krm.EditDocuments(release.Content, nil, func(_ string, root *yamldoc.Node) *yamldoc.Node {
		if own, isResource := krm.ID(root); isResource {
			identities[krm.Normalize(own)] = own
			if _, marks := krm.TakeMarks(root); !marks.IsZero() {
				identities[krm.Normalize(own)] = marks.Identity(own)
			}
		}
		return root
	})
	if err != nil {
		return nil, err
	}
	return krm.EditDocuments(content, nil, func(file string, root *yamldoc.Node) *yamldoc.Node {
		own, _ := krm.ID(root)
		if id, isCopy := identities[krm.Normalize(cmp.Or(formerly[placed{file, own}], own))]; isCopy {
			if _, marks := krm.TakeMarks(root); marks.IsZero() {
				return krm.SetMarks(root, id)
			}
		}
		return root
	})
}

// scalarOf reads a value as a report spells it.
func scalarOf(value regraft.Value) string { return strings.Trim(value.Text, `"'`) }
