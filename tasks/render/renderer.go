// Package render runs the function pipelines of a package, as kpt does, and rewrites only the bytes
// that a function changed.
//
// Start with [New]. Give the [Renderer] to an update engine, or call [Renderer.Render] yourself.
//
// These functions of the public catalog are built in, and need no container and no network:
// apply-replacements, apply-setters, enable-gcp-services, ensure-name-substring, generate-folders,
// search-replace, set-annotations, set-image, set-labels, set-namespace, starlark and
// builtins/gen-pkg-context. Any other needs a [Func] or a [Runtime].
// [WithIsolatedScripts] bounds the memory of Starlark scripts.
package render

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/tasks/render/internal/builtin"
)

// ResourceList is what a function reads and changes.
type ResourceList struct {
	// Items are the resources, in a copy that is the function's own. They carry the annotations of
	// the KRM function specification: changing internal.config.kubernetes.io/path moves one.
	Items []*yaml.RNode
	// Config is the step's configuration, or nil if it has none.
	Config *yaml.RNode
	// Findings is for the function to append to. Only an error that it returns fails the step.
	Findings []regraft.Finding
}

// Func is a function in Go. It must return when ctx ends, and be safe for concurrent use.
type Func func(ctx context.Context, list *ResourceList) error

// Runtime runs functions that are not built in. It must be safe for concurrent use.
type Runtime interface {
	// Lookup returns what runs a step, or nil if this runtime is not for such steps.
	Lookup(step regraft.Function) Func
}

// Renderer implements [regraft.Renderer]. It is safe for concurrent use.
type Renderer struct {
	funcs    map[fnimage.Image]Func
	runtimes []Runtime
	timeout  time.Duration
	// scripts is nil if scripts run in this process.
	scripts *scriptProcesses
}

// Option configures a [Renderer].
type Option func(*Renderer)

// New returns a renderer. Without options it runs the built-in functions and no others.
func New(opts ...Option) *Renderer {
	r := &Renderer{funcs: map[fnimage.Image]Func{}, timeout: 5 * time.Minute}
	for _, opt := range opts {
		opt(r)
	}
	return r
}

// WithFunc runs fn for the steps that name image, even in place of a built-in function.
// An image without a tag or digest stands for every version.
func WithFunc(image string, fn Func) Option {
	return func(r *Renderer) { r.funcs[canonicalImage(fnimage.Parse(image))] = fn }
}

// WithRuntime adds a runtime for the steps that no [Func] and no built-in function covers.
// Runtimes are asked in the order in which they are added.
func WithRuntime(runtime Runtime) Option {
	return func(r *Renderer) { r.runtimes = append(r.runtimes, runtime) }
}

// WithTimeout sets how long one step may take. The default is five minutes.
func WithTimeout(timeout time.Duration) Option {
	return func(r *Renderer) { r.timeout = timeout }
}

// Render runs the steps that req asks for. Subpackages go before their parents, and in each package
// mutators before validators; if req has extra mutators, all validators wait for those.
// A directory without a Kptfile is a package without a pipeline.
func (r *Renderer) Render(ctx context.Context, req regraft.RenderRequest) (*regraft.RenderResult, error) {
	steps, err := planSteps(req)
	if err != nil {
		return nil, err
	}
	steps, skipped, err := skipSteps(steps, req)
	if err != nil {
		return nil, err
	}
	res, err := r.runSteps(ctx, steps, req)
	if err != nil {
		return nil, err
	}
	for _, s := range skipped {
		res.Findings, res.Skipped = append(res.Findings, s.skipWarning()), append(res.Skipped, s.name())
	}
	// With a step left out, the render does not show that the one that failed would pass.
	if !req.SkipMutators && len(req.Steps.Skip) == 0 {
		res.Package, err = clearRenderFailures(res.Package)
	}
	if err != nil {
		return nil, err
	}
	return res, nil
}

func (r *Renderer) runSteps(ctx context.Context, steps []*step, req regraft.RenderRequest) (*regraft.RenderResult, error) {
	if len(steps) == 0 {
		return &regraft.RenderResult{Package: req.Package}, nil
	}
	// Find every function first, so that a missing one costs no time. A step with a condition may never need its own.
	for _, s := range steps {
		run, err := r.lookup(s)
		switch {
		case err == nil:
			s.run = run
		case s.When == "":
			return nil, s.failure(err, nil)
		default:
			s.run = func(context.Context, *builtin.Call) error { return err }
		}
	}
	w, err := readWorkspace(model.CacheOf(ctx), req.Package, len(req.Extra.Mutators)+len(req.Extra.Validators) > 0)
	if err != nil {
		return nil, err
	}
	w.tracing = req.Trace
	for _, s := range steps {
		if err := w.runStep(ctx, s); err != nil {
			return nil, err
		}
	}
	rendered, err := w.writePackage()
	if err != nil {
		return nil, err
	}
	return &regraft.RenderResult{Package: rendered, Findings: w.findings, Writes: w.locatedWrites()}, nil
}

// runner runs a function, whether built in, written in Go or run by a [Runtime].
type runner func(context.Context, *builtin.Call) error

func (r *Renderer) lookup(s *step) (runner, error) {
	for _, image := range s.images {
		for _, key := range []fnimage.Image{image, {Repository: image.Repository}} {
			if found := r.funcs[key]; found != nil {
				return r.guard(found.run), nil
			}
		}
		if found, ok := builtin.Find(image); ok && !builtin.NeedsOwnSchemas(s.ConfigMap) {
			if found.RunsScripts && r.scripts != nil {
				return r.scripts.isolate(r.guard(found.Run)), nil // in this order, waiting does not count as running
			}
			return r.guard(found.Run), nil
		}
	}
	for _, runtime := range r.runtimes {
		if found := runtime.Lookup(s.Function); found != nil {
			return r.guard(found.run), nil
		}
	}
	advice := "it is not built in; give the renderer a container runtime (docker or podman) or a Go function for it"
	if s.Exec != "" {
		advice = "running a package's commands is off; allow exec if you trust the package"
	}
	if s.kptfile != "" {
		advice += ", or skip the step"
	}
	return nil, fmt.Errorf("%w: %s", regraft.ErrFunctionUnavailable, advice)
}

// guard makes errors of a function's panic, and of the end of its time.
func (r *Renderer) guard(run runner) runner {
	return func(ctx context.Context, call *builtin.Call) (err error) {
		if err := ctx.Err(); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, r.timeout)
		defer cancel()
		defer func() {
			switch cause := recover(); {
			case cause != nil:
				err = fmt.Errorf("it panicked: %v; check the step's configuration, and tell the function's authors", cause)
			case ctx.Err() != nil:
				err = ctx.Err()
			case errors.Is(limited.Err(), context.DeadlineExceeded):
				err = fmt.Errorf("it did not finish in %v (%w); raise the timeout for functions, or give the step selectors", r.timeout, limited.Err())
			}
		}()
		return run(limited, call)
	}
}

func (f Func) run(ctx context.Context, call *builtin.Call) error {
	list := ResourceList{Items: call.Items, Config: call.Config}
	err := f(ctx, &list)
	call.Items, call.Findings = list.Items, list.Findings
	for _, item := range call.Items {
		// The function may have put one node in several places, or keep it for its next run.
		if !item.IsNil() {
			item.SetYNode(yaml.CopyYNode(item.YNode()))
		}
	}
	return err
}

func imageOf(fn regraft.Function) fnimage.Image { return fnimage.Parse(fn.Image).WithTag(fn.Tag) }

// canonicalImage gives a function of the public catalog the same name under either registry.
func canonicalImage(image fnimage.Image) fnimage.Image {
	image.Repository = image.Function()
	return image
}
