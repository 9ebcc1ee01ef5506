package update

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
)

// subpackagePin is what a subpackage follows, and where it stands. It is zero for one with no upstream.
type subpackagePin struct {
	Ref  regraft.Ref  `json:"ref"`
	Lock regraft.Lock `json:"lock,omitzero"`
}

func (p subpackagePin) isZero() bool { return p.Ref.Repo == "" }

func (p subpackagePin) equals(other subpackagePin) bool {
	return isSameRef(p.Ref, other.Ref) && p.Lock.Commit == other.Lock.Commit
}

func (p subpackagePin) value() regraft.Value {
	if p.isZero() {
		return regraft.Value{}
	}
	return regraft.Value{Text: fmt.Sprintf("%s (commit %s)", p.Ref, p.Lock.Commit), Present: true}
}

// subpackagePins holds pins by directory.
type subpackagePins map[string]subpackagePin

func (p subpackagePins) key() string {
	var key []byte
	for _, dir := range dirsOf(p) {
		key = fmt.Appendf(key, "%q %q %q %q ", dir, p[dir].Ref, p[dir].Lock.Ref, p[dir].Lock.Commit)
	}
	return string(key)
}

// around returns the pins of the subpackages that hold a file.
func (p subpackagePins) around(file string) subpackagePins {
	around := subpackagePins{}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if pin, ok := p[dir]; ok {
			around[dir] = pin
		}
	}
	return around
}

// dirsOf returns each directory once, and after those above it.
func dirsOf(all ...subpackagePins) (dirs []string) {
	for _, pins := range all {
		dirs = slices.AppendSeq(dirs, maps.Keys(pins))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// pinsOf refuses only an outdated Kptfile. One that is broken matters once it has to be merged.
func pinsOf(pkg *regraft.Package) (subpackagePins, error) {
	pins := subpackagePins{}
	for dir := range kptfiles(pkg) {
		if dir == "." {
			continue
		}
		switch kptfile, err := readKptfile(pkg, dir); {
		case errors.Is(err, regraft.ErrOldKptfile):
			return nil, err
		case err == nil && kptfile.Upstream.Repo != "":
			pins[dir] = subpackagePin{kptfile.Upstream, kptfile.Lock}
		}
	}
	return pins, nil
}

func pinAt(pkg *regraft.Package, dir string) subpackagePin {
	if kptfile, err := readKptfile(pkg, dir); err == nil {
		return subpackagePin{kptfile.Upstream, kptfile.Lock}
	}
	return subpackagePin{}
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

// alignSubpackages decides what becomes of each subpackage whose pin both sides changed. It returns
// the request with a base and a target from which a merge makes the files follow the pin that wins.
func (r Request) alignSubpackages(ctx context.Context) (Request, []regraft.Conflict, error) {
	a := &alignment{Request: r}
	var err error
	if a.basePins, err = pinsOf(r.Base.Content); err != nil {
		return r, nil, err
	}
	if a.targetPins, err = pinsOf(r.Target.Content); err != nil {
		return r, nil, err
	}
	for _, dir := range dirsOf(a.basePins, a.targetPins) {
		if err := a.align(ctx, dir); err != nil {
			return r, nil, fmt.Errorf("subpackage %s: %w", dir, err)
		}
	}
	return a.Request, a.conflicts, nil
}

type alignment struct {
	Request
	basePins, targetPins subpackagePins
	conflicts            []regraft.Conflict
}

// subtrees is one directory on each of the three sides.
type subtrees struct{ base, target, local *regraft.Package }

func (a *alignment) align(ctx context.Context, dir string) (err error) {
	was := subtrees{a.Base.Content.Sub(dir), a.Target.Content.Sub(dir), a.Local.Content.Sub(dir)}
	s := was
	switch {
	case s.base.Equal(s.target):
	case s.base.Len() > 0 && s.local.Len() == 0 && s.target.Len() > 0:
		err = a.deletedLocally(dir, &s)
	case s.base.Len() > 0 && s.target.Len() == 0 && s.local.Len() > 0:
		err = a.deletedUpstream(dir, &s)
	default:
		err = a.repinned(ctx, dir, &s)
	}
	if err != nil || s == was {
		return err
	}
	a.ownSides = true
	if a.Base.Content, err = withSubtree(a.Base.Content, dir, s.base); err != nil {
		return err
	}
	a.Target.Content, err = withSubtree(a.Target.Content, dir, s.target)
	return err
}

// isElsewhere reports whether a side has the base's subpackage in a new directory. The merge follows such a move.
func (a *alignment) isElsewhere(dir string, side subpackagePins) bool {
	for other, pin := range side {
		if a.basePins[other].isZero() && pin.Ref.SamePackage(a.basePins[dir].Ref) {
			return true
		}
	}
	return false
}

func (a *alignment) deletedLocally(dir string, s *subtrees) error {
	if a.isElsewhere(dir, a.pins) {
		return nil
	}
	side, err := a.conflict(dir, regraft.DeletedLocally, *s, regraft.Value{})
	if side == regraft.Upstream {
		s.base = nil
	} else {
		s.target = s.base
	}
	return err
}

func (a *alignment) deletedUpstream(dir string, s *subtrees) error {
	if a.isElsewhere(dir, a.targetPins) {
		return nil
	}
	local, edits := pinAt(s.local, "."), editsBetween(s.base, s.local)
	if len(edits) == 0 && local.equals(pinAt(s.base, ".")) {
		return nil
	}
	value := regraft.Value{Text: fmt.Sprintf("%s with local changes (%s)", local.value().Text, fingerprintOfEdits(edits)), Present: true}
	side, err := a.conflict(dir, regraft.DeletedUpstream, *s, value)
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

func (a *alignment) repinned(ctx context.Context, dir string, s *subtrees) (err error) {
	base, target, local := pinAt(s.base, "."), pinAt(s.target, "."), pinAt(s.local, ".")
	if target.isZero() || local.isZero() || target.equals(base) {
		return nil
	}
	side := regraft.Upstream
	if !local.equals(base) && !local.equals(target) {
		if side, err = a.conflict(dir, regraft.BothChanged, *s, local.value()); err != nil {
			return err
		}
	}
	if had := a.pins[dir]; !had.isZero() && !had.equals(base) {
		if s.base, err = a.repin(ctx, s.base, had); err != nil {
			return err
		}
	}
	if side == regraft.Local {
		s.target, err = a.repin(ctx, s.target, local)
	}
	return err
}

// repin returns a blueprint's subpackage as it would be on another pin, with the blueprint's own edits to it.
func (a *alignment) repin(ctx context.Context, sub *regraft.Package, to subpackagePin) (*regraft.Package, error) {
	if to.Lock.Commit == "" {
		return nil, errors.New("it has no lock; update it by itself first")
	}
	upstream, err := a.engine.baseSnapshot(ctx, to.Lock, to.Ref, nil)
	if err != nil {
		return nil, err
	}
	moved := upstream.Content
	if from := pinAt(sub, "."); from.Ref.SamePackage(to.Ref) && from.Lock.Commit != "" {
		base, err := a.engine.baseSnapshot(ctx, from.Lock, to.Ref, nil)
		if err != nil {
			return nil, err
		}
		merged, err := merge.Packages(base.Content, upstream.Content, sub, merge.WithoutMarks())
		if err != nil {
			return nil, err
		}
		moved = merged.Package
	}
	return withUpstream(moved, to.Ref, to.Lock)
}

// conflict raises the one conflict of a subpackage, and returns the side to keep.
func (a *alignment) conflict(dir string, kind regraft.ConflictKind, s subtrees, local regraft.Value) (regraft.Side, error) {
	at := regraft.Location{File: kptfileIn(dir), Path: "upstream"}
	conflict := regraft.Conflict{
		Subject: krm.Subject(at.File, regraft.ResourceID{}, at.Path), Kind: kind, Location: at,
		Base: pinAt(s.base, ".").value(), Upstream: pinAt(s.target, ".").value(), Local: local,
	}
	conflict.ID = krm.ConflictID(conflict.Subject, kind, conflict.Upstream.Text)
	conflict, err := a.decide(conflict)
	a.conflicts = append(a.conflicts, conflict)
	return conflict.Kept, err
}

// addSubpackageConflicts adds them with the lines that they have in the result.
func (r *Result) addSubpackageConflicts(conflicts []regraft.Conflict) {
	if len(conflicts) == 0 {
		return
	}
	for _, conflict := range conflicts {
		file, _ := r.Package.File(conflict.File)
		if parsed, err := yamldoc.Parse(conflict.File, file.Content); err == nil && len(parsed.Docs) > 0 {
			conflict.Line = parsed.Docs[0].Line(parsed.Docs[0].Root.Entry("upstream"))
		}
		r.Conflicts = append(r.Conflicts, conflict)
	}
	sortConflicts(r.Conflicts)
}
