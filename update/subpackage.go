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

// following returns the upstream of the subpackage in dir or, if that was renamed, of the only one that follows ref.
func (p subpackageUpstreams) following(dir string, ref regraft.Ref) (found subpackageUpstream) {
	if upstream, ok := p[dir]; ok {
		return upstream
	}
	for _, upstream := range p {
		if !isSameRef(upstream.Ref, ref) {
			continue
		}
		if !found.isZero() && !found.equals(upstream) {
			return subpackageUpstream{}
		}
		found = upstream
	}
	return found
}

// movedAs returns the upstreams by the directories that an operation has moved their subpackages to.
func (p subpackageUpstreams) movedAs(before, after *model.Package) subpackageUpstreams {
	if len(p) == 0 {
		return p
	}
	moves, moved := model.MatchSubpackages(before, after), subpackageUpstreams{}
	for dir, upstream := range p {
		moved[moves.Path(dir)] = upstream
	}
	return moved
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
	if len(a.inBase)+len(a.inTarget)+len(before) == 0 {
		return r, nil, nil
	}
	for _, dirs := range a.matchDirs() {
		if err := a.align(ctx, dirs); err != nil {
			return r, nil, fmt.Errorf("subpackage %s: %w", dirs.local, err)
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

// subpackageDirs is where one subpackage is, or would be, on each of the three sides.
type subpackageDirs struct{ base, target, local string }

// subtrees is one subpackage on each of the three sides.
type subtrees struct {
	dirs                subpackageDirs
	base, target, local *regraft.Package
}

// matchDirs returns each subpackage that has an upstream once, though a side may have moved it.
func (a *alignment) matchDirs() (all []subpackageDirs) {
	base := model.Read(a.Base.Content)
	toTarget, toLocal := model.MatchSubpackages(base, model.Read(a.Target.Content)), model.MatchSubpackages(base, model.Read(a.local))
	isMatched := map[string]bool{}
	for _, dir := range model.Subpackages(a.Base.Content) {
		dirs := subpackageDirs{dir, toTarget.Path(dir), toLocal.Path(dir)}
		isMatched[dirs.target], isMatched[dirs.local] = true, true
		if !a.inBase[dir].isZero() || !a.inTarget[dirs.target].isZero() {
			all = append(all, dirs)
		}
	}
	for _, dir := range dirsOf(a.inTarget, a.before) {
		if !isMatched[dir] {
			all = append(all, subpackageDirs{dir, dir, dir})
		}
	}
	return all
}

func (a *alignment) align(ctx context.Context, dirs subpackageDirs) (err error) {
	was := subtrees{dirs, a.Base.Content.Sub(dirs.base), a.Target.Content.Sub(dirs.target), a.local.Sub(dirs.local)}
	s := was
	switch had := a.before[dirs.local]; {
	case had.isPending() && hasMovedFrom(had, s.local):
		err = a.alignFetched(ctx, had, &s)
	case s.base.Equal(s.target):
	case s.base.Len() > 0 && s.local.Len() == 0 && s.target.Len() > 0:
		err = a.alignDeletedLocally(&s)
	case s.base.Len() > 0 && s.target.Len() == 0 && s.local.Len() > 0:
		err = a.alignDeletedUpstream(&s)
	default:
		err = a.alignUpstreams(ctx, &s)
	}
	if err != nil || s == was {
		return err
	}
	if a.Base.Content, err = withSubtree(a.Base.Content, dirs.base, s.base); err != nil {
		return err
	}
	a.Target.Content, err = withSubtree(a.Target.Content, dirs.target, s.target)
	return err
}

func hasMovedFrom(had subpackageUpstream, sub *regraft.Package) bool {
	now := upstreamAt(sub, ".")
	return now.Lock.Commit != "" && !now.equals(had)
}

// alignFetched repeats the fetch of a subpackage that was pending, to find a conflict of that fetch again.
func (a *alignment) alignFetched(ctx context.Context, had subpackageUpstream, s *subtrees) (err error) {
	if s.base, err = a.engine.subpackageOn(ctx, s.base, s.local, had); err != nil {
		return err
	}
	s.target, err = a.engine.subpackageOn(ctx, s.target, s.local, upstreamAt(s.local, "."))
	return err
}

func (a *alignment) alignDeletedLocally(s *subtrees) error {
	side, err := a.raiseConflict(regraft.DeletedLocally, *s, regraft.Value{})
	if side == regraft.Upstream {
		s.base = nil
	} else {
		s.target = s.base
	}
	return err
}

func (a *alignment) alignDeletedUpstream(s *subtrees) error {
	local, edits := upstreamAt(s.local, "."), editsBetween(s.base, s.local)
	if len(edits) == 0 && local.equals(upstreamAt(s.base, ".")) {
		return nil
	}
	value := regraft.Value{Text: fmt.Sprintf("%s with local changes (%s)", local.value().Text, fingerprintOfEdits(edits)), Present: true}
	side, err := a.raiseConflict(regraft.DeletedUpstream, *s, value)
	s.base = nil
	if side == regraft.Upstream {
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

func (a *alignment) alignUpstreams(ctx context.Context, s *subtrees) (err error) {
	base, target, local := upstreamAt(s.base, "."), upstreamAt(s.target, "."), upstreamAt(s.local, ".")
	if target.isZero() || local.isZero() || target.equals(base) {
		return nil
	}
	side := regraft.Upstream
	if !local.equals(base) && !local.equals(target) {
		if side, err = a.raiseConflict(regraft.BothChanged, *s, local.value()); err != nil {
			return err
		}
	}
	if had := a.before[s.dirs.local]; !had.isZero() && !had.equals(base) {
		if s.base, err = a.engine.moveSubpackage(ctx, s.base, had); err != nil {
			return err
		}
	}
	if side == regraft.Local {
		s.target, err = a.engine.moveSubpackage(ctx, s.target, local)
	}
	return err
}

// moveSubpackage returns a blueprint's subpackage as it would be on another upstream, with the blueprint's own edits to it.
func (e *Engine) moveSubpackage(ctx context.Context, sub *regraft.Package, to subpackageUpstream) (*regraft.Package, error) {
	if to.Lock.Commit == "" {
		return nil, errors.New("it has no lock; update it by itself first")
	}
	upstream, err := e.loadBase(ctx, to.Lock, to.Ref, nil)
	if err != nil {
		return nil, err
	}
	moved := upstream.Content
	if from := upstreamAt(sub, "."); from.Ref.SamePackage(to.Ref) && from.Lock.Commit != "" {
		base, err := e.loadBase(ctx, from.Lock, to.Ref, nil)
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
func (a *alignment) raiseConflict(kind regraft.ConflictKind, s subtrees, local regraft.Value) (regraft.Side, error) {
	at := regraft.Location{File: kptfileIn(s.dirs.target), Path: "upstream"}
	conflict := regraft.Conflict{
		Subject: krm.Subject(at.File, regraft.ResourceID{}, at.Path), Kind: kind, Location: at,
		Base: upstreamAt(s.base, ".").value(), Upstream: upstreamAt(s.target, ".").value(), Local: local,
	}
	conflict.ID = krm.ConflictID(conflict.Subject, kind, conflict.Upstream.Text)
	if s.dirs.local != s.dirs.base {
		conflict.File = kptfileIn(s.dirs.local)
	}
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
