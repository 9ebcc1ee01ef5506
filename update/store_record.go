package update

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

// UpgradeRecordVersion is the version of the [UpgradeRecord] format that this release writes, and
// the newest that it acts on.
const UpgradeRecordVersion = 1

// UpgradeRecord is what a bulk upgrade notes on each revision that it writes. It is all the state
// that an upgrade has: resuming, deciding later and undoing read it. Package bulk fills it in, and
// a [Store] keeps it as JSON.
type UpgradeRecord struct {
	Version int `json:"version"`
	// Name is the upgrade's name.
	Name string `json:"name"`
	// Target is the commit that the target version stood for, or a function's image and version.
	Target string `json:"target"`
	// From is the state that the upgrade started from.
	From UpgradeOrigin `json:"from"`
	// Settings sums up the strategy, the conflict policy and whether to render, if not the defaults.
	Settings string `json:"settings,omitempty"`
	// Decisions holds the side that was chosen for each of the package's settled conflicts, by ID.
	Decisions map[string]regraft.Side `json:"decisions,omitempty"`
	// Digest is that of the content written, so that a later edit shows. If it is the digest of an
	// operation's Content, a store that alters content puts that of what it stored in its place.
	Digest string `json:"digest"`
	// Undone says that this write took the upgrade back.
	Undone bool `json:"undone,omitempty"`
}

// UpgradeOrigin is the state of a package before an upgrade.
type UpgradeOrigin struct {
	// Number is that of the package's latest published revision, or 0 if it had none.
	Number int `json:"number,omitempty"`
	// Digest is that of the content: the published revision's, or the reused draft's.
	Digest string `json:"digest"`
	// Token is that of the published revision, in a store with Branches.
	Token string `json:"token,omitempty"`
	// Contract is the API contract that the published revision declares, if any.
	Contract string `json:"contract,omitempty"`
	// Draft is the token that the draft had, if the upgrade reused one.
	Draft string `json:"draft,omitempty"`
	// Edits turns the published revision into that draft, in a store without DraftHistory.
	Edits []tasks.FilePatch `json:"edits,omitempty"`
}
