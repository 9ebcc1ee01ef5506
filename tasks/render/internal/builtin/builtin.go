// Package builtin runs the common functions of the public catalog in process.
//
// Nothing here asks kyaml for a schema or for the scope of a kind: its tables are slow to load, and
// shared without a lock with the program that embeds us.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/tasks/render/internal/sandbox"
)

// Call is one run of a function, which changes Items in place.
type Call struct {
	Items []*yaml.RNode
	// Config is nil if the step has none.
	Config   *yaml.RNode
	Findings []regraft.Finding
	// InputOf names the setting that decided a value which the function wrote. It may be nil.
	// The key is that of the nearest mapping.
	InputOf func(key, value *yaml.Node) string
	// Setters is shared by the steps of a render, and apply-setters adds to it.
	Setters SetterValues
	// Scripts is nil if scripts run in this process.
	Scripts *sandbox.Pool

	version *semver.Version
}

// Function is a built-in function at one version.
type Function struct {
	// RunsScripts says that the function runs code which the package brings.
	RunsScripts bool

	run func(context.Context, *Call) error
	// releases holds the last known release of each minor version, newest first.
	releases []string
	image    fnimage.Image
}

var functions = map[string]Function{
	"apply-replacements":                 {run: applyReplacements, releases: []string{"v0.1.5"}},
	"apply-setters":                      {run: applySetters, releases: []string{"v0.2.2", "v0.1.1"}},
	"enable-gcp-services":                {run: enableGCPServices, releases: []string{"v0.1.0"}},
	"ensure-name-substring":              {run: ensureNameSubstring, releases: []string{"v0.2.0", "v0.1.1"}},
	"generate-folders":                   {run: generateFolders, releases: []string{"v0.1.1"}},
	"kubeconform":                        {run: kubeconform, releases: []string{"v0.1.1"}},
	"kubeval":                            {run: kubeval, releases: []string{"v0.3.0", "v0.2.0", "v0.1.2"}},
	"search-replace":                     {run: searchReplace, releases: []string{"v0.2.0", "v0.1.1"}},
	"set-annotations":                    {run: setAnnotations, releases: []string{"v0.1.4"}},
	"set-image":                          {run: setImage, releases: []string{"v0.2.0", "v0.1.1"}},
	"set-labels":                         {run: setLabels, releases: []string{"v0.2.1", "v0.1.5"}},
	"set-namespace":                      {run: setNamespace, releases: []string{"v0.4.5", "v0.3.4", "v0.2.0", "v0.1.4"}},
	"starlark":                           {run: runStarlark, RunsScripts: true, releases: []string{"v0.5.5", "v0.4.3", "v0.3.0", "v0.2.2", "v0.1.2"}},
	"gcr.io/yakima-eap/generate-folders": {run: generateFoldersAsPreview, releases: []string{"v0.1.1"}},
	"builtins/gen-pkg-context":           {run: generatePackageContext, releases: []string{"v1.0.0"}},
}

// Find returns the built-in function that stands for an image.
func Find(image fnimage.Image) (Function, bool) {
	function, ok := functions[image.Function()]
	function.image = image
	return function, ok
}

// Run runs the function.
func (f Function) Run(ctx context.Context, call *Call) error {
	var known bool
	if call.version, known = f.version(); !known {
		call.report(regraft.SeverityWarning, nil, "this version is unknown to the built-in function, which behaves as %s", f.releases[0])
	}
	return f.run(ctx, call)
}

// unreleased stands for the tag "unstable", which is newer than any release.
const unreleased = "v999.0.0"

// version returns the release that the image's tag stands for, or else the newest.
func (f Function) version() (version *semver.Version, known bool) {
	newest, tag := semver.MustParse(f.releases[0]), f.image.Tag
	switch tag {
	case "", "latest":
		return newest, f.image.Digest == ""
	case "unstable":
		return semver.MustParse(unreleased), true
	}
	if exact, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v")); err == nil {
		return exact, slices.ContainsFunc(f.releases, func(release string) bool {
			last := semver.MustParse(release)
			return last.Major() == exact.Major() && last.Minor() == exact.Minor()
		})
	}
	if floating, err := semver.NewConstraint(tag); err == nil {
		for _, release := range f.releases {
			if last := semver.MustParse(release); floating.Check(last) {
				return last, true
			}
		}
	}
	return newest, false
}

// olderThan reports whether the step pins a version older than release.
func (c *Call) olderThan(release string) bool {
	return c.version.LessThan(semver.MustParse(release))
}

// report adds a finding about item, which may be nil.
func (c *Call) report(severity regraft.Severity, item *yaml.RNode, format string, args ...any) {
	finding := regraft.Finding{Severity: severity, Message: fmt.Sprintf(format, args...)}
	if item != nil {
		finding.Location = locate(item)
	}
	c.Findings = append(c.Findings, finding)
}

// forEachItem runs edit on each item, and says of a failure which item it was.
func forEachItem(ctx context.Context, items []*yaml.RNode, edit func(*yaml.RNode) error) error {
	for _, item := range items {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := edit(item); err != nil {
			if _, quotesContent := errors.AsType[*yaml.InvalidNodeKindError](err); quotesContent {
				err = errors.New("a field to set is not of the expected shape (mapping, list or scalar); correct it, or the path in the configuration")
			}
			return fmt.Errorf("%s: %w", locate(item), err)
		}
	}
	return nil
}

func fixedInput(name string) func(key, value *yaml.Node) string {
	return func(_, _ *yaml.Node) string { return name }
}

func keyAsInput(key, _ *yaml.Node) string { return key.Value }
