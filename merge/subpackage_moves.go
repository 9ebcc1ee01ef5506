package merge

import (
	"errors"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
)

// A subpackage that a side renamed or moved is merged in the directory that upstream has for it. So its Kptfile
// and its new files go with it, and a conflict's id does not depend on what local calls it.

// relocation takes one local package into upstream's directories, and the merged package out of them.
type relocation struct {
	// local is the package in upstream's directories.
	local                *regraft.Package
	toUpstream, toResult model.Moves
	// unmoved holds local's files that lie where upstream has a subpackage that local keeps elsewhere.
	unmoved map[string]bool
	// followed holds the moves that only upstream made, from local's directory to the result's.
	followed model.Moves
	warnings []string
}

// planRelocation returns false if following the moves would put two files in one place.
func (p *Prepared) planRelocation(local *regraft.Package, cache *model.Cache) (*relocation, bool) {
	r := &relocation{local: local, toUpstream: model.Moves{}, toResult: model.Moves{}, followed: model.Moves{}}
	var localMoves model.Moves
	if len(p.changed)+len(p.moves) > 0 && slices.ContainsFunc(p.subpackages, func(dir string) bool { return !model.HasKptfile(local, dir) }) {
		localMoves = model.MatchSubpackages(p.original, cache.Read(local, p.base, p.upstream))
	}
	if len(localMoves)+len(p.moves) == 0 {
		return r, true
	}
	var warnings report
	for _, dir := range p.subpackages {
		inLocal, inUpstream := localMoves.Path(dir), p.moves.Path(dir)
		_, movedLocally := localMoves[dir]
		upstreamsMove, movedUpstream := p.moves[dir]
		r.toUpstream.Add(inLocal, inUpstream)
		switch {
		case movedLocally && movedUpstream && inLocal != upstreamsMove:
			warnings.warn("%s: upstream moved this subpackage from %s to %s; it stays where you put it", inLocal, dir, upstreamsMove)
			r.toResult.Add(inUpstream, inLocal)
		case movedLocally:
			r.toResult.Add(inUpstream, p.moves.Path(inLocal))
		}
		r.followed.Add(inLocal, r.toResult.Path(inUpstream))
	}
	r.warnings, r.unmoved = warnings.warnings, map[string]bool{}
	for name := range local.All() {
		if r.toUpstream.Path(name) == name && r.followed.Path(name) == name {
			r.unmoved[name] = true
		}
	}
	var fits bool
	if r.local, fits = r.toUpstream.Apply(local); !fits {
		return nil, false
	}
	_, fits = r.toResult.Apply(p.upstream.Content)
	return r, fits
}

// resultPath returns where a file of the merge lies in the result.
func (r *relocation) resultPath(merged string) string {
	if r.unmoved[merged] {
		return merged
	}
	return r.toResult.Path(merged)
}

// restorePolicy makes the policy see each conflict at its final path.
func (r *relocation) restorePolicy(o options) options {
	if policy := o.policy; policy != nil && len(r.toResult) > 0 {
		o.policy = func(conflict regraft.Conflict) (regraft.Side, error) {
			conflict.File = r.resultPath(conflict.File)
			return policy(conflict)
		}
	}
	return o
}

// restorePackage moves the merged files to their final directories.
func (r *relocation) restorePackage(merged *regraft.Package) (*regraft.Package, error) {
	if len(r.toResult) == 0 {
		return merged, nil
	}
	files := make(map[string]regraft.File, merged.Len())
	for name, file := range merged.All() {
		if _, isTaken := files[r.resultPath(name)]; isTaken {
			return nil, &regraft.FileError{Path: r.resultPath(name), Err: errors.New(
				"upstream adds this file, and so does a subpackage that was moved here; move the subpackage elsewhere")}
		}
		files[r.resultPath(name)] = file
	}
	return regraft.NewPackage(files)
}

// restoreError makes an error name the file as the user knows it.
func (r *relocation) restoreError(err error) error {
	if fault, ok := errors.AsType[*regraft.FileError](err); ok {
		for _, dir := range slices.Backward(slices.Sorted(maps.Keys(r.toUpstream))) {
			if to := r.toUpstream[dir]; model.IsBelow(fault.Path, to) {
				return &regraft.FileError{Path: dir + fault.Path[len(to):], Line: fault.Line, Err: fault.Err}
			}
		}
	}
	return err
}

// restoreReport gives the report the final paths, and adds the moves that the result took from upstream.
func (r *relocation) restoreReport(report *report, before, after *regraft.Package) {
	for _, change := range report.changes {
		change.File = r.resultPath(change.File)
	}
	for _, conflict := range report.conflicts {
		conflict.File = r.resultPath(conflict.File)
	}
	report.warnings = append(report.warnings, r.warnings...)
	if len(r.followed) == 0 {
		return
	}
	result := model.Read(after)
	for name := range before.All() {
		moved := r.followed.Path(name)
		if moved == name || result.File(moved) == nil {
			continue
		}
		change := newMove(regraft.Location{File: moved}, name, moved)
		documents := result.File(moved).Documents()
		if len(documents) == 0 {
			report.change(change)
		}
		for _, document := range documents {
			change.Resource, change.Line = document.Name, document.Doc.Line(nil)
			report.change(change)
		}
	}
}
