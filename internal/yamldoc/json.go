package yamldoc

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// isJSONCollection reports whether text is one valid JSON object or array. Such a text is not left to
// go-yaml, which refuses some JSON: the escape \/, surrogate pairs, long keys, a colon on a later line.
// JSON is UTF-8. encoding/json reads all other bytes as one character, which would hide a difference between them.
func isJSONCollection(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && (text[0] == '{' || text[0] == '[') && json.Valid([]byte(text)) && utf8.ValidString(text)
}

// jsonReader makes go-yaml's tree of a valid JSON text.
type jsonReader struct {
	text    string
	decoder *json.Decoder
	offset  int // of the end of the last token
	line    int // from 1, at offset
}

func readJSON(text string) (*yaml.Node, error) {
	reader := &jsonReader{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	reader.decoder.UseNumber()
	return reader.readValue()
}

// readValue reads the next value or key. It returns nil at a closing bracket.
func (r *jsonReader) readValue() (*yaml.Node, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := int(r.decoder.InputOffset())
	r.offset, r.line = end, r.line+strings.Count(r.text[r.offset:end], "\n")
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		return r.readCollection(token)
	case string:
		node.Tag, node.Value, node.Style = tagString, token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Tag, node.Value = resolvedTag(token.String()), token.String()
		if node.Tag == tagString {
			node.Tag = tagFloat // too large for a float64
		}
	case bool:
		node.Tag, node.Value = tagBool, strconv.FormatBool(token)
	default:
		node.Tag, node.Value = tagNull, "null"
	}
	return node, nil
}

func (r *jsonReader) readCollection(bracket json.Delim) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Line: r.line}
	switch bracket {
	case '}', ']':
		return nil, nil
	case '{':
		node.Kind = yaml.MappingNode
	}
	for {
		child, err := r.readValue()
		if child == nil {
			return node, err
		}
		node.Content = append(node.Content, child)
	}
}
