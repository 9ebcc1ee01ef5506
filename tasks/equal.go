package tasks

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// Equal reports whether two tasks are equal, pins and unknown fields included. An empty field
// equals an absent one, since servers add and drop empty fields.
func (t Task) Equal(other Task) bool {
	if reflect.DeepEqual(t, other) {
		return true
	}
	a, errA := t.normalizedJSON()
	b, errB := other.normalizedJSON()
	return errA == nil && errB == nil && reflect.DeepEqual(a, b)
}

// normalizedJSON returns the task's JSON as plain values, without its empty fields.
func (t Task) normalizedJSON() (any, error) {
	data, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	dropEmpty(value)
	return value, nil
}

// dropEmpty removes the empty fields from a JSON value, and reports whether it is empty itself.
func dropEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(key string, field any) bool {
			// To a function, an empty value is a value.
			if object, ok := field.(map[string]any); ok && slices.Contains([]string{"config", "configMap"}, key) {
				return len(object) == 0
			}
			return dropEmpty(field)
		})
		return len(value) == 0
	case []any:
		for _, item := range value {
			dropEmpty(item)
		}
		return len(value) == 0
	}
	return value == nil || value == "" || value == false
}
