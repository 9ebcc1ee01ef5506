package gitrepo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

const (
	upgradePrefix = gitdb.Branches + "upgrade/"
	heldSuffix    = "-held"
	// defaultWave names the branch of an upgrade without waves.
	defaultWave = "rest"
)

// branchName is the name of an upgrade's branch, in its parts.
type branchName struct {
	upgrade, wave string
	onHold        bool
}

// parseWorkspace reads NAME/WAVE or NAME/WAVE-held.
func parseWorkspace(workspace string) (name branchName, ok bool) {
	name.upgrade, name.wave, ok = strings.Cut(workspace, "/")
	name.wave, name.onHold = strings.CutSuffix(name.wave, heldSuffix)
	return name, ok && !strings.Contains(name.wave, "/")
}

// branchFor returns the branch of a new draft. One without a record is named after its workspace.
func branchFor(op *update.Operation) (branchName, error) {
	name := branchName{op.Revision.Workspace, cmp.Or(op.Wave, defaultWave), op.OnHold}
	if op.Upgrade != nil {
		name.upgrade = op.Upgrade.Name
	}
	if parsed, ok := parseWorkspace(name.workspace()); !ok || parsed != name || !validRef(name.ref()) {
		return name, fmt.Errorf(`%q cannot be an upgrade's branch; name the upgrade and the wave in letters, digits and "-"`, shortName(name.ref()))
	}
	return name, nil
}

func (n branchName) workspace() string {
	if n.onHold {
		return n.upgrade + "/" + n.wave + heldSuffix
	}
	return n.upgrade + "/" + n.wave
}

func (n branchName) ref() string { return upgradePrefix + n.workspace() }

func (n branchName) token(d branchDraft) string { return d.Hash.String() + ":" + n.workspace() }

// upgradeBranches returns the branches of one upgrade, or of all if the name is "".
func (r *branchRepo) upgradeBranches(upgrade string) (names []branchName) {
	for _, ref := range r.refs.Under(upgradePrefix) {
		name, ok := parseWorkspace(ref.Name[len(upgradePrefix):])
		if ok && (upgrade == "" || name.upgrade == upgrade) && ref.Name != r.mainBranch() {
			names = append(names, name)
		}
	}
	return names
}

// upgradeBranch is what a branch changes, compared with the main branch.
type upgradeBranch struct {
	branchName
	// tip is nil if the branch does not exist. base is the last commit of the main branch that it has.
	tip, base *gitdb.Commit
	// hasManualCommits says that people have committed to the branch, so its history must stay.
	hasManualCommits bool
	// otherMain names the branch that this one was made for, if that is not the store's main branch.
	otherMain string

	drafts map[string]branchDraft
	// merged holds the drafts that the main branch has taken, though by a squash or a rebase.
	merged []treeChange
	// mayHaveLateEdits says that a merged draft is not what the main branch took: someone may have
	// committed to the branch after the merge.
	mayHaveLateEdits bool
	// others holds what people changed on the branch outside its drafts.
	others []treeChange
}

// branchDraft is a package's directory on an upgrade's branch, at the branch's base, and on the main branch.
type branchDraft struct {
	*packageDir
	atBase, onMain *packageDir
}

func (d branchDraft) hasOwnRecord() bool { return d.record != "" && d.record != d.atBase.record }

// isCurrent reports whether the draft has all that the main branch has for the package.
func (d branchDraft) isCurrent() bool {
	return d.onMain.Hash == d.atBase.Hash || d.hasOwnRecord() && !d.origin.IsZero() && d.onMain.Hash == d.origin
}

func (b *upgradeBranch) draftPaths() []string { return slices.Sorted(maps.Keys(b.drafts)) }

func (r *branchRepo) readBranch(name branchName) (b *upgradeBranch, err error) {
	b = &upgradeBranch{branchName: name, base: r.main, drafts: map[string]branchDraft{}}
	if !r.has(name.ref()) {
		return b, nil
	}
	if b.tip, err = r.db.Commit(r.hash(name.ref())); err == nil {
		err = r.findBase(b)
	}
	if err == nil && b.otherMain == "" {
		err = r.classifyChanges(b)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shortName(name.ref()), err)
	}
	return b, nil
}

// findBase follows the store's own commits down to the main branch. Once it meets a commit that a
// person made, only the history can tell the base.
func (r *branchRepo) findBase(b *upgradeBranch) error {
	var base gitdb.Hash
	commit := b.tip
	for steps := 0; steps < maxHandCommits && len(commit.Parents) > 0 && commit.Hash != r.main.Hash; steps++ {
		note, isGenerated := parseBranchNote(commit)
		if isGenerated && note.Branch == shortName(b.ref()) {
			if main := gitdb.Branches + note.Main; main != r.mainBranch() && r.has(main) {
				b.otherMain = note.Main
				return nil
			}
			if steps == 0 {
				base, _ = gitdb.ParseHash(note.Base)
			}
			if commit.Parents[0].String() == note.Base {
				break // the branch's first commit
			}
		} else {
			b.hasManualCommits = true
		}
		parent, err := r.db.Commit(commit.Parents[0])
		if errors.Is(err, gitdb.ErrNoObject) {
			b.hasManualCommits = true // the edge of a shallow clone
			break
		} else if err != nil {
			return err
		}
		commit = parent
	}
	var err error
	if b.hasManualCommits || base.IsZero() {
		if base, err = r.db.MergeBase(b.tip.Hash, r.main.Hash); err != nil {
			return err
		}
		// Once the main branch has every commit, none can be lost.
		b.hasManualCommits = base != b.tip.Hash
	}
	if base.IsZero() {
		b.otherMain = "another history"
		return nil
	}
	b.base, err = r.db.Commit(base)
	return err
}

// classifyChanges sorts what a branch changes into drafts, merged drafts and other changes.
func (r *branchRepo) classifyChanges(b *upgradeBranch) error {
	differ := treeDiffer{db: r.db}
	if err := differ.compare("", b.base.Tree, b.tip.Tree); err != nil {
		return err
	}
	changes := differ.changes
	drafts, faults := make([]branchDraft, len(changes)), make([]error, len(changes))
	parallel.Compute(len(changes), func(i int) { drafts[i], faults[i] = r.draftAt(changes[i].path, changes[i].from, changes[i].to) })
	if err := errors.Join(faults...); err != nil {
		return err
	}
	// Beside an upgrade's drafts, a package without a record is someone's own change.
	isUpgrade := slices.ContainsFunc(drafts, branchDraft.hasOwnRecord)
	for i, change := range changes {
		draft := drafts[i]
		switch mergedAs := r.findMerged(draft); {
		case !change.isPackage || isUpgrade && !draft.hasOwnRecord() && draft.fault == nil:
			b.others = append(b.others, change)
		case mergedAs != nil:
			b.merged = append(b.merged, change)
			b.mayHaveLateEdits = b.mayHaveLateEdits || mergedAs.Hash != draft.Hash
		default:
			b.drafts[change.path] = draft
		}
	}
	return nil
}

func (r *branchRepo) draftAt(pkg string, atBase, onBranch gitdb.Entry) (draft branchDraft, err error) {
	onMain, err := r.db.Lookup(r.main.Tree, pkg)
	if err != nil {
		return draft, err
	}
	var errs [3]error
	draft.packageDir, errs[0] = r.packageDir(onBranch)
	draft.atBase, errs[1] = r.packageDir(atBase)
	draft.onMain, errs[2] = r.packageDir(onMain)
	return draft, errors.Join(errs[:]...)
}

// findMerged returns the state in which the main branch has or had a draft, or nil. It goes by
// content, since a squash or a rebase leaves no other trace. The record on the main branch outlasts
// later edits, and leads back through later upgrades.
func (r *branchRepo) findMerged(draft branchDraft) *packageDir {
	for dir := draft.onMain; !dir.Hash.IsZero() && dir.Hash != draft.atBase.Hash; dir = r.originOf(dir) {
		if dir.Hash == draft.Hash || draft.hasOwnRecord() && dir.record == draft.record {
			return dir
		}
	}
	return nil
}

const (
	branchNotePrefix = "Regraft-Branch: "
	// branchNoteVersion is the version of the format that docs/guides/branch-store.md describes.
	branchNoteVersion = 1
)

// branchNote is the trailer that tells the store's commits on a branch from people's.
type branchNote struct {
	Version int `json:"version"`
	// Branch is the branch that the commit was made for, and Main the one to merge it into.
	Branch string `json:"branch"`
	Main   string `json:"main"`
	// Base is the last commit of the main branch that the commit has.
	Base string `json:"base"`
	// Tree is the commit's tree, so that a commit which someone amended counts as theirs.
	Tree string `json:"tree"`
}

func parseBranchNote(commit *gitdb.Commit) (note branchNote, isGenerated bool) {
	_, after, _ := strings.Cut(commit.Message, "\n"+branchNotePrefix)
	line, _, _ := strings.Cut(after, "\n")
	err := json.Unmarshal([]byte(line), &note)
	return note, err == nil && note.Version == branchNoteVersion && note.Tree == commit.Tree.String()
}
