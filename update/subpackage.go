package update

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
)

// subpackageUpstream is what a subpackage follows, and where it stands. It is zero for one with no upstream.
type subpackageUpstream struct {
	Ref  regraft.Ref  `json:"ref"`
	Lock regraft.Lock `json:"lock,omitzero"`
}

func (p subpackageUpstream) isZero() bool { return p.Ref.Repo == "" }

func (p subpackageUpstream) equals(other subpackageUpstream) bool {
	return isSameRef(p.Ref, other.Ref) && p.Lock.Commit == other.Lock.Commit
}

func (p subpackageUpstream) value() regraft.Value {
	if p.isZero() {
		return regraft.Value{}
	}
	return regraft.Value{Text: fmt.Sprintf("%s (commit %s)", p.Ref, p.Lock.Commit), Present: true}
}

// subpackageUpstreams holds them by directory.
type subpackageUpstreams map[string]subpackageUpstream

func (p subpackageUpstreams) key() string {
	var key []byte
	for _, dir := range dirsOf(p) {
		key = fmt.Appendf(key, "%q %q %q %q ", dir, p[dir].Ref, p[dir].Lock.Ref, p[dir].Lock.Commit)
	}
	return string(key)
}

// around returns the upstreams of the subpackages that hold a file.
func (p subpackageUpstreams) around(file string) subpackageUpstreams {
	around := subpackageUpstreams{}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if upstream, ok := p[dir]; ok {
			around[dir] = upstream
		}
	}
	return around
}

// dirsOf returns each directory once, and after those above it.
func dirsOf(all ...subpackageUpstreams) (dirs []string) {
	for _, upstreams := range all {
		dirs = slices.AppendSeq(dirs, maps.Keys(upstreams))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// subpackagesOf refuses only an outdated Kptfile. One that is broken matters once it has to be merged.
func subpackagesOf(pkg *regraft.Package) (subpackageUpstreams, error) {
	upstreams := subpackageUpstreams{}
	for dir := range downstream.Kptfiles(pkg) {
		if dir == "." {
			continue
		}
		switch kptfile, err := readKptfile(pkg, dir); {
		case errors.Is(err, regraft.ErrOldKptfile):
			return nil, err
		case err == nil && kptfile.Upstream.Repo != "":
			upstreams[dir] = subpackageUpstream{kptfile.Upstream, kptfile.Lock}
		}
	}
	return upstreams, nil
}

func upstreamAt(pkg *regraft.Package, dir string) subpackageUpstream {
	if kptfile, err := readKptfile(pkg, dir); err == nil {
		return subpackageUpstream{kptfile.Upstream, kptfile.Lock}
	}
	return subpackageUpstream{}
}

// withSubtree returns the package with sub in place of all that is in dir.
func withSubtree(pkg *regraft.Package, dir string, sub *regraft.Package) (*regraft.Package, error) {
	var remove []string
	for name := range pkg.Sub(dir).All() {
		remove = append(remove, path.Join(dir, name))
	}
	put := make(map[string]regraft.File, sub.Len())
	for name, file := range sub.All() {
		put[path.Join(dir, name)] = file
	}
	return pkg.Edit(put, remove...)
}

// alignSubpackages decides what becomes of each subpackage whose upstream both sides changed. It returns
// the request with a base and a target from which a merge makes the files follow the upstream that wins.
// before holds the upstreams that local's subpackages had when local stood on the base.
func (e *Engine) alignSubpackages(ctx context.Context, r Request, before subpackageUpstreams) (Request, []regraft.Conflict, error) {
	local, err := r.content()
	if err != nil {
		return r, nil, err
	}
	a := &alignment{Request: r, engine: e, local: local, before: before}
	if a.inBase, err = subpackagesOf(r.Base.Content); err != nil {
		return r, nil, err
	}
	if a.inTarget, err = subpackagesOf(r.Target.Content); err != nil {
		return r, nil, err
	}
	for _, dir := range dirsOf(a.inBase, a.inTarget) {
		if err := a.align(ctx, dir); err != nil {
			return r, nil, fmt.Errorf("subpackage %s: %w", dir, err)
		}
	}
	return a.Request, a.conflicts, nil
}

type alignment struct {
	Request
	engine                   *Engine
	local                    *regraft.Package
	before, inBase, inTarget subpackageUpstreams
	conflicts                []regraft.Conflict
}

// subtrees is one directory on each of the three sides.
type subtrees struct{ base, target, local *regraft.Package }

func (a *alignment) align(ctx context.Context, dir string) (err error) {
	was := subtrees{a.Base.Content.Sub(dir), a.Target.Content.Sub(dir), a.local.Sub(dir)}
	s := was
	switch {
	case s.base.Equal(s.target):
	case s.base.Len() > 0 && s.local.Len() == 0 && s.target.Len() > 0:
		err = a.alignDeletedLocally(dir, &s)
	case s.base.Len() > 0 && s.target.Len() == 0 && s.local.Len() > 0:
		err = a.alignDeletedUpstream(dir, &s)
	default:
		err = a.alignUpstreams(ctx, dir, &s)
	}
	if err != nil || s == was {
		return err
	}
	if a.Base.Content, err = withSubtree(a.Base.Content, dir, s.base); err != nil {
		return err
	}
	a.Target.Content, err = withSubtree(a.Target.Content, dir, s.target)
	return err
}

// isElsewhere reports whether a side has the base's subpackage in a new directory. The merge follows such a move.
func (a *alignment) isElsewhere(dir string, side subpackageUpstreams) bool {
	for other, upstream := range side {
		if a.inBase[other].isZero() && upstream.Ref.SamePackage(a.inBase[dir].Ref) {
			return true
		}
	}
	return false
}

func (a *alignment) alignDeletedLocally(dir string, s *subtrees) error {
	if a.isElsewhere(dir, a.before) {
		return nil
	}
	side, err := a.raiseConflict(dir, regraft.DeletedLocally, *s, regraft.Value{})
	if side == regraft.Upstream {
		s.base = nil
	} else {
		s.target = s.base
	}
	return err
}

func (a *alignment) alignDeletedUpstream(dir string, s *subtrees) error {
	if a.isElsewhere(dir, a.inTarget) {
		return nil
	}
	local, edits := upstreamAt(s.local, "."), editsBetween(s.base, s.local)
	if len(edits) == 0 && local.equals(upstreamAt(s.base, ".")) {
		return nil
	}
	value := regraft.Value{Text: fmt.Sprintf("%s with local changes (%s)", local.value().Text, fingerprintOfEdits(edits)), Present: true}
	side, err := a.raiseConflict(dir, regraft.DeletedUpstream, *s, value)
	if s.base = nil; side == regraft.Upstream {
		s.base = s.local
	}
	return err
}

func fingerprintOfEdits(edits []regraft.Change) string {
	var parts []string
	for _, edit := range edits {
		parts = append(parts, edit.File, string(edit.Path), edit.Upstream.Text)
	}
	return fingerprint(parts...)
}

func (a *alignment) alignUpstreams(ctx context.Context, dir string, s *subtrees) (err error) {
	base, target, local := upstreamAt(s.base, "."), upstreamAt(s.target, "."), upstreamAt(s.local, ".")
	if target.isZero() || local.isZero() || target.equals(base) {
		return nil
	}
	side := regraft.Upstream
	if !local.equals(base) && !local.equals(target) {
		if side, err = a.raiseConflict(dir, regraft.BothChanged, *s, local.value()); err != nil {
			return err
		}
	}
	if had := a.before[dir]; !had.isZero() && !had.equals(base) {
		if s.base, err = a.moveSubpackage(ctx, s.base, had); err != nil {
			return err
		}
	}
	if side == regraft.Local {
		s.target, err = a.moveSubpackage(ctx, s.target, local)
	}
	return err
}

// moveSubpackage returns a blueprint's subpackage as it would be on another upstream, with the blueprint's own edits to it.
func (a *alignment) moveSubpackage(ctx context.Context, sub *regraft.Package, to subpackageUpstream) (*regraft.Package, error) {
	if to.Lock.Commit == "" {
		return nil, errors.New("it has no lock; update it by itself first")
	}
	upstream, err := a.engine.loadBase(ctx, to.Lock, to.Ref, nil)
	if err != nil {
		return nil, err
	}
	moved := upstream.Content
	if from := upstreamAt(sub, "."); from.Ref.SamePackage(to.Ref) && from.Lock.Commit != "" {
		base, err := a.engine.loadBase(ctx, from.Lock, to.Ref, nil)
		if err != nil {
			return nil, err
		}
		merged, err := merge.Packages(base.Content, upstream.Content, sub, merge.WithoutMarks())
		if err != nil {
			return nil, err
		}
		moved = merged.Package
	}
	return downstream.WithUpstream(moved, to.Ref, to.Lock)
}

// raiseConflict raises the one conflict of a subpackage, and returns the side to keep.
func (a *alignment) raiseConflict(dir string, kind regraft.ConflictKind, s subtrees, local regraft.Value) (regraft.Side, error) {
	at := regraft.Location{File: kptfileIn(dir), Path: "upstream"}
	conflict := regraft.Conflict{
		Subject: krm.Subject(at.File, regraft.ResourceID{}, at.Path), Kind: kind, Location: at,
		Base: upstreamAt(s.base, ".").value(), Upstream: upstreamAt(s.target, ".").value(), Local: local,
	}
	conflict.ID = krm.ConflictID(conflict.Subject, kind, conflict.Upstream.Text)
	conflict, err := model.Decide(conflict, a.Policy, a.Decisions)
	a.conflicts = append(a.conflicts, conflict)
	return conflict.Kept, err
}

// withSubpackageLines gives the conflicts of subpackages the lines that they have in a merged package.
func withSubpackageLines(conflicts []regraft.Conflict, merged *regraft.Package) []regraft.Conflict {
	for i, conflict := range conflicts {
		file, _ := merged.File(conflict.File)
		if parsed, err := yamldoc.Parse(conflict.File, file.Content); err == nil && len(parsed.Docs) > 0 {
			conflicts[i].Line = parsed.Docs[0].Line(parsed.Docs[0].Root.Entry("upstream"))
		}
	}
	return conflicts
}
