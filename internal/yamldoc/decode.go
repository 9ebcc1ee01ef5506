package yamldoc

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlfault"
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
		return &regraft.FileError{Path: path, Err: yamlfault.ErrEmpty}
	case len(file.Docs) > 1:
		return &regraft.FileError{Path: path, Line: file.Docs[1].Line(nil), Err: yamlfault.ErrSecondDocument}
	}
	doc := file.Docs[0]
	text := doc.text
	if isJSONCollection(text) {
		text = jsonStringPattern.ReplaceAllStringFunc(text, requoteForYAML)
	} else if doc.isUnterminated() {
		text = strings.TrimSuffix(text, "\n")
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
		line, cause := yamlfault.Mismatch(message)
		faults = append(faults, &regraft.FileError{Path: path, Line: doc.line + line, Err: cause})
	}
	return errors.Join(faults...)
}

var jsonStringPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// requoteForYAML spells a JSON string with escapes that go-yaml reads.
func requoteForYAML(quoted string) string {
	var value string
	_ = json.Unmarshal([]byte(quoted), &value) // the whole text is valid
	return strconv.Quote(value)
}
