package update

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

const (
	// conflictPrefix and a conflict's ID name the annotation that holds its record.
	conflictPrefix = "regraft/conflict-"
	// alwaysPrefix and a subject name the annotation that holds a lasting decision: a side, and a note for people.
	alwaysPrefix = "regraft/always-"

	recordVersion = 1
)

// record is what a Kptfile keeps of an open conflict. It holds no value: merging from Base to the
// present lock finds the conflict again, wherever it has gone since.
type record struct {
	Version int                  `json:"version"`
	Kind    regraft.ConflictKind `json:"kind"`
	Subject string               `json:"subject"`
	File    string               `json:"file"`
	// Seen is the conflict's fingerprint, by which a later edit shows. It is empty if no merge finds the conflict.
	Seen string       `json:"seen,omitempty"`
	Base regraft.Lock `json:"base,omitzero"`
	// Pins are those that the subpackages around File had on Base.
	Pins subpackagePins `json:"pins,omitempty"`
}

// encode leaves out credentials, as the Kptfile's own lock does.
func (rec record) encode() string {
	rec.Base.Repo, rec.Pins = redact.URL(rec.Base.Repo), maps.Clone(rec.Pins)
	for dir, pin := range rec.Pins {
		pin.Ref.Repo, pin.Lock.Repo = redact.URL(pin.Ref.Repo), redact.URL(pin.Lock.Repo)
		rec.Pins[dir] = pin
	}
	text, _ := json.Marshal(rec) // it holds only strings and numbers
	return string(text)
}

// recordsOf returns the records of a Kptfile by conflict ID.
func recordsOf(kptfile *regraft.Kptfile) (map[string]record, error) {
	records := map[string]record{}
	for _, key := range slices.Sorted(maps.Keys(kptfile.Annotations)) {
		id, isRecord := strings.CutPrefix(key, conflictPrefix)
		if !isRecord {
			continue
		}
		var rec record
		err := json.Unmarshal([]byte(kptfile.Annotations[key]), &rec)
		switch {
		case rec.Version > recordVersion:
			err = errors.New("was written by a newer regraft; upgrade to that")
		case err != nil || rec.Version < 1:
			err = errors.New("is not the record of a conflict; restore it, or delete it to keep the local value")
		}
		if err != nil {
			return nil, &regraft.FileError{Path: regraft.KptfileName, Err: fmt.Errorf("the annotation %s %w", key, err)}
		}
		records[id] = rec
	}
	return records, nil
}

// withRecords returns the package with these records, in place of those that were.
func withRecords(pkg *regraft.Package, were, records map[string]record) (*regraft.Package, error) {
	if len(were)+len(records) == 0 {
		return pkg, nil
	}
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		for _, id := range slices.Sorted(maps.Keys(records)) {
			if text := records[id].encode(); root.Text("metadata", "annotations", conflictPrefix+id) != text {
				root = root.Set(yamldoc.SingleQuoted(text), "metadata", "annotations", conflictPrefix+id)
			}
		}
		for id := range were {
			if _, stays := records[id]; !stays {
				root = krm.DeleteAnnotation(root, conflictPrefix+id)
			}
		}
		return root
	})
}

// fingerprintOf changes with any edit to local's side of a conflict.
func fingerprintOf(c regraft.Conflict) string {
	base, local := c.Base.Text, c.Local.Text
	if c.Kind == regraft.Overwritten {
		base = "" // it moves on with each release
	}
	if c.Kind != regraft.BothChanged && c.Resource != (regraft.ResourceID{}) {
		local = strings.Join(strings.Fields(local), " ") // kpt indents what it writes in its own way
	}
	return fingerprint(string(c.Kind), base, local)
}

// fingerprint is just long enough to notice an edit, since what it is made from may be secret.
func fingerprint(parts ...string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// lastingDecisions holds sides by the subject of a field or a file.
type lastingDecisions map[string]regraft.Side

func lastingDecisionsOf(kptfile *regraft.Kptfile) (lastingDecisions, error) {
	lasting := lastingDecisions{}
	for key, value := range kptfile.Annotations {
		if subject, isDecision := strings.CutPrefix(key, alwaysPrefix); isDecision {
			side, _, _ := strings.Cut(value, " ")
			if lasting[subject] = regraft.Side(side); checkSide(key, lasting[subject]) != nil {
				return nil, &regraft.FileError{Path: regraft.KptfileName, Err: checkSide(key, lasting[subject])}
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

// withLastingDecisions returns a request whose policy is asked only about what those leave open.
func (r Request) withLastingDecisions() Request {
	if len(r.lasting) == 0 {
		return r
	}
	lasting, policy, local := r.lasting, r.Policy, r.Local.Content
	r.Policy = func(c regraft.Conflict) (regraft.Side, error) {
		if side := lasting.of(c, local); side != "" || policy == nil {
			return side, nil
		}
		return policy(c)
	}
	return r
}

// withAlways returns the package with the choices in these conflicts made to last.
func withAlways(pkg *regraft.Package, settled []regraft.Conflict) (*regraft.Package, error) {
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		for _, c := range settled {
			c.Line = 0
			root = krm.SetAnnotation(root, alwaysPrefix+c.Subject, fmt.Sprintf("%s in %s", c.Kept, c.Location))
			if c.Kept == regraft.Local && isOfDeletedFile(c, pkg) {
				root = krm.SetAnnotation(root, alwaysPrefix+fileSubject(c.File), fmt.Sprintf("%s in %s", c.Kept, c.File))
			}
		}
		return root
	})
}
