package pkgupdate

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

func newRenderCommand() *cobra.Command {
	var functions renderFlags
	cmd := &cobra.Command{
		Use:   "render DIR",
		Short: "Run the functions of a package, and write what they change",
		Args:  operands(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			res, err := changePackage(cmd, args[0], &functions, func(engine *update.Engine, rev update.Revision) (*update.Result, error) {
				return engine.Render(cmd.Context(), rev)
			})
			if err != nil {
				return err
			}
			printf(cmd.OutOrStdout(), "%s: rendered: %s\n", args[0], plural(len(res.Changes), "change"))
			printOutcome(cmd.OutOrStdout(), args[0], res)
			return nil
		},
	}
	functions.bindFunctions(cmd)
	return cmd
}

// changePackage loads the package in dir, and writes the package that compute returns.
func changePackage(cmd *cobra.Command, dir string, functions *renderFlags, compute func(*update.Engine, update.Revision) (*update.Result, error)) (*update.Result, error) {
	content, err := localdir.Load(cmd.Context(), dir)
	if err != nil {
		return nil, err
	}
	opts, err := functions.options(dir)
	if err != nil {
		return nil, err
	}
	res, err := compute(newEngine(opts...), update.Revision{Content: content})
	if err != nil {
		return nil, fmt.Errorf("%s: %w%s", dir, err, hintFor(err))
	}
	return res, localdir.Write(cmd.Context(), dir, content, res.Package)
}

func printOutcome(w io.Writer, dir string, res *update.Result) {
	printIndented(w, res.Summary())
	printNotes(w, dir, res.Warnings, res.Findings)
}
