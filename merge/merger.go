package merge

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
)

// merger applies a prepared change to one package.
type merger struct {
	*Prepared
	local    *model.Package
	options  options
	report   report
	isParsed bool

	put    map[string]regraft.File
	remove []string
}

func (p *Prepared) newMerger(local *regraft.Package, options options) *merger {
	return &merger{Prepared: p, local: options.Cache.Read(local, p.base, p.upstream), options: options, put: map[string]regraft.File{}}
}

func (m *merger) filesAt(path string) sides[*model.File] {
	return sides[*model.File]{m.base.File(path), m.upstream.File(path), m.local.File(path)}
}

// parseChanged parses the changed files of all sides at once, unless it has done so.
func (m *merger) parseChanged() {
	if !m.isParsed {
		parallel.Compute(len(m.changed), func(i int) { m.filesAt(m.changed[i]) })
		m.isParsed = true
	}
}

func (m *merger) run() (*regraft.Package, error) {
	m.parseChanged()
	var structured []string
	var faults []error
	isPlain, deletions := map[string]bool{}, m.findDeletions()
	for _, path := range m.changed {
		if f := m.filesAt(path); mergesByStructure(f) {
			structured, faults = append(structured, path), append(faults, checkDuplicatesIn(f))
		} else if isInDeletion(deletions, path) {
			isPlain[path] = true
		} else {
			isPlain[path], faults = true, append(faults, m.mergePlainFile(path, f))
		}
	}
	tracks := make([]track, 0, len(m.tracks()))
	for _, t := range m.tracks() {
		from, to := t.base != nil && isPlain[t.base.Path], t.upstream != nil && isPlain[t.upstream.Path]
		switch {
		case !from && !to:
			tracks = append(tracks, t)
		case t.base != nil && t.upstream != nil && t.base.Path != t.upstream.Path:
			faults = append(faults, m.explainBlockedMove(t))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	m.matchLocal(tracks, structured)
	tracks, structured, err := m.mergeDeletions(deletions, joinSharedRenames(tracks), structured)
	if err != nil {
		return nil, err
	}
	if err := m.mergeStructuredFiles(tracks, structured); err != nil {
		return nil, err
	}
	m.decidePathCollisions()
	if m.report.err != nil {
		return nil, m.report.err
	}
	if len(m.put)+len(m.remove) == 0 {
		return m.local.Content, nil
	}
	return m.local.Content.Edit(m.put, m.remove...)
}

func mergesByStructure(f sides[*model.File]) bool {
	return f.base.IsStructured() && f.upstream.IsStructured() && f.local.IsStructured() &&
		len(f.base.Documents())+len(f.upstream.Documents()) > 0
}

func checkDuplicatesIn(f sides[*model.File]) error {
	err := checkDuplicateResources(f.base, f.local, "remove or rename one")
	if err == nil {
		err = checkDuplicateResources(f.base, f.upstream, "this is upstream's new version of the file, so choose another version")
	}
	if err == nil || f.local == nil || f.upstream == nil || f.base.SameText(f.local) || f.upstream.SameText(f.local) {
		return nil
	}
	return err
}

// explainBlockedMove explains that upstream moved a resource out of, or into, a local file that cannot be read.
func (m *merger) explainBlockedMove(t track) error {
	for _, path := range []string{t.base.Path, t.upstream.Path} {
		if local := m.local.File(path); local != nil && local.Fault != nil {
			return local.Fault
		}
	}
	m.report.warn("%s: upstream moved %s here from %s, which was not followed since "+
		"a local file is sealed, a symlink or not YAML; move it by hand",
		t.upstream.Path, t.upstream.Name, t.base.Path)
	return nil
}

// write makes a file, or nil for none, the result at a path.
func (m *merger) write(path string, result *regraft.File) {
	switch local, exists := m.local.Content.File(path); {
	case result == nil && exists:
		m.remove = append(m.remove, path)
	case result != nil && (!exists || local != *result):
		m.put[path] = *result
	}
}

// mergeModes merges the executable bit. A file that base lacks counts as a regular one there.
func mergeModes(f sides[*model.File]) regraft.Mode {
	base := regraft.Regular
	if f.base != nil {
		base = f.base.Mode
	}
	if f.local == nil || f.upstream != nil && f.local.Mode == base {
		return f.upstream.Mode
	}
	return f.local.Mode
}

// decidePathCollisions makes a conflict of each new file that stands where local has a directory, or below a local file.
func (m *merger) decidePathCollisions() {
	var arriving []string
	for filePath := range m.put {
		if _, exists := m.local.Content.File(filePath); !exists {
			arriving = append(arriving, filePath)
		}
	}
	if len(arriving) == 0 {
		return
	}
	staying, below := map[string]bool{}, map[string][]string{}
	for filePath := range m.local.Content.All() {
		staying[filePath] = true
	}
	for _, filePath := range m.remove {
		delete(staying, filePath)
	}
	for filePath := range maps.Keys(staying) {
		for dir := path.Dir(filePath); dir != "."; dir = path.Dir(dir) {
			if _, isArriving := m.put[dir]; isArriving {
				below[dir] = append(below[dir], filePath)
			}
		}
	}
	slices.Sort(arriving)
	for _, filePath := range arriving {
		obstacles := below[filePath]
		for dir := path.Dir(filePath); dir != "."; dir = path.Dir(dir) {
			if staying[dir] {
				obstacles = append(obstacles, dir)
			}
		}
		if len(obstacles) > 0 {
			m.decidePathCollision(filePath, obstacles)
		}
	}
}

func (m *merger) decidePathCollision(filePath string, obstacles []string) {
	upstream := m.upstream.File(filePath)
	if slices.ContainsFunc(m.tracks(), func(t track) bool { return t.base != nil && t.upstream != nil && t.upstream.Path == filePath }) {
		return // dropping it would drop what moved there, so the package's own check refuses the merge
	}
	values := sides[regraft.Value]{
		upstream: diff.DescribeFile(upstream),
		local:    regraft.Value{Text: fmt.Sprintf("(%s is in the way)", slices.Min(obstacles)), Present: true},
	}
	subject := krm.Subject(filePath, regraft.ResourceID{}, "")
	if m.decide(regraft.Location{File: filePath}, subject, regraft.Exclusive, values, conflictIDInput(upstream)).Kept == regraft.Upstream {
		m.remove = append(m.remove, obstacles...)
		return
	}
	delete(m.put, filePath)
	m.report.changes = slices.DeleteFunc(m.report.changes, func(c *regraft.Change) bool { return c.File == filePath })
}
