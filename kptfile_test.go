package regraft_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/regraft/regraft"
)

const kptfile = `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: team
upstream:
  type: git
  git: {repo: r.git, directory: /a, ref: 1.10}
  updateStrategy: fast-forward
upstreamLock:
  git:
    repo: r.git
    directory: /a
    ref: v1
    commit: 1234e56
pipeline:
  mutators:
  - image: set-namespace:v0.4
    configMap: {namespace: no}
`

func readKptfile(content string) (*regraft.Kptfile, error) {
	return must(regraft.FromMap(map[string]string{"Kptfile": content})).Kptfile()
}

func TestKptfileAsPeopleSaveIt(t *testing.T) {
	want := &regraft.Kptfile{
		Name:           "team",
		Upstream:       regraft.Ref{Repo: "r.git", Directory: "/a", Version: "1.10"},
		Lock:           regraft.Lock{Ref: regraft.Ref{Repo: "r.git", Directory: "/a", Version: "v1"}, Commit: "1234e56"},
		UpdateStrategy: "fast-forward",
		Pipeline:       regraft.Pipeline{Mutators: []regraft.Function{{Image: "set-namespace:v0.4", ConfigMap: map[string]string{"namespace": "no"}}}},
	}
	for name, content := range map[string]string{
		"clean":           kptfile,
		"crlf and bom":    "\ufeff" + strings.ReplaceAll(kptfile, "\n", "\r\n"),
		"utf-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(kptfile)),
		"markers":         "# licence\n---\n" + kptfile + "...\n",
		"empty documents": "---\n# licence\n---\n" + kptfile + "---\n",
	} {
		got, err := readKptfile(content)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: got %v, and (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestBadKptfileNamesTheCause(t *testing.T) {
	for want, content := range map[string]string{
		"Kptfile:4: invalid YAML: the line is indented with a tab": strings.Replace(kptfile, "  name", "\tname", 1),
		"Kptfile:3: a conflict marker":                             strings.Replace(kptfile, "metadata", "<<<<<<< HEAD\nmetadata", 1),
		"Kptfile:19: ":                                             kptfile + "upstream: {}\n",
		"Kptfile:20: a second document":                            kptfile + "---\n" + kptfile,
		"to migrate":                                               strings.Replace(kptfile, "v1\n", "v1alpha1\n", 1),
	} {
		if _, err := readKptfile(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
	if _, err := new(regraft.Package).Kptfile(); !errors.Is(err, regraft.ErrNoKptfile) {
		t.Errorf("got %v, want ErrNoKptfile", err)
	}
}

func TestKptfileIsTheCallersToChange(t *testing.T) {
	const step = "[{image: a, configMap: {k: v}, configRef: {kind: K}, selectors: [{labels: {k: v}}], exclude: [{annotations: {k: v}}]}]"
	files := map[string]string{"Kptfile": "metadata: {labels: {k: v}, annotations: {k: v}}\nstatus: {conditions: [{type: T}]}\n" +
		"pipeline: {mutators: " + step + ", validators: " + step + "}\n"}
	pkg, untouched := must(regraft.FromMap(files)), must(regraft.FromMap(files))
	changed := must(pkg.Kptfile())
	changed.Labels["k"], changed.Annotations["k"], changed.Conditions[0].Type = "", "", ""
	for _, fn := range []*regraft.Function{&changed.Pipeline.Mutators[0], &changed.Pipeline.Validators[0]} {
		fn.Image, fn.ConfigMap["k"], fn.ConfigRef.Kind, fn.Selectors[0].Labels["k"], fn.Exclude[0].Annotations["k"] = "", "", "", "", ""
	}
	if diff := cmp.Diff(must(untouched.Kptfile()), must(pkg.Kptfile())); diff != "" {
		t.Errorf("a change to one result shows in the next:\n%s", diff)
	}
}
