package pkgupdate

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/localdir"
)

func newGetCommand() *cobra.Command {
	functions := renderFlags{noRender: true}
	var upstream upstreamFlags
	cmd := &cobra.Command{
		Use:   "get (REPO.git/DIR@REF | --file URL | --chart CHART | --kustomize REPO.git/DIR@REF) DEST",
		Short: "Copy an upstream package into a new directory",
		Args:  operands(upstream.checkOperands),
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, inputs, err := upstream.parse(args)
			if err != nil {
				return err
			}
			dest, err := chooseDestination(args[len(args)-1], ref)
			if err != nil {
				return err
			}
			opts, err := functions.options(dest)
			if err != nil {
				return err
			}
			res, err := newEngine(opts...).Clone(cmd.Context(), ref, packageName(dest), inputs...)
			if err != nil {
				return err
			}
			if err := localdir.Write(cmd.Context(), dest, nil, res.Package); err != nil {
				return err
			}
			printf(cmd.OutOrStdout(), "%s: took %s from %s\n", dest, plural(res.Package.Len(), "file"), describeLock(res.To))
			printNotes(cmd.OutOrStdout(), dest, res.Warnings, res.Findings)
			return nil
		},
	}
	functions.bindFunctions(cmd)
	upstream.bind(cmd)
	return cmd
}

// chooseDestination returns dest or, as kpt does, a new directory in dest if dest holds other files.
func chooseDestination(dest string, ref regraft.Ref) (string, error) {
	hasFiles := func() bool {
		entries, _ := os.ReadDir(dest)
		return len(entries) > 0
	}
	if _, err := os.Stat(filepath.Join(dest, regraft.KptfileName)); err != nil && hasFiles() {
		dest = filepath.Join(dest, strings.TrimSuffix(path.Base(cmp.Or(ref.Dir(), ref.Repo)), ".git"))
	}
	if hasFiles() {
		return "", fmt.Errorf("%s is not empty; name a new directory, or use update or adopt on this one", dest)
	}
	return dest, nil
}

func packageName(dir string) string {
	absolute, _ := filepath.Abs(dir)
	return filepath.Base(cmp.Or(absolute, dir))
}
