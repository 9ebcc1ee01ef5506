package builtin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// pattern is the text of a setter comment, such as ${image}:${tag}.
type pattern struct {
	// literals[i] stands before names[i], and the last literal after them all.
	literals, names []string
}

func parsePattern(comment string) pattern {
	var p pattern
	for rest := patternOf(comment); ; {
		literal, opened, _ := strings.Cut(rest, "${")
		name, after, closed := strings.Cut(opened, "}")
		if !closed {
			p.literals = append(p.literals, rest)
			return p
		}
		p.literals, p.names, rest = append(p.literals, literal), append(p.names, name), after
	}
}

// onlySetter returns the setter's name, if the pattern is one setter and nothing else.
func (p pattern) onlySetter() (string, bool) {
	if len(p.names) != 1 || p.literals[0]+p.literals[1] != "" {
		return "", false
	}
	return p.names[0], true
}

// fill returns the pattern with the given values. A setter that is not given keeps its part of the
// field's current value. Where that value can be split in several ways, the values that setters had
// earlier decide, and then the given ones. If nothing decides, a guess could damage the field.
func (p pattern) fill(current string, given map[string]string, earlier SetterValues) (string, error) {
	isGiven := func(name string) bool { _, ok := given[name]; return ok }
	missing := slices.DeleteFunc(slices.Clone(p.names), isGiven)
	if len(missing) == 0 {
		return p.join(given, nil), nil
	}
	earlierIf := func(wantGiven bool) func(string) []string {
		return func(name string) []string {
			if isGiven(name) != wantGiven {
				return nil
			}
			return earlier[name]
		}
	}
	givenValue := func(name string) []string {
		if !isGiven(name) {
			return nil
		}
		return []string{given[name]}
	}
	anyValue := func(string) []string { return nil }
	earlierValue := func(name string) []string { return earlier[name] }
	// As in the makers' function, text around the pattern is dropped if the value does not fit as a whole.
	anchored, problem := p.split(current, anyValue, true, true) != nil, "does not fit the comment"
	for _, candidates := range []func(string) []string{anyValue, earlierValue, earlierIf(false), earlierIf(true), givenValue} {
		longest := p.split(current, candidates, anchored, true)
		if longest == nil {
			continue
		}
		if filled := p.join(given, longest); filled == p.join(given, p.split(current, candidates, anchored, false)) {
			return filled, nil
		}
		problem = "can be read in more than one way"
	}
	return "", fmt.Errorf("the value of a field with the comment %q %s, so ${%s} cannot be recovered; give that setter too",
		p.join(nil, nil), problem, missing[0])
}

// split returns the part of value that each setter stands for, or nil if the value does not fit. A
// setter with candidates must stand for one of those. Earlier setters take the longest or the shortest part.
func (p pattern) split(value string, candidates func(name string) []string, anchored, longest bool) []string {
	expression := regexp.QuoteMeta(p.literals[0])
	for i, name := range p.names {
		options := slices.SortedFunc(slices.Values(candidates(name)), func(a, b string) int { return len(a) - len(b) })
		for j, option := range options {
			options[j] = regexp.QuoteMeta(option)
		}
		anything := ".+?"
		if longest {
			slices.Reverse(options)
			anything = ".+"
		}
		if len(options) == 0 {
			options = []string{anything}
		}
		expression += "(" + strings.Join(options, "|") + ")" + regexp.QuoteMeta(p.literals[i+1])
	}
	if anchored || p.literals[0] == "" {
		expression = "^" + expression
	}
	if anchored || p.literals[len(p.names)] == "" {
		expression += "$"
	}
	compiled, err := regexp.Compile("(?s)" + expression)
	if err != nil {
		return nil
	}
	if parts := compiled.FindStringSubmatch(value); parts != nil {
		return parts[1:]
	}
	return nil
}

// join fills each setter with its given value, or else with its part. With no parts, it stays ${name}.
func (p pattern) join(given map[string]string, parts []string) string {
	text := p.literals[0]
	for i, name := range p.names {
		value, isGiven := given[name]
		switch {
		case isGiven:
		case parts != nil:
			value = parts[i]
		default:
			value = "${" + name + "}"
		}
		text += value + p.literals[i+1]
	}
	return text
}
