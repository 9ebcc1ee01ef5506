package sandbox

import (
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"
	sortedyaml "sigs.k8s.io/yaml"

	"github.com/regraft/regraft/internal/yamlfault"
)

func loadYAML(c call) (starlark.Value, error) {
	var source string
	if err := c.unpack("source", &source); err != nil {
		return nil, err
	}
	// Going through a Go value expands aliases, within the decoder's limits.
	var (
		value any
		node  yaml.Node
	)
	if err := yamlfault.Unmarshal(source, &value); err != nil {
		return nil, err
	}
	if err := node.Encode(value); err != nil {
		return nil, err
	}
	return toValue(&node), nil
}

// dumpYAML sorts keys and does not indent lists, like the makers' module: the text ends up in a resource.
func dumpYAML(c call) (starlark.Value, error) {
	var source starlark.Value
	if err := c.unpack("source", &source); err != nil {
		return nil, err
	}
	node, err := toNode(source)
	if err != nil {
		return nil, err
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	text, err := sortedyaml.Marshal(value)
	return starlark.String(text), err
}

func unpackBase64(c call) (string, *base64.Encoding, error) {
	var data, name string
	if err := c.unpack("data", &data, "encoding?", &name); err != nil {
		return "", nil, err
	}
	switch name {
	case "", "standard":
		return data, base64.StdEncoding, nil
	case "standard_raw":
		return data, base64.RawStdEncoding, nil
	case "url":
		return data, base64.URLEncoding, nil
	case "url_raw":
		return data, base64.RawURLEncoding, nil
	}
	return "", nil, fmt.Errorf("there is no encoding %q; use standard, standard_raw, url or url_raw", name)
}

func encodeBase64(c call) (starlark.Value, error) {
	data, encoding, err := unpackBase64(c)
	if err != nil {
		return nil, err
	}
	return starlark.String(encoding.EncodeToString([]byte(data))), nil
}

func decodeBase64(c call) (starlark.Value, error) {
	data, encoding, err := unpackBase64(c)
	if err != nil {
		return nil, err
	}
	decoded, err := encoding.DecodeString(data)
	return starlark.String(decoded), err
}

func readCSV(c call) (starlark.Value, error) {
	var (
		source, comma, comment string
		skip                   int
		options                csv.Reader
	)
	if err := c.unpack("source", &source, "comma?", &comma, "comment?", &comment, "lazy_quotes?", &options.LazyQuotes,
		"trim_leading_space?", &options.TrimLeadingSpace, "fields_per_record?", &options.FieldsPerRecord, "skip?", &skip); err != nil {
		return nil, err
	}
	reader := csv.NewReader(strings.NewReader(source))
	reader.Comma, reader.Comment = firstRune(comma, ','), firstRune(comment, 0)
	reader.LazyQuotes, reader.TrimLeadingSpace, reader.FieldsPerRecord = options.LazyQuotes, options.TrimLeadingSpace, options.FieldsPerRecord
	records, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	var rows []starlark.Value
	for _, record := range records[min(max(skip, 0), len(records)):] {
		rows = append(rows, starlark.NewList(toTuple(record)))
	}
	return starlark.NewList(rows), nil
}

func writeCSV(c call) (starlark.Value, error) {
	var (
		source starlark.Value
		comma  string
	)
	if err := c.unpack("source", &source, "comma?", &comma); err != nil {
		return nil, err
	}
	node, err := toNode(source)
	if err != nil {
		return nil, err
	}
	var records [][]string
	if err := node.Decode(&records); err != nil {
		return nil, fmt.Errorf("the source must be a list of lists of strings: %w", err)
	}
	var text strings.Builder
	writer := csv.NewWriter(&text)
	writer.Comma = firstRune(comma, ',')
	err = writer.WriteAll(records)
	return starlark.String(text.String()), err
}

func firstRune(text string, otherwise rune) rune {
	if text == "" {
		return otherwise
	}
	first, _ := utf8.DecodeRuneInString(text)
	return first
}

func toTuple(texts []string) starlark.Tuple {
	tuple := make(starlark.Tuple, len(texts))
	for i, text := range texts {
		tuple[i] = starlark.String(text)
	}
	return tuple
}
