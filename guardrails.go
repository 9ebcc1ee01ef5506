package regraft

import (
	"context"
	"fmt"
	"strings"

	"github.com/regraft/regraft/internal/prose"
)

// Guardrails are functions and rules that a package cannot remove, because they are read from its
// upstream and from the settings of its repository. They must be safe for concurrent use.
type Guardrails interface {
	// Mandated returns the functions that are required of the package, in the order in which they
	// run. The caller runs the mutators after the package's own; Check runs the validators.
	Mandated(ctx context.Context, req GuardrailRequest) (Pipeline, error)
	// Check returns a [*ViolationError] if the package must not be written, and otherwise any
	// warnings.
	Check(ctx context.Context, req GuardrailRequest) ([]Finding, error)
}

// GuardrailRequest names a package whose [Guardrails] are wanted.
type GuardrailRequest struct {
	Package *Package
	// Lock is the package's upstream, which during an update is the target. It may be zero.
	Lock Lock
	// Source is where that upstream, and the blueprints that it descends from, are read.
	Source Source
	// Unrendered says that Package is kept without being rendered, so a rendered copy is checked.
	Unrendered bool
	// Steps, unless nil, apply to the renders that a check makes. They skip no mandated function.
	Steps *StepOptions
}

// Violation is one way in which a package breaks a guardrail.
type Violation struct {
	// Rule names the rule or function.
	Rule string `json:"rule"`
	// MandatedBy names the blueprint, or the file of the repository's settings.
	MandatedBy string `json:"mandatedBy"`
	Message    string `json:"message"`
	// Location is the Kptfile for a fault of the package as a whole.
	Location
}

// String returns a form such as "app.yaml:1: Pod web: must not be privileged (rule no-root, mandated by ...)".
func (v Violation) String() string {
	return prose.OneLine(fmt.Sprintf("%s: %s (rule %s, mandated by %s)", v.Location, v.Message, v.Rule, v.MandatedBy))
}

// ViolationError says that guardrails refuse a package.
type ViolationError struct {
	Violations []Violation
}

func (e *ViolationError) Error() string {
	var text strings.Builder
	text.WriteString("the package breaks its guardrails; correct it, or ask whoever mandated the rule:")
	for _, violation := range e.Violations {
		text.WriteString("\n  " + violation.String())
	}
	return text.String()
}
