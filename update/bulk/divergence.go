package bulk

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
)

// What is said of a package on which the store's main branch and its revisions disagree.
const (
	removedFromMain = "was deleted or moved on the main branch"
	editedOnMain    = "has edits on the main branch that no revision has; tag that commit as its next revision, PACKAGE/vN, or revert them"
	onlyOnMain      = "is on the main branch, but has no published revision; tag it as PACKAGE/v1"
	insidePackage   = "is a subpackage, and an upgrade takes only whole packages; update it by itself"
	changedOnMain   = "has changed since: someone has edited, moved or deleted it on the main branch"
)

// markDivergences notes which targets the store's main branch holds otherwise than their revisions,
// and warns of the packages there that would be targets if they had a revision.
func (r *run) markDivergences(ctx context.Context) error {
	lister, ok := r.store.(update.DivergenceLister)
	if !ok {
		return nil
	}
	divergences, err := lister.ListDivergences(ctx)
	if err != nil {
		return err
	}
	members := make(map[packageID]*member, len(r.members))
	for _, m := range r.members {
		members[m.packageID] = m
	}
	unlisted := map[string][]regraft.RevisionInfo{}
	for _, divergence := range divergences {
		m := members[idOf(&divergence.RevisionInfo)]
		if m == nil {
			m = members[packageID{Package: divergence.Package}] // a name in the list that fits no revision
		}
		switch {
		case m != nil:
			m.divergence = divergence.Kind
			if m.divergence == update.EditedOnMain && r.step != Undo && (r.isPublished(m) || m.verdict.Reason == selector.OnTarget) {
				m.warnings = append(m.warnings, editedOnMain)
			}
		case divergence.Kind == update.OnlyOnMain:
			unlisted[onlyOnMain] = append(unlisted[onlyOnMain], divergence.RevisionInfo)
		case divergence.Kind != update.SubpackageOnMain:
		case r.Spec.TargetPackages.ParentPackage != "" || !isInsideMember(idOf(&divergence.RevisionInfo), members):
			// Labels and globs also match the parts of a target. Another copy of the blueprint is no such part.
			unlisted[insidePackage] = append(unlisted[insidePackage], divergence.RevisionInfo)
		}
	}
	for _, reason := range []string{onlyOnMain, insidePackage} {
		// A parent's name that is ambiguous among these packages alone is no reason to stop the others.
		verdicts, _ := r.matchTargets(unlisted[reason])
		for _, verdict := range verdicts {
			if verdict.Latest != nil {
				r.warnings = append(r.warnings, fmt.Sprintf("%s is left out: it %s", verdict.Name.Package, reason))
			}
		}
	}
	return nil
}

func isInsideMember(id packageID, members map[packageID]*member) bool {
	for strings.Contains(id.Package, "/") {
		id.Package = path.Dir(id.Package)
		if members[id] != nil {
			return true
		}
	}
	return false
}
