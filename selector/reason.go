package selector

// Reason is why an answer is what it is. Its text is stable, and may be stored.
type Reason string

// Why a release was passed over.
const (
	// NotAVersion is a tag that is no version, or is another package's.
	NotAVersion Reason = "not-a-version"
	// OutsideConstraint is a version that the constraint does not allow.
	OutsideConstraint Reason = "constraint"
	// Prerelease is a prerelease that was not asked for.
	Prerelease Reason = "prerelease"
	// Withdrawn is a release that its publisher took back.
	Withdrawn Reason = "withdrawn"
	// PlatformGate is a release that needs another version of a [Platform].
	PlatformGate Reason = "platform-gate"
	// NoPath is a release that cannot be reached from the installed version in one step.
	NoPath Reason = "no-path"
	// Superseded is a release that would do, were there no higher one.
	Superseded Reason = "superseded"
)

// Why [Reconcile] decided as it did, or [Prune] keeps a version. Both also use the reasons above.
const (
	// Newest is the highest version that is admitted, or among those that a policy keeps.
	Newest Reason = "newest"
	// Held is an install that took the newest version once, and stays on it.
	Held Reason = "held"
	// Missing is a package, version or revision that is not there.
	Missing Reason = "missing"
	// Downgrade is a move to a lower version.
	Downgrade Reason = "downgrade"
	// Installed is a version that is in use.
	Installed Reason = "installed"
	// Base is a version that a downstream was taken from, and needs for its next merge.
	Base Reason = "base"
	// OnPath is a version that one in use must pass through on its way up.
	OnPath Reason = "on-path"
)

// Why a package is eligible for an update, or is not. [Eligibility] also uses [Missing].
const (
	// NeedsDraft is eligible: the latest revision is published, so the update makes a new draft.
	NeedsDraft Reason = "needs-draft"
	// ReusesDraft is eligible: the update goes into the one draft that is newer than what is published.
	ReusesDraft Reason = "reuses-draft"
	// OnTarget is a package that is on the target already.
	OnTarget Reason = "on-target"
	// SeveralDrafts is a package with more than one newer draft.
	SeveralDrafts Reason = "several-drafts"
	// Proposed is a package with a newer revision that awaits approval.
	Proposed Reason = "proposed"
	// DeletionProposed is a package whose latest revision is proposed for deletion.
	DeletionProposed Reason = "deletion-proposed"
	// Managed is a package that a controller owns, such as a PackageVariant.
	Managed Reason = "managed"
	// NotLatest is a revision that was asked for by name, and is not its package's latest.
	NotLatest Reason = "not-latest"
	// NoUpstream is a package that was not taken from another.
	NoUpstream Reason = "no-upstream"
	// TargetMissing is a package whose upstream does not have the target.
	TargetMissing Reason = "target-missing"
	// TargetUnknown is a package whose upstream could not be asked for the target.
	TargetUnknown Reason = "target-unknown"
)
