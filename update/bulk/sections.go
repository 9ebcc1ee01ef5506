package bulk

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/prose"
)

// limits says how much a printed report shows. Its JSON has everything.
type limits struct {
	// groups is for each kind of section but conflicts, and rows for each table but that of local values.
	groups, conflicts, rows, locals int
	// names is for each list of packages, and packages for the table of all, which is shown whole or not at all.
	names, packages int
	// cell, place and text are the characters of a value, a location and a reason.
	cell, place, text int
}

const all = math.MaxInt32

var terminalLimits = limits{groups: 20, conflicts: 20, rows: 25, locals: 25, names: 8, packages: 50, cell: 72, place: 100, text: all}

// markdownLimits are tried in turn. What a decision depends on, the conflicts and their local values, is cut last.
var markdownLimits = []limits{
	{groups: all, conflicts: all, rows: all, locals: all, names: all, packages: 50, cell: 300, place: 300, text: all},
	{groups: all, conflicts: all, rows: 200, locals: all, names: 200, cell: 200, place: 200, text: 4000},
	{groups: 100, conflicts: all, rows: 100, locals: all, names: 50, cell: 120, place: 150, text: 2000},
	{groups: 30, conflicts: all, rows: 40, locals: all, names: 20, cell: 72, place: 100, text: 1000},
	{groups: 10, conflicts: 100, rows: 25, locals: 500, names: 8, cell: 72, place: 100, text: 1000},
	{groups: 10, conflicts: 40, rows: 15, locals: 50, names: 5, cell: 72, place: 100, text: 500},
	{groups: 5, conflicts: 20, rows: 10, locals: 10, names: 3, cell: 60, place: 80, text: 300},
}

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

// layout arranges a report in sections.
type layout struct {
	*Report
	limits limits
	// forReview says that the readers are on other machines, and have nothing but these sections.
	forReview bool
}

func (r *Report) headline() string {
	var parts []string
	for _, count := range r.Counts.byOutcome() {
		if *count.packages > 0 {
			outcome := strings.Replace(strings.ToLower(string(count.outcome)), "uptodate", "up to date", 1)
			parts = append(parts, fmt.Sprintf("%d %s", *count.packages, outcome))
		}
	}
	headline := fmt.Sprintf("%s %s: %s", r.Step, r.Upgrade, cmp.Or(strings.Join(parts, ", "), "no packages"))
	if r.Wave != "" {
		headline += " (at the wave " + shortenEnd(r.Wave, terminalLimits.cell) + ")"
	}
	return headline
}

func (l layout) sections() []section {
	sections, most := l.versionSections(), l.limits.groups
	hasPackageTable := len(l.Packages) > 0 && len(l.Packages) <= l.limits.packages
	sections = append(sections, firstSections(l.Branches, most, "branches", branchSection)...)
	sections = append(sections, firstSections(l.Levels, most, "levels", groupSection("Level"))...)
	if l.forReview || !hasPackageTable {
		sections = append(sections, firstSections(l.Waves, max(most, 20), "waves", groupSection("Wave"))...)
	}
	sections = slices.Concat(sections,
		firstSections(l.Changes, most, "groups of changes", l.changeSection("Clean, with the same change")),
		firstSections(l.Conflicts, l.limits.conflicts, "conflicts", l.conflictSection),
		firstSections(l.Findings, l.limits.conflicts, "findings", l.findingSection),
		firstSections(l.ConflictedChanges, most, "groups of changes", l.changeSection("Conflicted, and otherwise with the same change")),
		firstSections(l.Reasons, most, "reasons", func(group ReasonGroup) section {
			return section{title: fmt.Sprintf("%s: %s", group.Status, packages(len(group.Packages))), names: group.Packages, text: l.message(group.Reason)}
		}))
	if warnings := l.allWarnings(); len(warnings) > 0 {
		sections = append(sections, section{title: "Warnings", text: strings.Join(warnings, "\n")})
	}
	if hasPackageTable {
		sections = append(sections, l.packageSection())
	}
	return sections
}

func firstSections[G any](groups []G, limit int, kind string, describe func(G) section) []section {
	sections := mapped(groups[:min(len(groups), limit)], describe)
	if len(groups) > limit {
		sections = append(sections, section{title: fmt.Sprintf("And %d more %s, which the JSON report lists", len(groups)-limit, kind)})
	}
	return sections
}

func groupSection(title string) func(Group) section {
	return func(group Group) section {
		return section{title: fmt.Sprintf("%s %s: %s", title, group.Name, packages(len(group.Packages))), names: group.Packages}
	}
}

func branchSection(branch Group) section {
	if strings.HasSuffix(branch.Name, heldSuffix) {
		return groupSection("To settle before merging, on the branch")(branch)
	}
	return groupSection("To merge, on the branch")(branch)
}

func (l layout) versionSections() []section {
	if l.Function != nil {
		return []section{{title: "Versions", rows: [][]string{{"Function", "To"}, {l.Function.Image, l.Function.Version}}}}
	}
	if len(l.Versions) == 0 {
		return nil
	}
	s := section{title: "Versions", rows: [][]string{{"Blueprint", "From", "To", "Packages"}}}
	for _, group := range l.Versions[:min(len(l.Versions), l.limits.rows)] {
		blueprint, from, to := blueprintName(group.From.Ref), group.From.Version, group.To.Version
		if !group.From.SamePackage(group.To.Ref) {
			blueprint += " to " + blueprintName(group.To.Ref)
		}
		if from == to && group.From.Commit != group.To.Commit { // a branch has moved
			from, to = fmt.Sprintf("%s (%.12s)", from, group.From.Commit), fmt.Sprintf("%s (%.12s)", to, group.To.Commit)
		}
		s.rows = append(s.rows, []string{shortenMiddle(blueprint, l.limits.place), from, to, l.nameList(group.Packages)})
	}
	if more := len(l.Versions) - l.limits.rows; more > 0 {
		s.text = fmt.Sprintf("and %d more pairs of versions", more)
	}
	return []section{s}
}

// blueprintName leaves out a repository on this machine, whose path means nothing elsewhere.
func blueprintName(ref regraft.Ref) string {
	host, _, isURL := strings.Cut(ref.Repo, ":")
	if !isURL || host == "file" || len(host) == 1 || strings.ContainsAny(host, `/\`) {
		return upstreamName(ref)
	}
	ref.Version = ""
	return ref.String()
}

func (l layout) nameList(names []string) string { return prose.Abridge(names, l.limits.names, ", ") }

func (l layout) changeSection(title string) func(ChangeGroup) section {
	return func(group ChangeGroup) section {
		s := section{title: title + ": " + packages(len(group.Packages)), names: group.Packages}
		if len(group.Changes) == 0 {
			s.text = "no value changes but the lock"
			return s
		}
		s.rows = [][]string{{"Change", "Where, in the first", "New value", "Cause"}}
		changes := group.Changes
		for len(changes) > 0 && len(s.rows) <= l.limits.rows {
			row, places := l.changeRow(changes[0]), 1
			for places < len(changes) && slices.Equal(row, l.changeRow(changes[places])) {
				places++
			}
			row[1] = shortenMiddle(row[1], l.limits.place)
			if places > 1 {
				row[1] += fmt.Sprintf(" (%d places)", places)
			}
			s.rows, changes = append(s.rows, row), changes[places:]
		}
		if !slices.ContainsFunc(group.Changes, func(c regraft.Change) bool { return c.Cause != "" && c.Cause != regraft.CauseUpstream }) {
			s.rows = mapped(s.rows, func(row []string) []string { return row[:3] })
		}
		var notes []string
		if len(changes) > 0 {
			notes = append(notes, fmt.Sprintf("and %d more changes", len(changes)))
		}
		if group.ResultsDiffer {
			notes = append(notes, "The values are those of the first package. Other packages get other values.")
		}
		s.text = strings.Join(notes, "\n")
		return s
	}
}

func (l layout) changeRow(change regraft.Change) []string {
	value, result := "", change.Result
	if change.Cause == "" && !result.Present {
		result = change.Upstream
	}
	if result.Present && (change.Path != "" || change.Kind == regraft.Moved) {
		value = shortenEnd(result.String(), l.limits.cell)
	}
	cause := string(change.Cause)
	if change.Step != "" {
		cause += " " + shortenMiddle(change.Step, l.limits.cell)
	}
	change.Line = 0
	return []string{string(change.Kind), change.Location.String(), value, cause}
}

func (l layout) conflictSection(group ConflictGroup) section {
	s := section{rows: [][]string{{"Where, in the first", "Base", "Upstream", "Local", "Packages"}}}
	locals := group.Locals
	if len(locals) == 0 { // a report that an earlier release wrote
		locals = []LocalValueGroup{{Local: group.Local, Packages: group.Packages}}
	}
	shown := locals[:min(len(locals), l.limits.locals)]
	values := []string{group.Base.String(), group.Upstream.String()}
	for _, local := range shown {
		values = append(values, local.Local.String())
	}
	values = shortenApart(values, l.limits.cell)
	for i, local := range shown {
		row := []string{"", "", "", values[i+2], l.nameList(local.Packages)}
		if i == 0 {
			row[0], row[1], row[2] = shortenMiddle(group.Location.String(), 2*l.limits.place), values[0], values[1]
		}
		s.rows = append(s.rows, row)
	}

	var notes []string
	if more := len(locals) - len(shown); more > 0 {
		notes = append(notes, fmt.Sprintf("# And %d more local values, which the JSON report lists. A decision reaches those too.", more))
	}
	if editor, edits := diff.EditsToDeleted(group.Conflict); len(edits) > 0 {
		const shownEdits = 8
		notes = append(notes, fmt.Sprintf("# In the first, %s changed %s", editor, prose.Abridge(edits, shownEdits, "\n# and ")))
	}
	if group.Step != "" {
		notes = append(notes, fmt.Sprintf("# %s would overwrite the local value; its input is %s.",
			prose.OneLine(group.Step), prose.OneLine(cmp.Or(group.Input, "not known"))))
	}
	state := "settled for " + string(group.Kept)
	if !group.Settled {
		state = "open"
		notes = append(notes, "# To settle it, add to spec.decisions, with keep: local or upstream:", fmt.Sprintf("- {id: %q, keep: local}", group.ID))
	}
	s.title = fmt.Sprintf("Conflict %s (%s, %s): %s", group.ID, group.Kind, state, packages(len(group.Packages)))
	s.text = strings.Join(notes, "\n")
	return s
}

// allWarnings gives a warning that many packages share once.
func (l layout) allWarnings() []string {
	warnings := slices.Clone(l.Warnings)
	if l.Incomplete != "" {
		warnings = slices.Insert(warnings, 0, l.Incomplete)
	}
	var texts []string
	names := map[string][]string{}
	for _, pkg := range l.Packages {
		for _, text := range pkg.Warnings {
			if names[text] == nil {
				texts = append(texts, text)
			}
			names[text] = append(names[text], pkg.Name)
		}
	}
	for _, text := range texts {
		warnings = append(warnings, l.nameList(names[text])+": "+text)
	}
	if more := len(warnings) - l.limits.rows; more > 0 {
		warnings = append(warnings[:l.limits.rows], fmt.Sprintf("and %d more, which the JSON report lists", more))
	}
	return mapped(warnings, func(warning string) string { return prose.OneLine(l.message(warning)) })
}

// localPath matches an absolute path of two parts or more, and captures what precedes it and its last part.
var localPath = regexp.MustCompile(`(^|[\s"'(=])(?:file://|[A-Za-z]:)?(?:[/\\]+[^\s/\\"':]+)+[/\\]+([^\s/\\"':]+)`)

// message returns a reason or a warning as it is printed.
func (l layout) message(text string) string {
	if l.forReview {
		text = localPath.ReplaceAllString(text, "$1.../$2")
	}
	if letters := []rune(text); len(letters) > l.limits.text {
		return string(letters[:l.limits.text]) + "..."
	}
	return text
}

func (l layout) packageSection() section {
	s := section{title: "Packages", rows: [][]string{{"Name", "Status", "Wave", "Revision"}}}
	for _, pkg := range l.Packages {
		s.rows = append(s.rows, []string{pkg.Name, string(pkg.Status), pkg.Wave, cmp.Or(pkg.Ref, pkg.Revision)})
	}
	if l.Packages[0].Wave == "" {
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

func shortenEnd(text string, limit int) string {
	if letters := []rune(oneLine(text)); len(letters) > limit {
		return string(letters[:limit-3]) + "..."
	}
	return text
}

// shortenMiddle keeps the file at the start of a place, and the field at its end.
func shortenMiddle(place string, limit int) string {
	if letters := []rune(place); len(letters) > limit {
		return string(letters[:limit/2-2]) + "..." + string(letters[len(letters)-limit/2+1:])
	}
	return place
}

// shortenApart shortens values, and keeps different ones apart: a value that starts like another is
// shown from just before the point where the two differ.
func shortenApart(values []string, limit int) []string {
	const context = 20
	values = mapped(values, oneLine)
	sorted := slices.Compact(slices.Sorted(slices.Values(values)))
	return mapped(values, func(value string) string {
		letters, shared := []rune(value), 0
		at, _ := slices.BinarySearch(sorted, value)
		for _, neighbour := range sorted[max(at-1, 0):min(at+2, len(sorted))] {
			other, common := []rune(neighbour), 0
			for neighbour != value && common < min(len(letters), len(other)) && letters[common] == other[common] {
				common++
			}
			shared = max(shared, common)
		}
		if len(letters) > limit && shared >= limit-3 {
			value = "..." + string(letters[shared-context:])
		}
		return shortenEnd(value, limit)
	})
}
