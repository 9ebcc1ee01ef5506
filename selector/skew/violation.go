package skew

import (
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft/internal/prose"
)

// Reason is the kind of a [Violation] or a [Warning]. Its text is stable, and may be stored.
type Reason string

// The reasons for a violation.
const (
	// BadGroups is a provider that is listed twice, or does not belong to exactly one core.
	BadGroups Reason = "bad-groups"
	// UnknownGroup is a request for a group that is not there, or for none among several.
	UnknownGroup Reason = "unknown-group"
	// NotInGroup is a pick of a provider that the group does not have.
	NotInGroup Reason = "not-in-group"
	// UnknownVersion is a version that is none, was never released, is withdrawn or has no contract.
	UnknownVersion Reason = "unknown-version"
	// Downgrade is a pick of a lower version.
	Downgrade Reason = "downgrade"
	// NoRelease is a provider that has no release for the contract.
	NoRelease Reason = "no-release"
	// NoPath is a provider whose step limit or declared path keeps it, or the core, from the target.
	NoPath Reason = "no-path"
	// ContractMismatch is a provider on a contract that its core does not accept.
	ContractMismatch Reason = "contract-mismatch"
	// LeftBehind is a provider that was not picked, and whose contract the core would not accept.
	LeftBehind Reason = "left-behind"
	// Stale is a provider that is not where a stored plan expects it.
	Stale Reason = "stale"
)

// The reasons for a warning. [Planner.Check] reports the first two as violations.
const (
	// UnknownContract is an installed version whose contract nothing declares.
	UnknownContract Reason = "unknown-contract"
	// Overlap is instances of one provider that watch the same namespace.
	Overlap Reason = "overlap"
	// NoSeries is a newer release whose contract nothing declares. It is skipped.
	NoSeries Reason = "no-series"
	// SharedCRDs is a provider that another group has too. A cluster has one set of its CRDs and
	// webhooks, so upgrading either instance changes them for both.
	SharedCRDs Reason = "shared-crds"
)

// Violation is a broken rule, and all the providers that break it. As an error it is a refusal.
type Violation struct {
	Reason Reason `json:"reason"`
	// Providers are IDs, in order.
	Providers []string `json:"providers"`
	// Detail is the reason in words for people, and may change.
	Detail string `json:"detail"`
}

func (v *Violation) Error() string { return string(v.Reason) + ": " + v.Detail }

// Warning is something to know about a plan, which does not stop it.
type Warning struct {
	Reason Reason `json:"reason"`
	// Name is the provider's, and Version the release meant, if it is about one.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Detail is the reason in words for people, and may change.
	Detail string `json:"detail"`
}

// faults holds a sentence for each provider that breaks one rule.
type faults map[string]string

func (f faults) add(id, format string, args ...any) {
	f[id] = id + " " + fmt.Sprintf(format, args...)
}

// violation returns nil if there are no faults.
func (f faults) violation(reason Reason) *Violation {
	const shown = 5
	if len(f) == 0 {
		return nil
	}
	ids := slices.Sorted(maps.Keys(f))
	var sentences []string
	for _, id := range ids {
		sentences = append(sentences, f[id])
	}
	return &Violation{Reason: reason, Providers: ids, Detail: prose.Abridge(sentences, shown, "; ")}
}
