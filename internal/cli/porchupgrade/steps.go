package porchupgrade

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/regraft/regraft/internal/cli/fnlimits"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

type stepFunc func(*porchclient.Upgrader, context.Context, *v1alpha1.BulkPackageUpgrade, ...bulk.Option) (*bulk.Report, error)

type stepFlags struct {
	*clusterFlags
	file, namespace, guardrails, diff string
	json, markdown                    bool
	limits                            fnlimits.Flags
}

func newStepCommands(cluster *clusterFlags) []*cobra.Command {
	f := &stepFlags{clusterFlags: cluster}
	plan := f.command("plan", "Show what an upgrade would do, and write nothing", (*porchclient.Upgrader).Plan)
	plan.Flags().StringVar(&f.diff, "diff", "", "show the diff of one `package` instead")
	plan.MarkFlagsMutuallyExclusive("diff", "json", "markdown")
	return []*cobra.Command{
		plan,
		f.command("apply", "Write the upgrade's drafts", (*porchclient.Upgrader).Apply),
		f.command("approve", "Publish the drafts that nothing holds", (*porchclient.Upgrader).Approve),
		f.command("undo", "Take an upgrade back", (*porchclient.Upgrader).Undo),
	}
}

func (f *stepFlags) command(name, short string, step stepFunc) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " -f UPGRADE.yaml",
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.run(cmd, step) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "filename", "f", "", "`file` with a BulkPackageUpgrade, or - for standard input")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "`namespace` of the packages (default: the document's, or the kubeconfig's)")
	flags.StringVar(&f.guardrails, "guardrails", "", "`file` with guardrail settings for every package")
	flags.BoolVar(&f.json, "json", false, "print the report as JSON")
	flags.BoolVar(&f.markdown, "markdown", false, "print the report as Markdown")
	f.limits.Bind(cmd, fnlimits.OnAWorkstation)
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	return cmd
}

func (f *stepFlags) run(cmd *cobra.Command, step stepFunc) error {
	upgrade, err := f.readUpgrade(cmd.InOrStdin())
	if err != nil {
		return err
	}
	upgrader, err := f.newUpgrader(upgrade.Namespace)
	if err != nil {
		return err
	}
	if f.diff != "" {
		result, err := upgrader.Preview(cmd.Context(), upgrade, f.diff)
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), result.Diff())
		}
		return err
	}

	progress, clearProgress := showProgress(cmd.ErrOrStderr())
	report, err := step(upgrader, cmd.Context(), upgrade, bulk.WithProgress(progress))
	clearProgress()
	if report == nil {
		return err
	}
	if err := errors.Join(err, f.print(cmd.OutOrStdout(), report)); err != nil {
		return err
	}
	switch {
	case report.Incomplete != "":
		return errors.New("some repositories could not be listed; run again, or leave them out with spec.repositories")
	case report.Wait != nil && report.Wait.Until.IsZero():
		return errors.New(report.Wait.Reason)
	case report.Counts.Failed > 0 && report.Step != bulk.Plan:
		return fmt.Errorf("%d of %d packages failed", report.Counts.Failed, report.Counts.Total)
	}
	return nil
}

func (f *stepFlags) readUpgrade(stdin io.Reader) (*v1alpha1.BulkPackageUpgrade, error) {
	var content []byte
	var err error
	switch f.file {
	case "":
		err = errors.New("name the file with the BulkPackageUpgrade: -f UPGRADE.yaml")
	case "-":
		content, err = io.ReadAll(stdin)
	default:
		content, err = os.ReadFile(f.file)
	}
	if err != nil {
		return nil, err
	}
	return v1alpha1.Parse(f.file, content)
}

func (f *stepFlags) newUpgrader(documentNamespace string) (*porchclient.Upgrader, error) {
	var settings *guardrail.Settings
	if f.guardrails != "" {
		text, err := os.ReadFile(f.guardrails)
		if err != nil {
			return nil, err
		}
		if settings, err = guardrail.Parse(f.guardrails, string(text)); err != nil {
			return nil, err
		}
	}
	config, namespace, err := f.load()
	if err != nil {
		return nil, err
	}
	client, err := porchclient.New(config, cmp.Or(f.namespace, documentNamespace, namespace))
	if err != nil {
		return nil, err
	}
	renderer := render.New(f.limits.Options()...)
	return &porchclient.Upgrader{Client: client, Fallback: gitrepo.NewSource(), Renderer: renderer, Guardrails: guardrail.New(renderer, settings)}, nil
}

func showProgress(w io.Writer) (show func(bulk.Progress), erase func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil, func() {}
	}
	const eraseLine = "\r\x1b[K"
	show = func(p bulk.Progress) { fmt.Fprintf(w, "%s%s %d/%d %s", eraseLine, p.Step, p.Done, p.Total, p.Wave) }
	return show, func() { fmt.Fprint(w, eraseLine) }
}

func (f *stepFlags) print(w io.Writer, report *bulk.Report) error {
	if f.json {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	write := report.WriteTable
	if f.markdown {
		write = report.WriteMarkdown
	}
	if err := write(w); err != nil {
		return err
	}
	return printOverrides(w, report)
}

// printOverrides lists what managed packages would lose to Porch's merge, where upstream wins each conflict.
func printOverrides(w io.Writer, report *bulk.Report) error {
	managed := map[string]bool{}
	for _, pkg := range report.Packages {
		managed[pkg.Name] = pkg.Status == bulk.Managed
	}
	var text strings.Builder
	for _, group := range report.Conflicts {
		if affected := slices.DeleteFunc(slices.Clone(group.Packages), func(name string) bool { return !managed[name] }); len(affected) > 0 {
			fmt.Fprintf(&text, "- %s in %s\n", group.Location, strings.Join(affected, ", "))
		}
	}
	if text.Len() == 0 {
		return nil
	}
	_, err := fmt.Fprintf(w, "\nPorch's own merge would lose these overrides of managed packages:\n\n%s\n"+
		"To keep them, change each PackageVariant, and then apply with spec.variantDrafts: true.\n", &text)
	return err
}
