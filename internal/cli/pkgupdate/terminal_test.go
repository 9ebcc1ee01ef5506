package pkgupdate

import (
	"bufio"
	"strings"
	"testing"
)

func TestAScreenColoursAndWrapsOnlyOnATerminal(t *testing.T) {
	for _, c := range []struct {
		screen screen
		want   string
	}{
		{screen{}, "  one two three four five \\x1b[2J\n-old\r\n"},
		{screen{hasColour: true, width: 22}, "\x1b[31m  one two three four\n  five \\x1b[2J\x1b[0m\n\x1b[31m-old\x1b[0m\r\n"},
	} {
		var got strings.Builder
		c.screen.Writer = bufio.NewWriter(&got)
		c.screen.printWrapped(red, 2, "one two three four five %s", "\x1b[2J")
		printDiff(&c.screen, "-old\r\n")
		if must(0, c.screen.Flush()); got.String() != c.want {
			t.Errorf("got %q, want %q", &got, c.want)
		}
	}
}
