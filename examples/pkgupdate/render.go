package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update/localdir"
)

func newRenderCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "render DIR",
		Short: "Run the functions of a package, and write what they change",
		Args:  operands(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, dir := cmd.Context(), args[0]
			before, err := localdir.Load(ctx, dir)
			if err != nil {
				return err
			}
			if _, err := before.Kptfile(); err != nil {
				return fmt.Errorf("%s: %w", dir, err)
			}
			res, err := render.New().Render(ctx, regraft.RenderRequest{Package: before})
			if err != nil {
				return fmt.Errorf("%s: %w", dir, err)
			}
			if err := localdir.Write(ctx, dir, before, res.Package); err != nil {
				return err
			}
			printRenderFindings(cmd.OutOrStdout(), dir, res.Findings)
			return nil
		},
	}
}

func printRenderFindings(w io.Writer, dir string, findings []regraft.Finding) {
	for _, finding := range findings {
		finding.File = filepath.Join(dir, finding.File)
		fmt.Fprintln(w, printable(fmt.Sprintf("  %s: %s: %s", finding.Severity, finding.Location, finding.Message)))
	}
}
