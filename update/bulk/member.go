package bulk

import (
	"cmp"
	"path"
	"strings"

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

	listedState

	// The result of the run. The outcome is empty until a step has recorded one.
	outcome   Outcome
	reason    string
	err       error  // the error behind the reason, if there is one
	workspace string // of the last operation that was tried
	written   *update.Entry
	changes   changeKey
	conflicts []regraft.Conflict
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
	// target is the Target of a record that is up to date. It is empty if targetErr is set.
	target    string
	targetErr error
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
