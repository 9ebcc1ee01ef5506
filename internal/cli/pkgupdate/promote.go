package pkgupdate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

type promoteCommand struct {
	from         string
	dryRun, json bool
	functions    renderFlags
}

func newPromoteCommand() *cobra.Command {
	var p promoteCommand
	cmd := &cobra.Command{
		Use:   "promote [--dry-run] [--json] FROM_DIR TO_DIR",
		Short: "Give the containers of a package the images that they have in its sibling",
		Long: `Give each container in TO_DIR the image, with its tag or digest, that the same
container has in FROM_DIR, and change nothing else. Where a function sets an
image, its input is changed and the package is rendered.`,
		Args: operands(cobra.ExactArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.from = args[0]
			report := packageReport{Dir: args[1]}
			if err := p.promote(cmd.Context(), &report); err != nil {
				report.fail(err)
			}
			return printReports(cmd, p.json, []packageReport{report}, p.printReport)
		},
	}
	cmd.Flags().BoolVar(&p.dryRun, "dry-run", false, "show the diff, and write nothing")
	cmd.Flags().BoolVar(&p.json, "json", false, "print one JSON object")
	p.functions.bind(cmd)
	return cmd
}

func (p *promoteCommand) promote(ctx context.Context, report *packageReport) error {
	from, _, err := localdir.Peek(ctx, p.from)
	if err != nil {
		return fmt.Errorf("the package to promote from: %w", err)
	}
	if realPath(p.from) == realPath(report.Dir) {
		return errors.New("it is the package to promote from; name two packages")
	}
	to, err := loadPackage(ctx, report, p.dryRun)
	if err != nil {
		return err
	}
	opts, err := p.functions.options(report.Dir)
	if err != nil {
		return err
	}
	promotion, err := newEngine(opts...).Promote(ctx, update.Revision{Content: from}, update.Revision{Content: to})
	if err != nil {
		return err
	}
	if p.dryRun {
		report.Diff = promotion.Diff()
	} else if err := localdir.Write(ctx, report.Dir, to, promotion.Package); err != nil {
		return err
	}
	report.setResult(promotion.Result)
	report.OnlyInFrom, report.OnlyInTo = promotion.OnlyInFrom, promotion.OnlyInTo
	return nil
}

func (p *promoteCommand) printReport(w io.Writer, report packageReport) {
	switch {
	case report.Outcome == update.Unchanged:
		printf(w, "%s: nothing to promote from %s\n", report.Dir, p.from)
	case p.dryRun:
		printf(w, "%s: would take the images of %s: %s\n", report.Dir, p.from, plural(len(report.Changes), "change"))
	default:
		printf(w, "%s: took the images of %s: %s\n", report.Dir, p.from, plural(len(report.Changes), "change"))
	}
	printIndented(w, (&update.Result{Changes: report.Changes}).Summary())
	printUnpaired(w, p.from, report.OnlyInFrom)
	printUnpaired(w, report.Dir, report.OnlyInTo)
	for _, conflict := range slices.Concat(report.Conflicts, report.Earlier) {
		printConflict(w, report.Dir, conflict)
	}
	printNotes(w, report.Dir, report.Warnings, report.Findings)
	printLines(w, report.Diff)
}

func printUnpaired(w io.Writer, dir string, containers []regraft.Location) {
	for _, at := range containers {
		at.File = filepath.Join(dir, at.File)
		printf(w, "  only in %s: %s\n", dir, at)
	}
}
