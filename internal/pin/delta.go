package pin

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/tasks"
)

// These types are a stored format, which docs/reference/tasks.md describes.
type (
	layer struct {
		Rendered bool         `json:"rendered,omitempty"`
		Files    []fileChange `json:"files"`
	}
	fileChange struct {
		File    string `json:"file"`
		Deleted bool   `json:"deleted,omitempty"`
		// Upstream says that the edits apply to the upstream's file, not to the previous state's.
		Upstream bool         `json:"upstream,omitempty"`
		Mode     regraft.Mode `json:"mode,omitempty"`
		Edits    []edit       `json:"edits,omitempty"`
	}
	// edit replaces Cut bytes at the offset At with Text, or with Binary where that is not UTF-8.
	edit struct {
		At     int    `json:"at,omitempty"`
		Cut    int    `json:"cut,omitempty"`
		Text   string `json:"text,omitempty"`
		Binary []byte `json:"binary,omitempty"`
	}
)

// smallChange is the number of new bytes up to which no second diff is tried for fewer.
const smallChange = 512

func changes(before, after, upstream *regraft.Package) []fileChange {
	var list []fileChange
	for path := range before.All() {
		if _, kept := after.File(path); !kept {
			list = append(list, fileChange{File: path, Deleted: true})
		}
	}
	for path, file := range after.All() {
		old, existed := before.File(path)
		if existed && old == file {
			continue
		}
		change := fileChange{File: path, Mode: file.Mode}
		theirs, isUpstream := upstream.File(path)
		if change.Upstream = isUpstream && theirs.Content == file.Content; !change.Upstream {
			change.Edits = edits(old.Content, file.Content)
		}
		if size := newBytes(change.Edits); isUpstream && theirs != old && size > smallChange {
			if fewer := edits(theirs.Content, file.Content); newBytes(fewer) < size {
				change.Upstream, change.Edits = true, fewer
			}
		}
		list = append(list, change)
	}
	return list
}

func edits(before, after string) []edit {
	from, to := textmerge.Lines(before), textmerge.Lines(after)
	var list []edit
	line, offset := 0, 0
	offsetOf := func(end int) int {
		for ; line < end; line++ {
			offset += len(from[line])
		}
		return offset
	}
	for _, hunk := range textmerge.Diff(from, to) {
		change := edit{At: offsetOf(hunk.Old.Start), Text: strings.Join(to[hunk.New.Start:hunk.New.End], "")}
		change.Cut = offsetOf(hunk.Old.End) - change.At
		if !utf8.ValidString(change.Text) {
			change.Text, change.Binary = "", []byte(change.Text)
		}
		list = append(list, change)
	}
	return list
}

func newBytes(list []edit) (size int) {
	for _, change := range list {
		size += len(change.Text) + len(change.Binary)
	}
	return size
}

// appendLayer extends the JSON array as text, since the earlier layers can be large.
func appendLayer(delta json.RawMessage, next layer) json.RawMessage {
	if len(next.Files) == 0 {
		return delta
	}
	encoded, _ := json.Marshal(next) // strings, numbers and bytes cannot fail
	earlier := bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimSpace(delta), []byte("]")))
	if !bytes.HasSuffix(earlier, []byte("}")) {
		return slices.Concat([]byte("["), encoded, []byte("]"))
	}
	return slices.Concat(earlier, []byte(","), encoded, []byte("]"))
}

// Restore applies the delta of a pin to its first state, and returns the task's result before and
// after rendering. It reports false unless that is exactly what the pin was made for.
func Restore(pin tasks.Pin, state, upstream *regraft.Package) (unrendered, final *regraft.Package, ok bool) {
	var layers []layer
	if len(pin.Delta) > 0 && json.Unmarshal(pin.Delta, &layers) != nil {
		return nil, nil, false
	}
	unrendered, rendered := state, false
	for _, next := range layers {
		if state, ok = next.apply(state, upstream); !ok {
			return nil, nil, false
		}
		if rendered = rendered || next.Rendered; !rendered {
			unrendered = state
		}
	}
	return unrendered, state, state.Digest() == pin.Digest
}

func (l layer) apply(state, upstream *regraft.Package) (*regraft.Package, bool) {
	put := map[string]regraft.File{}
	var remove []string
	for _, change := range l.Files {
		if change.Deleted {
			remove = append(remove, change.File)
			continue
		}
		from, _ := state.File(change.File)
		if change.Upstream {
			from, _ = upstream.File(change.File)
		}
		content, ok := splice(from.Content, change.Edits)
		if !ok || change.Mode > regraft.Symlink {
			return nil, false
		}
		put[change.File] = regraft.File{Content: content, Mode: change.Mode}
	}
	edited, err := state.Edit(put, remove...)
	return edited, err == nil
}

func splice(content string, list []edit) (string, bool) {
	var result strings.Builder
	done := 0
	for _, change := range list {
		if change.At < done || change.Cut < 0 || change.Cut > len(content)-change.At {
			return "", false
		}
		result.WriteString(content[done:change.At])
		result.WriteString(change.Text)
		result.Write(change.Binary)
		done = change.At + change.Cut
	}
	result.WriteString(content[done:])
	return result.String(), true
}
