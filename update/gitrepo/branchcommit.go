package gitrepo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// branchUpdate is one attempt to move an upgrade's branch. Its drafts are those that the branch is to have.
type branchUpdate struct {
	*upgradeBranch
	repo    *branchRepo
	objects *gitdb.Builder

	// edits holds the new directory of each package that an operation concerns. For a deleted
	// draft, that is the directory at the branch's base.
	edits map[string]gitdb.Entry
	// onlyAdds says that every edit is a new draft.
	onlyAdds bool
	warnings []string
}

func (r *branchRepo) newBranchUpdate(branch *upgradeBranch, objects *gitdb.Builder) *branchUpdate {
	return &branchUpdate{upgradeBranch: branch, repo: r, objects: objects, edits: map[string]gitdb.Entry{}, onlyAdds: true}
}

// commit makes the commits that hold the edits and, where it can be done, the main branch's news.
// With keepHistory, or once people have committed to the branch, it only adds commits.
func (u *branchUpdate) commit(keepHistory bool) (gitdb.Update, error) {
	move := gitdb.Update{Name: u.ref(), Old: u.repo.hash(u.ref())}
	if other, blocked := u.repo.conflictingRef(u.ref()); blocked && u.tip == nil {
		return move, fmt.Errorf("git cannot have both %s and %s; rename or delete the first", other, u.ref())
	}
	// onMain turns the main branch's tree into the branch's.
	onMain := map[string]gitdb.Entry{}
	conflicts, err := mergeChanges(u.repo.db, u.repo.main.Tree, u.others, onMain)
	if err != nil {
		return move, err
	}
	isAllMerged := len(onMain)+len(conflicts)+len(u.edits) == 0 && len(u.merged) > 0 && !u.mayHaveLateEdits
	for pkg, draft := range u.drafts {
		onMain[pkg] = draft.Entry
		if !draft.isCurrent() {
			conflicts = append(conflicts, pkg)
		}
	}
	if len(u.drafts) > 0 && len(conflicts) > 0 {
		slices.Sort(conflicts)
		u.warn("%s cannot be brought up to date, since both it and %s have changed %s; merge %[2]s into it by hand",
			shortName(u.ref()), shortName(u.repo.mainBranch()), prose.Abridge(conflicts, 5, ", "))
	}
	takesMain := len(u.drafts) > 0 && len(conflicts) == 0 && u.base.Hash != u.repo.main.Hash
	mayRewrite := u.tip == nil || !keepHistory && !u.hasManualCommits

	switch {
	case len(u.drafts) == 0 && (mayRewrite || isAllMerged && !keepHistory):
		// The branch is deleted: it has nothing of anyone's, or all of it is merged.
	case mayRewrite && (u.tip == nil || takesMain):
		move.New, err = u.commitOn(u.repo.main, onMain, u.repo.main, u.describe(u.draftPaths()))
	case takesMain:
		move.New, err = u.mergeMain(onMain)
	case len(u.edits) == 0:
		move.New = move.Old
		if len(u.drafts) == 0 && !keepHistory {
			u.warn("%s has no draft left, and stays for the commits that people added to it", shortName(u.ref()))
		}
	case mayRewrite && !u.onlyAdds:
		onBase := map[string]gitdb.Entry{}
		for pkg, draft := range u.drafts {
			onBase[pkg] = draft.Entry
		}
		move.New, err = u.commitOn(u.base, onBase, u.base, u.describe(u.draftPaths()))
	default:
		move.New, err = u.commitOn(u.tip, u.edits, u.base, u.describe(slices.Sorted(maps.Keys(u.edits))))
	}
	return move, err
}

func (u *branchUpdate) warn(format string, args ...any) {
	u.warnings = append(u.warnings, fmt.Sprintf(format, args...))
}

// mergeMain makes a merge commit, and then one for the edits. A forge that rebases the branch
// drops merge commits, so the merge holds an edit only where both sides changed the package.
func (u *branchUpdate) mergeMain(onMain map[string]gitdb.Entry) (gitdb.Hash, error) {
	main, merged := u.repo.main, maps.Clone(onMain)
	var edited []string
	for _, pkg := range slices.Sorted(maps.Keys(u.edits)) {
		published, err := u.repo.db.Lookup(main.Tree, pkg)
		if err != nil {
			return gitdb.Hash{}, err
		}
		atBase, err := u.repo.db.Lookup(u.base.Tree, pkg)
		if err != nil {
			return gitdb.Hash{}, err
		}
		switch onBranch, err := u.repo.db.Lookup(u.tip.Tree, pkg); {
		case err != nil:
			return gitdb.Hash{}, err
		case sameEntry(onBranch, atBase) || slices.ContainsFunc(u.merged, func(c treeChange) bool { return c.path == pkg }):
			delete(merged, pkg)
		case sameEntry(published, atBase):
			merged[pkg] = onBranch
		default:
			continue
		}
		edited = append(edited, pkg)
	}
	subject := fmt.Sprintf("Merge %s into %s\n", shortName(u.repo.mainBranch()), shortName(u.ref()))
	merge, err := u.commitTree(main.Tree, merged, []gitdb.Hash{u.tip.Hash, main.Hash}, main, subject)
	if err != nil || len(edited) == 0 {
		return merge, err
	}
	return u.commitTree(main.Tree, onMain, []gitdb.Hash{merge}, main, u.describe(edited))
}

func (u *branchUpdate) commitOn(parent *gitdb.Commit, edits map[string]gitdb.Entry, base *gitdb.Commit, message string) (gitdb.Hash, error) {
	return u.commitTree(parent.Tree, edits, []gitdb.Hash{parent.Hash}, base, message)
}

// commitTree commits a tree with edits, and ends the message with the store's trailer.
func (u *branchUpdate) commitTree(
	tree gitdb.Hash, edits map[string]gitdb.Entry, parents []gitdb.Hash, base *gitdb.Commit, message string,
) (gitdb.Hash, error) {
	tree, err := u.objects.Edit(tree, edits)
	if err != nil {
		return gitdb.Hash{}, err
	}
	note, err := json.Marshal(branchNote{
		Version: branchNoteVersion, Branch: shortName(u.ref()), Main: shortName(u.repo.mainBranch()),
		Base: base.Hash.String(), Tree: tree.String(),
	})
	if err != nil {
		return gitdb.Hash{}, err
	}
	commit := &gitdb.Commit{Tree: tree, Parents: parents, Message: fmt.Sprintf("%s\n%s%s\n", message, branchNotePrefix, note)}
	u.objects.Commit(commit, u.repo.signature())
	return commit.Hash, nil
}

// describe returns the message of a commit that changes some packages.
func (u *branchUpdate) describe(packages []string) string {
	const maxListed = 50
	lines := make([]string, len(packages))
	for i, pkg := range packages {
		lines[i] = "- " + prose.OneLine(pkg) + ": withdrawn from this branch"
		if draft, stays := u.drafts[pkg]; stays {
			lines[i] = "- " + prose.OneLine(pkg)
			if from, to := draft.onMain.lock.Version, draft.lock.Version; from != to && from != "" {
				lines[i] += prose.OneLine(": " + from + " to " + to)
			}
		}
	}
	count := fmt.Sprintf("%d packages", len(packages))
	if len(packages) == 1 {
		count = prose.OneLine(packages[0])
	}
	return fmt.Sprintf("Update %s (%s)\n\n%s\n", count, u.workspace(), prose.Abridge(lines, maxListed, "\n"))
}
