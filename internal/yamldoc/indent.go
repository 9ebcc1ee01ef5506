package yamldoc

import "strings"

const defaultStep = 2

// style is how a document is mostly indented. A zero field is one that the document does not show.
type style struct {
	mapping  int    // columns from a key to the keys below it
	sequence int    // one more than the columns from a key to the dashes below it, which may be none
	item     int    // columns from a dash to what follows it
	flow     string // from a bracket's line to the lines inside
}

func (s style) withDefaults(other style) style {
	if s.mapping == 0 {
		s.mapping = other.mapping
	}
	if s.sequence == 0 {
		s.sequence = other.sequence
	}
	if s.item == 0 {
		s.item = other.item
	}
	if s.flow == "" {
		s.flow = other.flow
	}
	return s
}

// agreesWith reports whether the styles are equal in the fields that both show.
func (s style) agreesWith(other style) bool { return s.withDefaults(other) == other.withDefaults(s) }

// histogram counts small numbers. Its mode is the commonest number, or the smallest of several.
type histogram [12]int

func (t *histogram) add(n int) {
	if n < len(t) {
		t[n]++
	}
}

func (t *histogram) mode() (best int) {
	for n, count := range t {
		if count > t[best] {
			best = n
		}
	}
	return best
}

// set returns a bit for each number that was counted.
func (t *histogram) set() (bits uint16) {
	for n, count := range t {
		if count > 0 {
			bits |= 1 << n
		}
	}
	return bits
}

// StepSet holds every step of indentation that a text uses, as a set of bits for each field of style.
type StepSet struct{ mapping, sequence, item, flow uint16 }

// Steps returns the steps of indentation in the file's documents, as they were parsed.
func (f *File) Steps() (steps StepSet) {
	for _, doc := range f.Docs {
		steps.mapping |= doc.steps.mapping
		steps.sequence |= doc.steps.sequence
		steps.item |= doc.steps.item
		steps.flow |= doc.steps.flow
	}
	return steps
}

// Mixes reports whether s indents one kind of collection in ways that neither a nor b has together.
func (s StepSet) Mixes(a, b StepSet) bool {
	mixes := func(own, a, b uint16) bool { return own&^a != 0 && own&^b != 0 }
	return mixes(s.mapping, a.mapping, b.mapping) || mixes(s.sequence, a.sequence, b.sequence) ||
		mixes(s.item, a.item, b.item) || mixes(s.flow, a.flow, b.flow)
}

func spaces(n int) string { return strings.Repeat(" ", n) }

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func leadingSpaces(line string) (count int) {
	for count < len(line) && line[count] == ' ' {
		count++
	}
	return count
}

func isBlank(line string) bool { return strings.TrimLeft(line, " \t\n") == "" }

// shiftLine moves a line from below one indentation to below another.
// A line that stood further left stays where it is.
func shiftLine(line, from, to string) string {
	if rest, ok := strings.CutPrefix(line, from); ok && rest != "\n" {
		return to + rest
	}
	if line != "\n" && isBlank(line) && strings.HasSuffix(line, "\n") {
		return "\n"
	}
	return line
}

func shiftLines(text, from, to string) string {
	if from == to || text == "" {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(shiftLine(line, from, to))
	}
	return out.String()
}

// shiftRest shifts all lines but the first, which goes on with a line that has begun.
func shiftRest(text, from, to string) string {
	first, rest, ok := strings.Cut(text, "\n")
	if !ok || from == to {
		return text
	}
	return first + "\n" + shiftLines(rest, from, to)
}

func indentLines(text string, n int) string { return shiftLines(text, "", spaces(n)) }

func dedentLines(text string, n int) string { return shiftLines(text, spaces(n), "") }
