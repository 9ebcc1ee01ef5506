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

const recordVersion = 1

// conflictRecord is what a Kptfile keeps of an open conflict. It holds no value, only what finds the conflict again.
//
// Most conflicts are found by a merge from Base to the present lock, or by a render, and have Seen. The
// others have Fields. A record with neither stands for a conflict that cannot be found again.
type conflictRecord struct {
	Version int                  `json:"version"`
	Kind    regraft.ConflictKind `json:"kind"`
	Subject string               `json:"subject"`
	File    string               `json:"file"`
	// Seen is the conflict's fingerprint, by which a later edit shows.
	Seen string       `json:"seen,omitempty"`
	Base regraft.Lock `json:"base,omitzero"`
	// Subpackages are the upstreams that the subpackages around File had on Base.
	Subpackages subpackageUpstreams `json:"pins,omitempty"`
	// Unrendered says that a function's conflict arose in a render of the unrendered package.
	Unrendered bool `json:"unrendered,omitempty"`

	// Fields has the fingerprint of each local value that the conflict keeps, by the subject of its field.
	Fields map[string]string `json:"fields,omitempty"`
	// Task is the index of the eval task that gives upstream's values for Fields, or 0 if the upstream has them.
	Task int `json:"task,omitempty"`
	// Step and Input are those of the conflict. RemovedInput is the subject of an input that goes with Fields.
	Step         string `json:"step,omitempty"`
	Input        string `json:"input,omitempty"`
	RemovedInput string `json:"removedInput,omitempty"`
}

// describing returns the record of a conflict that a merge or a render has found.
func (rec conflictRecord) describing(c regraft.Conflict) conflictRecord {
	rec.Kind, rec.Subject, rec.File, rec.Seen = c.Kind, c.Subject, c.File, fingerprintOf(c)
	return rec
}

// heldFields returns the subjects of the fields whose values the records keep by name.
func heldFields(records map[string]conflictRecord) map[string]bool {
	held := map[string]bool{}
	for _, rec := range records {
		for subject := range rec.Fields {
			held[subject] = true
		}
	}
	return held
}

// encode leaves out credentials, as the Kptfile's own lock does.
func (rec conflictRecord) encode() string {
	rec.Base.Repo, rec.Subpackages = redact.URL(rec.Base.Repo), maps.Clone(rec.Subpackages)
	for dir, upstream := range rec.Subpackages {
		upstream.Ref.Repo, upstream.Lock.Repo = redact.URL(upstream.Ref.Repo), redact.URL(upstream.Lock.Repo)
		rec.Subpackages[dir] = upstream
	}
	text, _ := json.Marshal(rec) // it holds only strings and numbers
	return string(text)
}

// recordsOf returns the records of a Kptfile by conflict ID.
func recordsOf(kptfile *regraft.Kptfile) (map[string]conflictRecord, error) {
	records := map[string]conflictRecord{}
	for _, key := range slices.Sorted(maps.Keys(kptfile.Annotations)) {
		id, isRecord := strings.CutPrefix(key, krm.ConflictPrefix)
		if !isRecord {
			continue
		}
		var rec conflictRecord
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
func withRecords(pkg *regraft.Package, were, records map[string]conflictRecord) (*regraft.Package, error) {
	if len(were)+len(records) == 0 {
		return pkg, nil
	}
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		var changes []krm.Annotation
		for _, id := range slices.Sorted(maps.Keys(records)) {
			changes = append(changes, krm.Annotation{Key: krm.ConflictPrefix + id, Value: yamldoc.SingleQuoted(records[id].encode())})
		}
		for id := range were {
			if _, stays := records[id]; !stays {
				changes = append(changes, krm.Annotation{Key: krm.ConflictPrefix + id})
			}
		}
		return krm.Annotate(root, changes...)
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
