package pkgupdate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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

	strategy update.Strategy
	target   regraft.Ref
	engine   *update.Engine
}

func newUpdateCommand() *cobra.Command {
	var u updateCommand
	cmd := &cobra.Command{
		Use:   "update [flags] DIR[@REF]...",
		Short: "Bring packages to another version of their upstream, and keep their edits",
		Long: `Bring packages to another version of their upstream, and keep their edits.

REF is a tag, a branch, a commit, "latest" or a constraint such as ^1.2.
Without it, a package moves to what the ref in its Kptfile stands for now.`,
		Args: operands(cobra.MinimumNArgs(1)),
		RunE: u.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&u.strategyName, "strategy", "", "merge, replay, fast-forward, force-delete-replace or copy-merge (default: the Kptfile's, or merge)")
	flags.StringVar(&u.onConflict, "on-conflict", "", "settle the conflicts that this update raises: local, upstream or fail (default: keep local, and leave them open)")
	flags.StringVar(&u.to, "to", "", "follow `REPO.git/DIR@REF` from now on")
	flags.StringVar(&u.base, "base", "", "take `REF` for what the package came from, if its locked commit is gone")
	flags.BoolVar(&u.dryRun, "dry-run", false, "show the diff, and write nothing")
	flags.BoolVar(&u.detailedExit, "detailed-exit-code", false, "exit 0 for nothing to do, 1 for an error, 2 for a change, 3 for open conflicts")
	flags.BoolVar(&u.json, "json", false, "print one JSON object")
	flags.BoolVar(&u.sync, "sync", false, "wait for the disk, so that the write outlasts a loss of power")
	u.functions.bind(cmd)
	return cmd
}

var policies = map[string]merge.Policy{"": nil, "local": merge.KeepLocal, "upstream": merge.TakeUpstream, "fail": merge.Fail}

func (u *updateCommand) parseFlags() (err error) {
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
	u.engine = newEngine(update.OnConflict(policy), update.WithBase(base))
	return nil
}

func (u *updateCommand) run(cmd *cobra.Command, args []string) error {
	if err := u.parseFlags(); err != nil {
		return reportSetupError(cmd.OutOrStdout(), u.json, err)
	}
	ctx := update.Batch(cmd.Context())
	reports := make([]packageReport, len(args))
	parallel.WithIO(len(args), func(i int) {
		report := &reports[i]
		dir, version := splitOperand(args[i])
		report.Dir = dir
		if strings.HasSuffix(args[i], "@") && dir != args[i] {
			report.fail(errors.New(`there is no version after "@"; name one, or leave the "@" out`))
		} else if err := u.update(ctx, report, version); err != nil {
			report.fail(err)
		}
	})
	if err := printReports(cmd, u.json, reports, u.printReport); err != nil || !u.detailedExit {
		return err
	}
	return detailedStatus(reports)
}

// splitOperand reads DIR[@REF], either part of which may hold an "@".
func splitOperand(operand string) (dir, version string) {
	if _, err := os.Stat(operand); err == nil {
		return operand, ""
	}
	for at := len(operand); strings.Contains(operand[:at], "@"); {
		at = strings.LastIndexByte(operand[:at], '@')
		dir, version = cmp.Or(operand[:at], "."), operand[at+1:]
		if _, err := os.Stat(dir); err == nil {
			break
		}
	}
	return cmp.Or(dir, operand), version
}

func (u *updateCommand) update(ctx context.Context, report *packageReport, version string) error {
	content, err := u.load(ctx, report)
	if err != nil {
		return err
	}
	opts, err := u.functions.options(report.Dir)
	if err != nil {
		return err
	}
	target := u.target
	target.Version = cmp.Or(version, target.Version)
	res, err := u.engine.Update(ctx, update.Revision{Content: content}, target, u.strategy, opts...)
	if err != nil {
		if kptfile, err := content.Kptfile(); err == nil {
			report.From = kptfile.Lock
		}
		return err
	}
	if u.dryRun {
		report.Diff = res.Diff()
	} else if err := localdir.Write(ctx, report.Dir, content, res.Package, u.writeOptions()...); err != nil {
		return err
	}
	report.setResult(res)
	if u.onConflict != "" && len(res.Earlier) > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf(
			"--on-conflict applies only to new conflicts, and leaves %s open; settle each with: pkgupdate resolve %s ID local|upstream",
			plural(len(res.Earlier), "earlier conflict"), shellWord(report.Dir)))
	}
	return nil
}

func (u *updateCommand) load(ctx context.Context, report *packageReport) (*regraft.Package, error) {
	if !u.dryRun {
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
