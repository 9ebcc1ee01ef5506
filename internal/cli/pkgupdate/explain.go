package pkgupdate

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

const placeHelp = `KIND/NAME may be KIND/NAMESPACE/NAME, ./FILE:KIND/NAME, or ./FILE for all of a file.
FIELD is a path as reports print it, such as 'spec.containers[name=web].image'.`

// packageExplanation is the output of the command explain.
type packageExplanation struct {
	packageEntry
	*update.Explanation
}

func newExplainCommand() *cobra.Command {
	var asJSON bool
	var functions renderFlags
	cmd := &cobra.Command{
		Use:   "explain [flags] DIR KIND/NAME [FIELD]",
		Short: "Say where the values of a resource come from",
		Long:  "Say where the values of a resource come from: a blueprint, a function or an edit.\n\n" + placeHelp,
		Args:  operands(cobra.RangeArgs(2, 3)),
		RunE: func(cmd *cobra.Command, args []string) error {
			at, err := parsePlace(args[1:])
			if err != nil {
				return reportSetupError(cmd.OutOrStdout(), asJSON, err)
			}
			pkg := packageExplanation{packageEntry: packageEntry{Dir: args[0]}}
			rev, opts, err := peek(cmd.Context(), &functions, pkg.Dir)
			if err == nil {
				pkg.Explanation, err = newEngine().Explain(cmd.Context(), rev, at, opts...)
			}
			pkg.fail(err)
			out, packages := newScreen(cmd.OutOrStdout()), []packageExplanation{pkg}
			if asJSON {
				return finishEntries(cmd, out, packages, writeJSON(out, map[string][]packageExplanation{"packages": packages}))
			}
			if err == nil {
				printExplanation(out, pkg.Explanation)
			}
			return finishEntries(cmd, out, packages, nil)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	functions.bind(cmd)
	return cmd
}

// parsePlace reads the operands KIND/NAME [FIELD].
func parsePlace(args []string) (at regraft.Location, err error) {
	if len(args) > 1 {
		at.Path = regraft.FieldPath(strings.TrimPrefix(args[1], "."))
	}
	resource := args[0]
	if file, isFile := strings.CutPrefix(resource, "./"); isFile {
		file, resource, _ = strings.Cut(file, ":")
		at.File = path.Clean(file)
		if resource == "" {
			return at, nil
		}
	}
	parts := strings.SplitN(resource, "/", 3)
	if len(parts) < 2 || parts[0] == "" {
		return at, fmt.Errorf("%q names no resource; write KIND/NAME, KIND/NAMESPACE/NAME or ./FILE", args[0])
	}
	at.Resource.Kind, at.Resource.Group, _ = strings.Cut(parts[0], ".")
	at.Resource.Name = parts[len(parts)-1]
	if len(parts) == 3 {
		at.Resource.Namespace = parts[1]
	}
	return at, nil
}

var originColours = map[regraft.Cause]colour{regraft.CauseFunction: cyan, regraft.CauseMandated: cyan, regraft.CauseEdit: yellow}

// printExplanation names a blueprint once for all the values that follow from it.
func printExplanation(out *screen, explanation *update.Explanation) {
	out.printWrapped(bold, 0, "%s", regraft.Location{File: explanation.File, Resource: explanation.Resource})
	var last string
	for _, field := range explanation.Fields {
		if origin := string(field.Origin) + ": " + field.Detail; origin != last {
			out.printWrapped(cmp.Or(originColours[field.Origin], green), 2, "%s", origin)
			last = origin
		}
		value, rest, _ := strings.Cut(field.Value.String(), "\n")
		if rest != "" {
			value += " (" + plural(strings.Count(rest, "\n")+1, "more line") + ")"
		}
		path, _ := field.Path.MarshalText()
		out.printWrapped(plain, 4, "%s: %s", cmp.Or(string(path), "(the whole)"), value)
	}
	if len(explanation.Fields) == 0 {
		printf(out, "  the file holds no resource, and has no override\n")
	}
	out.printWarnings(explanation.Warnings)
}
