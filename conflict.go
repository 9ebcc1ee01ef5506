package regraft

import (
	"encoding/json"

	"github.com/regraft/regraft/internal/redact"
)

// Value is what one side holds at a [Location]. The zero Value means that it holds nothing there.
//
// A secret value is masked when it is printed or written as JSON; only Text reveals it.
type Value struct {
	// Text is YAML for a field or resource, and the lines themselves for a hunk of text.
	// A binary file is described by its size and hash.
	Text    string
	Present bool
	Secret  bool
}

// String returns the text, or a word for an absent or secret value. Credentials in URLs are left out,
// and so is what a line assigns to a name such as DB_PASSWORD.
func (v Value) String() string {
	switch {
	case !v.Present:
		return "(absent)"
	case v.Secret:
		return redact.Mask
	}
	return redact.Passwords(redact.URL(v.Text))
}

// MarshalJSON writes null for an absent value, and otherwise what String returns.
func (v Value) MarshalJSON() ([]byte, error) {
	if !v.Present {
		return []byte("null"), nil
	}
	return json.Marshal(v.String())
}

// UnmarshalJSON reads what MarshalJSON wrote. A secret's text is not restored.
func (v *Value) UnmarshalJSON(data []byte) error {
	var text *string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	*v = Value{}
	if text != nil {
		*v = Value{Text: *text, Present: true, Secret: *text == redact.Mask}
	}
	return nil
}

// Side is one of the two parties to a conflict.
type Side string

// The two sides.
const (
	Local    Side = "local"
	Upstream Side = "upstream"
)

// ConflictKind says how local and upstream collided.
type ConflictKind string

// The kinds of conflict. Later releases may add more.
const (
	// BothChanged means that both sides changed or added a value, and differ.
	BothChanged ConflictKind = "both-changed"
	// DeletedLocally means that upstream changed what local deleted.
	DeletedLocally ConflictKind = "deleted-locally"
	// DeletedUpstream means that upstream deleted what local changed.
	DeletedUpstream ConflictKind = "deleted-upstream"
	// Exclusive means that the sides chose things that cannot stand together, such as value and valueFrom.
	Exclusive ConflictKind = "exclusive"
	// Overwritten means that a function would overwrite a local edit.
	Overwritten ConflictKind = "overwritten"
	// InputLost means that an input, such as a setter, no longer reaches fields that it fed. If there are
	// several, the conflict is located at the first, and each of its values lists them all, one to a line.
	InputLost ConflictKind = "input-lost"
)

// Conflict is an upstream change that collides with a local one.
type Conflict struct {
	// ID is the same in every package that holds back the same upstream change. It comes from the
	// Subject, the Kind and upstream's new value, and never from the local or the base value.
	ID string `json:"id"`
	// Subject stands for the field or file alone, so it stays the same from release to release.
	Subject string       `json:"subject"`
	Kind    ConflictKind `json:"kind"`
	Location

	Base     Value `json:"base"`
	Upstream Value `json:"upstream"`
	Local    Value `json:"local"`

	// Kept is the side that the result holds.
	Kept Side `json:"kept"`
	// Settled says that someone chose Kept. A conflict that only the default decided is open.
	Settled bool `json:"settled"`

	// Task is the index of the replayed task in which the conflict arose. It is 0 outside a replay,
	// since the first task of a list never conflicts.
	Task int `json:"task,omitempty"`
	// Step names the function of an [Overwritten] conflict, and Input what to set so that the
	// function itself yields the local value.
	Step  string `json:"step,omitempty"`
	Input string `json:"input,omitempty"`
}

// ChangeKind says what an update did to a file, resource or field.
type ChangeKind string

// The kinds of change. Later releases may add more.
const (
	Added    ChangeKind = "added"
	Removed  ChangeKind = "removed"
	Modified ChangeKind = "modified"
	// Moved means that a resource or a file went to another path, or that a key was renamed. The values are the paths.
	Moved ChangeKind = "moved"
)

// Cause says why a value changed.
type Cause string

// The causes of a change. Later releases may add more.
const (
	// CauseUpstream means that the value came from the new version of the upstream.
	CauseUpstream Cause = "upstream"
	// CauseFunction means that a function of the package set the value, or no longer sets it.
	CauseFunction Cause = "function"
	// CauseMandated means that a mutator which the [Guardrails] require set the value.
	CauseMandated Cause = "mandated"
	// CauseEdit means that the caller supplied the value.
	CauseEdit Cause = "edit"
	// CauseFix means that a check mended a name which the update would have left without its resource.
	CauseFix Cause = "fix"
)

// Change is a value that an operation changed. Comments and layout are not listed.
type Change struct {
	Kind ChangeKind `json:"kind"`
	Location

	// Base and Upstream are what the old and the new upstream have there, before any function runs.
	// Outside an update they are the old and the new value.
	Base     Value `json:"base"`
	Upstream Value `json:"upstream"`
	// Local is what the package held before, and Result what it holds now.
	Local  Value `json:"local"`
	Result Value `json:"result"`

	// Cause is empty in a plain comparison of two packages.
	Cause Cause `json:"cause,omitempty"`
	// Step names the function that caused the change, and Input its setting, where those are known.
	Step  string `json:"step,omitempty"`
	Input string `json:"input,omitempty"`
}
