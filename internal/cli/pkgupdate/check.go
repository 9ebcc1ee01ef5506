package pkgupdate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/check"
)

// checkFlags say what packages are checked against, and what follows from a finding.
type checkFlags struct {
	kubeVersion, onFinding string
	crdFiles               []string
	fix                    bool
}

func (f *checkFlags) bindCluster(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeVersion, "kube-version", fmt.Sprint("1.", kubeschema.Minor), "check API versions against Kubernetes `VERSION`")
	cmd.Flags().StringArrayVar(&f.crdFiles, "crd", nil, "take the definitions of custom kinds from `FILE` too; may be repeated")
}

func (f *checkFlags) bindUpdate(cmd *cobra.Command) {
	f.bindCluster(cmd)
	cmd.Flags().StringVar(&f.onFinding, "on-finding", "warn", "if the update would break something: warn, or fail and leave the package as it is")
	cmd.Flags().BoolVar(&f.fix, "fix", false, "write the new name into references and patches whose resource the update renames")
}

// checker also returns the given definitions, which are nil if there are none.
func (f *checkFlags) checker() (*check.Checker, *regraft.Package, error) {
	if !slices.Contains([]string{"", "warn", "fail"}, f.onFinding) {
		return nil, nil, fmt.Errorf("--on-finding %s: choose warn or fail", f.onFinding)
	}
	var crds *regraft.Package
	for i, name := range f.crdFiles {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, nil, fmt.Errorf("--crd: %w", err)
		}
		key := fmt.Sprintf("crd-%d.yaml", i+1)
		if crds, err = crds.Edit(map[string]regraft.File{key: {Content: string(text)}}); err != nil {
			return nil, nil, fmt.Errorf("--crd %s: %w", name, err)
		}
		file := model.Read(crds).File(key)
		if fault, isBroken := errors.AsType[*regraft.FileError](file.Fault); isBroken {
			return nil, nil, fmt.Errorf("--crd %w", &regraft.FileError{Path: name, Line: fault.Line, Err: fault.Err})
		}
		if !slices.ContainsFunc(file.Resources(), func(r *model.Resource) bool { return r.Name.Kind == kubeschema.DefinitionKind }) {
			return nil, nil, fmt.Errorf("--crd %s: it holds no %s; give what \"kubectl get crds -o yaml\" prints", name, kubeschema.DefinitionKind)
		}
	}
	checker, err := check.New(check.Options{KubeVersion: f.kubeVersion, CRDs: crds})
	if err != nil {
		return nil, nil, fmt.Errorf("--kube-version: %w", err)
	}
	return checker, crds, nil
}

// options returns the engine's options.
func (f *checkFlags) options() ([]update.Option, error) {
	checker, crds, err := f.checker()
	if err != nil {
		return nil, err
	}
	opts := []update.Option{update.WithChecker(checker)}
	if crds != nil {
		opts = append(opts, update.WithCRDs(crds))
	}
	if f.fix {
		opts = append(opts, update.WithFixes())
	}
	if f.onFinding == "fail" {
		opts = append(opts, update.RefuseFindings())
	}
	return opts, nil
}

type checkCommand struct {
	json   bool
	checks checkFlags
}

func newCheckCommand() *cobra.Command {
	var c checkCommand
	cmd := &cobra.Command{
		Use:   "check [flags] DIR...",
		Short: "Find invalid resources, removed APIs and patches that match nothing",
		Long: `Find invalid resources, removed APIs and patches that match nothing. It needs no cluster and no network.

What only a comparison shows, such as a changed immutable field, is found by "update --dry-run".`,
		Args: operands(cobra.MinimumNArgs(1)),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.json, "json", false, "print one JSON object")
	cmd.Flags().StringVar(&c.checks.onFinding, "on-finding", "warn", "if anything is found: warn, or fail with status 1")
	c.checks.bindCluster(cmd)
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command, args []string) error {
	ctx := update.Batch(cmd.Context())
	checker, _, err := c.checks.checker()
	if err != nil {
		return reportSetupError(cmd.OutOrStdout(), c.json, err)
	}
	dirs, err := expandDirs(ctx, args, outermost)
	if err != nil {
		return reportSetupError(cmd.OutOrStdout(), c.json, err)
	}
	reports := make([]packageReport, len(dirs))
	parallel.WithIO(len(dirs), func(i int) {
		reports[i].Dir = dirs[i]
		if err := checkPackage(ctx, checker, &reports[i]); err != nil {
			reports[i].fail(err)
		}
	})
	err = printReports(cmd, c.json, reports, func(w io.Writer, report packageReport) {
		printf(w, "%s: %s\n", report.Dir, plural(len(report.Findings), "finding"))
		printNotes(w, report.Dir, report.Warnings, report.Findings)
	})
	if err == nil && c.checks.onFinding == "fail" && slices.ContainsFunc(reports, func(r packageReport) bool { return len(r.Findings) > 0 }) {
		return failed
	}
	return err
}

func checkPackage(ctx context.Context, checker *check.Checker, report *packageReport) error {
	content, err := loadPackage(ctx, report, true)
	if err != nil {
		return err
	}
	res, err := checker.Check(ctx, update.CheckRequest{After: content})
	if err != nil {
		return err
	}
	report.Findings, report.Warnings = res.Findings, append(report.Warnings, res.Warnings...)
	return nil
}
