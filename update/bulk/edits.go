package bulk

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// findManualEdit returns a place where someone has edited what the upgrade wrote, or "" for none.
// Settling a conflict, by command or by hand, and setting a condition do not count.
//
// What was written is computed again from origin, since a store need not keep it.
func (r *run) findManualEdit(ctx context.Context, goal *goal, record *update.UpgradeRecord, origin, now update.Revision) (string, error) {
	if now.Content.Digest() == record.Digest {
		return "", nil
	}
	decisions := map[string]regraft.Side{}
	maps.Copy(decisions, record.Decisions)
	place, settled, err := r.compareWithWritten(ctx, goal, origin, now, decisions)
	if place == "" || len(settled) == 0 || err != nil {
		return place, err
	}
	// Through functions, taking upstream's side can change other fields too.
	for _, id := range settled {
		decisions[id] = regraft.Upstream
	}
	place, _, err = r.compareWithWritten(ctx, goal, origin, now, decisions)
	return place, err
}

// compareWithWritten returns the first manual edit, and the conflicts whose places were edited.
func (r *run) compareWithWritten(
	ctx context.Context, goal *goal, origin, now update.Revision, decisions map[string]regraft.Side,
) (place string, settled []string, err error) {
	written, err := r.computeUpdate(ctx, goal, origin, decisions)
	if err != nil {
		return "", nil, err
	}
	// Settling a conflict changes the Kptfile's records.
	expected, err := krm.WithRecordsOf(written.Package, nil)
	if err != nil {
		return "", nil, err
	}
	found, err := krm.WithRecordsOf(now.Content, nil)
	if err != nil {
		return "", nil, err
	}
	isAltered := !r.capabilities.ExactBytes
	for _, change := range diff.Changes(expected, found, diff.Options{IgnoreLayout: isAltered, IgnoreMarks: isAltered}) {
		if at := slices.IndexFunc(written.Conflicts, func(c regraft.Conflict) bool { return settles(change, c) }); at >= 0 {
			settled = append(settled, written.Conflicts[at].ID)
		} else if place == "" && !r.setsCondition(change) {
			change.Line = 0
			place = change.Location.String()
		}
	}
	return place, settled, nil
}

// settles reports whether a change lies within the place of a conflict.
func settles(change regraft.Change, conflict regraft.Conflict) bool {
	switch {
	case conflict.Resource != regraft.ResourceID{}:
		return change.Resource == conflict.Resource && conflict.Path.Contains(change.Path)
	case change.File != conflict.File:
		return false
	case conflict.Path != "" || conflict.Kind != regraft.BothChanged || conflict.Line == 0:
		return conflict.Path.Contains(change.Path)
	}
	// A hunk of text.
	return strings.Contains(conflict.Local.Text, change.Base.Text) &&
		change.Line >= conflict.Line && change.Line <= conflict.Line+strings.Count(conflict.Local.Text, "\n")+1
}

// setsCondition reports whether a change is to the Kptfile's status, or to the readiness gates with
// which a store that renders marks a draft.
func (r *run) setsCondition(change regraft.Change) bool {
	isGate := regraft.FieldPath("info.readinessGates").Contains(change.Path) || change.Path == "info"
	return change.File == regraft.KptfileName &&
		(regraft.FieldPath("status").Contains(change.Path) || isGate && !r.capabilities.ExactBytes)
}

// maxKeptEdits keeps a record well within what Kubernetes allows an object's annotations.
const maxKeptEdits = 64 << 10

// editsToKeep returns the patch from a published revision to a draft, unless it is too large for a
// record or touches a Secret: more people can read a record than the files.
func editsToKeep(published, draft *regraft.Package) []tasks.FilePatch {
	edits := tasks.NewPatch(published, draft).Patch.Files
	for _, edit := range edits {
		// The lines around an edit come along with it, so the whole file counts.
		before, _ := published.File(edit.File)
		after, _ := draft.File(edit.File)
		if redact.MentionsSecret(before.Content) || redact.MentionsSecret(after.Content) {
			return nil
		}
	}
	if encoded, err := json.Marshal(edits); err != nil || len(encoded) > maxKeptEdits {
		return nil
	}
	return edits
}
