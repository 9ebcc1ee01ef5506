package porchclient

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/upgraderecord"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/update"
)

// A store's notes live in the Kptfile. There they are written in one step with the files, reach
// git, and are mirrored in each list of revisions.
const (
	// Porch copies the Kptfile into later revisions, so the notes name their own revision.
	revisionAnnotation = "regraft/upgrade-revision"

	// mergedGate never gets a condition, so no draft can inherit a "True" one. It is there from
	// the moment a draft is created until it holds regraft's checked merge.
	mergedGate = "regraft/merged"
	// checkedGate is there while what Porch stored is unchecked, or has failed the check.
	checkedGate = "regraft/checked"
	// settledGate is there while a conflict is open.
	settledGate = "regraft/conflicts-settled"
)

func isStoreGate(conditionType string) bool {
	return conditionType == mergedGate || conditionType == checkedGate || conditionType == settledGate
}

// notes is what a store adds to the content that it is given.
type notes struct {
	// revision is PACKAGE/WORKSPACE.
	revision string
	record   *update.UpgradeRecord
	// unfinished sets mergedGate, and each condition sets its gate.
	unfinished bool
	conditions []regraft.Condition
}

func revisionNote(pkg, workspace string) string { return pkg + "/" + workspace }

// hasNotes reports whether the notes in the revision's Kptfile were written for it.
func (r *Revision) hasNotes() bool {
	return r.read.Spec.Kptfile.Annotations[revisionAnnotation] == revisionNote(r.Package, r.Workspace)
}

// record returns the record that was written for this revision, or nil.
func (r *Revision) record() *update.UpgradeRecord {
	var record *update.UpgradeRecord
	if !r.hasNotes() || json.Unmarshal([]byte(r.read.Spec.Kptfile.Annotations[upgraderecord.Annotation]), &record) != nil {
		return nil
	}
	return record
}

// isUnfinished reports whether a store began to write this draft and did not get to the end.
func (r *Revision) isUnfinished() bool {
	return r.Lifecycle == regraft.Draft && r.hasNotes() && slices.Contains(r.ReadinessGates, mergedGate)
}

func (n notes) annotations() (map[string]string, error) {
	if n.revision == "" {
		return nil, nil
	}
	record, err := json.Marshal(n.record)
	return map[string]string{revisionAnnotation: n.revision, upgraderecord.Annotation: string(record)}, err
}

// addTo returns content with these notes in place of any that it has.
func (n notes) addTo(content *regraft.Package) (*regraft.Package, error) {
	annotations, err := n.annotations()
	if err != nil {
		return nil, err
	}
	var gates, conditions []*yamldoc.Entry
	if n.unfinished {
		gates = append(gates, item("conditionType", mergedGate))
	}
	for _, c := range n.conditions {
		gates = append(gates, item("conditionType", c.Type))
		conditions = append(conditions, item("type", c.Type, "status", c.Status, "reason", c.Reason, "message", c.Message))
	}
	return krm.EditKptfile(content, "", func(root *yamldoc.Node) *yamldoc.Node {
		for _, key := range []string{revisionAnnotation, upgraderecord.Annotation} {
			if value, ok := annotations[key]; ok {
				root = krm.SetAnnotation(root, key, value)
			} else {
				root = krm.DeleteAnnotation(root, key)
			}
		}
		root = replaceItems(root, "info", "readinessGates", hasField("conditionType", isStoreGate), nil, gates)
		return replaceItems(root, "status", "conditions", hasField("type", isStoreGate), nil, conditions)
	})
}

func withoutNotes(content *regraft.Package) (*regraft.Package, error) {
	return notes{}.addTo(content)
}

// withoutInternalNotes returns stored content as a store's callers see it. The only note that stays is a
// failed check, since callers must hold the draft for it.
func withoutInternalNotes(stored *regraft.Package) (*regraft.Package, error) {
	return notes{conditions: failedCheck(stored)}.addTo(stored)
}

// failedCheck returns the condition of checkedGate, if content has that gate and it is not met.
func failedCheck(content *regraft.Package) []regraft.Condition {
	kptfile, err := content.Kptfile()
	if err != nil || !slices.Contains(kptfile.ReadinessGates, checkedGate) {
		return nil
	}
	if condition := conditionOf(kptfile.Conditions, checkedGate); condition.Type != "" && condition.Status != "True" {
		return []regraft.Condition{condition}
	}
	return nil
}

func unmetCondition(gate, reason, message string) regraft.Condition {
	const longest = 1000
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + "..."
	}
	return regraft.Condition{Type: gate, Status: "False", Reason: reason, Message: message}
}

// conflictConditions returns the condition for the conflicts that content and its subpackages have on record, if any.
func conflictConditions(content *regraft.Package) ([]regraft.Condition, error) {
	kptfile, err := content.Kptfile()
	if err != nil {
		return nil, err
	}
	keys := slices.Collect(maps.Keys(kptfile.Annotations))
	for _, dir := range model.Subpackages(content) {
		if subpackage, err := content.Sub(dir).Kptfile(); err == nil {
			keys = slices.AppendSeq(keys, maps.Keys(subpackage.Annotations))
		}
	}
	var ids []string
	for _, key := range keys {
		if id, ok := strings.CutPrefix(key, krm.ConflictPrefix); ok {
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return nil, nil
	}
	slices.Sort(ids)
	return []regraft.Condition{unmetCondition(settledGate, "OpenConflicts", "decide on "+strings.Join(slices.Compact(ids), ", "))}, nil
}
