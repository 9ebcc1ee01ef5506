package tasks

import (
	"encoding/json"

	"github.com/regraft/regraft"
)

// PinVersion is the version of the [Pin] format that this release writes, and the newest it runs.
const PinVersion = 1

// Pin records what running a task gave, so that running it again gives the same bytes. That holds after
// a tag has moved, needs no new decisions on conflicts, and survives changes to the merge rules.
// regraft writes pins; callers store them.
type Pin struct {
	Version int `json:"version"`
	// Upstream is what a clone, update or upgrade named, as [Upstream.String] writes it, and Lock
	// what Upstream resolved to. The pin is void once the task names another upstream.
	Upstream string       `json:"upstream,omitempty"`
	Lock     regraft.Lock `json:"lock,omitzero"`
	// Strategy names the strategy of an update.
	Strategy string `json:"strategy,omitempty"`
	// Decisions holds, by conflict ID, the side that someone chose for each conflict of this task.
	Decisions map[string]regraft.Side `json:"decisions,omitempty"`
	// Rendered says that the package was rendered after the task, and Mandated with which mutators
	// besides its own.
	Rendered bool               `json:"rendered,omitempty"`
	Mandated []regraft.Function `json:"mandated,omitempty"`
	// Skipped holds the names by which the user left steps out of that render.
	Skipped []string `json:"skipped,omitempty"`
	// Delta holds the bytes that regraft itself computed, by marking, merging and rendering, as
	// differences from the task's inputs. Package replay reads and writes it.
	Delta json.RawMessage `json:"delta,omitempty"`
	// Digest is the [regraft.Package.Digest] of the package after the task.
	Digest string `json:"digest,omitempty"`
}
