package pkgupdate

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/prose"
)

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// plural returns a count with its noun, such as "2 conflicts".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

var conflictCauses = map[regraft.ConflictKind]string{
	regraft.BothChanged:     "both sides changed this",
	regraft.DeletedLocally:  "upstream changed what was deleted here",
	regraft.DeletedUpstream: "upstream deleted what was changed here",
	regraft.Exclusive:       "the two sides chose things that exclude each other",
	regraft.Overwritten:     "a function would overwrite an edit",
	regraft.InputLost:       "an input no longer reaches fields that it fed",
}

// printConflict says where in dir a conflict is, and what each side holds there.
func printConflict(w io.Writer, dir string, conflict regraft.Conflict) {
	state, c := "open", red
	if conflict.Settled {
		state, c = "settled", plain
	}
	conflict.File = filepath.Join(dir, conflict.File)
	paint(w, c, "  conflict %s (%s, kept %s): %s\n", conflict.ID, state, conflict.Kept, conflictCauses[conflict.Kind])
	printf(w, "    %s\n", conflict.Location)
	if !conflict.Base.Present && !conflict.Upstream.Present && !conflict.Local.Present {
		fmt.Fprintln(w, "    its values can no longer be found; check the file, and settle it for local")
		return
	}
	if conflict.Kind != regraft.InputLost {
		printValue(w, "base", conflict.Base)
	}
	printValue(w, "upstream", conflict.Upstream)
	printValue(w, "local", conflict.Local)
	if editor, edits := diff.EditsToDeleted(conflict); len(edits) > 0 {
		printf(w, "    %s changed:\n      ", editor)
		printLines(w, prose.Abridge(edits, maxValueLines, "\n      ")+"\n")
	}
	switch {
	case conflict.Kind == regraft.InputLost && conflict.Input != "":
		printf(w, "    the input is %s, of %s\n", conflict.Input, conflict.Step)
	case conflict.Input != "":
		fmt.Fprintf(w, "    to have %s yield the local value, set %s\n", prose.OneLine(conflict.Step), prose.OneLine(conflict.Input))
	case conflict.Step != "":
		fmt.Fprintf(w, "    the function is %s\n", prose.OneLine(conflict.Step))
	}
}

const maxValueLines = 12

func printValue(w io.Writer, side string, value regraft.Value) {
	lines := strings.Split(strings.TrimRight(printable(value.String()), "\n"), "\n")
	if len(lines) > maxValueLines {
		lines = append(lines[:maxValueLines-1], fmt.Sprintf("... and %d more lines (--json has all)", len(lines)-maxValueLines+1))
	}
	fmt.Fprintf(w, "    %-9s %s\n", side+":", strings.Join(lines, "\n              "))
}

// printf is fmt.Fprintf for output that holds names from a package. Only the format can start a new line.
func printf(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		switch arg.(type) {
		case string, error, fmt.Stringer:
			args[i] = prose.OneLine(fmt.Sprint(arg))
		}
	}
	fmt.Fprint(w, printable(fmt.Sprintf(format, args...)))
}

// printLines prints a text that has several lines by design, such as a diff or an error with its hint.
func printLines(w io.Writer, text string) { fmt.Fprint(w, printable(text)) }

func printIndented(w io.Writer, text string) {
	for line := range strings.Lines(text) {
		printLines(w, "  "+line)
	}
}

func printNotes(w io.Writer, dir string, warnings []string, findings []regraft.Finding) {
	for _, warning := range warnings {
		paint(w, yellow, "  warning: %s\n", warning)
	}
	for _, finding := range findings {
		// Some functions report every field that they set.
		if finding.Severity != regraft.SeverityInfo {
			finding.File = filepath.Join(dir, finding.File)
			printf(w, "  %s: %s\n", finding.Severity, finding)
		}
	}
}

func describeLock(lock regraft.Lock) string {
	return fmt.Sprintf("%s (%s)", lock.Ref, shortCommit(lock))
}

func shortCommit(lock regraft.Lock) string {
	return fmt.Sprintf("%.12s", strings.TrimPrefix(lock.Commit, "sha256:"))
}

// printable replaces control characters, so that text from a package cannot send terminal escapes.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes an operand of a command that the user may paste.
func shellWord(text string) string {
	if strings.HasPrefix(text, "-") {
		text = "./" + text
	}
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(printable(text), "'", `'\''`) + "'"
}
