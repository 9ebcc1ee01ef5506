package pkgupdate

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/ocirepo"
)

type statusCommand struct {
	json, markdown, detailedExit, offline bool
	functions                             renderFlags
}

// packageStatus is one row of the command status.
type packageStatus struct {
	packageEntry
	*update.Status
	// Current is known even if the status is not.
	Current    regraft.Lock `json:"current,omitzero"`
	NoUpstream bool         `json:"noUpstream,omitempty"`
}

func newStatusCommand() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status [flags] [DIR...]",
		Short: "Show the version, updates, overrides and open conflicts of every package below a directory",
		RunE:  s.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&s.json, "json", false, "print one JSON object")
	flags.BoolVar(&s.markdown, "markdown", false, "print a table in Markdown")
	flags.BoolVar(&s.offline, "offline", false, "use only the cache and local repositories")
	flags.BoolVar(&s.detailedExit, "detailed-exit-code", false, "exit 1 for an error, else 3 for an open conflict, else 2 for an available update or changed inputs")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	s.functions.bind(cmd)
	return cmd
}

func (s *statusCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		args = []string{"."}
	}
	var patterns []string
	for _, operand := range args {
		dir, _ := cutPattern(operand)
		patterns = append(patterns, filepath.Join(dir, "..."))
	}
	ctx, engine := update.Batch(cmd.Context()), newEngine()
	dirs, err := expandDirs(ctx, patterns, anyPackage)
	if err != nil {
		return reportSetupError(cmd.OutOrStdout(), s.json, err)
	}
	if s.offline {
		git := gitrepo.NewSource(gitrepo.WithAccess(gitSetup.Access), gitrepo.Offline())
		engine = update.New(newMux(git, ocirepo.NewSource(ocirepo.Offline()), generated.Offline()), update.WithoutTasks())
	}
	packages := make([]packageStatus, len(dirs))
	parallel.WithIO(len(dirs), func(i int) {
		packages[i].Dir = dirs[i]
		packages[i].fail(s.load(ctx, engine, &packages[i]))
	})
	out := newScreen(cmd.OutOrStdout())
	switch {
	case s.json:
		err = writeJSON(out, map[string][]packageStatus{"packages": packages})
	case s.markdown:
		s.printMarkdown(out, packages)
	default:
		s.printTable(out, packages)
	}
	if err := finishEntries(cmd, out, packages, err); err != nil || !s.detailedExit {
		return err
	}
	var status exitStatus
	for _, pkg := range packages {
		status = max(status, pkg.exitStatus())
	}
	return status
}

func (s *statusCommand) load(ctx context.Context, engine *update.Engine, pkg *packageStatus) error {
	rev, opts, err := peek(ctx, &s.functions, pkg.Dir)
	if err != nil {
		return err
	}
	pkg.Status, err = engine.Status(ctx, rev, opts...)
	if pkg.Status != nil {
		pkg.Current = pkg.Status.Current
		pkg.Moved.Repo = redact.URL(pkg.Moved.Repo)
	} else if kptfile, unread := rev.Content.Kptfile(); unread == nil {
		pkg.Current = kptfile.Lock
		if errors.Is(err, update.ErrNoBase) && kptfile.Upstream.Repo == "" {
			pkg.NoUpstream, err = true, nil
		}
	}
	pkg.Current.Repo = redact.URL(pkg.Current.Repo)
	return err
}

func (p packageStatus) exitStatus() exitStatus {
	switch {
	case p.Status == nil:
	case p.Conflicts > 0:
		return conflicted
	case p.HasUpdate(), p.InputsChanged:
		return changed
	}
	return 0
}

const upToDate = "up to date"

// statusRow has the column of free text last.
type statusRow [5]string

var statusHeader = statusRow{"Package", "Current", "Overrides", "Conflicts", "Available"}

func (p packageStatus) row() statusRow {
	row := statusRow{p.Dir, cmp.Or(shortName(p.Current), "-"), "?", "?", "cannot tell: see the error"}
	switch {
	case p.NoUpstream:
		row[2], row[3], row[4] = "-", "-", "no upstream"
	case p.Status != nil:
		row[2], row[3] = strconv.Itoa(p.Overrides), strconv.Itoa(p.Conflicts)
		if p.Error == "" {
			row[4] = describeAvailable(&p.Availability)
		}
		if p.InputsChanged {
			row[4] = strings.Replace("changed inputs await an update; "+row[4], "; "+upToDate, "", 1)
		}
	}
	for i, cell := range row {
		row[i] = prose.OneLine(cell)
	}
	return row
}

// shortName returns a lock's version without the directory that a tag starts with.
func shortName(lock regraft.Lock) string {
	switch {
	case lock.Version == lock.Commit:
		return shortCommit(lock)
	case path.Dir(lock.Version) == lock.Dir():
		return path.Base(lock.Version)
	}
	return lock.Version
}

const offlineNote = "Offline: of a remote upstream, only the versions at its last download are known."

func (s *statusCommand) printTable(out *screen, packages []packageStatus) {
	header := statusHeader
	for i, title := range header {
		header[i] = strings.ToUpper(title)
	}
	rows, colours := []statusRow{header}, []colour{bold}
	for _, pkg := range packages {
		c := map[exitStatus]colour{changed: yellow, conflicted: red}[pkg.exitStatus()]
		rows, colours = append(rows, pkg.row()), append(colours, c)
	}
	var widths [len(header) - 1]int
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], widthOf(row[i])+2)
		}
	}
	for r, row := range rows {
		var line string
		for i, width := range widths {
			line += row[i] + strings.Repeat(" ", width-widthOf(row[i]))
		}
		writeInColour(out, colours[r], printable(line+out.wrap(row[len(widths)], widthOf(line))+"\n"))
	}
	for _, note := range s.notes(packages) {
		out.printWrapped(plain, 0, "%s", note)
	}
}

func (s *statusCommand) notes(packages []packageStatus) (notes []string) {
	for _, pkg := range packages {
		if pkg.Status != nil {
			for _, warning := range pkg.Warnings {
				notes = append(notes, "warning: "+pkg.Dir+": "+warning)
			}
		}
	}
	if s.offline {
		notes = append(notes, offlineNote)
	}
	return notes
}

func (s *statusCommand) printMarkdown(out *screen, packages []packageStatus) {
	printf(out, "| %s |\n|---|---|--:|--:|---|\n", strings.Join(statusHeader[:], " | "))
	var failures []string
	for _, pkg := range packages {
		row := pkg.row()
		for i, cell := range row {
			row[i] = escapeMarkdown(cell)
		}
		printLines(out, "| "+strings.Join(row[:], " | ")+" |\n")
		if pkg.Error != "" {
			failures = append(failures, "error: "+pkg.Dir+": "+pkg.Error)
		}
	}
	for _, note := range slices.Concat(failures, s.notes(packages)) {
		printLines(out, "\n"+escapeMarkdown(prose.OneLine(note))+"\n")
	}
}

// escapeMarkdown keeps a text from ending its cell, from being markup, and from mentioning a user or an issue.
func escapeMarkdown(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
		if r == '@' || r == '#' {
			escaped.WriteString("&#8203;") // a space of no width
		}
	}
	return escaped.String()
}
