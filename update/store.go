package update

import (
	"context"
	"errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

// Errors of a [Store], to branch on with [errors.Is].
var (
	// ErrStale means that a package changed after it was listed or read. Look again, and start over.
	ErrStale = errors.New("changed since it was read")
	// ErrExists means that a package already has a revision, in any stage, with that workspace.
	ErrExists = errors.New("already exists")
	// ErrPartial means that a list lacks the revisions of some repositories or packages.
	ErrPartial = errors.New("the list is incomplete")
)

// Store keeps the revisions of many packages. It must be safe for concurrent use, also by several
// processes. Repository, Package and Workspace together name a revision.
//
// Package storetest checks an implementation.
type Store interface {
	// Capabilities says what the store keeps. An operation that needs more fails with
	// [errors.ErrUnsupported].
	Capabilities() Capabilities
	// List returns every revision as it is now, in no particular order. If the store knows that
	// some are missing, it returns the others with an error that wraps [ErrPartial].
	List(ctx context.Context) ([]Entry, error)
	// Read returns a revision in the state that info.Token names, as List or Write gave it. If the
	// store no longer has that state, the error wraps [ErrStale] or [regraft.ErrNotFound].
	Read(ctx context.Context, info regraft.RevisionInfo) (Revision, error)
	// Write performs operations, at most one for each package, and returns a result for each in the
	// same order. Each happens whole or not at all, and its failure does not stop the others.
	//
	// An error means that the store itself failed or ctx ended. Any of the operations may then have
	// happened, and List tells which.
	Write(ctx context.Context, ops []Operation) ([]WriteResult, error)
}

// Capabilities says what a [Store] keeps.
type Capabilities struct {
	// Drafts says that revisions go through the stages of a [regraft.Lifecycle]. Without drafts, a
	// package has one revision, which is listed as published, and [Replace] is the only action.
	Drafts bool
	// History says that a published revision stays readable after a later one is published.
	History bool
	// DraftHistory says that a draft's earlier states stay readable by their tokens, until it is
	// deleted: also once it is published.
	DraftHistory bool
	// ExactBytes says that any file is read back as it was written, with its mode. Otherwise only
	// the values of resources and the text of other files are kept.
	ExactBytes bool
	// Tasks says that a task list is read back as it was written, with its pins.
	Tasks bool
	// Branches says that the drafts of an upgrade's wave share a branch of an ordinary repository,
	// which people review and merge. A package is then published by being on the main branch:
	//   - Draft and Published are the only stages, and a published revision has no workspace.
	//   - Number counts the upgrades of a package, and not its edits on the main branch.
	//   - An earlier revision is listed only if the upgrade record of a later one names it.
	Branches bool
}

// Entry is a revision as a [Store] lists it.
type Entry struct {
	regraft.RevisionInfo
	// Upgrade is the record last written to this revision, or nil. It stays through later edits and
	// changes of stage, and does not pass to the package's next revision.
	Upgrade *UpgradeRecord
	// Wave and OnHold are those with which a draft was created, in a store with Branches.
	Wave   string
	OnHold bool
	// Flat says that the revision has no directory, and so no subpackage. A store may always leave it false, and
	// an upgrade then reads each package that is on its target already.
	Flat bool
}

// Action is the kind of an [Operation].
type Action string

// The actions.
const (
	// Create makes a draft. It fails with [ErrExists] if the workspace is taken.
	Create Action = "create"
	// Replace sets the content and tasks of a draft.
	Replace Action = "replace"
	// Move takes a revision to another stage: between Draft and Proposed, from either to Published,
	// which gives it the package's next number, and between Published and DeletionProposed.
	Move Action = "move"
	// Delete removes a revision that is not Published.
	Delete Action = "delete"
	// SyncBranches rebuilds the branches of the upgrade that Upgrade names on the main branch, and deletes
	// those that are merged. It changes no draft's content. Only a store with Branches has it.
	SyncBranches Action = "sync"
)

// Operation is one change to a [Store].
type Operation struct {
	Action Action
	// Revision is the one to change, as it was listed. If it has another Token by now, or is in
	// another stage or gone, the operation fails with [ErrStale]. For Create, only Repository,
	// Package and Workspace count.
	Revision regraft.RevisionInfo
	// Parent is the published revision that a draft is based on, for Create and for a Move to
	// Published. If it is no longer the package's latest, the operation fails with [ErrStale].
	// Without a Parent, nothing is checked. A store with Branches also checks it for Replace.
	Parent regraft.RevisionInfo
	// Lifecycle is the stage to Move to.
	Lifecycle regraft.Lifecycle

	// Content and Tasks are what Create and Replace write. Content has a Kptfile.
	Content *regraft.Package
	Tasks   []tasks.Task
	// Upgrade is written with them. Nil leaves a draft the record that it has.
	Upgrade *UpgradeRecord

	// Wave and OnHold choose the branch on which Create puts a draft, in a store with Branches.
	// OnHold keeps the draft apart from those of its wave that are ready to merge.
	Wave   string
	OnHold bool
	// Reviewed says that a person approved the draft's branch. Only then does a Move to Published
	// also merge what people committed there outside the drafts.
	Reviewed bool

	// Unrendered and Check serve a store that renders whatever it is given; others ignore them.
	// Unrendered is Content without the output of the package's own pipeline, or nil if that is
	// the same. Check, unless nil, says why the content as it was stored must not be published.
	Unrendered *regraft.Package
	Check      func(ctx context.Context, stored *regraft.Package) error
}

// WriteResult is what became of an [Operation].
type WriteResult struct {
	// Entry is the revision as List would now give it, and zero after Delete or a failure. A store
	// may have chosen another workspace than Create asked for.
	Entry
	// Err says why the operation did not happen.
	Err error
	// Held says why the draft, though written, is not fit to publish. The store also marks it with
	// a readiness gate. After a Move to Published, it says why the revision is only proposed.
	Held     string
	Warnings []string
}
