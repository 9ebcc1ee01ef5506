package pkgupdate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

// packageVersions is one line of the versions command.
type packageVersions struct {
	Dir string `json:"dir"`
	*update.Availability
	Error string `json:"error,omitempty"`
}

func newVersionsCommand() *cobra.Command {
	var asJSON, detailedExit bool
	cmd := &cobra.Command{
		Use:   "versions [flags] DIR...",
		Short: "Show the version that each package is on, and those it can be updated to",
		Args:  operands(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, engine := update.Batch(cmd.Context()), newEngine()
			dirs, err := expandDirs(ctx, args, withUpstream)
			if err != nil {
				return reportSetupError(cmd.OutOrStdout(), asJSON, err)
			}
			packages, failures := make([]packageVersions, len(dirs)), make([]error, len(dirs))
			parallel.WithIO(len(dirs), func(i int) {
				available, err := availableIn(ctx, engine, dirs[i])
				if packages[i] = (packageVersions{Dir: dirs[i], Availability: available}); err != nil {
					packages[i].Error, failures[i] = err.Error(), fmt.Errorf("%s: %w", dirs[i], err)
				}
			})
			if asJSON {
				err = writeJSON(cmd.OutOrStdout(), map[string][]packageVersions{"packages": packages})
			} else {
				err = printVersions(cmd.OutOrStdout(), packages)
			}
			if err := errors.Join(append(failures, err)...); err != nil || !detailedExit {
				return err
			}
			return versionsStatus(ctx, engine, packages)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with every version")
	cmd.Flags().BoolVar(&detailedExit, "detailed-exit-code", false, "exit 1 for an error, else 3 for an open conflict, else 2 for an available update")
	return cmd
}

func versionsStatus(ctx context.Context, engine *update.Engine, packages []packageVersions) error {
	var status exitStatus
	var functions renderFlags
	for _, pkg := range packages {
		open, err := loadConflicts(ctx, engine, &functions, pkg.Dir)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", pkg.Dir, err)
		case len(open) > 0:
			status = conflicted
		case pkg.HasUpdate():
			status = max(status, changed)
		}
	}
	return status
}

func availableIn(ctx context.Context, engine *update.Engine, dir string) (*update.Availability, error) {
	pkg, _, err := localdir.Peek(ctx, dir)
	if err != nil {
		return nil, err
	}
	available, err := engine.AvailableFor(ctx, update.Revision{Content: pkg})
	if err == nil {
		available.Current.Repo, available.Moved.Repo = redact.URL(available.Current.Repo), redact.URL(available.Moved.Repo)
	}
	return available, err
}

func printVersions(w io.Writer, packages []packageVersions) error {
	table, header := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), "PACKAGE\tUPSTREAM\tCURRENT\tAVAILABLE\n"
	for _, pkg := range packages {
		if pkg.Availability == nil {
			continue
		}
		upstream := regraft.Ref{Repo: pkg.Current.Repo, Directory: pkg.Current.Directory}
		fmt.Fprint(table, header, printable(fmt.Sprintf("%s\t%s\t%s\t%s\n", pkg.Dir, upstream, pkg.Current.Version, describeAvailable(pkg.Availability))))
		header = ""
	}
	return table.Flush()
}

func describeAvailable(available *update.Availability) string {
	var parts []string
	add := func(isWanted bool, part string) {
		if isWanted {
			parts = append(parts, part)
		}
	}
	moved, follows := available.Moved, available.Follow != ""
	add(!moved.IsZero(), moved.Version+" has moved to "+shortCommit(moved))
	add(len(available.Allowed) > 0 && !follows, newestOf(available.Allowed, 5))
	add(len(available.Allowed) > 0 && follows, "within "+available.Follow+": "+newestOf(available.Allowed, 5))
	add(len(available.Beyond) > 0, "beyond "+available.Follow+": "+newestOf(available.Beyond, 3))
	add(available.CannotTell != "", "cannot tell: "+available.CannotTell)
	// A package that a declared path holds back is not up to date.
	isHeldBack := slices.ContainsFunc(available.PassedOver, func(e selector.Explanation) bool { return e.Reason != selector.Withdrawn })
	add(len(parts) == 0 && !isHeldBack, upToDate)
	var passedOver []string
	for _, explanation := range available.PassedOver {
		passedOver = append(passedOver, explanation.String())
	}
	add(len(passedOver) > 0, prose.Abridge(passedOver, 3, "; "))
	add(len(available.Prereleases) > 0, "prerelease "+newestOf(available.Prereleases, 2))
	var series []string
	for _, newest := range available.Series {
		series = append(series, newest.String())
	}
	add(len(series) > 0, "other series: "+prose.Abridge(series, 3, ", "))
	return strings.Join(parts, "; ")
}

func newestOf(versions []selector.Version, limit int) string {
	var names []string
	if earlier := len(versions) - limit; earlier > 0 {
		names, versions = append(names, fmt.Sprintf("(%d earlier)", earlier)), versions[earlier:]
	}
	for _, version := range versions {
		names = append(names, version.String())
	}
	return strings.Join(names, " ")
}
