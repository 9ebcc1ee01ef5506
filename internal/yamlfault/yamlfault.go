// Package yamlfault turns go-yaml's messages into ones that name the cause and the way out.
// None quotes a value, since that may be a secret. It also finds a fault that go-yaml misses: aliases that stand for too much.
package yamlfault

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Faults that callers find or reword themselves.
var (
	ErrTooDeep        = errors.New("the document nests too deeply; flatten it")
	ErrEmpty          = errors.New("it is empty; write the document into it")
	ErrSecondDocument = errors.New("a second document begins here; keep only one")
)

var (
	lineAndCause = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownField = regexp.MustCompile(`^field (.*) not found in type .*`)
	repeatedKey  = regexp.MustCompile(`^mapping key (".*") already defined`)
	wrongType    = regexp.MustCompile("(?s)^cannot unmarshal !!(\\w+)(?: `.*`)? into (.*)")
)

func split(message string) (line int, cause string) {
	parts := lineAndCause.FindStringSubmatch(message)
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}

// Syntax explains why text could not be parsed, and returns the line from 1.
func Syntax(text string, err error) (int, error) {
	line, cause := split(err.Error())
	// go-yaml counts from 0 for faults in the structure, and from 1 for faults in a token.
	if line > 0 && strings.HasPrefix(cause, "did not find expected") && !strings.Contains(cause, "comment") && !strings.Contains(cause, "hexdecimal") {
		line++
	}
	mayBeTab := strings.Contains(cause, "tab character") || strings.Contains(cause, "cannot start any token")
	number := 0
	for content := range strings.Lines(text) {
		number++
		body := strings.TrimLeft(content, " \t")
		switch {
		case strings.HasPrefix(content, "<<<<<<< ") || strings.HasPrefix(content, ">>>>>>> "):
			return number, errors.New("a conflict marker was left here; finish that merge first")
		case mayBeTab && (number == line || number == line+1) && strings.Contains(content[:len(content)-len(body)], "\t") && strings.TrimSpace(body) != "":
			return number, errors.New("invalid YAML: the line is indented with a tab; use spaces")
		}
	}
	// go-yaml puts the end of the text on a line of its own, even without a final line break.
	if line == number+1 && !strings.HasSuffix(text, "\n") {
		line = number
	}
	switch {
	case strings.HasPrefix(cause, "exceeded max depth"):
		return max(line, 1), ErrTooDeep
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out, since an unquoted password may start with a star.
		cause = `an alias refers to no anchor; define the anchor above it, or quote a value that starts with "*"`
	case strings.Contains(cause, "UTF-8"):
		cause += "; save the file as UTF-8"
	default:
		cause += "; correct the syntax at or below this line"
	}
	return max(line, 1), errors.New("invalid YAML: " + cause)
}

// Mismatch explains one message of a yaml.TypeError, and returns its line.
func Mismatch(message string) (int, error) {
	line, cause := split(message)
	if parts := unknownField.FindStringSubmatch(cause); parts != nil {
		return line, fmt.Errorf("unknown field %q; check its spelling and its indentation", parts[1])
	}
	if parts := repeatedKey.FindStringSubmatch(cause); parts != nil {
		return line, fmt.Errorf("the key %s is given twice; keep one", parts[1])
	}
	parts := wrongType.FindStringSubmatch(cause)
	if parts == nil {
		return line, errors.New(cause)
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
	return line, fmt.Errorf("found %s where %s belongs; check the value and its indentation", found, wanted)
}
