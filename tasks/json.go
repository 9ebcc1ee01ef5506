package tasks

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// These have the fields of Task and FilePatch without their methods.
type (
	knownTask      Task
	knownFilePatch FilePatch
)

// UnmarshalJSON reads a task in Porch's JSON.
func (t *Task) UnmarshalJSON(data []byte) (err error) {
	if patch, ok := decodePlainPatch(data); ok {
		*t = patch
		return nil
	}
	*t = Task{}
	t.unknown, err = decodeKnown(data, (*knownTask)(t))
	return err
}

// MarshalJSON writes the task in Porch's JSON, with any unknown fields that it was read with.
func (t Task) MarshalJSON() ([]byte, error) {
	if patch, ok := t.asPlainPatch(); ok {
		return json.Marshal(patch)
	}
	return t.unknown.encodeWith(knownTask(t))
}

// plainPatch is a patch task without unknown fields. Patches are most of a list's text, and encoding/json reads that
// text again at each level that has methods of its own. This type has none.
type plainPatch struct {
	Type  Type `json:"type"`
	Patch struct {
		Files []knownFilePatch `json:"patches,omitempty"`
	} `json:"patch"`
	Pin *Pin `json:"regraft,omitempty"`
}

func (t Task) asPlainPatch() (plain plainPatch, ok bool) {
	if t.Type != TypePatch || t.checkBody() != nil || len(t.unknown) > 0 {
		return plain, false
	}
	plain.Type, plain.Pin, plain.Patch.Files = t.Type, t.Pin, make([]knownFilePatch, len(t.Patch.Files))
	for i, file := range t.Patch.Files {
		if len(file.unknown) > 0 {
			return plain, false
		}
		plain.Patch.Files[i] = knownFilePatch(file)
	}
	return plain, true
}

// decodePlainPatch reports false unless data is exactly what a plainPatch encodes to, and so has nothing unknown.
func decodePlainPatch(data []byte) (task Task, ok bool) {
	var plain plainPatch
	if !bytes.HasPrefix(data, []byte(`{"type":"patch",`)) || json.Unmarshal(data, &plain) != nil {
		return task, false
	}
	if encoded, err := json.Marshal(plain); err != nil || !bytes.Equal(encoded, data) {
		return task, false
	}
	task = Task{Type: plain.Type, Patch: new(Patch), Pin: plain.Pin}
	for _, file := range plain.Patch.Files {
		task.Patch.Files = append(task.Patch.Files, FilePatch(file))
	}
	return task, true
}

// UnmarshalJSON reads a patch in Porch's JSON.
func (p *FilePatch) UnmarshalJSON(data []byte) (err error) {
	*p = FilePatch{}
	p.unknown, err = decodeKnown(data, (*knownFilePatch)(p))
	return err
}

// MarshalJSON writes the patch in Porch's JSON, with any unknown fields that it was read with.
func (p FilePatch) MarshalJSON() ([]byte, error) {
	return p.unknown.encodeWith(knownFilePatch(p))
}

// unknownFields holds what decoding and encoding would lose: fields that the types lack, and
// empty ones that they leave out.
type unknownFields []unknownField

type unknownField struct {
	path  []string
	value json.RawMessage
}

type jsonObject map[string]json.RawMessage

func decodeKnown(data []byte, known any) (unknownFields, error) {
	if err := json.Unmarshal(data, known); err != nil {
		return nil, err
	}
	kept, err := json.Marshal(known)
	if err != nil {
		return nil, err
	}
	return findMissingFields(kept, data, nil), nil
}

// findMissingFields lists the fields of whole that kept lacks.
func findMissingFields(kept, whole json.RawMessage, path []string) unknownFields {
	var keptFields, wholeFields jsonObject
	if bytes.Equal(kept, whole) || json.Unmarshal(kept, &keptFields) != nil || json.Unmarshal(whole, &wholeFields) != nil {
		return nil
	}
	var missing unknownFields
	for _, key := range slices.Sorted(maps.Keys(wholeFields)) {
		value := wholeFields[key]
		fieldPath := append(slices.Clip(path), key)
		keptValue, isKept := keptFields[key]
		switch {
		case !isKept:
			missing = append(missing, unknownField{fieldPath, value})
		case !slices.Contains(verbatimFields, key):
			missing = append(missing, findMissingFields(keptValue, value, fieldPath)...)
		}
	}
	return missing
}

// verbatimFields are held as raw JSON, so they lose nothing, however deeply they nest.
var verbatimFields = []string{"config", "delta"}

func (u unknownFields) encodeWith(known any) ([]byte, error) {
	data, err := json.Marshal(known)
	if err != nil || len(u) == 0 {
		return data, err
	}
	return u.addTo(data, 0)
}

// addTo puts back each field whose parent is still there, unless it has been set since.
func (u unknownFields) addTo(data json.RawMessage, depth int) (json.RawMessage, error) {
	var object jsonObject
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, err
	}
	deeper := map[string]unknownFields{}
	for _, field := range u {
		key := field.path[depth]
		_, present := object[key]
		switch last := depth == len(field.path)-1; {
		case last && !present:
			object[key] = field.value
		case !last && present:
			deeper[key] = append(deeper[key], field)
		}
	}
	for key, fields := range deeper {
		var err error
		if object[key], err = fields.addTo(object[key], depth+1); err != nil {
			return nil, err
		}
	}
	return json.Marshal(object)
}
