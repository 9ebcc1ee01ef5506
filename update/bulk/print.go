package bulk

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/prose"
)

// How much a printed report shows. Its JSON has everything.
const (
	maxGroups   = 20
	maxNames    = 8
	maxRows     = 25
	maxPackages = 50
	maxCell     = 72
	maxPlace    = 100
)

// section is a part of a printed report.
type section struct {
	title string
	// names are the packages that it is about.
	names []string
	// rows is a table, whose first row is its head.
	rows [][]string
	// text is shown as it is.
	text string
}

// WriteTable prints the report for a terminal. It abridges long lists.
func (r *Report) WriteTable(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintln(&out, prose.OneLine(r.headline()))
	for _, s := range r.sections() {
		fmt.Fprintf(&out, "\n%s\n", prose.OneLine(s.title))
		if len(s.names) > 0 {
			fmt.Fprintf(&out, "  %s\n", oneLine(prose.Abridge(s.names, maxNames, ", ")))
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

// WriteMarkdown prints the report for a pull request. It abridges long lists.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n", markdownText(r.headline()))
	for _, s := range r.sections() {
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
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Report) headline() string {
	var parts []string
	for _, count := range r.Counts.byOutcome() {
		if *count.packages > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", *count.packages, strings.Replace(strings.ToLower(string(count.outcome)), "uptodate", "up to date", 1)))
		}
	}
	headline := fmt.Sprintf("%s %s: %s", r.Step, r.Upgrade, cmp.Or(strings.Join(parts, ", "), "no packages"))
	if r.Wave != "" {
		headline += " (at the wave " + r.Wave + ")"
	}
	return headline
}

func (r *Report) sections() []section {
	sections := firstSections(r.Changes, "groups of changes", changeSection)
	sections = append(sections, firstSections(r.Conflicts, "conflicts", conflictSection)...)
	sections = append(sections, firstSections(r.Reasons, "reasons", func(group ReasonGroup) section {
		return section{title: fmt.Sprintf("%s: %s", group.Status, packages(len(group.Packages))), names: group.Packages, text: group.Reason}
	})...)
	if warnings := r.allWarnings(); len(warnings) > 0 {
		sections = append(sections, section{title: "Warnings", text: strings.Join(mapped(warnings, prose.OneLine), "\n")})
	}
	if len(r.Packages) > 0 && len(r.Packages) <= maxPackages {
		sections = append(sections, r.packageSection())
	}
	return sections
}

func firstSections[G any](groups []G, kind string, describe func(G) section) []section {
	sections := mapped(groups[:min(len(groups), maxGroups)], describe)
	if len(groups) > maxGroups {
		sections = append(sections, section{title: fmt.Sprintf("And %d more %s, which the JSON report lists", len(groups)-maxGroups, kind)})
	}
	return sections
}

func changeSection(group ChangeGroup) section {
	s := section{title: "Clean, with the same change: " + packages(len(group.Packages)), names: group.Packages}
	if len(group.Changes) == 0 {
		s.text = "no value changes but the lock"
		return s
	}
	s.rows = [][]string{{"Change", "Where, in the first", "New value"}}
	changes := group.Changes
	for len(changes) > 0 && len(s.rows) <= maxRows {
		row, places := changeRow(changes[0]), 1
		for places < len(changes) && slices.Equal(row, changeRow(changes[places])) {
			places++
		}
		if row[1] = shortenMiddle(row[1]); places > 1 {
			row[1] += fmt.Sprintf(" (%d places)", places)
		}
		s.rows, changes = append(s.rows, row), changes[places:]
	}
	if len(changes) > 0 {
		s.text = fmt.Sprintf("and %d more changes", len(changes))
	}
	return s
}

func changeRow(change regraft.Change) []string {
	value := ""
	if change.Upstream.Present && (change.Path != "" || change.Kind == regraft.Moved) {
		value = shorten(change.Upstream.String())
	}
	change.Line = 0
	return []string{string(change.Kind), change.Location.String(), value}
}

func conflictSection(group ConflictGroup) section {
	s := section{names: group.Packages, rows: [][]string{
		{"Where, in the first", "Base", "Upstream", "Local"},
		{group.Location.String(), shorten(group.Base.String()), shorten(group.Upstream.String()), shorten(group.Local.String())},
	}}
	state := "settled for " + string(group.Kept)
	if !group.Settled {
		state = "open"
		s.text = fmt.Sprintf("# To settle it, add to spec.decisions, with keep: local or upstream:\n- {id: %q, keep: local}", group.ID)
	}
	if group.Step != "" {
		s.text = strings.TrimSpace(fmt.Sprintf("# %s would overwrite the local value; its input is %s.\n%s", group.Step, cmp.Or(group.Input, "not known"), s.text))
	}
	s.title = fmt.Sprintf("Conflict %s (%s, %s): %s", group.ID, group.Kind, state, packages(len(group.Packages)))
	return s
}

// allWarnings gives a warning that many packages share once.
func (r *Report) allWarnings() []string {
	warnings := append([]string{}, r.Warnings...)
	if r.Incomplete != "" {
		warnings = append(warnings, r.Incomplete)
	}
	var texts []string
	names := map[string][]string{}
	for _, pkg := range r.Packages {
		for _, text := range pkg.Warnings {
			if names[text] = append(names[text], pkg.Name); len(names[text]) == 1 {
				texts = append(texts, text)
			}
		}
	}
	for _, text := range texts[:min(len(texts), maxRows)] {
		warnings = append(warnings, prose.Abridge(names[text], 3, ", ")+": "+text)
	}
	if len(texts) > maxRows {
		warnings = append(warnings, fmt.Sprintf("and %d more, which the JSON report lists", len(texts)-maxRows))
	}
	return warnings
}

func (r *Report) packageSection() section {
	s := section{title: "Packages", rows: [][]string{{"Name", "Status", "Wave", "Revision"}}}
	for _, pkg := range r.Packages {
		s.rows = append(s.rows, []string{pkg.Name, string(pkg.Status), pkg.Wave, cmp.Or(pkg.Ref, pkg.Revision)})
	}
	if r.Packages[0].Wave == "" {
		s.rows = mapped(s.rows, func(row []string) []string { return []string{row[0], row[1], row[3]} })
	}
	return s
}

func packages(n int) string {
	if n == 1 {
		return "1 package"
	}
	return fmt.Sprintf("%d packages", n)
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func shorten(text string) string {
	if letters := []rune(oneLine(text)); len(letters) > maxCell {
		return string(letters[:maxCell-3]) + "..."
	}
	return text
}

// shortenMiddle keeps the file at the start of a place, and the field at its end.
func shortenMiddle(place string) string {
	if letters := []rune(place); len(letters) > maxPlace {
		return string(letters[:maxPlace/2-2]) + "..." + string(letters[len(letters)-maxPlace/2+1:])
	}
	return place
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
