package pkgupdate

import (
	"context"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

type adoptCommand struct {
	dryRun, json bool
	functions    renderFlags
}

func newAdoptCommand() *cobra.Command {
	var a adoptCommand
	cmd := &cobra.Command{
		Use:   "adopt [flags] DIR REPO.git/DIR[@REF]",
		Short: "Give a package that was copied by hand its upstream; with no REF, the closest tag or commit",
		Args:  operands(cobra.ExactArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			report := packageReport{Dir: args[0]}
			if err := a.adopt(cmd.Context(), &report, args[1]); err != nil {
				report.fail(err)
			}
			return printReports(cmd, a.json, []packageReport{report}, a.printReport)
		},
	}
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "say what would be adopted, and write nothing")
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
	a.functions.bind(cmd)
	return cmd
}

func (a *adoptCommand) adopt(ctx context.Context, report *packageReport, upstream string) error {
	ref, err := parseUpstream(upstream)
	if err != nil {
		return err
	}
	content, err := loadPackage(ctx, report, a.dryRun)
	if err != nil {
		return err
	}
	opts, err := a.functions.options(report.Dir)
	if err != nil {
		return err
	}
	rev := update.Revision{RevisionInfo: regraft.RevisionInfo{Package: packageName(report.Dir)}, Content: content}
	res, err := newEngine(opts...).Adopt(ctx, rev, ref)
	if err != nil {
		return err
	}
	if !a.dryRun {
		if err := localdir.Write(ctx, report.Dir, content, res.Package); err != nil {
			return err
		}
	}
	report.setResult(res)
	report.Similarity, report.Edits = &res.Similarity, res.Edits
	return nil
}

func (a *adoptCommand) printReport(w io.Writer, report packageReport) {
	verb := "adopted"
	if a.dryRun {
		verb = "would adopt"
	}
	printf(w, "%s: %s %s, from which it differs by %s (%.0f%% alike)\n",
		report.Dir, verb, describeLock(report.To), plural(len(report.Edits), "local edit"), math.Floor(*report.Similarity*100))
	printIndented(w, (&update.Result{Changes: report.Edits}).Summary())
	printNotes(w, report.Dir, report.Warnings, nil)
}
