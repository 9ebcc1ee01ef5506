package generated

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/update"
)

// What a chart's package holds besides its resources. docs/guides/generated.md describes the format.
const (
	valuesName = "values.yaml"
	// renderedValuesName does not end in .yaml, so that no tool takes the file for a manifest.
	renderedValuesName = "values.rendered"
	// ignoreName keeps kpt from reading the values as a resource.
	ignoreName = ".krmignore"

	releaseAnnotation     = "regraft/helm-release"
	namespaceAnnotation   = "regraft/helm-namespace"
	kubeVersionAnnotation = "regraft/helm-kube-version"
	renderedAnnotation    = "regraft/helm-rendered"

	renderRecordVersion = 1
)

// ChartInputs are what a new package renders its chart with. The release is named after the package.
type ChartInputs struct {
	// Values is the text of the package's values.yaml.
	Values string
	// Namespace is the release's. Empty means "default".
	Namespace string
	// KubeVersion is what the templates take for the cluster's version. Empty means Helm's default.
	KubeVersion string

	_ struct{} // makes callers name the fields
}

// WithChartInputs is the option of [update.Engine.Clone] for a chart. Later, the user changes the inputs in
// the package itself: in values.yaml and in the Kptfile's annotations.
func WithChartInputs(inputs ChartInputs) update.Option {
	// Neither step can fail, since the paths and the Kptfile are constants.
	seed, _ := regraft.FromMap(map[string]string{regraft.KptfileName: downstream.BlankKptfile, valuesName: inputs.Values})
	seed, _ = krm.EditKptfile(seed, ".", func(root *yamldoc.Node) *yamldoc.Node {
		return annotate(root.Delete("metadata", "name"), settings{Namespace: inputs.Namespace, KubeVersion: inputs.KubeVersion})
	})
	return update.WithGeneratorInputs(seed)
}

// settings are the inputs of a render, but for the values.
type settings struct {
	Release     string `json:"release"`
	Namespace   string `json:"namespace"`
	KubeVersion string `json:"kubeVersion"`
}

// or fills the empty settings from others.
func (s settings) or(others settings) settings {
	return settings{cmp.Or(s.Release, others.Release), cmp.Or(s.Namespace, others.Namespace), cmp.Or(s.KubeVersion, others.KubeVersion)}
}

func annotate(kptfile *yamldoc.Node, s settings) *yamldoc.Node {
	kptfile = downstream.SetText(kptfile, s.Release, "metadata", "annotations", releaseAnnotation)
	kptfile = downstream.SetText(kptfile, s.Namespace, "metadata", "annotations", namespaceAnnotation)
	return downstream.SetText(kptfile, s.KubeVersion, "metadata", "annotations", kubeVersionAnnotation)
}

// renderRecord is what a Kptfile keeps of the last render. It holds no value.
type renderRecord struct {
	Version int `json:"version"`
	settings
	HelmVersion string `json:"helmVersion"`
	// ValuesDigest shows whether the copy of the values is still the one that was rendered.
	ValuesDigest string `json:"valuesDigest"`
}

func (r renderRecord) hasInputs(s settings, valuesDigest string) bool {
	return r.settings == s && r.ValuesDigest == valuesDigest
}

// digestOfValues ignores what a checkout or an editor may change. It is short, since the values may be secret.
func digestOfValues(values string) string {
	text, _, _ := textfile.Decode(values)
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}

// chartPackage is what a package says about rendering its chart.
type chartPackage struct {
	content *regraft.Package
	name    string
	lock    regraft.Lock
	// present are the annotations, any of which may be empty.
	present settings
	// last is zero if the chart was never rendered. lastText is its annotation.
	last     renderRecord
	lastText string
}

func readChartPackage(content *regraft.Package) (chartPackage, error) {
	p := chartPackage{content: content}
	if content.Len() == 0 {
		return p, nil
	}
	kptfile, err := content.Kptfile()
	if err != nil {
		return p, err
	}
	notes := kptfile.Annotations
	p.name, p.lock, p.lastText = kptfile.Name, kptfile.Lock, notes[renderedAnnotation]
	p.present = settings{notes[releaseAnnotation], notes[namespaceAnnotation], notes[kubeVersionAnnotation]}
	if p.lastText == "" {
		return p, nil
	}
	switch err := json.Unmarshal([]byte(p.lastText), &p.last); {
	case p.last.Version > renderRecordVersion:
		return p, recordFault("was written by a newer regraft; upgrade to that")
	case err != nil || p.last.Version < 1:
		return p, recordFault("is damaged; restore it from version control")
	}
	return p, nil
}

func recordFault(cause string) error {
	return &regraft.FileError{Path: regraft.KptfileName, Err: fmt.Errorf("the annotation %s %s", renderedAnnotation, cause)}
}

// presentValues returns the text of values.yaml. Rendering with none by accident would undo every setting.
func (p chartPackage) presentValues() (string, error) {
	file, exists := p.content.File(valuesName)
	var err error
	switch {
	case !exists && p.lastText != "":
		err = errors.New("it is missing; restore it, or make an empty one to take the chart's defaults")
	case file.Mode == regraft.Symlink:
		err = errors.New("it is a symlink; put the values in the file itself")
	case krm.IsSealedText(file.Content):
		err = errors.New("it is encrypted, and Helm would render the ciphertext; decrypt it for the update")
	default:
		return file.Content, nil
	}
	return "", &regraft.FileError{Path: valuesName, Err: err}
}

// lastValues returns the values of the last render, from whichever file still has them.
func (p chartPackage) lastValues() (string, error) {
	if p.lastText == "" {
		return "", recordFault("is missing, so the chart's last render cannot be repeated; restore it from version control")
	}
	for _, name := range []string{renderedValuesName, valuesName} {
		file, exists := p.content.File(name)
		text, _, _ := textfile.Decode(file.Content)
		text = strings.TrimPrefix(text, redact.SecretNotice+"\n")
		if exists && digestOfValues(text) == p.last.ValuesDigest {
			return text, nil
		}
	}
	err := fmt.Errorf("it is missing or was edited, so the chart's last render cannot be repeated; "+
		"restore it from version control, and change values only in %s", valuesName)
	return "", &regraft.FileError{Path: renderedValuesName, Err: err}
}

// asBase returns the resources of the last render as the package's upstream. The bookkeeping is as the package
// has it, so that a change of inputs is no edit and no strategy undoes it.
func (p chartPackage) asBase(resources *regraft.Package) (*regraft.Package, error) {
	files := map[string]regraft.File{}
	for _, name := range []string{valuesName, renderedValuesName} {
		if file, exists := p.content.File(name); exists {
			files[name] = file
		}
	}
	return withBookkeeping(resources, files, p.last.Release, p.present, p.lastText)
}

// asTarget returns the resources of a new render as the package's upstream, with that render on record.
func (p chartPackage) asTarget(resources *regraft.Package, rendered settings, record string) (*regraft.Package, error) {
	values, _ := p.content.File(valuesName)
	text, _, _ := textfile.Decode(values.Content)
	files := map[string]regraft.File{valuesName: values, renderedValuesName: {Content: redact.SecretNotice + "\n" + text}}
	return withBookkeeping(resources, files, cmp.Or(p.last.Release, rendered.Release), rendered, record)
}

func withBookkeeping(resources *regraft.Package, files map[string]regraft.File, name string, s settings, record string) (*regraft.Package, error) {
	files[regraft.KptfileName] = regraft.File{Content: downstream.BlankKptfile}
	files[ignoreName] = regraft.File{Content: valuesName + "\n"}
	upstream, err := resources.Edit(files)
	if err != nil {
		return nil, err
	}
	return krm.EditKptfile(upstream, ".", func(root *yamldoc.Node) *yamldoc.Node {
		root = annotate(downstream.SetText(root, name, "metadata", "name"), s)
		return root.Set(yamldoc.SingleQuoted(record), "metadata", "annotations", renderedAnnotation)
	})
}
