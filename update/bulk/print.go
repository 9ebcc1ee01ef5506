package bulk

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/regraft/regraft/internal/prose"
)

// maxMarkdown is the size of the largest pull request body that GitHub takes, in characters. The
// report counts bytes, which are never fewer.
const maxMarkdown = 65536

// WriteTable prints the report for a terminal. It abridges long lists.
func (r *Report) WriteTable(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintln(&out, prose.OneLine(r.headline()))
	for _, s := range (layout{Report: r, limits: terminalLimits}).sections() {
		fmt.Fprintf(&out, "\n%s\n", prose.OneLine(s.title))
		if len(s.names) > 0 {
			fmt.Fprintf(&out, "  %s\n", oneLine(prose.Abridge(s.names, terminalLimits.names, ", ")))
		}
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		for i, row := range s.rows {
			line := strings.Join(mapped(row, oneLine), "\t")
			if i == 0 {
				line = strings.ToUpper(line)
			}
			fmt.Fprintf(table, "  %s\n", line)
		}
		_ = table.Flush()
		for line := range strings.Lines(printable(s.text)) {
			fmt.Fprintf(&out, "  %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	_, err := io.WriteString(w, trailingSpace.ReplaceAllString(out.String(), "\n"))
	return err
}

// WriteMarkdown prints the report as the body of a pull request, without paths of this machine.
// It shows as much as fits in 65,536 characters, and says what it leaves out.
func (r *Report) WriteMarkdown(w io.Writer) error {
	const notice = "\n_This report is abridged to fit a pull request. The JSON report has everything._\n"
	var parts []string
	size := 0
	for _, limits := range markdownLimits {
		parts, size = []string{"## " + markdownText(r.headline()) + "\n"}, 0
		for _, s := range (layout{Report: r, limits: limits, forReview: true}).sections() {
			parts = append(parts, s.markdown(limits.names))
		}
		if limits != markdownLimits[0] {
			parts = append(parts, notice)
		}
		for _, part := range parts {
			size += len(part)
		}
		if size <= maxMarkdown {
			break
		}
	}
	// Only very long names get this far.
	for dropped := 1; size > maxMarkdown && len(parts) > 2; dropped++ {
		last := len(parts) - 2
		size -= len(parts[last]) + len(parts[last+1])
		parts = append(parts[:last], fmt.Sprintf("\n### And %d more sections\n%s", dropped, notice))
		size += len(parts[last])
	}
	_, err := io.WriteString(w, strings.Join(parts, ""))
	return err
}

func (s section) markdown(maxNames int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n### %s\n", markdownText(s.title))
	if len(s.names) > 0 {
		fmt.Fprintf(&out, "\n%s\n", prose.Abridge(mapped(s.names, markdownCode), maxNames, ", "))
	}
	for i, row := range s.rows {
		if i == 0 {
			fmt.Fprintf(&out, "\n| %s |\n|%s\n", strings.Join(row, " | "), strings.Repeat("---|", len(row)))
		} else {
			fmt.Fprintf(&out, "| %s |\n", strings.Join(mapped(row, markdownCell), " | "))
		}
	}
	if s.text != "" {
		fence := backticksAround(s.text, 3)
		fmt.Fprintf(&out, "\n%s\n%s\n%[1]s\n", fence, printable(s.text))
	}
	return out.String()
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// printable keeps a package's text from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, text)
}

var (
	trailingSpace = regexp.MustCompile(` +\n`)
	backticks     = regexp.MustCompile("`+")
	markdownMarks = regexp.MustCompile("[\\\\`*_\\[\\]]")
)

func markdownText(text string) string {
	return markdownMarks.ReplaceAllString(html.EscapeString(oneLine(text)), `\$0`)
}

// markdownCode keeps a package's text from becoming a link, a mention or markup.
func markdownCode(text string) string {
	if text = oneLine(text); text == "" {
		return ""
	}
	marks := backticksAround(text, 1)
	if len(marks) > 1 {
		text = " " + text + " "
	}
	return marks + text + marks
}

func markdownCell(text string) string { return strings.ReplaceAll(markdownCode(text), "|", `\|`) }

// backticksAround returns a run of backticks that is longer than any in text.
func backticksAround(text string, atLeast int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}
