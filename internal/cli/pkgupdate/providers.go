package pkgupdate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector/skew"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/providers"
)

func newProvidersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "providers plan|apply",
		Short: "Upgrade packages that must move together, without mixing contracts",
		Args:  operands(cobra.NoArgs),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newProvidersPlanCommand(), newProvidersApplyCommand())
	return cmd
}

// providerFlags says where the providers and their releases are.
type providerFlags struct {
	dir, inventory string
	upstreams      []string
}

const providersDirUsage = "the directory `DIR` that holds the providers as packages"

func (f providerFlags) load(ctx context.Context, source regraft.Source) (planner skew.Planner, inventory []skew.Provider, err error) {
	var upstreams map[string]regraft.Ref
	if f.dir == "" {
		inventory, upstreams, err = f.readInventory()
	} else if inventory, err = (providers.Packages{Dir: f.dir}).Inventory(ctx); err == nil {
		upstreams, err = providers.Packages{Dir: f.dir}.Upstreams(ctx)
	}
	if err == nil {
		planner, err = providers.NewPlanner(ctx, source, inventory, upstreams)
	}
	return planner, inventory, err
}

func (f providerFlags) readInventory() ([]skew.Provider, map[string]regraft.Ref, error) {
	content, err := os.ReadFile(f.inventory)
	if err != nil {
		return nil, nil, err
	}
	inventory, err := skew.ParseInventory(f.inventory, content)
	if err != nil {
		return nil, nil, err
	}
	upstreams := map[string]regraft.Ref{}
	for _, flag := range f.upstreams {
		name, location, _ := strings.Cut(flag, "=")
		if upstreams[name], err = regraft.ParseRef(location); err != nil {
			return nil, nil, fmt.Errorf("--upstream takes NAME=REPO.git[/DIR]: %w", err)
		}
	}
	var missing []string
	for _, provider := range inventory {
		if _, known := upstreams[provider.Name]; !known {
			missing, upstreams[provider.Name] = append(missing, "--upstream "+provider.Name+"=REPO.git"), regraft.Ref{}
		}
	}
	if len(missing) > 0 {
		return nil, nil, fmt.Errorf("%s does not say where releases are; add %s", f.inventory, printable(strings.Join(missing, " ")))
	}
	return inventory, upstreams, nil
}

func newProvidersPlanCommand() *cobra.Command {
	var flags providerFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "plan (--dir DIR | --inventory FILE --upstream NAME=REPO.git...) [--json]",
		Short: "Show what each management group can be upgraded to, for each contract",
		Args:  operands(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if (flags.dir == "") == (flags.inventory == "") || flags.dir != "" && len(flags.upstreams) > 0 {
				return usageError(cmd, errors.New("give either --dir, or --inventory with --upstream"))
			}
			source := newSource()
			planner, inventory, err := flags.load(cmd.Context(), source)
			if err != nil {
				return err
			}
			plans, err := planner.Plans(inventory)
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), struct {
					Violations []*skew.Violation `json:"violations"`
					Plans      []*skew.Plan      `json:"plans"`
				}{planner.Check(inventory), plans})
			}
			printProviderPlans(cmd.OutOrStdout(), flags.dir, planner.Check(inventory), plans)
			return nil
		},
	}
	cmd.Flags().StringVar(&flags.dir, "dir", "", providersDirUsage)
	cmd.Flags().StringVar(&flags.inventory, "inventory", "", "a `FILE` with the output of \"kubectl get providers -A -o yaml\"")
	cmd.Flags().StringArrayVar(&flags.upstreams, "upstream", nil, "where a provider's tags and metadata.yaml are, as `NAME=REPO.git[/DIR]`; repeat for each")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

type providersApply struct {
	dir, group, contract string
	picks                []string
	functions            renderFlags
}

func newProvidersApplyCommand() *cobra.Command {
	var apply providersApply
	cmd := &cobra.Command{
		Use:   "apply --dir DIR --management-group NAMESPACE/CORE (--contract CONTRACT | --provider NAMESPACE/NAME:VERSION...)",
		Short: "Upgrade the packages of one management group; no cluster is touched",
		Args:  operands(cobra.NoArgs),
		RunE:  func(cmd *cobra.Command, _ []string) error { return apply.run(cmd) },
	}
	cmd.Flags().StringVar(&apply.dir, "dir", "", providersDirUsage)
	cmd.Flags().StringVar(&apply.group, "management-group", "", "the group's core, as `NAMESPACE/CORE`; needed if there are several")
	cmd.Flags().StringVar(&apply.contract, "contract", "", "take the whole group to the latest releases for `CONTRACT`")
	cmd.Flags().StringArrayVar(&apply.picks, "provider", nil, "move only `NAMESPACE/NAME:VERSION`; repeat for each")
	apply.functions.bind(cmd)
	return cmd
}

func (a *providersApply) targets() (map[string]string, error) {
	if a.dir == "" || (a.contract == "") == (len(a.picks) == 0) {
		return nil, errors.New("give --dir, and either --contract or --provider")
	}
	targets := map[string]string{}
	for _, pick := range a.picks {
		id, version, _ := strings.Cut(pick, ":")
		if !strings.Contains(id, "/") || version == "" || targets[id] != "" {
			return nil, fmt.Errorf("--provider %q: name each provider once, as NAMESPACE/NAME:VERSION", pick)
		}
		targets[id] = version
	}
	return targets, nil
}

func (a *providersApply) run(cmd *cobra.Command) error {
	targets, err := a.targets()
	if err != nil {
		return usageError(cmd, err)
	}
	source := newSource()
	ctx, out := update.Batch(cmd.Context()), cmd.OutOrStdout()
	planner, inventory, err := providerFlags{dir: a.dir}.load(ctx, source)
	if err != nil {
		return err
	}
	var plan *skew.Plan
	if a.contract != "" {
		plan, err = planner.Plan(inventory, a.group, a.contract)
	} else {
		plan, err = planner.Pick(inventory, a.group, targets)
	}
	if err != nil {
		return fmt.Errorf("nothing was upgraded: %w", err)
	}
	printProviderWarnings(out, plan)
	done, err := providers.Run(ctx, plan, providers.Packages{
		Dir:       a.dir,
		Engine:    update.New(source, update.WithoutTasks()),
		Options:   a.functions.options,
		OnWritten: func(step skew.Step, dir string, result *update.Result) { printProviderStep(out, step, dir, result) },
	})
	if err == nil {
		fmt.Fprint(out, printable(fmt.Sprintf("%s is on the %s contract, after %s.\n", plan.Group, plan.Contract, plural(len(done), "step"))))
	}
	return err
}
