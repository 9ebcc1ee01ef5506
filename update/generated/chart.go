package generated

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/update"
)

// shownInWarning is the number of names that a warning lists before it counts the rest.
const shownInWarning = 5

// chartGenerator renders a chart for one package at a time.
type chartGenerator struct {
	fixedReleases
	owner *Source
}

var _ update.Generator = chartGenerator{}

// rendering is one chart with one set of inputs, and what each run of Helm made of it.
type rendering struct {
	lock    regraft.Lock
	request TemplateRequest
	samples [][]manifest
}

func (g chartGenerator) Generate(ctx context.Context, req update.GenerateRequest) (*update.GenerateResult, error) {
	ctx = batch.Begin(ctx)
	local, err := readChartPackage(req.Package)
	if err != nil {
		return nil, err
	}
	var base, target *rendering
	if !req.Base.IsZero() {
		values, err := local.lastValues()
		if err != nil {
			return nil, err
		}
		if base, err = g.newRendering(ctx, req.Base, local.last.settings, values); err != nil {
			return nil, err
		}
	}
	record := local.last
	if !req.Target.IsZero() {
		if target, record, err = g.prepareTarget(ctx, req, local); err != nil {
			return nil, err
		}
	} else if base != nil && local.lock.Commit != base.lock.Commit && local.lock.Repo == base.lock.Repo {
		return g.generateEarlierBase(ctx, local, base)
	}
	if base != nil && target != nil && base.request.Chart.Equal(target.request.Chart) && local.last.hasInputs(record.settings, record.ValuesDigest) {
		// Nothing is rendered anew, so the record stays, with the version of Helm that wrote the resources.
		result, err := g.generate(ctx, local, base, nil, record)
		if err == nil {
			result.Target = result.Base
		}
		return result, err
	}
	return g.generate(ctx, local, base, target, record)
}

// InputsChanged reports whether a package's values or settings differ from those of its last render. It runs no Helm.
func (chartGenerator) InputsChanged(pkg *regraft.Package) (bool, error) {
	local, err := readChartPackage(pkg)
	if err != nil {
		return false, err
	}
	values, err := local.presentValues()
	if err != nil {
		return false, err
	}
	return !local.last.hasInputs(local.present.or(local.last.settings), digestOfValues(values)), nil
}

// generateEarlierBase returns a base that the package has left, as the update from it had it: which random
// values a base shares with the package depends on the version that follows. So that update's conflicts are found again.
func (g chartGenerator) generateEarlierBase(ctx context.Context, local chartPackage, base *rendering) (*update.GenerateResult, error) {
	present, err := g.newRendering(ctx, local.lock, local.last.settings, base.request.Values)
	if err != nil {
		return nil, err
	}
	result, err := g.generate(ctx, local, base, present, local.last)
	if err != nil {
		return nil, err
	}
	return &update.GenerateResult{Base: result.Base}, nil
}

// prepareTarget returns the rendering with the package's present inputs, and the record that it will leave.
func (g chartGenerator) prepareTarget(ctx context.Context, req update.GenerateRequest, local chartPackage) (*rendering, renderRecord, error) {
	values, err := local.presentValues()
	if err != nil {
		return nil, renderRecord{}, err
	}
	defaults, err := g.askDefaults(ctx)
	if err != nil {
		return nil, renderRecord{}, err
	}
	record := renderRecord{Version: renderRecordVersion, HelmVersion: defaults.HelmVersion, ValuesDigest: digestOfValues(values)}
	record.settings = local.present.or(local.last.settings).or(settings{
		Release:     cmp.Or(req.Name, local.name, downstream.DefaultName(req.Target.Ref)),
		Namespace:   "default",
		KubeVersion: defaults.KubeVersion,
	})
	if err := checkReleaseName(record.Release); err != nil {
		return nil, record, err
	}
	target, err := g.newRendering(ctx, req.Target, record.settings, values)
	return target, record, err
}

// checkReleaseName applies Helm's rule, since Helm's own error does not say where the name comes from.
func checkReleaseName(name string) error {
	const longest = 53
	if len(name) <= longest && len(validation.IsDNS1123Subdomain(name)) == 0 {
		return nil
	}
	return fmt.Errorf("%q cannot name a Helm release, which takes up to %d lower-case letters, digits, \"-\" and \".\"; "+
		"a new package's release is named after its directory, so choose another directory, which you may rename afterwards; "+
		"in an existing package, correct the Kptfile's annotation %s", name, longest, releaseAnnotation)
}

// generate renders base and target, either of which may be nil, and gives them the package's random values.
func (g chartGenerator) generate(ctx context.Context, local chartPackage, base, target *rendering, record renderRecord) (*update.GenerateResult, error) {
	if err := g.sample(ctx, 2, base, target); err != nil {
		return nil, err
	}
	kept := keepRandomValues(base.allSamples(), target.allSamples(), local.content)
	if kept.isUncertain {
		// Two random texts can share a character by chance, which then looks like a change in the chart.
		if err := g.sample(ctx, 4, base, target); err != nil {
			return nil, err
		}
		kept = keepRandomValues(base.allSamples(), target.allSamples(), local.content)
	}
	result := &update.GenerateResult{}
	if base != nil {
		resources, err := packageOf(kept.base)
		if err != nil {
			return nil, err
		}
		if result.Base, err = local.asBase(resources); err != nil {
			return nil, err
		}
	}
	if target == nil {
		return result, nil
	}
	resources, err := packageOf(kept.target)
	if err != nil {
		return nil, err
	}
	result.Warnings = slices.Concat(chartWarnings(base, target), deadValueWarnings(base, target), kept.warnings)
	if base != nil && minorVersion(record.HelmVersion) != minorVersion(local.last.HelmVersion) {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the package was rendered by Helm %s, and this is %s; "+
			"where the two differ, the old output counts as your edit", local.last.HelmVersion, record.HelmVersion))
	}
	text, _ := json.Marshal(record) // it holds only strings and numbers
	result.Target, err = local.asTarget(resources, record.settings, string(text))
	return result, err
}

func minorVersion(version string) string {
	major, rest, _ := strings.Cut(version, ".")
	minor, _, _ := strings.Cut(rest, ".")
	return major + "." + minor
}

func (g chartGenerator) newRendering(ctx context.Context, lock regraft.Lock, s settings, values string) (*rendering, error) {
	chart, err := g.Fetch(ctx, lock)
	if err != nil {
		return nil, err
	}
	if _, isChart := chart.File(chartFileName); !isChart {
		return nil, fmt.Errorf("%s: %s %w; name the chart itself", lock.Ref, chartFileName, regraft.ErrNotFound)
	}
	if chart, err = withoutSymlinks(chart); err != nil {
		return nil, fmt.Errorf("%s: %w", lock.Ref, err)
	}
	values, _, isText := textfile.Decode(values)
	if !isText {
		return nil, &regraft.FileError{Path: valuesName, Err: errors.New("it is no text; save it as UTF-8")}
	}
	request := TemplateRequest{Chart: chart, Values: values, Release: s.Release, Namespace: s.Namespace, KubeVersion: s.KubeVersion}
	return &rendering{lock: lock, request: request}, nil
}

// withoutSymlinks puts in place of each symlink the chart's file that it leads to. Helm would follow one
// to any file on this machine.
func withoutSymlinks(chart *regraft.Package) (*regraft.Package, error) {
	followed := map[string]regraft.File{}
	for name, file := range chart.All() {
		if file.Mode != regraft.Symlink {
			continue
		}
		linked, exists := chart.File(path.Join(path.Dir(name), file.Content))
		if !exists || linked.Mode == regraft.Symlink || path.IsAbs(file.Content) {
			err := fmt.Errorf("%w: the symlink leads to no file of the chart; take the chart from where it is published", regraft.ErrUnsafePath)
			return nil, &regraft.FileError{Path: name, Err: err}
		}
		followed[name] = linked
	}
	return chart.Edit(followed)
}

func (r *rendering) allSamples() [][]manifest {
	if r == nil {
		return nil
	}
	return r.samples
}

// sample runs Helm until each rendering that is not nil has count samples.
func (g chartGenerator) sample(ctx context.Context, count int, renderings ...*rendering) error {
	renderings = slices.DeleteFunc(renderings, func(r *rendering) bool { return r == nil })
	for round := range count {
		if round == 1 && slices.ContainsFunc(renderings, func(r *rendering) bool { return len(r.samples) == 1 && r.readsClock() }) {
			// A time stamp shows as random only if the clock has moved on.
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
		for _, r := range renderings {
			if len(r.samples) > round {
				continue
			}
			manifests, err := g.render(ctx, r.request)
			if err != nil {
				return fmt.Errorf("%s: %w", r.lock.Ref, err)
			}
			r.samples = append(r.samples, manifests)
		}
	}
	return nil
}

func (r *rendering) readsClock() bool { return len(templatesCalling(r.request.Chart, "now")) > 0 }

// render returns a chart's resources without its tests.
func (g chartGenerator) render(ctx context.Context, req TemplateRequest) ([]manifest, error) {
	if err := req.checkAliases(); err != nil {
		return nil, err
	}
	output, err := g.owner.helm.Template(ctx, req)
	if err != nil {
		return nil, err
	}
	manifests, err := parseManifests("helm's output", output, refuseOthers)
	return slices.DeleteFunc(manifests, func(m manifest) bool { return isTest(hooksOf(m)) }), err
}

// isTest reports whether a hook runs in "helm test" and at no other event.
func isTest(events string) bool {
	isOther := func(event string) bool { return !strings.HasPrefix(strings.TrimSpace(event), "test") }
	return !slices.ContainsFunc(strings.Split(events, ","), isOther)
}

// hooksOf returns the events at which Helm would run a resource, or "" for an ordinary one.
func hooksOf(m manifest) string {
	return strings.TrimSpace(m.doc.Root.Text("metadata", "annotations", "helm.sh/hook"))
}

// helmDefaults is what Helm tells templates about itself.
type helmDefaults struct{ HelmVersion, KubeVersion string }

type defaultsKey struct{ source *Source }

// askDefaults renders a chart that prints them, which works alike for each version of Helm and for its SDK.
func (g chartGenerator) askDefaults(ctx context.Context) (helmDefaults, error) {
	return batch.Once(ctx, defaultsKey{g.owner}, func() (helmDefaults, error) {
		chart, _ := regraft.FromMap(map[string]string{
			chartFileName: "apiVersion: v2\nname: defaults\nversion: 1.0.0\n",
			"templates/defaults.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: defaults}\ndata:\n" +
				"  helm: {{ quote .Capabilities.HelmVersion.Version }}\n  kubernetes: {{ quote .Capabilities.KubeVersion.Version }}\n",
		})
		manifests, err := g.render(ctx, TemplateRequest{Chart: chart, Release: "defaults", Namespace: "default"})
		if err != nil || len(manifests) == 0 {
			return helmDefaults{}, err
		}
		data := manifests[0].doc.Root.Get("data")
		return helmDefaults{HelmVersion: data.Text("helm"), KubeVersion: data.Text("kubernetes")}, nil
	})
}

// chartWarnings tells of what works otherwise in plain manifests than in "helm install", unless the base had it too.
// The base may be nil.
func chartWarnings(base, target *rendering) (warnings []string) {
	warn := func(find func(*rendering) []string, text string) {
		found := find(target)
		if base != nil {
			known := find(base)
			found = slices.DeleteFunc(found, func(name string) bool { return slices.Contains(known, name) })
		}
		if len(found) > 0 {
			warnings = append(warnings, text+": "+prose.Abridge(found, shownInWarning, ", "))
		}
	}
	warn((*rendering).hooks, "the chart has hooks, which kubectl and kpt apply at once like any resource; delete those that must not run then")
	warn((*rendering).lookups, "the chart calls lookup, which finds nothing since no cluster is asked")
	return warnings
}

func (r *rendering) hooks() (hooks []string) {
	for _, m := range r.samples[0] {
		if events := hooksOf(m); events != "" {
			hooks = append(hooks, fmt.Sprintf("%s/%s (%s)", m.id.Kind, m.id.Name, events))
		}
	}
	return hooks
}

func (r *rendering) lookups() []string { return templatesCalling(r.request.Chart, "lookup") }
