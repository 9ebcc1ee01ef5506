// Package check tells what an update would break. It compares a package before and after, with no
// cluster and no network, and reports only what the update brought.
//
// Give a [Checker] to an engine with [update.WithChecker], or call [Checker.Check] yourself.
// See docs/reference/checks.md for what each check covers.
//
// Kustomizations are built with kustomize's own library, one at a time. That library loads its OpenAPI
// schema into a global of package kyaml/openapi when it first needs it.
package check

import (
	"cmp"
	"context"
	"fmt"

	"github.com/Masterminds/semver/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/kustomize"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/update"
)

// The names of the checks, as [regraft.Finding.Check] has them. Later releases may add more.
const (
	// DanglingReference is a reference or a selector that found a resource of the package, and no longer does.
	DanglingReference = "dangling-reference"
	// DeadPatch is an entry of a kustomization or a pipeline that no longer matches, or a kustomization that no longer builds.
	DeadPatch = "dead-patch"
	// DeadValue is a setter or a chart value that the user set, and that nothing reads any more.
	DeadValue = "dead-value"
	// ImmutableField is a change that the API server refuses on a live object.
	ImmutableField = "immutable-field"
	// DestructiveDelete is a resource that goes or is made anew, and takes data or other resources with it.
	DestructiveDelete = "destructive-delete"
	// RemovedAPI is an API version that the cluster does not serve.
	RemovedAPI = "removed-api"
	// Invalid is a value that does not fit its schema, or a manifest that cannot be parsed.
	Invalid = "invalid"
)

// Options configure a [Checker]. The zero Options work.
type Options struct {
	// KubeVersion is the cluster's version, such as 1.30 or v1.30.2. It decides which API versions are
	// served. Empty means the version of the built-in schemas.
	KubeVersion string
	// CRDs holds definitions of custom kinds. A definition in the checked package comes first.
	CRDs *regraft.Package
}

// Checker runs all checks. It is safe for concurrent use, and shares work within an [update.Batch].
type Checker struct {
	// minor is the cluster's minor version.
	minor int
	crds  *definitions
}

// New returns a checker. It loads no schema until a package needs one.
func New(options Options) (*Checker, error) {
	c := &Checker{minor: kubeschema.Minor, crds: newDefinitions(model.Read(options.CRDs))}
	if options.KubeVersion != "" {
		const largestMinor = 999
		version, err := semver.NewVersion(options.KubeVersion)
		if err != nil || version.Major() != 1 || version.Minor() == 0 || version.Minor() > largestMinor {
			return nil, fmt.Errorf("%q is no version of Kubernetes; write one such as 1.%d", options.KubeVersion, kubeschema.Minor)
		}
		c.minor = int(version.Minor())
	}
	return c, nil
}

// Check reports what is wrong with the package after an update, and was not before. Without a Before,
// it reports all that is wrong. Findings are in order of file and line.
func (c *Checker) Check(ctx context.Context, req update.CheckRequest) (*update.CheckResult, error) {
	ctx = batch.Begin(ctx)
	r := c.newRun(cmp.Or(model.CacheOf(ctx), model.NewCache(nil)), req)
	trees := kustomize.Roots(r.after)
	after := newManifests(r.after, trees)
	findings := r.checkKustomizations(ctx, trees, r.checkObjects(ctx, r.plainScope(after)))
	findings = append(findings, r.checkSyntax(after)...)
	findings = append(findings, r.checkPipelines()...)
	findings = append(findings, r.checkSetters()...)
	findings = append(findings, r.checkChartValues()...)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	res := &update.CheckResult{Findings: publish(findings), Warnings: r.warnings}
	var err error
	if req.Fix {
		res.Fixed, err = applyMends(r.after, findings)
	}
	return res, err
}

// run is one comparison.
type run struct {
	*Checker
	before, after, base *model.Package
	// hasBefore is false if there is no earlier state. Before is then empty.
	hasBefore bool
	// changed names the files that differ, in order.
	changed []string
	// pair leads from a resource to the same one on the other side.
	pair diff.Pairing

	crdsBefore, crdsAfter *definitions
	warnings              []string
}

func (c *Checker) newRun(cache *model.Cache, req update.CheckRequest) *run {
	r := &run{Checker: c, before: cache.Read(req.Before), after: cache.Read(req.After), base: cache.Read(req.Base), hasBefore: req.Before != nil}
	r.changed, r.pair = diff.DifferingFiles(req.Before, req.After), diff.PairUpdated(r.before, r.after)
	r.crdsBefore, r.crdsAfter = newDefinitions(r.before), newDefinitions(r.after)
	return r
}

// checkObjects runs the checks of what a cluster would be given.
func (r *run) checkObjects(ctx context.Context, s *scope) []finding {
	findings := s.checkReferences()
	findings = append(findings, s.checkSelectors()...)
	findings = append(findings, s.checkDeletions()...)
	for _, o := range s.after.objects {
		findings = append(findings, r.checkSchema(ctx, o)...)
		findings = append(findings, r.checkImmutable(ctx, o)...)
	}
	return findings
}
