package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlfault"
)

// Limits on one document. Input past them is refused with [regraft.ErrTooLarge].
const (
	MaxDepth = 500
	// MaxAliasedNodes bounds the nodes that aliases stand for, beyond one for each byte of the document.
	MaxAliasedNodes = 100_000
)

// lineError is a fault on a line, from 1, of a document's body.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return e.err.Error() }

func parseBody(text string, isJSON bool) (body, error) {
	input := text
	if isJSON {
		input = joinSurrogates(text)
	}
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(input))
	if err := decoder.Decode(&document); err != nil {
		return body{}, syntaxError(text, err)
	}
	if err := decoder.Decode(&extra); err == nil {
		return body{}, &lineError{extra.Line, errors.New(`a second document begins without "---"; add that marker`)}
	} else if !errors.Is(err, io.EOF) {
		return body{}, syntaxError(text, err)
	}
	return scan(text, document.Content[0])
}

var jsonEscape = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// joinSurrogates respells the one JSON escape that go-yaml refuses.
func joinSurrogates(text string) string {
	if !strings.Contains(text, `\ud`) && !strings.Contains(text, `\uD`) {
		return text
	}
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		high, _ := strconv.ParseUint(escape[2:6], 16, 16)
		low, _ := strconv.ParseUint(escape[8:], 16, 16)
		return fmt.Sprintf(`\U%08X`, utf16.DecodeRune(rune(high), rune(low)))
	})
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
