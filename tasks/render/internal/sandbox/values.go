package sandbox

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"

	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// A script can build a value that holds itself, or the same value a billion times.
const (
	maxDepth = 1000
	maxNodes = 5_000_000
)

// toValue converts a tree without aliases. As in JSON, every key is a string.
func toValue(node *yaml.Node) starlark.Value {
	switch node.Kind {
	case yaml.MappingNode:
		dict := starlark.NewDict(len(node.Content) / 2)
		for i := 0; i+1 < len(node.Content); i += 2 {
			_ = dict.SetKey(starlark.String(node.Content[i].Value), toValue(node.Content[i+1])) // cannot fail for a string
		}
		return dict
	case yaml.SequenceNode:
		elements := make([]starlark.Value, len(node.Content))
		for i, element := range node.Content {
			elements[i] = toValue(element)
		}
		return starlark.NewList(elements)
	}
	switch node.ShortTag() {
	case "!!null":
		return starlark.None
	case "!!bool":
		if value := false; node.Decode(&value) == nil {
			return starlark.Bool(value)
		}
	case "!!int":
		if value, ok := new(big.Int).SetString(node.Value, 0); ok {
			return starlark.MakeBigInt(value)
		}
	case "!!float":
		if value := 0.0; node.Decode(&value) == nil {
			return starlark.Float(value)
		}
	}
	return starlark.String(node.Value)
}

func toNode(value starlark.Value) (*yaml.Node, error) {
	budget := maxNodes
	return convert(value, 0, &budget)
}

func convert(value starlark.Value, depth int, budget *int) (*yaml.Node, error) {
	if *budget--; *budget < 0 || depth > maxDepth {
		return nil, fmt.Errorf("a value holds itself, nests more than %d deep or has more than %d parts", maxDepth, maxNodes)
	}
	node := &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq"}
	var children []starlark.Value
	switch value := value.(type) {
	case *starlark.Dict:
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
		for key, element := range value.Entries() {
			if _, isList := key.(starlark.Tuple); isList {
				return nil, errors.New("a key is a tuple")
			}
			children = append(children, key, element)
		}
	case starlark.Iterable:
		for element := range starlark.Elements(value) {
			children = append(children, element)
		}
	default:
		return toScalar(value)
	}
	node.Content = make([]*yaml.Node, len(children))
	for i, child := range children {
		var err error
		if node.Content[i], err = convert(child, depth+1, budget); err != nil {
			return nil, err
		}
	}
	return node, nil
}

func toScalar(value starlark.Value) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch value := value.(type) {
	case starlark.String:
		if !utf8.ValidString(string(value)) {
			return nil, errors.New("a string is not UTF-8 text; encode it with base64")
		}
		tree.SetText(node, string(value))
	case starlark.NoneType:
		node.Tag, node.Value = "!!null", "null"
	case starlark.Bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(bool(value))
	case starlark.Int:
		node.Value = value.String()
	case starlark.Float:
		node.Value = formatFloat(float64(value))
	default:
		return nil, fmt.Errorf("a value is a %s; turn it into a string", value.Type())
	}
	return node, nil
}

// formatFloat writes a whole number without a fraction, so that 4/2 can be a count of replicas.
func formatFloat(number float64) string {
	switch {
	case math.IsNaN(number):
		return ".nan"
	case math.IsInf(number, 1):
		return ".inf"
	case math.IsInf(number, -1):
		return "-.inf"
	case number == math.Trunc(number) && math.Abs(number) < 1e15:
		return strconv.FormatFloat(number, 'f', 0, 64)
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}
