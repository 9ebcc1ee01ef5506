package merge

import (
	"cmp"
	"slices"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Result is a merged package, and the report of the merge.
type Result struct {
	Package *regraft.Package
	// Changes are the upstream changes that were taken, and Conflicts those that collided with a
	// local one. Both are in order of file and line.
	Changes   []regraft.Change
	Conflicts []regraft.Conflict
	Warnings  []string
}

// Packages merges the changes from base to upstream into local.
//
// A file that has to be merged and cannot be read gives a [*regraft.FileError]. To merge one
// release into many packages, use [Prepare].
func Packages(base, upstream, local *regraft.Package, opts ...Option) (*Result, error) {
	prepared, err := Prepare(base, upstream, opts...)
	if err != nil {
		return nil, err
	}
	return prepared.Apply(local)
}

// Prepared is the change from one version of a package to another, parsed and compared once.
// It is safe for concurrent use.
type Prepared struct {
	// base has each subpackage in the directory that upstream moved it to. original is base as it was given.
	base, upstream, original *model.Package
	// subpackages lists the directories of original's subpackages, and moves says where upstream has them.
	subpackages []string
	moves       model.Moves
	// changed holds the paths at which the two differ, in order.
	changed   []string
	isChanged map[string]bool
	tracks    func() []track
	// renamedFiles returns the plain files that upstream renamed.
	renamedFiles func() model.Moves
	// additions returns the resources that upstream added.
	additions   func() []*model.Resource
	lineUpdates parallel.Memo[[2]*yamldoc.File, lineUpdates]
	options     options
}

// Prepare compares base with upstream. The options hold for every [Prepared.Apply].
func Prepare(base, upstream *regraft.Package, opts ...Option) (*Prepared, error) {
	options, err := options{}.with(opts)
	if err != nil {
		return nil, err
	}
	original := options.Cache.Read(base)
	next := options.Cache.Read(upstream, original)
	if err := cmp.Or(original.CheckAliases(), next.CheckAliases()); err != nil {
		return nil, err
	}
	return prepare(original, next, model.MatchSubpackages(original, next), options), nil
}

func prepare(original, next *model.Package, moves model.Moves, options options) *Prepared {
	p := &Prepared{
		base: original, upstream: next, original: original, subpackages: model.Subpackages(original.Content),
		isChanged: map[string]bool{}, options: options,
	}
	if moved, fits := moves.Apply(original.Content); fits && len(moves) > 0 {
		p.base, p.moves = options.Cache.Read(moved, next), moves
	}
	base, upstream := p.base.Content, next.Content
	for _, pair := range [][2]*regraft.Package{{base, upstream}, {upstream, base}} {
		for path, file := range pair[0].All() {
			if other, ok := pair[1].File(path); (!ok || other != file) && !p.isChanged[path] {
				p.changed, p.isChanged[path] = append(p.changed, path), true
			}
		}
	}
	slices.Sort(p.changed)
	p.tracks = sync.OnceValue(p.matchUpstream)
	p.additions = sync.OnceValue(p.findAdditions)
	p.renamedFiles = sync.OnceValue(func() model.Moves { return model.MatchFiles(p.base, p.upstream) })
	return p
}

// Apply merges the prepared change into local.
func (p *Prepared) Apply(local *regraft.Package, opts ...Option) (*Result, error) {
	options, err := p.options.with(opts)
	if err != nil {
		return nil, err
	}
	moves, fits := p.planRelocation(local, options.Cache)
	if !fits {
		// Each move then counts as a deletion and an addition, and conflicts if the other side has changes.
		p, moves = prepare(p.original, p.upstream, nil, p.options), &relocation{local: local}
	}
	m := p.newMerger(moves.local, moves.restorePolicy(options))
	if err := m.local.CheckAliases(); err != nil {
		return nil, moves.restoreError(err)
	}
	merged, err := m.runAcrossFileMoves()
	if err != nil {
		return nil, moves.restoreError(err)
	}
	if merged, err = moves.restorePackage(merged); err != nil {
		return nil, err
	}
	moves.restoreReport(&m.report, local, merged)
	changes, conflicts := m.report.sorted()
	if m.report.refused {
		return nil, &ConflictError{Conflicts: conflicts}
	}
	return &Result{Package: merged, Changes: changes, Conflicts: conflicts, Warnings: m.report.warnings}, nil
}

// Diff lists what differs between two packages, by resource and field. In each change Base and
// Local are the old value, and Upstream and Result the new one. It overlooks what a merge does: layout,
// comments, tracking marks and the fields of a Kptfile that stay local's.
func Diff(before, after *regraft.Package) []regraft.Change {
	return diff.Changes(before, after, diff.Values())
}
