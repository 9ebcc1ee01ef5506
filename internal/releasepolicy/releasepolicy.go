// Package releasepolicy reads what a release declares in its Kptfile about moving between versions.
// Updates and provider plans both go by it.
package releasepolicy

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/regraft/regraft/selector"
)

const (
	// PreviousAnnotation holds the versions that may move up to a release, in a Kptfile and in a Carvel package.
	PreviousAnnotation  = "regraft/previous-version"
	withdrawnAnnotation = "regraft/withdrawn-versions"
	stepAnnotation      = "regraft/max-minor-step"
)

// Annotations are the keys that [Parse] reads.
func Annotations() []string { return []string{PreviousAnnotation, withdrawnAnnotation, stepAnnotation} }

// Policy holds for all releases of a series. The newest release that declares a field sets it.
type Policy struct {
	// Withdrawn is zero if no release is withdrawn.
	Withdrawn selector.Constraint
	// MaxMinorStep is how many minor versions one update may span within a major. Zero means any number.
	MaxMinorStep uint64
}

// Declaration is what one release says.
type Declaration struct {
	Policy
	// UpgradeFrom is the versions that may move up to this release in one step.
	UpgradeFrom selector.Constraint
}

// Parse reads a Kptfile's annotations. With an error it still returns the fields that are well formed.
func Parse(annotations map[string]string) (Declaration, error) {
	var faults []error
	constraint := func(key string) selector.Constraint {
		parsed, err := selector.ParseConstraint(annotations[key])
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", key, err))
		}
		return parsed
	}
	declared := Declaration{UpgradeFrom: constraint(PreviousAnnotation)}
	declared.Withdrawn = constraint(withdrawnAnnotation)
	step, err := strconv.ParseUint(cmp.Or(annotations[stepAnnotation], "0"), 10, 64)
	if err == nil {
		declared.MaxMinorStep = step
	} else {
		faults = append(faults, fmt.Errorf("%s: %q is not a whole number", stepAnnotation, annotations[stepAnnotation]))
	}
	return declared, errors.Join(faults...)
}

// WithOlder returns the policy with its unset fields filled in from an older release.
func (p Policy) WithOlder(older Declaration) Policy {
	if p.Withdrawn.IsZero() {
		p.Withdrawn = older.Withdrawn
	}
	p.MaxMinorStep = cmp.Or(p.MaxMinorStep, older.MaxMinorStep)
	return p
}

// Withdraws reports whether a version is withdrawn.
func (p Policy) Withdraws(version selector.Version) bool {
	return !p.Withdrawn.IsZero() && p.Withdrawn.Allows(version)
}

// AllowsStep reports whether an update is within MaxMinorStep.
func (p Policy) AllowsStep(from, to selector.Version) bool {
	return p.MaxMinorStep == 0 || from.Major() != to.Major() || to.Minor() <= from.Minor() || to.Minor()-from.Minor() <= p.MaxMinorStep
}
