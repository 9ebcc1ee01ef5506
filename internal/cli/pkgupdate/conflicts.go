package pkgupdate

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/update"
)

func newConflictsCommand() *cobra.Command {
	var asJSON, detailedExit bool
	var functions renderFlags
	cmd := &cobra.Command{
		Use:   "conflicts [flags] DIR...",
		Short: "List the conflicts that updates have left open",
		Args:  operands(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, engine := update.Batch(cmd.Context()), newEngine()
			dirs, err := expandDirs(ctx, args, outermost)
			if err != nil {
				return reportSetupError(cmd.OutOrStdout(), asJSON, err)
			}
			reports := make([]packageReport, len(dirs))
			parallel.WithIO(len(dirs), func(i int) {
				conflicts, err := loadConflicts(ctx, engine, &functions, dirs[i])
				if err == nil {
					var parent parentConflicts
					parent, err = loadParentConflicts(ctx, engine, &functions, dirs[i], conflicts)
					conflicts = append(conflicts, parent.conflicts...)
				}
				reports[i] = packageReport{Dir: dirs[i], Conflicts: conflicts}
				if err != nil {
					reports[i].fail(err)
				}
			})
			err = printReports(cmd, asJSON, reports, printOpenConflicts)
			if err == nil && detailedExit && slices.ContainsFunc(reports, func(r packageReport) bool { return len(r.Conflicts) > 0 }) {
				return conflicted
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().BoolVar(&detailedExit, "detailed-exit-code", false, "exit 1 for an error, else 3 for an open conflict")
	functions.bind(cmd)
	return cmd
}

func loadConflicts(ctx context.Context, engine *update.Engine, functions *renderFlags, dir string) ([]regraft.Conflict, error) {
	rev, opts, err := peek(ctx, functions, dir)
	if err != nil {
		return nil, err
	}
	return engine.Conflicts(ctx, rev, opts...)
}

func printOpenConflicts(w io.Writer, report packageReport) {
	printf(w, "%s: %s\n", report.Dir, plural(len(report.Conflicts), "open conflict"))
	for _, conflict := range report.Conflicts {
		printConflict(w, report.Dir, conflict)
		printf(w, "    to take upstream's: %s\n", takeUpstreamCommand(report.Dir, conflict))
	}
}

func takeUpstreamCommand(dir string, conflict regraft.Conflict) string {
	return fmt.Sprintf("pkgupdate resolve %s %s upstream", shellWord(dir), shellWord(conflict.ID))
}
