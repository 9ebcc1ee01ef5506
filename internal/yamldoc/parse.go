package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlfault"
)

// MaxDepth is how deep a document may nest. A deeper one is refused with [regraft.ErrTooLarge].
const MaxDepth = 500

// lineError is a fault on a line, from 1, of a document's body.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return e.err.Error() }

// parseBody parses a document whose text ends in a line feed. With unterminated, that line feed
// is not in the file.
func parseBody(text string, unterminated bool) (body, error) {
	if parsed, err := parseOrdinary(text, unterminated, lazyLimit(len(text))); err == nil {
		return parsed, nil
	}
	return parseWithLibrary(text, unterminated)
}

// parseOrdinary reads ordinary YAML in one pass. It fails on any other text, which need not be wrong.
func parseOrdinary(text string, unterminated bool, lazyLimit int) (body, error) {
	s := newScanner(text, unterminated)
	s.ahead, s.lazyLimit = newLookahead(text, 0, 0), lazyLimit
	defer s.ahead.release()
	root, err := s.ahead.readRoot()
	if err != nil {
		return body{}, err
	}
	parsed, err := s.document(root)
	if err == nil && s.ahead.tabsInValues != strings.Count(text, "\t") {
		err = errNotOrdinary
	}
	return parsed, err
}

// parseWithLibrary reads any YAML or JSON, and words the faults.
func parseWithLibrary(text string, unterminated bool) (body, error) {
	input := text
	if unterminated {
		input = strings.TrimSuffix(text, "\n")
	}
	tree, err := parseTree(input)
	if err != nil {
		return body{}, err
	}
	aliases := yamlfault.MeasureAliases(tree)
	if err := aliases.Check(len(text)); errors.Is(err, regraft.ErrTooLarge) { // the scanner finds the line of any other fault
		return body{}, err
	}
	s := newScanner(text, unterminated)
	s.skipsCR = strings.Contains(text, "\r") && isJSONCollection(text)
	parsed, err := s.document(tree)
	parsed.aliases = aliases
	return parsed, err
}

func parseTree(text string) (*yaml.Node, error) {
	if isJSONCollection(text) {
		return readJSON(text)
	}
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); err != nil {
		return nil, syntaxError(text, err)
	}
	if err := decoder.Decode(&extra); err == nil {
		return nil, &lineError{extra.Line, errors.New(`a second document begins without "---"; add that marker`)}
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxError(text, err)
	}
	return document.Content[0], nil
}

func syntaxError(text string, err error) error {
	line, cause := yamlfault.Syntax(text, err)
	if errors.Is(cause, yamlfault.ErrTooDeep) {
		cause = errTooDeep
	}
	return &lineError{line, cause}
}

var errTooDeep = fmt.Errorf("%w: a document may nest %d levels deep; flatten it", regraft.ErrTooLarge, MaxDepth)

// toFileError places a fault of a document in its file.
func toFileError(err error, path string, linesBefore int) error {
	fault := &lineError{err: err}
	errors.As(err, &fault)
	return &regraft.FileError{Path: path, Line: linesBefore + max(fault.line, 1), Err: fault.err}
}
