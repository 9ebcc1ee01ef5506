package selector

import (
	"fmt"
	"slices"
)

// Action is what an install does next.
type Action string

// The actions.
const (
	// Install means that nothing is installed, and a version was selected.
	Install Action = "install"
	// Upgrade means a move to another version: a higher one, unless the reason is [Downgrade].
	Upgrade Action = "upgrade"
	// UpToDate means that the installed version is the one to have.
	UpToDate Action = "up-to-date"
	// Waiting means that what is wanted is not on offer. It ends when that is published, or returns.
	Waiting Action = "waiting"
	// Blocked means that what is wanted is on offer, and a rule forbids it.
	Blocked Action = "blocked"
)

// InstallPolicy says how an installed package follows its constraint. Under the zero InstallPolicy it takes
// every higher version that is admitted, and never a lower one.
type InstallPolicy struct {
	// Hold takes the newest version once, and stays on it for as long as the constraint allows it.
	Hold bool
	// AllowDowngrade permits a move down, when the installed version will no longer do.
	// A version that has merely gone missing is never a cause for one.
	AllowDowngrade bool
}

// Decision is what [Reconcile] decided, and why.
type Decision struct {
	Action Action `json:"action"`
	// Version is the one to run: the selected one for Install and Upgrade, and otherwise the installed one.
	Version Version `json:"version,omitzero"`
	Reason  Reason  `json:"reason"`
	// Detail is the reason in words for people, and may change.
	Detail string `json:"detail"`
	// PassedOver has every release but the highest that was admitted.
	PassedOver []Explanation `json:"passedOver,omitempty"`
}

// Reconcile decides what the package that is on query.Installed does next. It keeps no state, so
// an install that is waiting or blocked recovers as soon as the releases or the query change.
func Reconcile(releases []Release, query Query, policy InstallPolicy) Decision {
	filter, installed := newFilter(releases, query), query.Installed
	selection, noMatch := Select(releases, query)
	stay := func(action Action, reason Reason, format string, args ...any) Decision {
		return Decision{action, installed, reason, fmt.Sprintf(format, args...), selection.PassedOver}
	}
	move := func(action Action, reason Reason, format string, args ...any) Decision {
		return Decision{action, selection.Version, reason, fmt.Sprintf(format, args...), selection.PassedOver}
	}
	wanted := !installed.IsZero() && query.Constraint.Allows(installed)
	own := filter.explainVersion(releases, installed)

	switch order := selection.Version.Compare(installed); {
	case len(releases) == 0:
		return stay(Waiting, Missing, "no repository offers the package")
	case wanted && own.Reason == Missing && (order < 0 || policy.Hold):
		return stay(Waiting, Missing, "%s", own)
	case wanted && policy.Hold && (own.Reason == Withdrawn || own.Reason == PlatformGate):
		return stay(Blocked, own.Reason, "%s; lift the hold, or change the constraint", own)
	case wanted && policy.Hold:
		return stay(UpToDate, Held, "%s is held", installed)
	case noMatch != nil:
		for _, miss := range filter.nearestMisses(selection.PassedOver) {
			if miss.Reason == Withdrawn || miss.Reason == PlatformGate || miss.Reason == NoPath {
				return stay(Blocked, miss.Reason, "%s", miss)
			}
		}
		return stay(Waiting, Missing, "no version will do: %s", filter.summarizeMisses(selection.PassedOver))
	case installed.IsZero():
		return move(Install, Newest, "%s is the newest version that will do", selection.Version)
	case order > 0:
		return move(Upgrade, Newest, "%s is the newest version that will do", selection.Version)
	case order == 0:
		return stay(UpToDate, Newest, "%s is the newest version that will do", installed)
	case policy.AllowDowngrade:
		return move(Upgrade, Downgrade, "%s, so the package goes down to %s", own, selection.Version)
	}
	return stay(Blocked, Downgrade, "%s, and %s is lower; allow the downgrade, or change the constraint", own, selection.Version)
}

// explainVersion evaluates the release that has the given version.
func (f *filter) explainVersion(releases []Release, version Version) Explanation {
	for _, release := range slices.Backward(releases) {
		if offered, explanation := f.evaluate(release); !offered.IsZero() && offered.Compare(version) == 0 {
			return explanation
		}
	}
	return Explanation{Version: version.String(), Reason: Missing, Detail: "is no longer on offer"}
}
