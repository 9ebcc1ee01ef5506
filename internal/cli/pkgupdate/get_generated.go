package pkgupdate

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
)

// upstreamFlags name an upstream that is no kpt package.
type upstreamFlags struct {
	file, version, chart, kustomization string
	valuesFiles                         []string
	inputs                              generated.ChartInputs
}

func (f *upstreamFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.file, "file", "", "take a release file: a `URL` or path with {version} in it, or REPO.git/PATH")
	flags.StringVar(&f.version, "version", "", "the `VERSION` of the release file")
	flags.StringVar(&f.chart, "chart", "", "take a Helm `CHART`: URL/NAME@VERSION, oci://HOST/NAME@VERSION or REPO.git/DIR@REF")
	flags.StringArrayVar(&f.valuesFiles, "values", nil, "render the chart with the values in `FILE`, which becomes the package's values.yaml")
	flags.StringVar(&f.inputs.Namespace, "namespace", "", "render the chart for the namespace `NS` (default: default)")
	flags.StringVar(&f.inputs.KubeVersion, "kube-version", "", "render the chart for this `VERSION` of Kubernetes (default: Helm's)")
	flags.StringVar(&f.kustomization, "kustomize", "", "take what the kustomization at `REPO.git/DIR@REF` builds")
	cmd.MarkFlagsMutuallyExclusive("file", "chart", "kustomize")
}

// checkOperands wants DEST, and before it an upstream unless a flag names one.
func (f *upstreamFlags) checkOperands(cmd *cobra.Command, args []string) error {
	switch {
	case f.version != "" && f.file == "":
		return errors.New(`--version goes with --file; write any other version after an "@"`)
	case f.chart == "" && (len(f.valuesFiles) > 0 || f.inputs != generated.ChartInputs{}):
		return errors.New("--values, --namespace and --kube-version go with --chart")
	case len(f.valuesFiles) > 1:
		return errors.New("a package has one values.yaml; merge the files, and give --values once")
	case f.file+f.chart+f.kustomization != "":
		return cobra.ExactArgs(1)(cmd, args)
	}
	return cobra.ExactArgs(2)(cmd, args)
}

// parse returns the upstream that the flags or else the first operand name, and the options to clone it with.
func (f *upstreamFlags) parse(args []string) (ref regraft.Ref, opts []update.Option, err error) {
	switch {
	case f.file != "":
		ref, err = generated.FileRef(f.file, f.version)
	case f.kustomization != "":
		ref, err = generated.KustomizationRef(f.kustomization)
	case f.chart != "":
		return f.parseChart()
	default:
		ref, err = parseUpstream(args[0])
	}
	return ref, nil, err
}

func (f *upstreamFlags) parseChart() (regraft.Ref, []update.Option, error) {
	ref, err := generated.ChartRef(f.chart)
	if err != nil {
		return ref, nil, err
	}
	for _, name := range f.valuesFiles {
		values, err := os.ReadFile(name)
		if err != nil {
			return ref, nil, fmt.Errorf("--values: %w", err)
		}
		f.inputs.Values = string(values)
	}
	return ref, []update.Option{generated.WithChartInputs(f.inputs)}, nil
}
