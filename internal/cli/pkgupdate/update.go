package pkgupdate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

type updateCommand struct {
	strategyName, onConflict, to, base string
	dryRun, detailedExit, json, sync   bool
	functions                          renderFlags
	checks                             checkFlags

	// isMonorepo says that several packages or a pattern were named, so that a diff has each package's path.
	isMonorepo bool
	valuesOnly bool

	source   regraft.Source
	strategy update.Strategy
	target   regraft.Ref
	follow   []update.Option
	engine   *update.Engine
}

func newUpdateCommand() *cobra.Command {
	var u updateCommand
	cmd := &cobra.Command{
		Use:   "update [flags] DIR[@REF]...",
		Short: "Bring packages to another version of their upstream, and keep their edits",
		Long: `Bring packages to another version of their upstream, and keep their edits.

REF is a tag, a branch, a commit, "latest" or a constraint such as ^1.2.
Without it, a package moves to the highest release in the range that it follows,
or else to what the ref in its Kptfile stands for now.
DIR/... stands for every package in and below DIR.`,
		Args: operands(cobra.MinimumNArgs(1)),
		RunE: u.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&u.strategyName, "strategy", "", "merge, replay, fast-forward, force-delete-replace or copy-merge (default: the Kptfile's, or merge)")
	flags.StringVar(&u.onConflict, "on-conflict", "", "settle the conflicts that this update raises: local, upstream or fail (default: keep local, and leave them open)")
	flags.StringVar(&u.to, "to", "", "make `REPO.git/DIR@REF` the upstream from now on")
	flags.Func("follow", "take the highest release in `RANGE`, such as ^1, now and in each plain update; '' ends that", func(versions string) error {
		u.follow = []update.Option{update.Follow(versions)}
		return nil
	})
	flags.StringVar(&u.base, "base", "", "take `REF` for what the package came from, if its locked commit is gone")
	flags.BoolVar(&u.dryRun, "dry-run", false, "show the diff, and write nothing")
	flags.BoolVar(&u.valuesOnly, "values-only", false, "with --dry-run, show only the values that change in resources")
	flags.BoolVar(&u.detailedExit, "detailed-exit-code", false, "exit 0 for nothing to do, 1 for an error, 2 for a change, 3 for open conflicts")
	flags.BoolVar(&u.json, "json", false, "print one JSON object")
	flags.BoolVar(&u.sync, "sync", false, "wait for the disk, so that the write outlasts a loss of power")
	u.functions.bind(cmd)
	u.checks.bindUpdate(cmd)
	return cmd
}

var policies = map[string]merge.Policy{"": nil, "local": merge.KeepLocal, "upstream": merge.TakeUpstream, "fail": merge.Fail}

func (u *updateCommand) parseFlags() (err error) {
	if u.valuesOnly && !u.dryRun {
		return errors.New("--values-only cuts down a preview; add --dry-run")
	}
	u.source = newSource()
	policy, known := policies[u.onConflict]
	if !known {
		return fmt.Errorf("--on-conflict %s: choose local, upstream or fail", u.onConflict)
	}
	if u.strategyName != "" {
		if u.strategy, err = update.StrategyNamed(u.strategyName); err != nil {
			return err
		}
	}
	if u.to != "" {
		if u.target, err = parseUpstream(u.to); err != nil {
			return err
		}
	}
	base := regraft.Ref{Version: u.base}
	if strings.Contains(u.base, "@") {
		if base, err = parseUpstream(u.base); err != nil {
			return err
		}
	}
	checks, err := u.checks.options()
	if err != nil {
		return err
	}
	u.engine = newEngine(append(slices.Concat(u.follow, checks), update.OnConflict(policy), update.WithBase(base))...)
	return nil
}

func (u *updateCommand) run(cmd *cobra.Command, args []string) error {
	if err := u.parseFlags(); err != nil {
		return reportSetupError(cmd.OutOrStdout(), u.json, err)
	}
	ctx := update.Batch(cmd.Context())
	targets, err := expandTargets(ctx, args)
	if err != nil {
		return reportSetupError(cmd.OutOrStdout(), u.json, err)
	}
	u.isMonorepo = len(targets) > 1 || targets[0].isMatch
	worksOnFleet.Store(len(targets) > 1)
	reports, paths := make([]packageReport, len(targets)), make([]string, len(targets))
	for i, target := range targets {
		reports[i].Dir, paths[i] = target.dir, realPath(target.dir)
	}
	// A subpackage is updated after its parent, so the two do not race, and its own version has the last word.
	groups := groupNested(paths)
	parallel.WithIO(len(groups), func(g int) {
		var done []updatedPackage
		for _, i := range groups[g] {
			if targets[i].err != nil {
				reports[i].fail(targets[i].err)
			} else if content, err := u.update(ctx, &reports[i], paths[i], targets[i], done); err != nil {
				reports[i].fail(err)
			} else {
				done = append(done, updatedPackage{paths[i], content})
			}
		}
	})
	if err := printReports(cmd, u.json, reports, u.printReport); err != nil || !u.detailedExit {
		return err
	}
	return detailedStatus(reports)
}

// splitOperand reads DIR[@REF], either part of which may hold an "@".
func splitOperand(operand string) (dir, version string) {
	if exists(operand) {
		return operand, ""
	}
	for at := len(operand); strings.Contains(operand[:at], "@"); {
		at = strings.LastIndexByte(operand[:at], '@')
		dir, version = cmp.Or(operand[:at], "."), operand[at+1:]
		if exists(dir) {
			break
		}
	}
	return cmp.Or(dir, operand), version
}

// updatedPackage is the new content of the directory at a real path.
type updatedPackage struct {
	path    string
	content *regraft.Package
}

// contentAfter returns what the last of the updates that covered a directory made of it, or nil.
func contentAfter(done []updatedPackage, path string) *regraft.Package {
	for _, updated := range slices.Backward(done) {
		if dir, isInside := relativeDir(updated.path, path); isInside {
			return updated.content.Sub(dir)
		}
	}
	return nil
}

// update returns the package's new content. done holds the packages of its group that came before it.
func (u *updateCommand) update(ctx context.Context, report *packageReport, path string, operand packageTarget, done []updatedPackage) (_ *regraft.Package, err error) {
	target := u.target
	target.Version = cmp.Or(operand.version, target.Version)
	content := contentAfter(done, path)
	if content == nil {
		if content, err = loadPackage(ctx, report, u.dryRun); err != nil {
			return nil, err
		}
	} else if reason := u.whyLeftToParent(ctx, content, path, operand.isMatch, target, done); reason != "" {
		report.Outcome, report.Warnings = update.Unchanged, append(report.Warnings, reason)
		return content, nil
	}
	opts, err := u.functions.options(report.Dir)
	if err != nil {
		return nil, err
	}
	res, err := u.engine.Update(ctx, update.Revision{Content: content}, target, u.strategy, opts...)
	if err != nil {
		if kptfile, err := content.Kptfile(); err == nil {
			report.From = kptfile.Lock
		}
		return nil, err
	}
	if u.dryRun {
		report.Diff = u.preview(res, path)
	} else if err := localdir.Write(ctx, report.Dir, content, res.Package, u.writeOptions()...); err != nil {
		return nil, err
	}
	report.setResult(res)
	parent, err := loadParentConflicts(ctx, u.engine, &u.functions, report.Dir, slices.Concat(res.Conflicts, res.Earlier))
	if err != nil {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s may have open conflicts in this package: %v", parent.dir, err))
	}
	report.Earlier = append(report.Earlier, parent.conflicts...)
	if report.Outcome == update.Updated && len(report.Earlier) > 0 {
		report.Outcome = update.Conflicted
	}
	if u.onConflict != "" && len(report.Earlier) > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf(
			"--on-conflict applies only to new conflicts, and leaves %s open; settle each with: pkgupdate resolve %s ID local|upstream",
			plural(len(report.Earlier), "earlier conflict"), shellWord(report.Dir)))
	}
	return res.Package, nil
}

// whyLeftToParent says why a subpackage needs no update after its parent's, or returns "".
func (u *updateCommand) whyLeftToParent(
	ctx context.Context, content *regraft.Package, path string, isMatch bool, target regraft.Ref, done []updatedPackage,
) string {
	hasTarget := target != regraft.Ref{}
	switch kptfile, err := content.Kptfile(); {
	case isMatch && content.Len() == 0:
		return "its parent's update removes it"
	case err == nil && kptfile.Upstream.Repo == "" && !hasTarget:
		return "it has no upstream of its own, so it follows its parent"
	case isMatch && hasTarget && u.isInBlueprint(ctx, done, path):
		return "its parent's blueprint chooses its version; name it to choose another"
	}
	return ""
}

// isInBlueprint reports whether the blueprint of a package that was updated has the subpackage at a real path.
func (u *updateCommand) isInBlueprint(ctx context.Context, done []updatedPackage, path string) bool {
	return slices.ContainsFunc(done, func(parent updatedPackage) bool {
		dir, isInside := relativeDir(parent.path, path)
		kptfile, err := parent.content.Kptfile()
		if !isInside || err != nil {
			return false
		}
		blueprint, err := u.source.Fetch(ctx, kptfile.Lock)
		return err == nil && blueprint.Sub(dir).Len() > 0
	})
}

// preview returns the diff of a dry run, for the package at a real path.
func (u *updateCommand) preview(res *update.Result, path string) string {
	switch {
	case u.valuesOnly:
		return res.ValueDiff()
	case u.isMonorepo && !u.json:
		return res.Patch(patchDir(path))
	}
	return res.Diff()
}

func loadPackage(ctx context.Context, report *packageReport, dryRun bool) (*regraft.Package, error) {
	if !dryRun {
		return localdir.Load(ctx, report.Dir)
	}
	content, interrupted, err := localdir.Peek(ctx, report.Dir)
	if interrupted {
		report.Warnings = append(report.Warnings, "an earlier write was interrupted; the next run that writes finishes or undoes it first")
	}
	return content, err
}

func (u *updateCommand) writeOptions() []localdir.Option {
	if u.sync {
		return []localdir.Option{localdir.WithSync()}
	}
	return nil
}

// The statuses of --detailed-exit-code.
const (
	changed    exitStatus = 2
	conflicted exitStatus = 3
)

func detailedStatus(reports []packageReport) error {
	var status exitStatus
	for _, report := range reports {
		if report.Outcome == update.Conflicted || len(report.Earlier) > 0 {
			return conflicted
		}
		if report.Outcome == update.Updated {
			status = changed
		}
	}
	return status
}
