package merge

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
)

// A subpackage is deleted or kept as a whole, since its resources depend on its Kptfile's pipeline. If one side
// deleted it and the other changed it, there is one conflict, which names the resources that were changed.

// deletion is a subpackage that one side deleted and the other still has.
type deletion struct {
	dir  string
	kind regraft.ConflictKind
}

func (d deletion) holds(r *model.Resource) bool { return r != nil && model.IsBelow(r.Path, d.dir) }

// findDeletions returns the outermost deleted subpackages. A side that removed only the Kptfile
// has made the subpackage a plain directory, and deleted nothing else.
func (m *merger) findDeletions() (deletions []deletion) {
	for _, original := range m.subpackages {
		dir := m.moves.Path(original)
		inLocal, inUpstream := model.HasKptfile(m.local.Content, dir), model.HasKptfile(m.upstream.Content, dir)
		if inLocal == inUpstream || isInDeletion(deletions, dir) {
			continue
		}
		if inLocal {
			deletions = append(deletions, deletion{dir, regraft.DeletedUpstream})
		} else if !m.keepsResourceFiles(m.local, dir) {
			deletions = append(deletions, deletion{dir, regraft.DeletedLocally})
		}
	}
	return deletions
}

func isInDeletion(deletions []deletion, filePath string) bool {
	return slices.ContainsFunc(deletions, func(d deletion) bool { return model.IsBelow(filePath, d.dir) })
}

// keepsResourceFiles reports whether a side still has any of base's YAML or JSON files in dir.
func (m *merger) keepsResourceFiles(side *model.Package, dir string) bool {
	return slices.ContainsFunc(filesBelow(m.base, dir), func(name string) bool { return krm.IsStructured(name) && side.File(name) != nil })
}

func filesBelow(pkg *model.Package, dir string) (names []string) {
	for name := range pkg.Content.Sub(dir).All() {
		names = append(names, path.Join(dir, name))
	}
	return names
}

// deletionMerge decides one deletion, and edits what the merge has left to do.
type deletionMerge struct {
	*merger
	deletion
	tracks []track
	// structured lists the files that are put together from tracks, and plain the subpackage's other changed files.
	structured, plain []string
}

// mergeDeletions returns the tracks and the structured files that remain to be merged. It merges
// the plain files of the deleted subpackages itself.
func (m *merger) mergeDeletions(deletions []deletion, tracks []track, structured []string) ([]track, []string, error) {
	var faults []error
	for _, deleted := range deletions {
		d := &deletionMerge{merger: m, deletion: deleted, tracks: tracks, structured: structured}
		for _, name := range m.changed {
			if model.IsBelow(name, d.dir) && !mergesByStructure(m.filesAt(name)) {
				d.plain = append(d.plain, name)
			}
		}
		if d.kind == regraft.DeletedLocally {
			d.mergeLocalDeletion()
		} else {
			d.mergeUpstreamDeletion()
		}
		for _, name := range d.plain {
			faults = append(faults, m.mergePlainFile(name, m.filesAt(name)))
		}
		tracks, structured = d.tracks, d.structured
	}
	return tracks, structured, errors.Join(faults...)
}

func (d *deletionMerge) mergeLocalDeletion() {
	// A resource that local took out of the subpackage before deleting it merges as usual.
	wouldArrive := func(t track) bool {
		isMovedIn := t.base != nil && t.local != nil && !d.holds(t.base) && t.local.Path == t.base.Path
		return d.holds(t.upstream) && (t.local == nil || isMovedIn)
	}
	isMissing := func(name string) bool { return d.local.File(name) == nil }
	var changed changedItems
	for _, t := range d.tracks {
		if wouldArrive(t) && (t.local != nil || !t.base.Value().Equal(t.upstream.Value())) {
			changed.addResource(t.upstream)
		}
	}
	for _, name := range d.plain {
		if f := d.filesAt(name); f.local == nil && f.upstream != nil && !sameContent(f.base, f.upstream) {
			changed.addFile(name, f.upstream)
		}
	}
	d.plain = slices.DeleteFunc(d.plain, isMissing)
	if len(changed.names) == 0 || d.decideDeletion(changed) == regraft.Local {
		d.tracks = slices.DeleteFunc(d.tracks, wouldArrive)
		return
	}
	d.restoreSubpackage()
}

// restoreSubpackage makes all of upstream's subpackage arrive, as if it were new.
func (d *deletionMerge) restoreSubpackage() {
	for i, t := range d.tracks {
		if d.holds(t.upstream) && t.local == nil {
			d.tracks[i].base = nil
		}
	}
	for _, name := range filesBelow(d.upstream, d.dir) {
		switch f := d.filesAt(name); {
		case f.local != nil:
		case !mergesByStructure(f):
			d.mergeWholeFile(name, sides[*model.File]{upstream: f.upstream})
		case !d.isChanged[name]:
			d.structured = append(d.structured, name)
			for _, r := range f.upstream.Documents() {
				if !d.isMovedLocally(r) {
					d.tracks = append(d.tracks, track{upstream: r})
				}
			}
		}
	}
}

// isMovedLocally reports whether local has a resource in a file where base does not.
func (d *deletionMerge) isMovedLocally(r *model.Resource) bool {
	return r.IsNamed() && slices.ContainsFunc(d.local.Find(r.UpstreamID), func(local *model.Resource) bool {
		return !slices.ContainsFunc(d.base.Find(r.UpstreamID), func(base *model.Resource) bool { return base.Path == local.Path })
	})
}

func (d *deletionMerge) mergeUpstreamDeletion() {
	isDeleted := func(t track) bool { return d.holds(t.local) && t.upstream == nil }
	isLeaving := func(t track) bool { return d.holds(t.local) && !d.holds(t.upstream) }
	var edited changedItems
	for _, t := range d.tracks {
		if isDeleted(t) && !withoutEmptyAnnotations(t.base.Value()).Equal(withoutEmptyAnnotations(t.local.Value())) {
			edited.addResource(t.local)
		}
	}
	ownResources, plainFiles := d.findOrphans()
	for _, r := range ownResources {
		edited.addResource(r)
	}
	for _, name := range plainFiles {
		if f := d.filesAt(name); !sameContent(f.base, f.local) {
			edited.addFile(name, f.local)
		}
	}
	if len(edited.names) == 0 {
		return
	}
	for _, t := range d.tracks {
		if isLeaving(t) && t.local.IsNamed() {
			edited.others = append(edited.others, nameOf(t.local))
		}
	}
	d.plain = slices.DeleteFunc(d.plain, func(name string) bool { return d.upstream.File(name) == nil })
	if d.decideDeletion(edited) == regraft.Local {
		d.tracks = slices.DeleteFunc(d.tracks, isLeaving)
		return
	}
	// With local for their base, these are deletions that local has no say in.
	for i, t := range d.tracks {
		if isDeleted(t) {
			d.tracks[i].base = t.local
		}
	}
	for _, r := range ownResources {
		d.tracks = append(d.tracks, track{base: r, local: r})
	}
	for _, name := range plainFiles {
		d.mergeWholeFile(name, sides[*model.File]{base: d.local.File(name), local: d.local.File(name)})
	}
}

// findOrphans returns local's own resources in the subpackage, and its plain files there that upstream lacks.
// What local added is no orphan if upstream keeps the directory.
func (d *deletionMerge) findOrphans() (resources []*model.Resource, plainFiles []string) {
	keepsDirectory := d.keepsResourceFiles(d.upstream, d.dir)
	isTracked := map[*model.Resource]bool{}
	for _, t := range d.tracks {
		isTracked[t.local] = true
	}
	for _, name := range filesBelow(d.local, d.dir) {
		f := d.filesAt(name)
		switch {
		case f.upstream != nil, f.base == nil && keepsDirectory:
		case f.base != nil && !mergesByStructure(f), f.base == nil && len(f.local.Documents()) == 0:
			plainFiles = append(plainFiles, name)
		default:
			resources = append(resources, slices.DeleteFunc(slices.Clone(f.local.Documents()), func(r *model.Resource) bool { return isTracked[r] })...)
		}
	}
	return resources, plainFiles
}

// decideDeletion raises the subpackage's one conflict, at its Kptfile, and returns the side to keep.
func (d *deletionMerge) decideDeletion(changed changedItems) regraft.Side {
	kptfile := path.Join(d.dir, regraft.KptfileName)
	values := sides[regraft.Value]{base: regraft.Value{Text: "the subpackage", Present: true}}
	var cause string
	if d.kind == regraft.DeletedLocally {
		values.upstream, cause = changed.describe(), changed.digest()
	} else {
		values.local = changed.describe()
	}
	return d.decide(regraft.Location{File: kptfile}, krm.Subject(kptfile, regraft.ResourceID{}, ""), d.kind, values, cause).Kept
}

// changedItems are the resources and files that a side changed or added in a subpackage.
type changedItems struct {
	names, contents []string
	// others names the unchanged resources that share the subpackage's fate.
	others []string
}

func nameOf(r *model.Resource) string {
	if !r.IsNamed() {
		return prose.OneLine(r.Path)
	}
	return regraft.Location{File: r.Path, Resource: r.Name}.String()
}

func (c *changedItems) addResource(r *model.Resource) {
	c.names, c.contents = append(c.names, nameOf(r)), append(c.contents, r.Value().Canonical())
}

func (c *changedItems) addFile(name string, f *model.File) {
	c.names, c.contents = append(c.names, prose.OneLine(name)), append(c.contents, conflictIDInput(f))
}

func (c changedItems) digest() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", slices.Sorted(slices.Values(c.contents)))))
}

// describe names the items and shows no value, so nothing needs masking. The digest changes with any value.
func (c changedItems) describe() regraft.Value {
	text := fmt.Sprintf("the subpackage, with changes (%s) to\n%s", c.digest(), strings.Join(slices.Sorted(slices.Values(c.names)), "\n"))
	others := slices.DeleteFunc(c.others, func(name string) bool { return slices.Contains(c.names, name) })
	if len(others) > 0 {
		text += "\nand also holding\n" + strings.Join(others, "\n")
	}
	return regraft.Value{Text: text, Present: true}
}
