package pkgupdate

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

func newConflictsCommand() *cobra.Command {
	var asJSON bool
	var functions renderFlags
	cmd := &cobra.Command{
		Use:   "conflicts [--json] DIR...",
		Short: "List the conflicts that updates have left open",
		Args:  operands(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			ctx, engine := update.Batch(cmd.Context()), newEngine()
			reports := make([]packageReport, len(dirs))
			parallel.WithIO(len(dirs), func(i int) {
				conflicts, err := loadConflicts(ctx, engine, &functions, dirs[i])
				if err == nil {
					var parent parentConflicts
					parent, err = loadParentConflicts(ctx, engine, &functions, realPath(dirs[i]), conflicts)
					conflicts = append(conflicts, parent.conflicts...)
				}
				reports[i] = packageReport{Dir: dirs[i], Conflicts: conflicts}
				if err != nil {
					reports[i].fail(err)
				}
			})
			return printReports(cmd, asJSON, reports, printOpenConflicts)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	functions.bind(cmd)
	return cmd
}

func loadConflicts(ctx context.Context, engine *update.Engine, functions *renderFlags, dir string) ([]regraft.Conflict, error) {
	content, _, err := localdir.Peek(ctx, dir)
	if err != nil {
		return nil, err
	}
	opts, err := functions.options(dir)
	if err != nil {
		return nil, err
	}
	return engine.Conflicts(ctx, update.Revision{Content: content}, opts...)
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

func newResolveCommand() *cobra.Command {
	var always bool
	var functions renderFlags
	cmd := &cobra.Command{
		Use:   "resolve [--always] DIR ID local|upstream",
		Short: "Settle one open conflict",
		Args:  operands(cobra.ExactArgs(3)),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, id, side := args[0], args[1], regraft.Side(args[2])
			// A parent also settles what its subpackages have on record. If it cannot be read, dir may still settle its own.
			if parent, _ := loadParentConflicts(cmd.Context(), newEngine(), &functions, realPath(dir), nil); hasConflict(parent.conflicts, id) {
				dir = parent.dir
			}
			res, err := changePackage(cmd, dir, &functions, func(engine *update.Engine, rev update.Revision) (*update.Result, error) {
				var opts []update.Option
				if always {
					opts = append(opts, update.Always())
				}
				return engine.Settle(cmd.Context(), rev, map[string]regraft.Side{id: side}, opts...)
			})
			if err != nil {
				return err
			}
			printf(cmd.OutOrStdout(), "%s: settled %s for %s; %s left\n", dir, id, side, plural(len(res.Earlier), "open conflict"))
			printOutcome(cmd.OutOrStdout(), dir, res)
			return nil
		},
	}
	cmd.Flags().BoolVar(&always, "always", false, "choose so for this field or file in later releases too")
	functions.bind(cmd)
	return cmd
}
