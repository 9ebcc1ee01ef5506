package bulk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// This file puts drafts on the right branches, in a store that has [update.Capabilities.Branches].

// undoWave names the branch that holds an upgrade's reversal.
const undoWave = "undo"

// heldSuffix ends the name of the branch that has a wave's conflicted and held packages.
const heldSuffix = "-held"

func branchWave(m *member) string { return cmp.Or(m.wave, lastWave) }

var branchPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_]+([.+-][\pL\pN_]+)*$`) })

// validateBranchNames checks that each wave can have its two branches.
func (s Spec) validateBranchNames() error {
	var f validationErrors
	for i, wave := range s.Waves {
		field := fmt.Sprintf("spec.waves[%d].name", i)
		f.require(branchPart().MatchString(wave.Name) && !strings.HasSuffix(wave.Name, ".lock"), field,
			`is %q, and becomes part of a branch's name; write it in letters, digits and "-"`, wave.Name)
		f.require(wave.Name != undoWave && !strings.HasSuffix(wave.Name, heldSuffix), field,
			`is %q, but the branches "undo" and "...-held" have other uses; choose another name`, wave.Name)
	}
	return errors.Join(f...)
}

// setBranchDraftsAside returns the published revisions. The main branch alone decides who is a
// target, and other upgrades' branches are none of this one's business.
func (r *run) setBranchDraftsAside(entries []update.Entry) (published []update.Entry) {
	r.branchDrafts = map[packageID][]*update.Entry{}
	for i := range entries {
		switch entry := &entries[i]; {
		case !isPending(entry):
			published = append(published, *entry)
		case r.recordOf(entry) != nil:
			id := idOf(&entry.RevisionInfo)
			r.branchDrafts[id] = append(r.branchDrafts[id], entry)
		}
	}
	return published
}

// keepingBranches runs a step that writes. In a store with branches, it first takes stray drafts
// off the upgrade's branches, and afterwards brings those up to date with the main branch.
func (r *run) keepingBranches(ctx context.Context, step func() error) error {
	if !r.capabilities.Branches {
		return step()
	}
	if err := r.removeStrayDrafts(ctx); err != nil {
		return err
	}
	if err := step(); err != nil {
		return err
	}
	results, err := r.store.Write(ctx, []update.Operation{{Action: update.SyncBranches, Upgrade: &update.UpgradeRecord{Name: r.Name}}})
	if err != nil {
		return fmt.Errorf("%w; run again to go on from here", err)
	}
	r.warnings = append(r.warnings, results[0].Warnings...)
	return results[0].Err
}

// removeStrayDrafts deletes the drafts of packages that have left the upgrade, or their branch's
// wave. Merging the branch would otherwise upgrade packages of which the report says nothing.
func (r *run) removeStrayDrafts(ctx context.Context) error {
	if len(r.members) == 0 {
		return nil // more likely a typo than a wish to close every pull request
	}
	waves := map[packageID]string{}
	for _, m := range r.members {
		if m.published != nil {
			waves[m.packageID] = branchWave(m)
		}
	}
	var ops []update.Operation
	for _, id := range slices.SortedFunc(maps.Keys(r.branchDrafts), func(a, b packageID) int { return cmp.Compare(a.Package, b.Package) }) {
		wave, isTarget := waves[id]
		at := slices.IndexFunc(r.branchDrafts[id], func(entry *update.Entry) bool {
			return !isTarget || r.step != Undo && entry.Wave != wave && entry.Wave != undoWave
		})
		if at < 0 {
			continue
		}
		switch drafts, err := r.readDrafts(ctx, r.branchDrafts[id][at:at+1]); {
		case isStale(err):
		case err != nil:
			return err
		case drafts[0].edited:
			r.warnings = append(r.warnings, fmt.Sprintf("%s does not belong on %s any more, but someone has edited it there",
				id.Package, drafts[0].branch()))
		default:
			ops = append(ops, *deleteOp(drafts[0].entry))
		}
	}
	if len(ops) == 0 {
		return nil
	}
	results, err := r.store.Write(ctx, ops)
	if err != nil {
		return err
	}
	for _, result := range results {
		if result.Err != nil && !isStale(result.Err) {
			r.warnings = append(r.warnings, "a draft that no longer belongs to its branch is left: "+result.Err.Error())
		}
	}
	return r.relist(ctx, r.members)
}

// branchDraft is one of the upgrade's drafts on a branch, with its content.
type branchDraft struct {
	entry *update.Entry
	update.Revision
	// edited says that the content is not what the upgrade wrote.
	edited bool
}

func (d branchDraft) branch() string { return d.entry.Self.Version }

func (r *run) readDrafts(ctx context.Context, entries []*update.Entry) (drafts []branchDraft, err error) {
	for _, entry := range entries {
		rev, err := r.readRevision(ctx, entry)
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, branchDraft{entry, rev, rev.Content.Digest() != entry.Upgrade.Digest})
	}
	return drafts, nil
}

// wantedDraft is the one draft that a package should have.
type wantedDraft struct {
	content *regraft.Package
	record  *update.UpgradeRecord
	wave    string
	onHold  bool
}

func (w wantedDraft) hasContentOf(d branchDraft) bool {
	return w.content.Equal(d.Content) && sameRecord(*w.record, *d.entry.Upgrade)
}

func sameRecord(a, b update.UpgradeRecord) bool {
	return a.Target == b.Target && a.Settings == b.Settings && a.Digest == b.Digest && a.Undone == b.Undone &&
		a.From.Token == b.From.Token && maps.Equal(a.Decisions, b.Decisions)
}

// placeDraft gives an action the next write that leads from a package's drafts to the wanted one.
// A draft changes branches by being copied and then deleted, so a kill between the two loses nothing.
func (r *run) placeDraft(m *member, action plannedAction, drafts []branchDraft, wanted wantedDraft) plannedAction {
	write := func(kind update.Action, revision regraft.RevisionInfo) *update.Operation {
		return &update.Operation{
			Action: kind, Revision: revision, Parent: m.publishedInfo(),
			Content: wanted.content, Upgrade: wanted.record, Wave: wanted.wave, OnHold: wanted.onHold,
		}
	}
	inPlace := slices.IndexFunc(drafts, func(d branchDraft) bool { return d.entry.Wave == wanted.wave && d.entry.OnHold == wanted.onHold })
	edited := slices.IndexFunc(drafts, func(d branchDraft) bool { return d.edited })
	otherThan := func(kept int) *update.Entry { return drafts[(kept+1)%len(drafts)].entry }

	action.op, action.retry = nil, len(drafts) > 1 || len(drafts) == 1 && inPlace < 0
	switch {
	case edited >= 0 && !wanted.hasContentOf(drafts[edited]) && len(drafts) > 1:
		action.op = deleteOp(otherThan(edited))
	case edited >= 0 && !wanted.hasContentOf(drafts[edited]):
		// An edited draft changes where it is, so that its copies never differ.
		action.op = write(update.Replace, drafts[edited].RevisionInfo)
	case inPlace < 0:
		action.op = write(update.Create, regraft.RevisionInfo{Repository: m.Repository, Package: m.Package})
	case !wanted.hasContentOf(drafts[inPlace]):
		action.op = write(update.Replace, drafts[inPlace].RevisionInfo)
	case len(drafts) > 1:
		action.op = deleteOp(otherThan(inPlace))
	}
	return action
}

// withdrawDrafts gives the action of a package that needs no draft the deletion of one that it has.
// A draft that someone has edited stays.
func withdrawDrafts(m *member, action plannedAction, drafts []branchDraft) plannedAction {
	for _, draft := range drafts {
		if draft.edited {
			m.warnings = append(m.warnings, "its draft on "+draft.branch()+" is not needed, but stays since someone has edited it")
		} else {
			action.op, action.retry = deleteOp(draft.entry), true
		}
	}
	return action
}
