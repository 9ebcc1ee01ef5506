package porchclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/check"
)

// ErrActive means that a controller is carrying out the upgrade, and would do it again if it were undone.
var ErrActive = errors.New("the upgrade is active")

var upgrades = collection{configAPI, "bulkpackageupgrades"}

// Upgrader carries out BulkPackageUpgrades in one namespace, whether or not they exist in the
// cluster. It is safe for concurrent use, and must not be copied or changed once in use.
//
// A package that was last written by another, active BulkPackageUpgrade is left to that one if it is
// the newer, and reported as managed. The two would otherwise undo each other's work for ever.
type Upgrader struct {
	Client *Client
	// Fallback reads upstreams that are not registered with Porch. It may be nil.
	Fallback regraft.Source
	// Renderer previews what Porch's render will do, and runs mandated functions. A package's own
	// pipeline that it cannot run is left to Porch. If it is nil, nothing is rendered beforehand.
	Renderer regraft.Renderer
	// Guardrails may be nil.
	Guardrails regraft.Guardrails
	// Checker tells what each update would break. Nil means that of package check, with its defaults.
	Checker update.Checker
	// RetryAfter is how long content that Porch could not render is not sent again. Zero means
	// that each call tries anew.
	RetryAfter time.Duration

	failures failureMemory
}

// Plan reports what Apply would do, and writes nothing.
func (u *Upgrader) Plan(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade, opts ...bulk.Option) (*bulk.Report, error) {
	run, err := u.prepare(ctx, upgrade, opts)
	if err != nil {
		return nil, err
	}
	return run.fleet.Plan(ctx, run.upgrade)
}

// Preview returns the update that Apply would make to one package.
func (u *Upgrader) Preview(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade, pkg string) (*update.Result, error) {
	run, err := u.prepare(ctx, upgrade, nil)
	if err != nil {
		return nil, err
	}
	return run.fleet.Preview(ctx, run.upgrade, pkg)
}

// Apply writes the drafts, and publishes them if approval is automatic. If the spec says planOnly, it only plans.
func (u *Upgrader) Apply(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade, opts ...bulk.Option) (*bulk.Report, error) {
	if upgrade.Spec.PlanOnly {
		return u.Plan(ctx, upgrade, opts...)
	}
	run, err := u.prepare(ctx, upgrade, opts)
	if err != nil {
		return nil, err
	}
	return run.fleet.Apply(ctx, run.upgrade)
}

// Approve publishes the drafts that nothing holds.
func (u *Upgrader) Approve(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade, opts ...bulk.Option) (*bulk.Report, error) {
	if upgrade.Spec.PlanOnly {
		return nil, errPlanOnly
	}
	run, err := u.prepare(ctx, upgrade, opts)
	if err != nil {
		return nil, err
	}
	return run.fleet.Approve(ctx, run.upgrade)
}

var errPlanOnly = fmt.Errorf("%w: the upgrade says planOnly; remove that to let it write", ErrInvalid)

// Undo takes the upgrade back. It fails with [ErrActive] while the cluster has one of that name
// that is neither suspended nor planOnly.
func (u *Upgrader) Undo(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade, opts ...bulk.Option) (*bulk.Report, error) {
	run, err := u.prepare(ctx, upgrade, opts)
	if err != nil {
		return nil, err
	}
	if run.active != nil {
		return nil, fmt.Errorf("%w: the controller would apply %s again; set its spec.suspend or delete it, and then undo", ErrActive, upgrade.Name)
	}
	// The earlier content comes back as it was, not by a merge.
	run.store.porchStrategy = ""
	return run.fleet.Undo(ctx, run.upgrade)
}

// run is an upgrade with all that it takes to carry it out.
type run struct {
	upgrade bulk.Upgrade
	fleet   *bulk.Fleet
	store   *Store
	// active is the resource of that name in the cluster, if a controller may be at work on it.
	active *v1alpha1.BulkPackageUpgrade
}

func (u *Upgrader) prepare(ctx context.Context, upgrade *v1alpha1.BulkPackageUpgrade, opts []bulk.Option) (*run, error) {
	if namespace := upgrade.Namespace; namespace != "" && namespace != u.Client.namespace {
		return nil, fmt.Errorf("%w: the upgrade is for namespace %s, not %s", ErrInvalid, namespace, u.Client.namespace)
	}
	if err := upgrade.Spec.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	others, err := list[v1alpha1.BulkPackageUpgrade](ctx, u.Client, upgrades, nil)
	if err != nil && !errors.Is(err, regraft.ErrNotFound) {
		return nil, err
	}

	source := NewSource(u.Client, u.Fallback)
	var renderer regraft.Renderer
	if u.Renderer != nil {
		renderer = lenientRenderer{u.Renderer}
	}
	checker := u.Checker
	if checker == nil {
		checker, _ = check.New(check.Options{}) // only a given version can be wrong
	}
	engine := update.New(source, update.WithRenderer(renderer), update.WithGuardrails(u.Guardrails), update.WithChecker(checker))
	store := NewStore(source, InRepositories(upgrade.Spec.Repositories...))
	store.engine, store.porchStrategy, store.variantDrafts = engine, upgrade.Spec.PorchStrategy, upgrade.Spec.VariantDrafts

	r := &run{upgrade: bulk.Upgrade{Name: upgrade.Name, Spec: bulkSpec(upgrade.Spec)}, store: store}
	shared := &sharedStore{Store: store, failures: &u.failures, retryAfter: u.RetryAfter}
	for _, other := range others {
		switch {
		case isIdle(&other):
		case other.Name == upgrade.Name:
			r.active = &other
		case takesPrecedence(&other, upgrade):
			shared.yieldTo = append(shared.yieldTo, other.Name)
		}
	}
	defaults := []bulk.Option{bulk.WithBatchSize(batchSize), bulk.WithConditionCheck(u.Client.checkGate)}
	r.fleet = bulk.New(shared, engine, slices.Concat(defaults, opts)...)
	return r, nil
}

// batchSize is small, since Porch gains nothing from batches, and progress is reported between batches.
const batchSize = 2 * concurrentRepositories

// bulkSpec returns the spec that package bulk works by. For one of Porch's strategies, that is the
// nearest of regraft's, which serves as the preview.
func bulkSpec(spec v1alpha1.Spec) bulk.Spec {
	switch spec.PorchStrategy {
	case "":
	case porchapi.ResourceMerge:
		spec.Strategy, spec.OnConflict = "merge", string(regraft.Upstream)
	default:
		spec.Strategy = spec.PorchStrategy
	}
	return spec.Spec
}

func isIdle(upgrade *v1alpha1.BulkPackageUpgrade) bool {
	return upgrade.Spec.Suspend || upgrade.Spec.PlanOnly || upgrade.DeletionTimestamp != nil
}

// takesPrecedence reports whether other has the same kind of target as upgrade, and is newer. An upgrade in
// the cluster always wins over one from a file, since the controller would undo the file's work.
func takesPrecedence(other, upgrade *v1alpha1.BulkPackageUpgrade) bool {
	theirs, ours := other.Spec.TargetFunction, upgrade.Spec.TargetFunction
	if (theirs == nil) != (ours == nil) || ours != nil && path.Base(ours.Image) != path.Base(theirs.Image) {
		return false
	}
	return upgrade.CreationTimestamp.IsZero() ||
		cmp.Or(other.CreationTimestamp.Compare(upgrade.CreationTimestamp.Time), cmp.Compare(other.Name, upgrade.Name)) > 0
}

// lenientRenderer leaves a package's own functions to Porch where they cannot run here.
type lenientRenderer struct{ regraft.Renderer }

func (r lenientRenderer) Render(ctx context.Context, req regraft.RenderRequest) (*regraft.RenderResult, error) {
	result, unavailable := r.Renderer.Render(ctx, req)
	if !errors.Is(unavailable, regraft.ErrFunctionUnavailable) {
		return result, unavailable
	}
	req.SkipValidators = true
	result, err := r.Renderer.Render(ctx, req)
	if errors.Is(err, regraft.ErrFunctionUnavailable) {
		req.SkipMutators = true
		result, err = r.Renderer.Render(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	result.Findings = append(result.Findings, regraft.Finding{
		Severity: regraft.SeverityWarning,
		Message:  "the preview lacks some of the package's pipeline, which is left to Porch: " + unavailable.Error(),
	})
	return result, nil
}
