package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// publish puts drafts of one branch on the main branch, and then deletes or rebuilds their branch.
func (r *branchRepo) publish(ctx context.Context, name branchName, ops []*operation) error {
	var (
		branch   *upgradeBranch
		warnings []string
	)
	refusal, err := r.pushRef(ctx, triesIfBlamed, func(objects *gitdb.Builder, _ int) (move gitdb.Update, err error) {
		if branch, err = r.readBranch(name); err != nil {
			return move, err
		}
		edits, isReviewed := map[string]gitdb.Entry{}, true
		for _, o := range notDone(ops) {
			pkg := o.op.Revision.Package
			if err := r.checkOperation(branch, o.op); err != nil {
				o.fail(err)
			} else if !branch.drafts[pkg].isCurrent() {
				o.fail(fmt.Errorf("its directory on %s has %w", shortName(r.mainBranch()), errStale))
			} else {
				edits[pkg], isReviewed = branch.drafts[pkg].Entry, isReviewed && o.op.Reviewed
			}
		}
		if len(edits) == 0 {
			return move, nil
		}
		move = gitdb.Update{Name: r.mainBranch(), Old: r.main.Hash}
		move.New, warnings, err = r.commitPublication(objects, branch, edits, isReviewed)
		return move, err
	})
	if errors.Is(err, regraft.ErrUnauthorized) {
		return fmt.Errorf("%w; or open a pull request from %s", err, shortName(name.ref()))
	} else if err != nil {
		return err
	}
	published := notDone(ops)
	for _, o := range published {
		if refusal != "" {
			o.result.Err = fmt.Errorf("%s; open a pull request from %s", refusal, shortName(name.ref()))
			continue
		}
		pkg := o.op.Revision.Package
		o.result.Entry, o.result.Err = r.publishedEntry(pkg, branch.drafts[pkg].packageDir)
		o.result.Self.Commit = r.main.Hash.String()
	}
	if refusal != "" || len(published) == 0 {
		return nil
	}
	more, err := r.sync(ctx, name)
	for _, o := range published {
		o.result.Warnings = slices.Concat(warnings, more)
	}
	return err
}

// commitPublication merges a branch if edits holds all its drafts. Otherwise, or if what people
// changed beside the drafts is not reviewed or cannot come along, it commits just those directories.
func (r *branchRepo) commitPublication(
	objects *gitdb.Builder, branch *upgradeBranch, edits map[string]gitdb.Entry, isReviewed bool,
) (hash gitdb.Hash, warnings []string, err error) {
	name := shortName(branch.ref())
	commit := &gitdb.Commit{Parents: []gitdb.Hash{r.main.Hash}}
	commit.Message = fmt.Sprintf("Publish %s from %s\n", prose.OneLine(prose.Abridge(slices.Sorted(maps.Keys(edits)), 3, ", ")), name)
	if len(edits) == len(branch.drafts) {
		all := maps.Clone(edits)
		obstacles, err := mergeChanges(r.db, r.main.Tree, branch.others, all)
		if err != nil {
			return hash, nil, err
		}
		var others []string
		for _, path := range slices.Sorted(maps.Keys(all)) {
			switch _, isDraft := edits[path]; {
			case strings.HasPrefix(path+"/", settingsDir+"/"): // no draft may change the guardrails by which it is judged
				obstacles = append(obstacles, path)
			case !isDraft:
				others = append(others, path)
			}
		}
		if !isReviewed {
			obstacles = append(obstacles, others...)
		}
		if len(obstacles) == 0 && len(others) > 0 {
			warnings = append(warnings, fmt.Sprintf("merging %s also brought people's changes to %s", name, prose.Abridge(others, 5, ", ")))
		}
		if len(obstacles) == 0 {
			edits, commit.Parents, commit.Message = all, append(commit.Parents, branch.tip.Hash), "Merge branch '"+name+"'\n"
		} else {
			slices.Sort(obstacles)
			warnings = append(warnings, fmt.Sprintf("only the packages of %s were published, since it also changes %s; open a pull request for the rest",
				name, prose.Abridge(obstacles, 5, ", ")))
		}
	}
	if commit.Tree, err = objects.Edit(r.main.Tree, edits); err != nil {
		return hash, nil, err
	}
	objects.Commit(commit, r.signature())
	return commit.Hash, warnings, nil
}
