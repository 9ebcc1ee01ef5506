package pkgupdate

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/regraft/regraft/selector/skew"
	"github.com/regraft/regraft/update"
)

func printProviderPlans(w io.Writer, dir string, violations []*skew.Violation, plans []*skew.Plan) {
	var text strings.Builder
	for _, violation := range violations {
		if violation.Reason == skew.ContractMismatch { // the plans report the other reasons
			fmt.Fprintf(&text, "Contracts are mixed now: %s.\n\n", violation.Detail)
		}
	}
	for _, plan := range plans {
		fmt.Fprintf(&text, "Management group: %s, latest release available for the %s contract\n\n", plan.Group, cmp.Or(plan.Contract, "unknown"))
		printProviderTable(&text, plan)
		if len(plan.Hops) > 1 {
			printProviderHops(&text, plan.Hops)
		}
		command := fmt.Sprintf("pkgupdate providers apply --dir %s --management-group %s --contract %s",
			shellWord(cmp.Or(dir, "DIR")), shellWord(plan.Group), shellWord(plan.Contract))
		switch {
		case plan.Blocked != nil:
			fmt.Fprintf(&text, "Blocked: %s.\n\n", plan.Blocked.Detail)
		case len(plan.Hops) == 0:
			fmt.Fprint(&text, "The group is up to date for this contract.\n\n")
		case dir == "":
			fmt.Fprintf(&text, "To apply this plan to the same providers kept as packages in DIR, run:\n\n  %s\n\n", command)
		default:
			fmt.Fprintf(&text, "To apply this plan, run:\n\n  %s\n\n", command)
		}
	}
	printProviderWarnings(&text, plans...)
	fmt.Fprintln(w, printable(strings.TrimSpace(text.String())))
}

func printProviderTable(w io.Writer, plan *skew.Plan) {
	targets, noTarget := map[string]string{}, "up to date"
	for _, step := range slices.Concat(plan.Hops...) {
		targets[step.Provider] = step.To
	}
	if plan.Blocked != nil {
		noTarget = "-"
		for _, id := range plan.Blocked.Providers {
			targets[id] = "blocked"
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "NAME\tNAMESPACE\tTYPE\tCURRENT VERSION\tTARGET VERSION")
	for _, p := range plan.Providers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", p.Name, p.Namespace, p.Type, p.Version, cmp.Or(targets[p.ID()], noTarget))
	}
	fmt.Fprintln(table)
	_ = table.Flush()
}

func printProviderHops(w io.Writer, hops [][]skew.Step) {
	fmt.Fprintf(w, "This takes %d hops:\n", len(hops))
	for i, hop := range hops {
		var picks []string
		for _, step := range hop {
			picks = append(picks, step.Provider+":"+step.To)
		}
		fmt.Fprintf(w, "  %d. %s\n", i+1, strings.Join(picks, " "))
	}
	fmt.Fprintln(w)
}

func printProviderWarnings(w io.Writer, plans ...*skew.Plan) {
	printed := map[skew.Warning]bool{}
	for _, plan := range plans {
		for _, warning := range plan.Warnings {
			if !printed[warning] {
				fmt.Fprintln(w, "warning:", printable(warning.Detail))
			}
			printed[warning] = true
		}
	}
}

func printProviderStep(w io.Writer, step skew.Step, dir string, result *update.Result) {
	fmt.Fprintln(w, printable(fmt.Sprintf("%s: %s from %s to %s", dir, step.Provider, step.From, step.To)))
	for _, conflict := range result.Conflicts {
		printConflict(w, dir, conflict)
	}
	printNotes(w, dir, result.Warnings, result.Findings)
}
