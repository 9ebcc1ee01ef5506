package kubeschema

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Fault is a way in which a value departs from its schema.
type Fault int

// The faults.
const (
	UnknownField Fault = iota
	WrongType
	MissingField
	NotInEnum
)

// Problem is a fault at one place in a value.
type Problem struct {
	Fault Fault
	// Steps are the keys, and the indexes of items, that lead to the place.
	Steps []string
	// Message never quotes the value, which may be a secret.
	Message string
}

// Validate returns the problems of a value, in the order of its fields. Null fits every type.
func (t *Type) Validate(value *yamldoc.Node) []Problem { return t.ValidateChanges(value, nil) }

// ValidateChanges is [Type.Validate] without the mappings and lists that another value has unchanged at the same steps.
// Those have the same problems in both values, and may be most of a large document.
func (t *Type) ValidateChanges(value, other *yamldoc.Node) []Problem {
	var v validation
	v.visit(t, value, other)
	return v.problems
}

type validation struct {
	steps    []string
	problems []Problem
}

func (v *validation) report(fault Fault, message string, below ...string) {
	v.problems = append(v.problems, Problem{fault, slices.Concat(v.steps, below), message})
}

func (v *validation) visit(t *Type, value, other *yamldoc.Node) {
	switch {
	case t == nil || value.IsNull() || value.SameSource(other):
	case !t.shape.accepts(value):
		v.report(WrongType, "must be "+t.shape.describe()+", and is "+describeValue(value))
	case t.shape == object:
		v.visitFields(t, value, other)
		for _, key := range t.required {
			if value.Get(key) == nil {
				v.report(MissingField, "is required, and missing", key)
			}
		}
	case t.shape == list:
		others := other.Items()
		for i, item := range value.Entries() {
			var partner *yamldoc.Node
			if i < len(others) {
				partner = others[i].Value
			}
			v.visitBelow(strconv.Itoa(i), t.Element(), item.Value, partner)
		}
	case t.enum != nil && value.Is(yamldoc.Scalar) && !slices.ContainsFunc(t.enum, func(allowed *yamldoc.Node) bool { return isSameScalar(allowed, value) }):
		var allowed []string
		for _, choice := range t.enum {
			allowed = append(allowed, strconv.Quote(choice.Value))
		}
		const shown = 8
		v.report(NotInEnum, "must be one of "+prose.Abridge(allowed, shown, ", "))
	}
}

func isSameScalar(a, b *yamldoc.Node) bool {
	x, isNumber := a.Number()
	y, isOtherNumber := b.Number()
	return a.Value == b.Value || isNumber && isOtherNumber && x == y
}

func (v *validation) visitFields(t *Type, mapping, other *yamldoc.Node) {
	for _, entry := range mapping.MergedFields() {
		if field, isKnown := t.Field(entry.Key); isKnown {
			v.visitBelow(entry.Key, field, entry.Value, other.Get(entry.Key))
		} else {
			v.report(UnknownField, "is an unknown field", entry.Key)
		}
	}
}

func (v *validation) visitBelow(step string, t *Type, value, other *yamldoc.Node) {
	v.steps = append(v.steps, step)
	v.visit(t, value, other)
	v.steps = v.steps[:len(v.steps)-1]
}

func (s shape) accepts(value *yamldoc.Node) bool {
	amount, isNumber := value.Number()
	isInteger := isNumber && amount == math.Trunc(amount)
	switch s {
	case object:
		return value.Is(yamldoc.Mapping)
	case list:
		return value.Is(yamldoc.Sequence)
	case text:
		return value.IsString()
	case base64Text:
		_, err := base64.StdEncoding.DecodeString(value.Value)
		return value.IsString() && err == nil || value.Tag() == "!!binary"
	case boolean:
		return value.Tag() == "!!bool"
	case integer32:
		return isInteger && amount >= math.MinInt32 && amount <= math.MaxInt32
	case integer64:
		return isInteger
	case number:
		return isNumber
	case intOrString:
		return isInteger || value.IsString()
	case quantity:
		_, isQuantity := ParseQuantity(value.Value)
		return isNumber || value.IsString() && isQuantity
	}
	return true
}

// ParseQuantity reads a quantity such as 500m or 2Gi.
func ParseQuantity(text string) (resource.Quantity, bool) {
	// The library's time grows with the value of an exponent.
	const longestExponent = len("e+99")
	if at := strings.IndexAny(text, "eE"); at >= 0 && len(text)-at > longestExponent {
		return resource.Quantity{}, false
	}
	amount, err := resource.ParseQuantity(strings.TrimSpace(text))
	return amount, err == nil
}

func (s shape) describe() string {
	return map[shape]string{
		object: "a mapping", list: "a list", text: "a string", base64Text: "a string in base64", boolean: "true or false",
		integer32: "an integer of 32 bits", integer64: "an integer", number: "a number",
		intOrString: "an integer or a string", quantity: "a quantity such as 500m or 2Gi",
	}[s]
}

func describeValue(value *yamldoc.Node) string {
	_, isNumber := value.Number()
	switch {
	case value.Is(yamldoc.Mapping):
		return "a mapping"
	case value.Is(yamldoc.Sequence):
		return "a list"
	case isNumber:
		return "a number"
	case value.Tag() == "!!bool":
		return "a boolean"
	}
	return "other text"
}
