package pkgupdate

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// screen is buffered standard output that knows what its terminal can show.
type screen struct {
	*bufio.Writer
	hasColour bool
	// width is 0 unless the output is a terminal.
	width int
}

func newScreen(w io.Writer) *screen {
	s := &screen{Writer: bufio.NewWriter(w)}
	if file, isFile := w.(*os.File); isFile && isTerminal(w) {
		s.hasColour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		s.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return s
}

// colour is a parameter of the terminal's escape sequence SGR.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// paint is printf in a colour, if w shows colours.
func paint(w io.Writer, c colour, format string, args ...any) {
	var text strings.Builder
	printf(&text, format, args...)
	writeInColour(w, c, text.String())
}

// writeInColour writes text that is safe to print.
func writeInColour(w io.Writer, c colour, text string) {
	if s, isScreen := w.(*screen); isScreen && s.hasColour && c != plain {
		body := strings.TrimRight(text, "\r\n")
		text = "\x1b[" + string(c) + "m" + body + "\x1b[0m" + text[len(body):]
	}
	fmt.Fprint(w, text)
}

// printDiff prints a preview. It keeps the carriage returns that end lines, since git apply needs them.
func printDiff(w io.Writer, diff string) {
	for line := range strings.Lines(diff) {
		text := printable(line)
		if strings.HasSuffix(line, "\r\n") {
			text = strings.TrimSuffix(text, "\n") + "\r\n"
		}
		writeInColour(w, colourOfDiffLine(line), text)
	}
}

func colourOfDiffLine(line string) colour {
	switch {
	case strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- "):
		return bold
	case line[0] == '+':
		return green
	case line[0] == '-':
		return red
	case line[0] == '@':
		return cyan
	case line[0] == ' ':
		return plain
	}
	return bold
}

func widthOf(text string) int { return utf8.RuneCountInString(text) }

// wrap breaks a text that starts at a column between words, so that it fits the terminal. Later lines start there too.
func (s *screen) wrap(text string, column int) string {
	const narrowest = 20
	if s.width-column < narrowest {
		return text
	}
	var wrapped strings.Builder
	at := column
	for i, word := range strings.Split(text, " ") {
		switch {
		case i == 0:
		case at+1+widthOf(word) > s.width:
			wrapped.WriteString("\n" + strings.Repeat(" ", column))
			at = column
		default:
			wrapped.WriteByte(' ')
			at++
		}
		wrapped.WriteString(word)
		at += widthOf(word)
	}
	return wrapped.String()
}

// printWrapped prints a paragraph that may hold names from a package.
func (s *screen) printWrapped(c colour, indent int, format string, args ...any) {
	var text strings.Builder
	printf(&text, format, args...)
	writeInColour(s, c, strings.Repeat(" ", indent)+s.wrap(text.String(), indent)+"\n")
}

func (s *screen) printWarnings(warnings []string) {
	for _, warning := range warnings {
		s.printWrapped(yellow, 2, "warning: %s", warning)
	}
}
