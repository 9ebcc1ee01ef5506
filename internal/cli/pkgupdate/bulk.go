package pkgupdate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/localdir"
)

type bulkFlags struct {
	checks               checkFlags
	file, repo, git, dir string
	branch               string
	detailedExit         bool
	json, markdown       bool
	diff, through        string
	gates                []string
	render               renderFlags
}

type bulkStep func(*bulk.Fleet, context.Context, bulk.Upgrade) (*bulk.Report, error)

func newBulkCommand() *cobra.Command {
	parent := &cobra.Command{
		Use:   "bulk plan|apply|approve|undo -f UPGRADE.yaml (--repo PATH_OR_URL | --git PATH_OR_URL | --dir DIR)",
		Short: "Upgrade a whole fleet of packages",
		Long: `Upgrade a whole fleet of packages, as a document like this one says:

  apiVersion: ` + bulk.APIVersion + `
  kind: ` + bulk.Kind + `
  metadata:
    name: app-v2
  spec:
    targetPackages:
      parentPackage: app
    targetVersion: v2`,
		Args: operands(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("say which step to take"))
		},
	}
	parent.AddCommand(
		newBulkStep(bulk.Plan, (*bulk.Fleet).Plan, "Show who is affected and how, and write nothing"),
		newBulkStep(bulk.Apply, (*bulk.Fleet).Apply, "Update the packages: on a branch with --repo, in drafts with --git, in place with --dir"),
		newBulkStep(bulk.Approve, (*bulk.Fleet).Approve, "Publish the drafts that nothing holds back; with --repo, merge their branch"),
		newBulkStep(bulk.Undo, (*bulk.Fleet).Undo, "Take the upgrade back, without rewriting history"),
	)
	return parent
}

func newBulkStep(step bulk.Step, take bulkStep, short string) *cobra.Command {
	var f bulkFlags
	cmd := &cobra.Command{
		Use:   string(step) + " -f UPGRADE.yaml (--repo PATH_OR_URL | --git PATH_OR_URL | --dir DIR)",
		Short: short,
		Args:  operands(cobra.NoArgs),
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.run(cmd, step, take) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "filename", "f", "", "the BulkPackageUpgrade document")
	flags.StringVar(&f.repo, "repo", "", "an ordinary git repository whose main branch holds the packages")
	flags.StringVar(&f.branch, "branch", "", "the `name` of the main branch, with --repo or --git")
	flags.StringVar(&f.git, "git", "", "a git repository in Porch's layout that holds the packages")
	flags.StringVar(&f.dir, "dir", "", "a directory that holds the packages")
	flags.BoolVar(&f.json, "json", false, "print the whole report as JSON")
	flags.BoolVar(&f.markdown, "markdown", false, "print the report for a pull request")
	flags.StringArrayVar(&f.gates, "gate", nil,
		"a health check for apply and approve to run between waves: sh -c `COMMAND`, with the published wave's packages as input; repeatable")
	f.render.bind(cmd)
	f.checks.bindCluster(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	switch step {
	case bulk.Plan:
		flags.StringVar(&f.diff, "diff", "", "show the diff of this `package` instead")
		cmd.MarkFlagsMutuallyExclusive("json", "markdown", "diff")
		flags.BoolVar(&f.detailedExit, "detailed-exit-code", false, "exit 0 for nothing to do, 1 for an error, 2 for a change, 3 for open conflicts")
		cmd.MarkFlagsMutuallyExclusive("diff", "detailed-exit-code")
	case bulk.Apply:
		flags.StringVar(&f.through, "through", "", "start no wave after this `wave`")
	}
	return cmd
}

func (f *bulkFlags) run(cmd *cobra.Command, step bulk.Step, take bulkStep) error {
	stores := slices.DeleteFunc([]string{f.repo, f.git, f.dir}, func(flag string) bool { return flag == "" })
	if f.file == "" || len(stores) != 1 {
		return usageError(cmd, errors.New("give -f, and one of --repo, --git and --dir"))
	}
	if f.branch != "" && f.dir != "" {
		return usageError(cmd, errors.New("--branch goes with --repo or --git"))
	}
	if slices.ContainsFunc(f.gates, func(command string) bool { return strings.TrimSpace(command) == "" }) {
		return usageError(cmd, errors.New("--gate is empty, and would pass every wave; give a command, or leave the flag out"))
	}
	worksOnFleet.Store(true)
	bar := progressBar{w: cmd.ErrOrStderr()}
	fleet, upgrade, err := f.open(cmd.Context(), step, &bar)
	if err != nil {
		return f.print(cmd.OutOrStdout(), nil, err)
	}
	if f.diff != "" {
		result, err := fleet.Preview(cmd.Context(), upgrade, f.diff)
		if err != nil {
			return err
		}
		fmt.Fprint(cmd.OutOrStdout(), printable(result.Diff()))
		for _, conflict := range result.Conflicts {
			printConflict(cmd.OutOrStdout(), f.diff, conflict)
		}
		return nil
	}
	report, err := take(fleet, cmd.Context(), upgrade)
	bar.clear()
	return f.print(cmd.OutOrStdout(), report, err)
}

func (f *bulkFlags) open(ctx context.Context, step bulk.Step, bar *progressBar) (*bulk.Fleet, bulk.Upgrade, error) {
	content, err := os.ReadFile(f.file)
	if err != nil {
		return nil, bulk.Upgrade{}, fmt.Errorf("%w; pkgupdate bulk --help shows what to write there", err)
	}
	upgrade, err := bulk.Parse(f.file, content)
	if err != nil {
		return nil, upgrade, err
	}
	gate, err := gateThrough(upgrade.Spec.Waves, f.through)
	if err != nil {
		return nil, upgrade, err
	}
	checker, _, err := f.checks.checker()
	if err != nil {
		return nil, upgrade, err
	}
	store, engineOptions, err := f.openStore(ctx, step)
	if err != nil {
		return nil, upgrade, err
	}
	options := []bulk.Option{gate}
	if len(f.gates) > 0 {
		options = append(options, bulk.WithHealthCheck(gateCommands(f.gates, bar)))
	}
	if isTerminal(bar.w) {
		options = append(options, bulk.WithProgress(bar.show))
	}
	return bulk.New(store, update.New(newSource(), append(engineOptions, update.WithChecker(checker))...), options...), upgrade, nil
}

// openStore also returns the engine's options, since the store has the guardrails.
func (f *bulkFlags) openStore(ctx context.Context, step bulk.Step) (update.Store, []update.Option, error) {
	if f.dir != "" {
		options, err := f.render.options(f.dir)
		if step == bulk.Plan {
			return localdir.NewStore(f.dir, localdir.ReadOnly()), options, err
		}
		return localdir.NewStore(f.dir), options, err
	}
	var store interface {
		update.Store
		Settings(context.Context) (*regraft.Package, error)
	}
	storeOptions := []gitrepo.Option{gitrepo.WithAccess(gitSetup.Access), gitrepo.WithAuthor(gitSetup.Author()), gitrepo.WithBranch(f.branch)}
	if f.repo != "" {
		store = gitrepo.NewBranchStore(f.repo, storeOptions...)
	} else {
		store = gitrepo.NewStore(f.git, storeOptions...)
	}
	settings, err := store.Settings(ctx)
	if err != nil {
		return nil, nil, err
	}
	options, err := f.render.optionsFor(settings)
	return store, options, err
}

// gateThrough returns the gate that opens for the waves up to last, or for all if that is empty.
func gateThrough(waves []bulk.Wave, last string) (bulk.Option, error) {
	position := func(name string) int {
		return slices.IndexFunc(waves, func(wave bulk.Wave) bool { return wave.Name == name })
	}
	if last != "" && position(last) < 0 {
		return nil, fmt.Errorf("--through %s: spec.waves has no wave of that name", last)
	}
	return bulk.WithGate(func(_ context.Context, wave string) (bool, error) {
		return last == "" || position(wave) >= 0 && position(wave) <= position(last), nil
	}), nil
}

// print returns an error unless the step did all that was asked. A package that is held or has a
// conflict is no failure.
func (f *bulkFlags) print(w io.Writer, report *bulk.Report, err error) error {
	var printErr error
	switch {
	case f.json:
		output := struct {
			*bulk.Report
			Error string `json:"error,omitempty"`
		}{Report: report}
		if err != nil {
			output.Error = redact.URL(err.Error())
		}
		printErr = writeJSON(w, output)
	case report == nil:
	case f.markdown:
		printErr = report.WriteMarkdown(w)
	default:
		printErr = report.WriteTable(w)
	}
	switch err = cmp.Or(err, printErr); {
	case err != nil:
		return err
	case report.Counts.Failed > 0:
		return fmt.Errorf("%s failed%s", plural(int(report.Counts.Failed), "package"), hintForReport(report))
	case report.Wait != nil && report.Wait.Until.IsZero():
		return errors.New(report.Wait.Reason)
	case report.Incomplete != "":
		return errors.New("some packages could not be listed")
	case report.Counts.Total == 0 && f.git != "":
		return errors.New("the upgrade has no targets\n  with --git, a package counts once it has a tag such as NAME/v1; for plain directories, use --repo or --dir")
	case report.Counts.Total == 0:
		return errors.New("the upgrade has no targets; check spec.targetPackages against the packages in the store")
	case f.detailedExit && report.Counts.Conflicted > 0:
		return conflicted
	case f.detailedExit && report.Counts.Pending+report.Counts.Waiting+report.Counts.Drafted+report.Counts.Held > 0:
		return changed
	}
	return nil
}

func hintForReport(report *bulk.Report) string {
	var causes []error
	for _, group := range report.Reasons {
		causes = append(causes, group.Err)
	}
	return hintFor(errors.Join(causes...))
}

// progressBar draws on one line of a terminal, and only when that would look different.
type progressBar struct {
	w     io.Writer
	drawn string
}

func (b *progressBar) show(progress bulk.Progress) {
	const width = 30
	filled := width * progress.Done / progress.Total
	line := fmt.Sprintf("%s [%-*s] %3d%% of %s", strings.TrimSpace(string(progress.Step)+" "+printable(progress.Wave)),
		width, strings.Repeat("=", filled), 100*progress.Done/progress.Total, plural(progress.Total, "package"))
	if line != b.drawn {
		fmt.Fprintf(b.w, "\r%-*s", len(b.drawn), line)
		b.drawn = line
	}
}

func (b *progressBar) clear() {
	if b.drawn != "" {
		fmt.Fprintf(b.w, "\r%*s\r", len(b.drawn), "")
	}
}
