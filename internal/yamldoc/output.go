package yamldoc

import "strings"

// output is a [strings.Builder] that takes no memory for as long as it is given the text that it expects.
type output struct {
	expected string
	// matched counts the bytes of expected that were written, and differing has all bytes once one differs.
	matched   int
	differing strings.Builder
	sizeHint  int
}

func (o *output) write(text string) {
	if o.differing.Len() == 0 {
		if strings.HasPrefix(o.expected[o.matched:], text) {
			o.matched += len(text)
			return
		}
		o.differing.Grow(o.sizeHint)
		o.differing.WriteString(o.expected[:o.matched])
	}
	o.differing.WriteString(text)
}

func (o *output) String() string {
	if o.differing.Len() == 0 {
		return o.expected[:o.matched]
	}
	return o.differing.String()
}
