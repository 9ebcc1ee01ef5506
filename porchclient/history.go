package porchclient

import (
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

type packageKey struct{ repository, pkg string }

// history holds the revisions of one package.
type history []*Revision

func (h history) inWorkspace(workspace string) *Revision {
	for _, rev := range h {
		if rev.Workspace == workspace {
			return rev
		}
	}
	return nil
}

// latest returns the revision with the highest number. Porch's latest-revision label is unreliable:
// packages whose paths end in the same name share it.
func (h history) latest() *Revision {
	var latest *Revision
	for _, rev := range h {
		if rev.Number > 0 && (latest == nil || rev.Number > latest.Number) {
			latest = rev
		}
	}
	return latest
}

// checkParent fails if a parent is given and is not the latest revision.
func (h history) checkParent(parent regraft.RevisionInfo) error {
	if parent.Token == "" {
		return nil
	}
	if latest := h.latest(); latest == nil || latest.Workspace != parent.Workspace || latest.Token != parent.Token {
		return fmt.Errorf("the latest revision of %s has %w", parent.Package, update.ErrStale)
	}
	return nil
}

func (h history) owner() string {
	for _, rev := range h {
		if rev.Owner != "" {
			return rev.Owner
		}
	}
	return ""
}

// variantDraft returns the unpublished revision in which a PackageVariant upgrades the latest revision.
// A Proposed revision counts only if a store has written it.
func (h history) variantDraft() *Revision {
	latest := h.latest()
	for _, rev := range h {
		if latest != nil && rev.variant() != "" && (rev.Lifecycle == regraft.Draft || rev.Lifecycle == regraft.Proposed && rev.hasNotes()) &&
			rev.Task.Type == tasks.TypeUpgrade && rev.Task.Upgrade != nil && rev.Task.Upgrade.Local.Name == latest.Name {
			return rev
		}
	}
	return nil
}

// variant returns the name of the PackageVariant that owns the revision, if one does.
func (r *Revision) variant() string {
	if name, ok := strings.CutPrefix(r.Owner, variantKind+"/"); ok {
		return name
	}
	return ""
}
