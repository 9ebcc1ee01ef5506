package gitrepo

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	annotationPrefix = "kpt:"
	// formatVersion is the version of the record and the task list that this release writes, and the
	// newest that it reads. docs/reference/git-store.md describes both.
	formatVersion = 1
	// taskDir holds the task lists of the drafts that a commit writes. It is never published.
	taskDir = ".regraft-tasks"
)

// annotation is the line of a commit message that says what the commit does to one package.
type annotation struct {
	Package   string          `json:"package"`
	Workspace string          `json:"workspaceName"`
	Revision  string          `json:"revision"`
	Task      json.RawMessage `json:"task,omitempty"`
	// Record is a record, kept raw so that a later version of it cannot spoil the rest.
	Record json.RawMessage `json:"regraft,omitempty"`
}

// record is what regraft adds to Porch's annotation.
type record struct {
	Version int `json:"version"`
	// Tasks names the blob that holds the task list, which can be too large for a message.
	Tasks   string          `json:"tasks,omitempty"`
	Upgrade json.RawMessage `json:"upgrade,omitempty"`
}

// parseAnnotations returns a message's annotations by package.
// Like Porch, it passes over a line that it cannot read.
func parseAnnotations(message string) map[string][]annotation {
	var annotations map[string][]annotation
	for line := range strings.Lines(message) {
		text, ok := strings.CutPrefix(strings.TrimSpace(line), annotationPrefix)
		var a annotation
		if !ok || json.Unmarshal([]byte(text), &a) != nil || a.Package == "" {
			continue
		}
		if annotations == nil {
			annotations = map[string][]annotation{}
		}
		annotations[a.Package] = append(annotations[a.Package], a)
	}
	return annotations
}

// formatMessage relies on JSON to keep each annotation on one line, whatever text it holds.
func formatMessage(subject string, annotations []annotation) (string, error) {
	var message strings.Builder
	message.WriteString(subject + "\n")
	if len(annotations) > 0 {
		message.WriteString("\n")
	}
	for _, a := range annotations {
		message.WriteString(annotationPrefix)
		if err := json.NewEncoder(&message).Encode(a); err != nil {
			return "", err
		}
	}
	return message.String(), nil
}

func parseRecord(data json.RawMessage) (*record, error) {
	var r record
	err := json.Unmarshal(data, &r)
	switch {
	case r.Version > formatVersion:
		return nil, fmt.Errorf("it is stored in format %d, and this release reads up to %d; use a newer regraft", r.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf(`the "regraft" field of its commit annotation is damaged: %w`, err)
	}
	return &r, nil
}
