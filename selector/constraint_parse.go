package selector

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/Masterminds/semver/v3"
)

// ConstraintError is a fault in the text of a constraint.
type ConstraintError struct {
	Constraint string
	// Column is the position of the fault in characters, from 1.
	Column  int
	Message string
}

func (e *ConstraintError) Error() string {
	return fmt.Sprintf("constraint %q, column %d: %s", e.Constraint, e.Column, e.Message)
}

// ParseConstraint reads a [Constraint]. Its errors are of type *[ConstraintError].
func ParseConstraint(text string) (Constraint, error) {
	constraint := Constraint{text: strings.Trim(text, spaces)}
	if constraint.IsZero() {
		return constraint, nil
	}
	p := constraintParser{text: text}
	for more := true; more; more = p.consume("||") {
		intervals, err := p.parseAlternative()
		if err != nil {
			return Constraint{}, err
		}
		constraint.alternatives = append(constraint.alternatives, intervals)
	}
	return constraint, nil
}

const (
	spaces        = " \t\r\n"
	operatorChars = "=!<>~^"
)

type constraintParser struct {
	text   string
	offset int
}

func (p *constraintParser) fail(offset int, format string, args ...any) error {
	column := utf8.RuneCountInString(p.text[:offset]) + 1
	return &ConstraintError{Constraint: p.text, Column: column, Message: fmt.Sprintf(format, args...)}
}

// rest skips spaces, and returns what is left to read.
func (p *constraintParser) rest() string {
	rest := strings.TrimLeft(p.text[p.offset:], spaces)
	p.offset = len(p.text) - len(rest)
	return rest
}

// consume reads token if it comes next.
func (p *constraintParser) consume(token string) bool {
	found := strings.HasPrefix(p.rest(), token)
	if found {
		p.offset += len(token)
	}
	return found
}

// parseAlternative reads up to "||" or the end.
func (p *constraintParser) parseAlternative() ([]interval, error) {
	var intervals []interval
	for {
		term, err := p.parseTerm()
		if err != nil {
			return nil, err
		}
		intervals = append(intervals, term)
		if rest := p.rest(); rest == "" || strings.HasPrefix(rest, "||") {
			return intervals, nil
		}
		p.consume(",")
	}
}

func (p *constraintParser) parseTerm() (interval, error) {
	rest := p.rest()
	start, operator := p.offset, rest[:len(rest)-len(strings.TrimLeft(rest, operatorChars))]
	if !slices.Contains([]string{"", "=", "==", "!", "!=", ">", ">=", "<", "<=", "~", "^"}, operator) {
		return interval{}, p.fail(start, "%q is not an operator; use =, !=, >, >=, <, <=, ~ or ^", operator)
	}
	p.offset += len(operator)
	first, err := p.parsePattern()
	if err != nil {
		return interval{}, err
	}
	if !p.consume("-") {
		return first.intervalFor(operator), nil
	}
	if operator != "" {
		return interval{}, p.fail(start, "a range takes no operator; write it as 1.0.0 - 1.3.0")
	}
	last, err := p.parsePattern()
	if err != nil {
		return interval{}, err
	}
	return interval{low: first.span().low, high: last.span().high}, nil
}

// pattern is a version of which only the first numbers may be given.
type pattern struct {
	lowest *semver.Version
	given  int
}

func (p *constraintParser) parsePattern() (pattern, error) {
	word := p.rest()
	start := p.offset
	if end := strings.IndexAny(word, spaces+operatorChars+",|"); end >= 0 {
		word = word[:end]
	}
	if word == "" {
		return pattern{}, p.fail(start, "a version is missing here, such as 1.2.3 or 1.x")
	}
	p.offset += len(word)
	text := strings.TrimPrefix(word, "v")
	if exact, err := semver.StrictNewVersion(text); err == nil {
		return pattern{lowest: exact, given: 3}, nil
	}
	parts := strings.Split(text, ".")
	given := len(parts)
	for given > 0 && slices.Contains([]string{"x", "X", "*"}, parts[given-1]) {
		given--
	}
	if len(parts) <= 3 && given < 3 {
		padded := append(parts[:given], "0", "0", "0")[:3]
		if lowest, err := semver.StrictNewVersion(strings.Join(padded, ".")); err == nil {
			return pattern{lowest: lowest, given: given}, nil
		}
	}
	return pattern{}, p.fail(start, "%q is not a version; write 1.2.3, 1.2.3-rc.1, 1.2 or 1.x", word)
}

// span returns the versions that the pattern stands for.
func (p pattern) span() interval {
	switch p.given {
	case 0:
		return interval{}
	case 3:
		return interval{low: bound{p.lowest, true}, high: bound{p.lowest, true}}
	}
	return interval{low: bound{p.lowest, true}, high: p.ceiling(p.given, "")}
}

// ceiling returns the bound that holds the first numbers fixed.
func (p pattern) ceiling(fixed int, prerelease string) bound {
	var numbers [3]uint64
	copy(numbers[:fixed], []uint64{p.lowest.Major(), p.lowest.Minor(), p.lowest.Patch()})
	for fixed > 0 && numbers[fixed-1] == math.MaxUint64 {
		fixed--
		numbers[fixed] = 0
	}
	if fixed == 0 {
		return bound{}
	}
	numbers[fixed-1]++
	return bound{version: semver.New(numbers[0], numbers[1], numbers[2], prerelease, "")}
}

// intervalFor returns the versions that an operator before the pattern allows.
func (p pattern) intervalFor(operator string) interval {
	span := p.span()
	switch operator {
	case "!", "!=":
		span.inverted = true
	case ">=":
		return interval{low: span.low}
	case "<":
		return interval{low: span.low, inverted: true}
	case "<=":
		return interval{high: span.high}
	case ">":
		return interval{high: span.high, inverted: true}
	case "~":
		span.high = p.ceiling(min(p.given, 2), "0")
	case "^":
		firstNonZero := 3
		if p.lowest.Major() > 0 {
			firstNonZero = 1
		} else if p.lowest.Minor() > 0 {
			firstNonZero = 2
		}
		span.high = p.ceiling(min(p.given, firstNonZero), "0")
	}
	return span
}
