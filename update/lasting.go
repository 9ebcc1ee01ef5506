package update

import (
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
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
