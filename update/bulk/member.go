package bulk

import (
	"cmp"
	"path"
	"strings"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
)

// packageID names a package in a store.
type packageID struct{ Repository, Package string }

func idOf(info *regraft.RevisionInfo) packageID { return packageID{info.Repository, info.Package} }

func (id packageID) fullName() string { return path.Join(id.Repository, id.Package) }

func (id packageID) isNamed(name string) bool { return name == id.Package || name == id.fullName() }

// member is a target of the upgrade.
type member struct {
	packageID
	name string
	wave string
	// In a cascade, parent is the target that the package was taken from, and level the number of its ancestors.
	parent   *member
	children []*member
	level    int

	listedState
	// divergence says how the store's main branch departs from the latest published revision, if it does.
	divergence update.DivergenceKind

	// missingErr explains a name that fits nothing. It is computed once, as finding near matches is slow.
	missingErr     error
	explainMissing sync.Once

	// The result of the run. The outcome is empty until a step has recorded one.
	outcome   Outcome
	reason    string
	err       error  // the error behind the reason, if there is one
	workspace string // of the last operation that was tried
	written   *update.Entry
	changes   changeKey
	// resultsKey tells apart packages that take the same changes, but render them differently.
	resultsKey changeKey
	// planned is the content that a plan expects a member with children to be published with.
	planned *regraft.Package
	// from and to are the locks before and after the computed update.
	from, to  regraft.Lock
	conflicts []regraft.Conflict
	findings  []regraft.Finding
	warnings  []string
}

// listedState is what the store's list says of a member.
type listedState struct {
	verdict   selector.Verdict
	revisions []*update.Entry
	// published is the latest published revision, and latest the one that an update starts from.
	published, latest *update.Entry
	// draft is the draft or proposal that holds this upgrade's change, or its reversal.
	draft *update.Entry
	// branchDrafts holds all of the upgrade's drafts in a store with branches, and draft is the first.
	// There are two while a draft moves from one branch to another.
	branchDrafts []*update.Entry
	goal         *goal
	// targetLock is the upstream that the package moves to, unless the upgrade is of a function.
	targetLock regraft.Lock
	// target is the Target of a record that is up to date. It is empty if targetErr is set.
	target    string
	targetErr error
	// cannotTell says why no release can be compared with the published revision, if so.
	cannotTell string
	// hasPendingInputs says that the published revision needs an update although its lock is the target.
	// If that could not be found out, inputsErr says why.
	hasPendingInputs bool
	inputsErr        error
}

func (r *run) newMember(id packageID) *member {
	m := &member{packageID: id, name: id.Package, listedState: listedState{goal: r.defaultGoal}}
	if r.severalRepositories {
		m.name = id.fullName()
	}
	return m
}

func byName(a, b *member) int { return cmp.Compare(a.name, b.name) }

// publishedNumber returns the latest published revision's number, or 0.
func (s listedState) publishedNumber() int {
	if s.published == nil {
		return 0
	}
	return s.published.Number
}

func (s listedState) publishedInfo() regraft.RevisionInfo {
	if s.published == nil {
		return regraft.RevisionInfo{}
	}
	return s.published.RevisionInfo
}

// publishedRevision returns the published revision with a number, or nil.
func (s listedState) publishedRevision(number int) *update.Entry {
	for _, entry := range s.revisions {
		if entry.Number == number && !isPending(entry) {
			return entry
		}
	}
	return nil
}

func (s listedState) entryOf(info *regraft.RevisionInfo) *update.Entry {
	for _, entry := range s.revisions {
		if info != nil && entry.Workspace == info.Workspace && entry.Number == info.Number && entry.Token == info.Token {
			return entry
		}
	}
	return nil
}

// isOvertaken reports whether the package has been published anew since a record's draft was made.
func (s listedState) isOvertaken(record *update.UpgradeRecord) bool {
	return record.From.Number != s.publishedNumber() || record.From.Token != "" && record.From.Token != s.publishedInfo().Token
}

// firstOrigin returns the published revision from which the upgrade's unbroken run of revisions
// started, or nil if the store does not list that revision.
func (r request) firstOrigin(m *member) *update.Entry {
	entry := m.published
	for record := r.recordOf(entry); record != nil && !record.Undone; record = r.recordOf(entry) {
		if record.From.Number >= entry.Number {
			return nil
		}
		entry = m.publishedRevision(record.From.Number)
	}
	return entry
}

func isPending(entry *update.Entry) bool {
	return entry.Lifecycle == regraft.Draft || entry.Lifecycle == regraft.Proposed
}

// isReused reports whether a record is on a draft that someone else made.
func isReused(record *update.UpgradeRecord) bool { return record.From.Draft != "" }

// recordOf returns the record that this upgrade has on a revision, or nil.
func (r request) recordOf(entry *update.Entry) *update.UpgradeRecord {
	if entry == nil || entry.Upgrade == nil || entry.Upgrade.Name != r.Name {
		return nil
	}
	return entry.Upgrade
}

// revisionName returns Porch's name for a revision, or the package where a store has no workspaces.
func revisionName(info *regraft.RevisionInfo) string {
	if info.Workspace == "" {
		return info.Package
	}
	return strings.ReplaceAll(path.Join(info.Repository, info.Package, info.Workspace), "/", ".")
}
