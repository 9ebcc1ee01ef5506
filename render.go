package regraft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/regraft/regraft/internal/prose"
)

// Renderer runs functions over a package. It must be safe for concurrent use.
type Renderer interface {
	// Render changes only the bytes that a function changed. A function that fails or cannot run
	// is a [*FunctionError], never skipped.
	Render(ctx context.Context, req RenderRequest) (*RenderResult, error)
}

// RenderRequest says what to run. The order is the package's own mutators, Extra's mutators,
// the package's own validators, Extra's validators.
type RenderRequest struct {
	Package *Package
	// Extra holds functions from outside the package, such as mandated ones or that of an eval
	// task. They see every resource, whatever .krmignore hides. A step of the package that equals one of
	// them is left out, so that it runs once.
	Extra Pipeline
	// Omit leaves out the package's own steps that equal one of these, and runs nothing in their place.
	Omit []Function
	// SkipMutators and SkipValidators leave out the package's own steps of that kind.
	SkipMutators   bool
	SkipValidators bool
	// Trace asks for [RenderResult.Writes].
	Trace bool
	// Steps holds what the user has said about the package's steps.
	Steps StepOptions
}

// StepOptions change how the steps of a pipeline run.
type StepOptions struct {
	// Skip leaves out the package's own steps with these names, each with a warning. A name is a step's
	// name, its image, or its function, such as kubeval. One that fits only a step of
	// [RenderRequest.Omit] is an error, and the steps of [RenderRequest.Extra] always run.
	Skip []string
	// Mirrors make a function under To the one under From, so that a copy of a built-in function is built in.
	Mirrors []Mirror
}

// RenderResult is a rendered package.
type RenderResult struct {
	Package  *Package
	Findings []Finding
	// Writes lists, in order, the fields that each mutator changed, if the request asked for that.
	Writes []Write
	// Skipped names the steps that [StepOptions.Skip] left out.
	Skipped []string
}

// Severity grades a [Finding].
type Severity string

// The severities of the KRM function specification.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Finding is a message from a function, a guardrail or a check.
type Finding struct {
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Step names the function or rule.
	Step string `json:"step,omitempty"`
	// Check names the check that found it, such as dangling-reference. ID is then the same in every
	// package where the same cause has the same effect.
	Check string `json:"check,omitempty"`
	ID    string `json:"id,omitempty"`
	Location
}

// String returns a form such as "app.yaml:1: Pod web: names ... (dangling-reference 0123456789)", on one line.
func (f Finding) String() string {
	origin := cmp.Or(strings.TrimSpace(f.Check+" "+f.ID), f.Step)
	return prose.OneLine(fmt.Sprintf("%s: %s (%s)", f.Location, f.Message, origin))
}

// Write records that a mutator changed a field.
type Write struct {
	Location
	// Step names the function, and Input the setting that decides the value, where that is known.
	Step, Input string
}

// ErrFunctionUnavailable means that a [Renderer] has no way to run a function.
var ErrFunctionUnavailable = errors.New("the function cannot run here")

// FunctionError is a step of a pipeline that failed, timed out or could not run.
type FunctionError struct {
	// Kptfile is the path of the file that lists the step, and empty for one from outside the package.
	Kptfile string
	// Step is the step's name, or else its Image, which is the image or command that it runs.
	Step, Image string
	Validator   bool
	// Findings holds the messages that the function gave before it failed.
	Findings []Finding
	Err      error
}

func (e *FunctionError) Error() string {
	var text strings.Builder
	if e.Kptfile != "" {
		text.WriteString(e.Kptfile + ": ")
	}
	role := "mutator"
	if e.Validator {
		role = "validator"
	}
	text.WriteString(strings.TrimSpace(role + " " + e.Step))
	if e.Image != e.Step && e.Image != "" {
		fmt.Fprintf(&text, " (%s)", e.Image)
	}
	fmt.Fprintf(&text, ": %v", e.Err)
	for _, finding := range e.Findings {
		if finding.Severity != SeverityError {
			continue
		}
		text.WriteString("\n  ")
		if where := strings.TrimPrefix(finding.Location.String(), ": "); where != "" {
			text.WriteString(where + ": ")
		}
		text.WriteString(finding.Message)
	}
	return text.String()
}

func (e *FunctionError) Unwrap() error { return e.Err }
