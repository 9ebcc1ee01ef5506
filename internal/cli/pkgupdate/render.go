package pkgupdate

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

type renderCommand struct {
	dryRun    bool
	output    string
	functions renderFlags
}

func newRenderCommand() *cobra.Command {
	var r renderCommand
	cmd := &cobra.Command{
		Use:   "render [--dry-run] [--output DIR] DIR",
		Short: "Run the functions of a package, and write what they change",
		Args:  operands(cobra.ExactArgs(1)),
		RunE:  func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "show the diff, and write nothing")
	cmd.Flags().StringVar(&r.output, "output", "", "write the rendered package to the new directory `DIR`, and leave the package as it is")
	r.functions.bindFunctions(cmd)
	return cmd
}

func (r *renderCommand) run(cmd *cobra.Command, dir string) (err error) {
	render := func(engine *update.Engine, rev update.Revision) (*update.Result, error) {
		return engine.Render(cmd.Context(), rev)
	}
	var res *update.Result
	verb := "rendered"
	if r.output != "" {
		verb += " into " + r.output
	}
	switch entries, _ := os.ReadDir(r.output); {
	case r.output != "" && len(entries) > 0:
		return fmt.Errorf("--output %s is not empty; name a new directory", r.output)
	case r.dryRun:
		verb = "would be " + verb
		res, err = previewPackage(cmd, dir, &r.functions, render)
	case r.output != "":
		if res, err = previewPackage(cmd, dir, &r.functions, render); err == nil {
			err = localdir.Write(cmd.Context(), r.output, nil, res.Package)
		}
	default:
		res, err = changePackage(cmd, dir, &r.functions, render)
	}
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	printf(w, "%s: %s: %s\n", dir, verb, plural(len(res.Changes), "change"))
	printOutcome(w, dir, res)
	for _, conflict := range slices.Concat(res.Conflicts, res.Earlier) {
		printConflict(w, dir, conflict)
	}
	if r.dryRun {
		printLines(w, res.Diff())
	}
	return nil
}

type computeFunc func(*update.Engine, update.Revision) (*update.Result, error)

// changePackage loads the package in dir, and writes the package that compute returns.
func changePackage(cmd *cobra.Command, dir string, functions *renderFlags, compute computeFunc) (*update.Result, error) {
	content, err := localdir.Load(cmd.Context(), dir)
	if err != nil {
		return nil, err
	}
	res, err := computeFor(dir, content, functions, compute)
	if err != nil {
		return nil, err
	}
	return res, localdir.Write(cmd.Context(), dir, content, res.Package)
}

// previewPackage is changePackage without any write, not even the recovery of an interrupted one.
func previewPackage(cmd *cobra.Command, dir string, functions *renderFlags, compute computeFunc) (*update.Result, error) {
	content, _, err := localdir.Peek(cmd.Context(), dir)
	if err != nil {
		return nil, err
	}
	return computeFor(dir, content, functions, compute)
}

func computeFor(dir string, content *regraft.Package, functions *renderFlags, compute computeFunc) (*update.Result, error) {
	opts, err := functions.options(dir)
	if err != nil {
		return nil, err
	}
	res, err := compute(newEngine(opts...), update.Revision{Content: content})
	if err != nil {
		return nil, fmt.Errorf("%s: %w%s", dir, err, hintFor(err))
	}
	return res, nil
}

func printOutcome(w io.Writer, dir string, res *update.Result) {
	printIndented(w, res.Summary())
	printNotes(w, dir, res.Warnings, res.Findings)
}
