package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/prose"
)

// ForceDeleteReplace returns the strategy that makes the package a fresh copy of the target. A warning
// names the files in which edits are lost. As in kpt, the root's Kptfile is merged. Inventories stay,
// and so do subpackages that the user took from elsewhere.
func ForceDeleteReplace() Strategy { return replaceStrategy{name: "force-delete-replace"} }

// CopyMerge returns the strategy that is like [ForceDeleteReplace], but keeps the files that only the
// local package has ever had.
func CopyMerge() Strategy { return replaceStrategy{name: "copy-merge", keepsOwnFiles: true} }

type replaceStrategy struct {
	builtin
	name          string
	keepsOwnFiles bool
}

// Update merges as if all that is to be replaced had come from the base. So tracking marks and line
// ends stay.
func (s replaceStrategy) Update(ctx context.Context, req Request) (*Result, error) {
	replaced, err := inheritedPart(req)
	if err != nil {
		return nil, err
	}
	isKept := func(name string) bool {
		_, inBase := req.Base.Content.File(name)
		_, inTarget := req.Target.Content.File(name)
		return name == regraft.KptfileName || s.keepsOwnFiles && !inBase && !inTarget
	}
	var kept, lost []string
	for name := range replaced.All() {
		if isKept(name) {
			kept = append(kept, name)
		}
	}
	for _, edit := range editsBetween(req.Base.Content, replaced) {
		if !isKept(edit.File) {
			lost = append(lost, edit.File)
		}
	}
	put := map[string]regraft.File{}
	if kptfile, ok := req.Base.Content.File(regraft.KptfileName); ok {
		put[regraft.KptfileName] = kptfile
	}
	if req.Base.Content, err = replaced.Edit(put, kept...); err != nil {
		return nil, err
	}
	res, err := mergeAs(ctx, s.name, req)
	if err == nil && len(lost) > 0 {
		res.Warnings = append(res.Warnings, s.name+" discards the local edits in "+prose.Abridge(slices.Compact(lost), shownInMessage, ", "))
	}
	return res, err
}
