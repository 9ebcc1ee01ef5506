package yamldoc

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
)

var (
	unknownField = regexp.MustCompile(`^field (.*) not found in type .*`)
	wrongType    = regexp.MustCompile("(?s)^cannot unmarshal !!(\\w+)(?: `.*`)? into (.*)")
)

// Decode reads a file of one document into a struct with yaml tags. An unknown field is an error.
// Faults are [*regraft.FileError]s, and quote no value.
func Decode[T any](path, content string, into *T) error {
	file, err := Parse(path, content)
	if err != nil {
		return err
	}
	switch {
	case len(file.Docs) == 0:
		return &regraft.FileError{Path: path, Err: errors.New("it is empty; write the document into it")}
	case len(file.Docs) > 1:
		return &regraft.FileError{Path: path, Line: file.Docs[1].Line(nil), Err: errors.New("a second document begins here; keep only one")}
	}
	doc := file.Docs[0]
	text := doc.text
	if doc.IsJSON() {
		text = joinSurrogates(text)
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err = decoder.Decode(into)
	var mismatch *yaml.TypeError
	if !errors.As(err, &mismatch) {
		if err != nil {
			return &regraft.FileError{Path: path, Err: err}
		}
		return nil
	}
	var faults []error
	for _, message := range mismatch.Errors {
		parts := yamlMessage.FindStringSubmatch(message)
		line, _ := strconv.Atoi(parts[1])
		faults = append(faults, &regraft.FileError{Path: path, Line: doc.line + line, Err: explainMismatch(parts[2])})
	}
	return errors.Join(faults...)
}

func explainMismatch(message string) error {
	if parts := unknownField.FindStringSubmatch(message); parts != nil {
		return fmt.Errorf("unknown field %q; check its spelling and its indentation", parts[1])
	}
	parts := wrongType.FindStringSubmatch(message)
	if parts == nil {
		return errors.New(message)
	}
	wanted := "a mapping or another kind of value"
	switch goType := parts[2]; {
	case strings.HasPrefix(goType, "[]"):
		wanted = "a list"
	case strings.HasPrefix(goType, "map["):
		wanted = "a mapping"
	case strings.HasPrefix(goType, "int"), strings.HasPrefix(goType, "float"):
		wanted = "a number"
	case goType == "bool":
		wanted = "true or false"
	case goType == "string":
		wanted = "text"
	}
	found := map[string]string{"seq": "a list", "map": "a mapping", "str": "text"}[parts[1]]
	if found == "" {
		found = "a single value"
	}
	return fmt.Errorf("found %s where %s belongs; check the value and its indentation", found, wanted)
}
