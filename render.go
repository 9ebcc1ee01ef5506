package regraft

import "context"

// Renderer runs functions over a package. It must be safe for concurrent use.
type Renderer interface {
	// Render changes only the bytes that a function changed. A function that fails or cannot run
	// is an error, never skipped.
	Render(ctx context.Context, req RenderRequest) (*RenderResult, error)
}

// RenderRequest says what to run. The order is the package's own mutators, Extra's mutators,
// the package's own validators, Extra's validators.
type RenderRequest struct {
	Package *Package
	// Extra holds functions from outside the package, such as mandated ones or that of an eval
	// task. They see every resource, whatever .krmignore hides. An own step that equals one of
	// them is left out, so that it runs once.
	Extra Pipeline
	// SkipMutators and SkipValidators leave out the package's own steps of that kind.
	SkipMutators   bool
	SkipValidators bool
	// Trace asks for [RenderResult.Writes].
	Trace bool
}

// RenderResult is a rendered package.
type RenderResult struct {
	Package  *Package
	Findings []Finding
	// Writes lists, in order, the fields that each mutator changed, if the request asked for that.
	Writes []Write
}

// Severity grades a [Finding].
type Severity string

// The severities of the KRM function specification.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Finding is something that a function or a guardrail has to say.
type Finding struct {
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Step names the function or rule.
	Step string `json:"step,omitempty"`
	Location
}

// Write records that a mutator changed a field.
type Write struct {
	Location
	// Step names the function, and Input the setting that decides the value, where that is known.
	Step, Input string
}
