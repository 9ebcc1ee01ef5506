package merge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
)

// fileMove is a plain file that a side has renamed, by its path on each side. Local's path is empty if
// local deleted the file.
type fileMove = sides[string]

// runAcrossFileMoves is [merger.runAcrossLists], but a plain file that one side renamed gets the other side's edits.
// Such a file is merged at upstream's path, so that conflict ids owe nothing to local's name for it.
func (m *merger) runAcrossFileMoves() (*regraft.Package, error) {
	moves := m.findFileMoves()
	if len(moves) == 0 {
		return m.runAcrossLists()
	}
	inBase, inLocal, toResult := model.Moves{}, model.Moves{}, model.Moves{}
	for _, move := range moves {
		inBase[move.base] = move.upstream
		if move.local != "" {
			inLocal[move.local] = move.upstream
		}
		if move.local != "" && move.local != move.base {
			toResult[move.upstream] = move.local
		}
	}
	base, baseFits := inBase.Apply(m.base.Content)
	local, localFits := inLocal.Apply(m.local.Content)
	if _, resultFits := toResult.Apply(m.upstream.Content); !baseFits || !localFits || !resultFits {
		return m.runAcrossLists()
	}
	for _, move := range moves {
		if m.decideFileName(move) == regraft.Upstream {
			delete(toResult, move.upstream)
		}
	}
	back := &relocation{toUpstream: inLocal, toResult: toResult}
	inner := prepare(m.options.Cache.Read(base, m.base), m.upstream, nil, m.options).newMerger(local, back.restorePolicy(m.options))
	inner.report = m.report
	merged, err := inner.runAcrossLists()
	if err != nil {
		return nil, back.restoreError(err)
	}
	m.report = inner.report
	back.restoreReport(&m.report, local, merged)
	for _, move := range moves {
		if move.local == move.base {
			m.report.change(newMove(regraft.Location{File: move.upstream}, move.base, move.upstream))
		}
	}
	return back.restorePackage(merged)
}

// decideFileName returns the side whose name a renamed file gets. Two new names are a conflict.
func (m *merger) decideFileName(move fileMove) regraft.Side {
	switch {
	case move.local == "" || move.local == move.base:
		return regraft.Upstream
	case move.upstream == move.base || move.upstream == move.local:
		return regraft.Local
	}
	describe := func(path string) regraft.Value { return regraft.Value{Text: "(named " + path + ")", Present: true} }
	names := sides[regraft.Value]{describe(move.base), describe(move.upstream), describe(move.local)}
	// The old path keeps the subject apart from that of a conflict in the file's content.
	subject := krm.Subject(move.base, regraft.ResourceID{}, "")
	conflict := m.decide(regraft.Location{File: move.local}, subject, regraft.BothChanged, names, move.upstream)
	if conflict.Kept == regraft.Upstream {
		conflict.File = move.upstream
	}
	return conflict.Kept
}

// findFileMoves returns the renames of plain files that an edit of the other side has to follow.
func (m *merger) findFileMoves() (moves []fileMove) {
	base, upstream, local := m.base.Content, m.upstream.Content, m.local.Content
	has := func(pkg *regraft.Package, path string) bool {
		_, exists := pkg.File(path)
		return exists
	}
	byUpstream := m.renamedFiles()
	var byLocal model.Moves
	if slices.ContainsFunc(m.changed, func(path string) bool { return has(base, path) && !has(local, path) }) {
		byLocal = model.MatchFiles(m.base, m.local)
	}
	renamed := slices.AppendSeq(slices.Collect(maps.Keys(byUpstream)), maps.Keys(byLocal))
	slices.Sort(renamed)
	for _, old := range slices.Compact(renamed) {
		move := fileMove{old, cmp.Or(byUpstream[old], old), cmp.Or(byLocal[old], old)}
		if !has(local, move.local) {
			move.local = ""
			if has(local, move.upstream) {
				move.local = move.upstream // local has the rename already, and rewrote the file
			}
		}
		isTaken := move.local != move.upstream && (has(local, move.upstream) || has(upstream, move.local))
		isUntouched := move.local == old && m.base.File(old).File == m.local.File(old).File
		if m.isChanged[old] && has(upstream, move.upstream) && !isTaken && !isUntouched && !model.IsOmittedSymlink(base, local, old) {
			moves = append(moves, move)
		}
	}
	return moves
}
