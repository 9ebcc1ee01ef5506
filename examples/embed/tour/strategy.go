package main

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// mergeExcept is an [update.Strategy] that merges, but keeps the package's own version of one file.
type mergeExcept struct{ path string }

func (s mergeExcept) Update(ctx context.Context, req update.Request) (*update.Result, error) {
	res, err := update.Merge().Update(ctx, req)
	if err != nil {
		return nil, err
	}
	res.Strategy = "merge-except"
	own, exists := req.Unrendered.File(s.path)
	if !exists {
		return res, nil
	}
	before, _ := req.Base.Content.File(s.path)
	if after, _ := req.Target.Content.File(s.path); after != before {
		res.Warnings = append(res.Warnings, s.path+": upstream's change was left out")
	}
	res.Conflicts = slices.DeleteFunc(res.Conflicts, func(c regraft.Conflict) bool { return c.File == s.path })
	res.Package, err = res.Package.Edit(map[string]regraft.File{s.path: own})
	return res, err
}
