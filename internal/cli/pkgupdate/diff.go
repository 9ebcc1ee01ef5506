package pkgupdate

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
)

type diffCommand struct {
	json, common bool
	functions    renderFlags
}

// packageDiff is the output of the command diff for one package.
type packageDiff struct {
	packageEntry
	*update.Customization
}

func newDiffCommand() *cobra.Command {
	var d diffCommand
	cmd := &cobra.Command{
		Use:   "diff [flags] DIR[@REF]...",
		Short: "List the overrides of packages, and what the newest release would make of them",
		Long: `List the overrides of packages: the edits by which they depart from their upstream.

Each is marked if the newest release, or REF, makes it redundant or will conflict with it.
DIR/... stands for every package in and below DIR.`,
		Args: operands(cobra.MinimumNArgs(1)),
		RunE: d.run,
	}
	cmd.Flags().BoolVar(&d.json, "json", false, "print one JSON object")
	cmd.Flags().BoolVar(&d.common, "common", false, "group equal overrides, the most frequent first")
	d.functions.bind(cmd)
	return cmd
}

func (d *diffCommand) run(cmd *cobra.Command, args []string) error {
	ctx, engine := update.Batch(cmd.Context()), newEngine()
	targets, err := expandTargets(ctx, args)
	if err != nil {
		return reportSetupError(cmd.OutOrStdout(), d.json, err)
	}
	var output struct {
		Packages []packageDiff           `json:"packages"`
		Common   []update.CommonOverride `json:"common,omitzero"`
	}
	output.Packages = make([]packageDiff, len(targets))
	parallel.WithIO(len(targets), func(i int) {
		output.Packages[i].Dir = targets[i].dir
		output.Packages[i].fail(d.load(ctx, engine, targets[i], &output.Packages[i]))
	})
	if d.common {
		byDir := map[string]*update.Customization{}
		for _, pkg := range output.Packages {
			byDir[pkg.Dir] = pkg.Customization
		}
		output.Common = update.CommonOverrides(byDir)
	}
	out := newScreen(cmd.OutOrStdout())
	switch {
	case d.json:
		err = writeJSON(out, output)
	case d.common:
		printCommon(out, output.Common, output.Packages)
	default:
		for _, pkg := range output.Packages {
			printOverrides(out, pkg)
		}
	}
	return finishEntries(cmd, out, output.Packages, err)
}

func (d *diffCommand) load(ctx context.Context, engine *update.Engine, target packageTarget, pkg *packageDiff) error {
	if target.err != nil {
		return target.err
	}
	rev, opts, err := peek(ctx, &d.functions, target.dir)
	if err != nil {
		return err
	}
	pkg.Customization, err = engine.Overrides(ctx, rev, regraft.Ref{Version: target.version}, opts...)
	if err == nil {
		pkg.Current.Repo, pkg.Target.Repo = redact.URL(pkg.Current.Repo), redact.URL(pkg.Target.Repo)
	}
	return err
}

func printOverrides(out *screen, pkg packageDiff) {
	if pkg.Customization == nil {
		return
	}
	paint(out, bold, "%s: %s of %s", pkg.Dir, plural(len(pkg.Overrides), "override"), shortName(pkg.Current))
	if !pkg.Target.IsZero() && pkg.CannotTell == "" {
		printf(out, "; an update to %s would bring %s", shortVersion(pkg.Target, pkg.Current), plural(len(pkg.Conflicts), "conflict"))
	}
	printf(out, "\n")
	isShown := map[regraft.Location]bool{}
	for _, o := range pkg.Overrides {
		printOverride(out, o)
		if o.WillConflict {
			isShown[regraft.Location{File: o.File, Path: o.Path}] = true
		}
	}
	for _, conflict := range pkg.Conflicts {
		if !isShown[regraft.Location{File: conflict.File, Path: conflict.Path}] {
			out.printWrapped(red, 2, "conflict to come at %s: %s", conflict.Location, conflictCauses[conflict.Kind])
		}
	}
	for _, dir := range pkg.Subpackages {
		out.printWrapped(plain, 2, "%s has an upstream of its own, and is left out", filepath.Join(pkg.Dir, dir))
	}
	out.printWarnings(pkg.warnings())
}

func (p packageDiff) warnings() []string {
	switch {
	case p.Customization == nil:
		return nil
	case p.CannotTell != "" && len(p.Overrides) > 0:
		return append(slices.Clip(p.Warnings), "cannot tell which overrides are redundant or will conflict: "+p.CannotTell)
	}
	return p.Warnings
}

func printOverride(out *screen, o update.Override) {
	switch {
	case o.WillConflict:
		out.printWrapped(red, 2, "%s (will conflict)", o.Location)
	case o.Redundant:
		out.printWrapped(green, 2, "%s (redundant)", o.Location)
	default:
		out.printWrapped(cyan, 2, "%s", o.Location)
	}
	if o.Path == "" && o.Resource != (regraft.ResourceID{}) {
		whole := map[regraft.ChangeKind]string{regraft.Added: "added", regraft.Removed: "deleted"}
		printf(out, "    %s\n", cmp.Or(whole[o.Kind], "moved from "+o.Base.String()))
		return
	}
	printValue(out, "base", o.Base)
	printValue(out, "local", o.Local)
}

func printCommon(out *screen, groups []update.CommonOverride, packages []packageDiff) {
	if len(groups) == 0 {
		printf(out, "no overrides\n")
	}
	hasSeveralBlueprints := slices.ContainsFunc(groups, func(g update.CommonOverride) bool { return g.Blueprint != groups[0].Blueprint })
	for i, group := range groups {
		if i == 0 || group.Blueprint != groups[i-1].Blueprint || !slices.Equal(group.Packages, groups[i-1].Packages) {
			heading := plural(group.Count, "package")
			if hasSeveralBlueprints {
				heading += " of " + strings.TrimSuffix(group.Blueprint.String(), "@")
			}
			out.printWrapped(bold, 0, "%s: %s", heading, prose.Abridge(group.Packages, 5, ", "))
		}
		printOverride(out, group.Override)
	}
	dirsByWarning := map[string][]string{}
	for _, pkg := range packages {
		for _, warning := range pkg.warnings() {
			dirsByWarning[warning] = append(dirsByWarning[warning], pkg.Dir)
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(dirsByWarning)) {
		out.printWrapped(yellow, 0, "warning: %s: %s", prose.Abridge(dirsByWarning[warning], 5, ", "), warning)
	}
}
