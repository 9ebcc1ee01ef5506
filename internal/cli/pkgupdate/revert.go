package pkgupdate

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

type revertCommand struct {
	dryRun    bool
	functions renderFlags
}

func newRevertCommand() *cobra.Command {
	var r revertCommand
	cmd := &cobra.Command{
		Use:   "revert [flags] DIR KIND/NAME [FIELD]",
		Short: "Drop the overrides of a resource or a field",
		Long:  "Drop the overrides of a resource or a field, or bring back a deleted resource.\n\n" + placeHelp,
		Args:  operands(cobra.RangeArgs(2, 3)),
		RunE:  r.run,
	}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "show the diff, and write nothing")
	r.functions.bind(cmd)
	return cmd
}

func (r *revertCommand) run(cmd *cobra.Command, args []string) error {
	at, err := parsePlace(args[1:])
	if err != nil {
		return err
	}
	report := packageReport{Dir: args[0]}
	res, err := r.revert(cmd, &report, at)
	if err != nil {
		return fmt.Errorf("%s: %w%s", report.Dir, err, hintFor(err))
	}
	out := newScreen(cmd.OutOrStdout())
	switch {
	case res.Outcome() == update.Unchanged:
		printf(out, "%s: there is no override to revert\n", report.Dir)
	case r.dryRun:
		printf(out, "%s: would be reverted: %s\n", report.Dir, plural(len(res.Changes), "change"))
	default:
		printf(out, "%s: reverted: %s\n", report.Dir, plural(len(res.Changes), "change"))
	}
	out.printWarnings(report.Warnings)
	printOutcome(out, report.Dir, res)
	if r.dryRun {
		printDiff(out, res.Diff())
	}
	return out.Flush()
}

func (r *revertCommand) revert(cmd *cobra.Command, report *packageReport, at regraft.Location) (*update.Result, error) {
	content, err := loadPackage(cmd.Context(), report, r.dryRun)
	if err != nil {
		return nil, err
	}
	opts, err := r.functions.options(report.Dir)
	if err != nil {
		return nil, err
	}
	res, err := newEngine().Revert(cmd.Context(), update.Revision{Content: content}, at, opts...)
	if err != nil || r.dryRun {
		return res, err
	}
	return res, localdir.Write(cmd.Context(), report.Dir, content, res.Package)
}
