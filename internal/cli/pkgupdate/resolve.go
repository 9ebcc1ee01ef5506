package pkgupdate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/update"
)

type resolveCommand struct {
	always, all bool
	functions   renderFlags
}

func newResolveCommand() *cobra.Command {
	var r resolveCommand
	cmd := &cobra.Command{
		Use:   "resolve [flags] DIR (ID... | --all) local|upstream",
		Short: "Settle open conflicts",
		Long:  "Settle open conflicts, all or none. An ID may be cut to any start that no other has.",
		Args: operands(func(cmd *cobra.Command, args []string) error {
			if r.all {
				return cobra.ExactArgs(2)(cmd, args)
			}
			return cobra.MinimumNArgs(3)(cmd, args)
		}),
		RunE: r.run,
	}
	cmd.Flags().BoolVar(&r.all, "all", false, "settle every open conflict")
	cmd.Flags().BoolVar(&r.always, "always", false, "choose so for this field or file in later releases too")
	r.functions.bind(cmd)
	return cmd
}

func (r *resolveCommand) run(cmd *cobra.Command, args []string) error {
	ctx, named, side := update.Batch(cmd.Context()), args[1:len(args)-1], regraft.Side(args[len(args)-1])
	if side != regraft.Local && side != regraft.Upstream {
		return usageError(cmd, fmt.Errorf(`%q is no side; choose "local" or "upstream"`, side))
	}
	// A subpackage also lists the conflicts in it that a parent has on record. The parent can settle both kinds.
	dir, engine := args[0], newEngine()
	open, err := loadConflicts(ctx, engine, &r.functions, dir)
	if err != nil {
		return fmt.Errorf("%s: %w%s", dir, err, hintFor(err))
	}
	parent, err := loadParentConflicts(ctx, engine, &r.functions, dir, open)
	if err != nil && r.all { // otherwise dir may still settle its own
		return fmt.Errorf("%s: %w%s", parent.dir, err, hintFor(err))
	}
	decisions, err := r.decide(slices.Concat(open, parent.conflicts), named, side)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if len(decisions) == 0 {
		printf(cmd.OutOrStdout(), "%s: 0 open conflicts\n", dir)
		return nil
	}
	if slices.ContainsFunc(parent.conflicts, func(c regraft.Conflict) bool { return decisions[c.ID] != "" }) {
		dir = parent.dir
	}
	res, err := r.settle(ctx, cmd, dir, decisions)
	if err != nil {
		return err
	}
	ids := prose.Abridge(slices.Sorted(maps.Keys(decisions)), 3, ", ")
	printf(cmd.OutOrStdout(), "%s: settled %s for %s; %s left\n", dir, ids, side, plural(len(res.Earlier), "open conflict"))
	printOutcome(cmd.OutOrStdout(), dir, res)
	return nil
}

func (r *resolveCommand) settle(ctx context.Context, cmd *cobra.Command, dir string, decisions map[string]regraft.Side) (*update.Result, error) {
	var opts []update.Option
	if r.always {
		opts = append(opts, update.Always())
	}
	return changePackage(cmd, dir, &r.functions, func(engine *update.Engine, rev update.Revision) (*update.Result, error) {
		return engine.Settle(ctx, rev, decisions, opts...)
	})
}

// decide returns the side by whole ID. A name that starts no open conflict's ID stays, for Settle to judge.
func (r *resolveCommand) decide(open []regraft.Conflict, named []string, side regraft.Side) (map[string]regraft.Side, error) {
	ids := map[string]regraft.Side{}
	for _, conflict := range open {
		ids[conflict.ID] = side
	}
	if r.all {
		return ids, nil
	}
	decisions := map[string]regraft.Side{}
	for _, name := range named {
		matches := slices.DeleteFunc(slices.Sorted(maps.Keys(ids)), func(id string) bool { return !strings.HasPrefix(id, name) })
		switch {
		case len(matches) == 0 || name == "" || ids[name] != "":
			decisions[name] = side
		case len(matches) == 1:
			decisions[matches[0]] = side
		default:
			return nil, fmt.Errorf("conflict %q could be %s; give more digits", name, prose.Abridge(matches, 5, " or "))
		}
	}
	return decisions, nil
}
