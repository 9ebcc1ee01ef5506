package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/upgraderecord"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Write makes one commit and one push for each branch that the operations concern.
//
// Create puts a draft on the branch for its record's name and its Wave, so its workspace is
// NAME/WAVE. A branch is rebuilt on the main branch, unless people have committed to it: then the
// main branch is merged into it. A Move to Published merges the branch, or just the packages that
// are named if the branch has other drafts too.
func (s *BranchStore) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	return s.writeAll(ctx, ops, func(repo *openRepo, all []*operation) error {
		r := &branchRepo{openRepo: repo, store: s}
		if err := r.refreshMain(ctx); err != nil {
			return err
		}
		groups, syncs := groupByBranch(all)
		for _, group := range groups {
			var err error
			if group.publishes {
				err = r.publish(ctx, group.branch, group.ops)
			} else {
				err = writeSplitting(group.ops, func(part []*operation, maxTries int) error {
					return r.writeDrafts(ctx, group.branch, part, maxTries)
				})
			}
			if err != nil {
				return err
			}
		}
		for _, sync := range syncs {
			for _, branch := range r.upgradeBranches(sync.op.Upgrade.Name) {
				warnings, err := r.sync(ctx, branch)
				if err != nil {
					return err
				}
				sync.result.Warnings = append(sync.result.Warnings, warnings...)
			}
		}
		return nil
	})
}

func (r *branchRepo) refreshMain(ctx context.Context) error {
	if err := r.refresh(ctx); err != nil {
		return err
	}
	return r.readMain()
}

// branchOps is the operations that write drafts on one branch, or those that publish its drafts.
type branchOps struct {
	branch    branchName
	publishes bool
	ops       []*operation
}

// groupByBranch fails the operations that the store does not support.
func groupByBranch(all []*operation) (groups []branchOps, syncs []*operation) {
	for _, o := range all {
		if o.op.Action == update.SyncBranches && o.op.Upgrade != nil && o.op.Upgrade.Name != "" {
			syncs = append(syncs, o)
			continue
		}
		branch, err := branchOf(o.op)
		if err != nil {
			o.fail(err)
			continue
		}
		publishes := o.op.Action == update.Move
		i := slices.IndexFunc(groups, func(g branchOps) bool { return g.branch == branch && g.publishes == publishes })
		if i < 0 {
			i, groups = len(groups), append(groups, branchOps{branch: branch, publishes: publishes})
		}
		groups[i].ops = append(groups[i].ops, o)
	}
	return groups, syncs
}

func branchOf(op *update.Operation) (branchName, error) {
	switch {
	case op.Revision.Repository != "":
		return branchName{}, fmt.Errorf("repository %q %w: this store's revisions name none", op.Revision.Repository, regraft.ErrNotFound)
	case op.Action == update.Create:
		return branchFor(op)
	case op.Action != update.Replace && op.Action != update.Delete && op.Action != update.Move:
		return branchName{}, fmt.Errorf("action %q: %w", op.Action, errors.ErrUnsupported)
	case op.Action == update.Move && op.Lifecycle != regraft.Published:
		return branchName{}, fmt.Errorf("%w: a package on a branch has no stage %q; a pull request is its proposal", errors.ErrUnsupported, op.Lifecycle)
	}
	branch, isDraft := parseWorkspace(op.Revision.Workspace)
	if !isDraft {
		return branch, fmt.Errorf("%w: only merging a draft changes the main branch; create one", errors.ErrUnsupported)
	}
	return branch, nil
}

func notDone(ops []*operation) []*operation {
	return slices.DeleteFunc(slices.Clone(ops), func(o *operation) bool { return o.done })
}

// pushRef moves one ref. Each attempt calls prepare for the repository as it is then, and tells it
// how often the repository has refused. pushRef returns the reason of the last refusal, if it gives up.
func (r *branchRepo) pushRef(
	ctx context.Context, maxTries int, prepare func(objects *gitdb.Builder, refusals int) (gitdb.Update, error),
) (refusal string, err error) {
	for races, refusals := 0, 0; races < maxRaces; {
		objects := r.db.NewBuilder()
		move, err := prepare(objects, refusals)
		if err != nil || move.Old == move.New {
			return "", err
		}
		refused, err := r.repo.push(ctx, objects, []gitdb.Update{move}, false)
		if err != nil {
			return "", err
		}
		if len(refused) == 0 {
			r.listing = &listing{refs: r.refs.After([]gitdb.Update{move}), head: r.head}
			return "", r.readMain()
		}
		if err := backOff(ctx, races+refusals); err != nil {
			return "", err
		}
		if err := r.refreshMain(ctx); err != nil {
			return "", err
		}
		if r.hash(move.Name) != move.Old {
			races++
			continue
		}
		refusals++
		if refusals >= maxTries {
			return fmt.Sprintf("%s was refused: %s", shortName(move.Name), refused[move.Name]), nil
		}
	}
	return "", errTooManyRaces
}

// writeDrafts creates, replaces and deletes drafts on one branch.
func (r *branchRepo) writeDrafts(ctx context.Context, name branchName, ops []*operation, maxTries int) error {
	// The last try only adds commits, for a server that denies deletes or forced pushes.
	refusal, err := r.pushRef(ctx, maxTries+1, func(objects *gitdb.Builder, refusals int) (gitdb.Update, error) {
		branch, err := r.readBranch(name)
		if err != nil {
			return gitdb.Update{}, err
		}
		next := r.newBranchUpdate(branch, objects)
		next.stage(notDone(ops))
		if len(next.edits) == 0 {
			return gitdb.Update{}, nil
		}
		return next.commit(refusals == maxTries)
	})
	if err != nil {
		return err
	}
	written, err := r.readBranch(name)
	if err != nil {
		return err
	}
	for _, o := range notDone(ops) {
		_, isDraft := written.drafts[o.op.Revision.Package]
		switch {
		case refusal != "":
			o.result.Err, o.refusedWithOthers = errors.New(refusal), r.isRemote()
		case isDraft:
			o.result.Entry, o.result.Err = r.draftEntry(written, o.op.Revision.Package)
		}
	}
	return nil
}

// sync rebuilds or deletes a branch. What keeps it from doing so is a warning, since no draft is at stake.
func (r *branchRepo) sync(ctx context.Context, name branchName) (warnings []string, err error) {
	var next *branchUpdate
	refusal, err := r.pushRef(ctx, triesIfBlamed, func(objects *gitdb.Builder, refusals int) (gitdb.Update, error) {
		branch, err := r.readBranch(name)
		if err != nil {
			return gitdb.Update{}, err
		}
		next = r.newBranchUpdate(branch, objects)
		if branch.tip == nil || branch.otherMain != "" {
			return gitdb.Update{}, nil
		}
		return next.commit(refusals == triesIfBlamed-1 && len(branch.drafts) > 0)
	})
	if err != nil {
		return nil, err
	}
	if refusal != "" {
		return append(next.warnings, "an update of "+refusal), nil
	}
	return next.warnings, nil
}

// stage applies operations to the branch's drafts, and fails those that cannot be applied.
func (u *branchUpdate) stage(ops []*operation) {
	contents, dirs := make([]*regraft.Package, len(ops)), make([]*packageDir, len(ops))
	parallel.Compute(len(ops), func(i int) {
		content, err := u.contentFor(ops[i].op)
		if err == nil && content != nil {
			contents[i], dirs[i] = content, describePackage(content)
			err = dirs[i].fault
		}
		if err != nil {
			ops[i].fail(err)
		}
	})
	for i, o := range ops {
		if o.done {
			continue
		}
		if err := u.stageOne(o.op, contents[i], dirs[i]); err != nil {
			o.fail(err)
		}
	}
}

// contentFor checks an operation, and returns its content with the record in the Kptfile.
func (u *branchUpdate) contentFor(op *update.Operation) (*regraft.Package, error) {
	if err := u.repo.checkOperation(u.upgradeBranch, op); err != nil || op.Action == update.Delete {
		return nil, err
	}
	if kptfile, ok := op.Content.File(regraft.KptfileName); !ok || kptfile.Mode == regraft.Symlink {
		return nil, fmt.Errorf("%w: a revision needs one at its root", regraft.ErrNoKptfile)
	}
	record := op.Upgrade
	if draft, exists := u.drafts[op.Revision.Package]; record == nil && exists && draft.hasOwnRecord() {
		record, _ = upgraderecord.Parse("", draft.record)
	}
	return upgraderecord.Add(op.Content, record)
}

// checkOperation makes an operation's compare-and-set.
func (r *branchRepo) checkOperation(branch *upgradeBranch, op *update.Operation) error {
	pkg := op.Revision.Package
	switch draft, exists := branch.drafts[pkg]; {
	case branch.otherMain != "":
		return fmt.Errorf("the branch %s was made for %s; delete it, or give the upgrade another name", shortName(branch.ref()), branch.otherMain)
	case op.Action == update.Create && exists && (draft.hasOwnRecord() || op.Upgrade == nil):
		return fmt.Errorf("a draft on %s %w", shortName(branch.ref()), update.ErrExists)
	case op.Action != update.Create && (!exists || branch.token(draft) != op.Revision.Token):
		return errStale
	case op.Parent.Token == "" || op.Action == update.Delete:
		return nil
	}
	onMain, err := r.db.Lookup(r.main.Tree, pkg)
	if err == nil && onMain.Hash.String() != op.Parent.Token {
		err = fmt.Errorf("its directory on %s has %w", shortName(r.mainBranch()), errStale)
	}
	return err
}

// stageOne records the edit of one operation.
func (u *branchUpdate) stageOne(op *update.Operation, content *regraft.Package, dir *packageDir) (err error) {
	pkg := op.Revision.Package
	draft, exists := u.drafts[pkg]
	if op.Action == update.Delete {
		u.edits[pkg], u.onlyAdds = draft.atBase.Entry, false
		delete(u.drafts, pkg)
		return nil
	}
	if op.Action == update.Create {
		if draft, err = u.newDraft(pkg); err != nil {
			return err
		}
	}
	// What the main branch has for the package need not be sent again.
	entry, err := u.objects.Package(content, draft.onMain.Entry)
	if err != nil {
		return err
	}
	if entry.Hash == draft.onMain.Hash {
		return fmt.Errorf("%w: a branch cannot hold a draft that changes nothing", errors.ErrUnsupported)
	}
	draft.packageDir = u.repo.store.cachePackageDir(entry, dir)
	u.edits[pkg], u.drafts[pkg], u.onlyAdds = entry, draft, u.onlyAdds && !exists
	return nil
}

// newDraft checks that a package can get a draft on the branch.
func (u *branchUpdate) newDraft(pkg string) (branchDraft, error) {
	if _, err := regraft.FromMap(map[string]string{pkg: ""}); err != nil || strings.Contains("/"+pkg, "/.") {
		return branchDraft{}, fmt.Errorf("%w: a package must be a relative path, outside hidden directories", regraft.ErrUnsafePath)
	}
	db := u.repo.db
	atBase, err := db.Lookup(u.base.Tree, pkg)
	if err != nil {
		return branchDraft{}, err
	}
	if u.tip != nil && !slices.ContainsFunc(u.merged, func(c treeChange) bool { return c.path == pkg }) {
		onBranch, err := db.Lookup(u.tip.Tree, pkg)
		if err != nil {
			return branchDraft{}, err
		}
		if !sameEntry(onBranch, atBase) {
			return branchDraft{}, fmt.Errorf("someone has changed it on %s; merge or revert that change first", shortName(u.ref()))
		}
	}
	around, err := findAbove(db, u.repo.main.Tree, pkg, func(entry gitdb.Entry) bool {
		dir, err := u.repo.packageDir(entry)
		return err != nil || !entry.IsDir() || !dir.Hash.IsZero()
	})
	if err != nil {
		return branchDraft{}, err
	}
	for dir := range selfAndParents(path.Dir(pkg)) {
		if _, isDraft := u.drafts[dir]; isDraft {
			around = dir
		}
	}
	if around != "" {
		return branchDraft{}, fmt.Errorf("it would lie inside the package or file %q; choose another directory", around)
	}
	onMain, err := db.Lookup(u.repo.main.Tree, pkg)
	if err != nil {
		return branchDraft{}, err
	}
	draft, err := u.repo.draftAt(pkg, atBase, onMain)
	if err != nil || !draft.onMain.Hash.IsZero() {
		return draft, err
	}
	isInside := func(other string) bool { return strings.HasPrefix(other, pkg+"/") }
	if onMain.Name != "" || slices.ContainsFunc(u.draftPaths(), isInside) {
		return draft, errors.New("other files or packages are in its place; choose another directory")
	}
	return draft, nil
}
