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
		return body{}, syntaxError(err)
	}
	if err := decoder.Decode(&extra); err == nil {
		return body{}, &lineError{extra.Line, errors.New(`a second document begins without "---"; add that marker`)}
	} else if !errors.Is(err, io.EOF) {
		return body{}, syntaxError(err)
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

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func syntaxError(err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	switch {
	case strings.HasPrefix(cause, "exceeded max depth"):
		return &lineError{line, errTooDeep}
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out, since an unquoted password may start with a star.
		cause = `an alias refers to no anchor; define the anchor above it, or quote a value that starts with "*"`
	case strings.Contains(cause, "UTF-8"):
		cause += "; save the file as UTF-8"
	default:
		// go-yaml counts from 0 for faults in the structure, and from 1 for faults in a token.
		if line > 0 && strings.HasPrefix(cause, "did not find expected") && !strings.Contains(cause, "comment") && !strings.Contains(cause, "hexdecimal") {
			line++
		}
		cause += "; correct the syntax at or below this line"
	}
	return &lineError{line, errors.New("invalid YAML: " + cause)}
}

var errTooDeep = fmt.Errorf("%w: a document may nest %d levels deep; flatten it", regraft.ErrTooLarge, MaxDepth)

// locate places a fault of a document in its file, and names the cause where a common one shows.
func locate(err error, path string, linesBefore int, text string) error {
	fault := &lineError{err: err}
	errors.As(err, &fault)
	located := &regraft.FileError{Path: path, Line: linesBefore + max(fault.line, 1), Err: fault.err}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.HasPrefix(line, "<<<<<<< ") || strings.HasPrefix(line, ">>>>>>> ") {
			located.Line, located.Err = linesBefore+number, errors.New("a conflict marker was left here; finish that merge first")
			break
		}
		if (number == fault.line || number == fault.line+1) && strings.Contains(indentation(line), "\t") && !isBlank(line) &&
			(strings.Contains(err.Error(), "tab character") || strings.Contains(err.Error(), "cannot start any token")) {
			located.Line, located.Err = linesBefore+number, errors.New("invalid YAML: the line is indented with a tab; use spaces")
			break
		}
	}
	return located
}
