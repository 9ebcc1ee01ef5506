package generated

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// A pattern is a text that a chart makes anew in each render, as lines of fixed text with holes for the
// random parts. It lets an update keep a password and still take a change to the file around the password.
type pattern []patternLine

// patternLine has one more fixed text than holes: a hole stands between each two.
type patternLine struct {
	fixed []string
	// holes has what the first sample had in each.
	holes []string
}

// A PEM block counts as one word, since its lines and their number agree or differ by chance.
const pemBlock = `-----BEGIN [A-Z0-9 ]+-----[^-]*-----END [A-Z0-9 ]+-----`

var tokenSyntax = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)` + pemBlock + `|[A-Za-z0-9]+|.`) })

// tokenize returns the words and other characters of each line, without the line ends.
func tokenize(text string) [][]string {
	lines := [][]string{nil}
	for _, token := range tokenSyntax().FindAllString(text, -1) {
		if token == "\n" {
			lines = append(lines, nil)
		} else {
			lines[len(lines)-1] = append(lines[len(lines)-1], token)
		}
	}
	return lines
}

// patternOf returns what some samples of one text have in common.
func patternOf(samples []string) (p pattern) {
	tokenized := make([][][]string, len(samples))
	for i, sample := range samples {
		tokenized[i] = tokenize(sample)
		if len(tokenized[i]) != len(tokenized[0]) {
			return pattern{{fixed: []string{"", ""}, holes: samples[:1]}}
		}
	}
	for n := range tokenized[0] {
		var lines [][]string
		for _, sample := range tokenized {
			lines = append(lines, sample[n])
		}
		p = append(p, lineOf(lines[0], randomTokens(lines)))
	}
	return p
}

// randomTokens says which tokens of the first line differ in another. If the lines differ in their number of
// tokens, that is all between their common start and their common end.
func randomTokens(lines [][]string) []bool {
	first := lines[0]
	isRandom := make([]bool, len(first))
	for _, other := range lines[1:] {
		start, end := 0, 0
		for start < min(len(first), len(other)) && first[start] == other[start] {
			start++
		}
		for end < min(len(first), len(other))-start && first[len(first)-1-end] == other[len(other)-1-end] {
			end++
		}
		for i := start; i < len(first)-end; i++ {
			isRandom[i] = isRandom[i] || len(first) != len(other) || first[i] != other[i]
		}
		if len(first) > 0 && len(other) > len(first) && start+end == len(first) {
			isRandom[max(start-1, 0)] = true // the other line has all of the first, and more
		}
	}
	return isRandom
}

// lineOf makes a hole of each run of random tokens. Fixed text without a word joins the hole beside it, since
// it may well be a part of the random text, as the dashes of a UUID are.
func lineOf(tokens []string, isRandom []bool) patternLine {
	line := patternLine{fixed: []string{""}}
	for i, token := range tokens {
		if !isRandom[i] {
			line.fixed[len(line.fixed)-1] += token
			continue
		}
		line.fixed, line.holes = append(line.fixed, ""), append(line.holes, token)
		last := len(line.holes) - 1
		switch before := line.fixed[last]; {
		case lastWord(before) != "":
		case last == 0:
			line.fixed[0], line.holes[0] = "", before+token
		default:
			line.holes[last-1] += before + token
			line.fixed, line.holes = append(line.fixed[:last], ""), line.holes[:last]
		}
	}
	if last := len(line.holes); last > 0 && lastWord(line.fixed[last]) == "" && line.fixed[0] == "" {
		line.holes[last-1] += line.fixed[last]
		line.fixed[last] = ""
	}
	return line
}

// lastWord returns the last run of two or more letters and digits, or "".
func lastWord(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, word := range slices.Backward(words) {
		if len(word) > 1 {
			return word
		}
	}
	return ""
}

// holes returns what the first sample had in each hole.
func (p pattern) holes() (holes []string) {
	for _, line := range p {
		holes = append(holes, line.holes...)
	}
	return holes
}

// mayYield reports false if a person must have written one of the values for the holes, since it has another length
// than the chart's own. The length of a PEM block varies, and so says nothing.
func (p pattern) mayYield(values []string) bool {
	isPEM := func(text string) bool { return strings.Contains(text, "-----BEGIN ") }
	return slices.EqualFunc(p.holes(), values, func(own, value string) bool { return len(own) == len(value) || isPEM(own) && isPEM(value) })
}

// holeNames names each hole after the word before it, so that holes are told apart when their lines move.
func (p pattern) holeNames() (names []string) {
	word, count := "", map[string]int{}
	for _, line := range p {
		for i, fixed := range line.fixed {
			if last := lastWord(fixed); last != "" {
				word = last
			}
			if i < len(line.holes) {
				count[word]++
				names = append(names, word+" "+strconv.Itoa(count[word]))
			}
		}
	}
	return names
}

// fill returns the text with other values in its holes.
func (p pattern) fill(values []string) string {
	var text strings.Builder
	for n, line := range p {
		if n > 0 {
			text.WriteByte('\n')
		}
		text.WriteString(line.fixed[0])
		for _, fixed := range line.fixed[1:] {
			text.WriteString(values[0] + fixed)
			values = values[1:]
		}
	}
	return text.String()
}

// skeleton returns the text with a mark in each hole.
func (p pattern) skeleton(mark string) string {
	return p.fill(slices.Repeat([]string{mark}, len(p.holes())))
}

// match returns what a text has in the holes. Lines without a hole need not match, so the text may be edited there.
func (p pattern) match(text string) (values []string, isMatch bool) {
	lines := []string{text}
	if len(p) > 1 {
		lines = nil
		for _, tokens := range tokenize(text) {
			lines = append(lines, strings.Join(tokens, ""))
		}
	}
	for n, line := range p {
		if len(line.holes) == 0 {
			continue
		}
		var found [][]string
		for i, candidate := range lines {
			holes, fits := line.match(candidate)
			if fits && i == n && len(lines) == len(p) {
				found = [][]string{holes}
				break
			}
			if fits {
				found = append(found, holes)
			}
		}
		if len(found) != 1 {
			return nil, false
		}
		values = append(values, found[0]...)
	}
	return values, true
}

func (l patternLine) match(text string) (holes []string, isMatch bool) {
	text, hasStart := strings.CutPrefix(text, l.fixed[0])
	text, hasEnd := strings.CutSuffix(text, l.fixed[len(l.holes)])
	if !hasStart || !hasEnd {
		return nil, false
	}
	for _, fixed := range l.fixed[1:len(l.holes)] {
		hole, rest, found := strings.Cut(text, fixed)
		if !found {
			return nil, false
		}
		holes, text = append(holes, hole), rest
	}
	return append(holes, text), true
}
