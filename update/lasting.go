package update

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
)

// alwaysPrefix and a subject name the annotation that holds a lasting decision: a side, and a note for people.
const alwaysPrefix = "regraft/always-"

// lastingDecisions holds sides by the subject of a field or a file.
type lastingDecisions map[string]regraft.Side

func lastingDecisionsOf(kptfile *regraft.Kptfile) (lastingDecisions, error) {
	lasting := lastingDecisions{}
	for key, value := range kptfile.Annotations {
		if subject, isDecision := strings.CutPrefix(key, alwaysPrefix); isDecision {
			side, _, _ := strings.Cut(value, " ")
			lasting[subject] = regraft.Side(side)
			if err := model.CheckSide(key, lasting[subject]); err != nil {
				return nil, &regraft.FileError{Path: regraft.KptfileName, Err: err}
			}
		}
	}
	return lasting, nil
}

func fileSubject(name string) string { return krm.Subject(name, regraft.ResourceID{}, "") }

// isOfDeletedFile reports whether a conflict is with the deletion of a whole file.
func isOfDeletedFile(c regraft.Conflict, local *regraft.Package) bool {
	_, exists := local.File(c.File)
	return c.Kind == regraft.DeletedLocally && !exists
}

// of returns the side that a lasting decision chooses in a conflict, or "".
func (l lastingDecisions) of(c regraft.Conflict, local *regraft.Package) regraft.Side {
	if side := l[c.Subject]; side != "" || len(l) == 0 || !isOfDeletedFile(c, local) {
		return side
	}
	return l[fileSubject(c.File)]
}

// policyFor returns the engine's policy, asked only about what a package's lasting decisions leave open.
func (e *Engine) policyFor(local localPackage) merge.Policy {
	if len(local.lasting) == 0 {
		return e.policy
	}
	return func(c regraft.Conflict) (regraft.Side, error) {
		if side := local.lasting.of(c, local.Content); side != "" || e.policy == nil {
			return side, nil
		}
		return e.policy(c)
	}
}

// renamedSubject is the new subject of a field or a file that upstream renamed, with its place.
type renamedSubject struct {
	subject  string
	location regraft.Location
}

// followRenames gives each lasting decision the subject that its field has in the target. A subject is a hash of
// upstream's name for the resource or the file, so it would otherwise match nothing after a rename.
func (in inputs) followRenames() inputs {
	if len(in.local.lasting) == 0 || in.base.Content.Equal(in.target.Content) {
		return in
	}
	in.renamedSubjects = map[string]renamedSubject{}
	note := func(old, next string, location regraft.Location) {
		if old != next && in.local.lasting[old] != "" {
			in.renamedSubjects[old] = renamedSubject{next, location}
		}
	}
	base, target, local := in.cache.Read(in.base.Content), in.cache.Read(in.target.Content), in.cache.Read(in.local.Content)
	inTarget, inLocal, movedFiles := diff.PairUpdated(base, target), diff.PairUpdated(base, local), model.MatchFiles(base, target)
	for _, name := range diff.DifferingFiles(base.Content, target.Content) {
		if moved := movedFiles[name]; moved != "" {
			note(fileSubject(name), fileSubject(moved), regraft.Location{File: moved})
		}
		for _, old := range base.File(name).Resources() {
			next := inTarget(old)
			if next == nil && movedFiles[name] != "" && len(target.File(movedFiles[name]).Documents()) > old.Index {
				next = target.File(movedFiles[name]).Documents()[old.Index]
			}
			if next == nil || next.Subject("") == old.Subject("") {
				continue
			}
			versions := slices.DeleteFunc([]*model.Resource{old, next, inLocal(old)}, func(r *model.Resource) bool { return r == nil })
			for f := range diff.Outline(base, versions, diff.Values()).All() {
				location := regraft.Location{File: next.Path, Resource: next.Name, Path: f.Path()}
				note(old.Subject(f.Path()), next.Subject(f.Path()), location)
				note(unrender.OverwriteSubjectIn(old, f), unrender.OverwriteSubjectIn(next, f), location)
			}
		}
	}
	lasting := maps.Clone(in.local.lasting)
	maps.DeleteFunc(lasting, func(subject string, _ regraft.Side) bool { return in.renamedSubjects[subject].subject != "" })
	for old, next := range in.renamedSubjects {
		lasting[next.subject] = in.local.lasting[old]
	}
	in.local.lasting = lasting
	return in
}

// withRenamedSubjects returns the package with the annotations of the decisions that [inputs.followRenames] moved.
func (in inputs) withRenamedSubjects(pkg *regraft.Package) (*regraft.Package, error) {
	if len(in.renamedSubjects) == 0 {
		return pkg, nil
	}
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		for _, old := range slices.Sorted(maps.Keys(in.renamedSubjects)) {
			next := in.renamedSubjects[old]
			root = krm.SetAnnotation(root, alwaysPrefix+next.subject, fmt.Sprintf("%s in %s", in.local.lasting[next.subject], next.location))
			if in.local.lasting[old] == "" {
				root = krm.DeleteAnnotation(root, alwaysPrefix+old)
			}
		}
		return root
	})
}

// withLastingDecisions returns the package with the choices in these conflicts made to last.
func withLastingDecisions(pkg *regraft.Package, settled []regraft.Conflict) (*regraft.Package, error) {
	if len(settled) == 0 {
		return pkg, nil
	}
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		var changes []krm.Annotation
		for _, c := range settled {
			c.Line = 0
			changes = append(changes, krm.TextAnnotation(alwaysPrefix+c.Subject, fmt.Sprintf("%s in %s", c.Kept, c.Location)))
			if c.Kept == regraft.Local && isOfDeletedFile(c, pkg) {
				changes = append(changes, krm.TextAnnotation(alwaysPrefix+fileSubject(c.File), fmt.Sprintf("%s in %s", c.Kept, c.File)))
			}
		}
		return krm.Annotate(root, changes...)
	})
}
