package replay

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/tasks"
)

// renderImage is what Porch wrote in an eval task that runs the package's pipeline.
const renderImage = "render"

// functions says which mutators to run, and on which directory.
type functions struct {
	dir   string
	own   bool
	extra []regraft.Function
	skip  []string
}

// pipelineOf returns the package's own mutators, as a pin says that they ran.
func pipelineOf(pinned tasks.Pin) functions {
	return functions{dir: ".", own: true, extra: pinned.Mandated, skip: pinned.Skipped}
}

func functionsOf(task tasks.Task) functions {
	if task.Type == tasks.TypeRender {
		return pipelineOf(tasks.Pin{})
	}
	eval := task.Eval
	if eval.Image == renderImage {
		return functions{dir: path.Clean(eval.Subpackage), own: true}
	}
	function := regraft.Function{Image: eval.Image}
	// Porch, too, lets the plain values win.
	if len(eval.ConfigMap) > 0 {
		function.ConfigMap = eval.ConfigMap
	} else if config := string(eval.Config); config != "null" {
		function.Config = config
	}
	if match := eval.Match; match != (tasks.Match{}) {
		function.Selectors = []regraft.ResourceSelector{{APIVersion: match.APIVersion, Kind: match.Kind, Name: match.Name, Namespace: match.Namespace}}
	}
	return functions{dir: path.Clean(eval.Subpackage), extra: []regraft.Function{function}}
}

func (r Runner) render(ctx context.Context, state *regraft.Package, run functions) (*regraft.Package, error) {
	rendered, err := r.renderTraced(ctx, state, run, false)
	if err != nil {
		return nil, err
	}
	return rendered.Package, nil
}

func (r Runner) renderTraced(ctx context.Context, state *regraft.Package, run functions, trace bool) (*regraft.RenderResult, error) {
	if r.Renderer == nil {
		return nil, fmt.Errorf("%w: there is no renderer; turn rendering on", regraft.ErrFunctionUnavailable)
	}
	seen := state.Sub(run.dir)
	if seen.Len() == 0 && run.dir != "." {
		return nil, fmt.Errorf("the package has no directory %q for the function to run in", run.dir)
	}
	rendered, err := r.Renderer.Render(ctx, regraft.RenderRequest{
		Package: seen, Extra: regraft.Pipeline{Mutators: run.extra}, SkipMutators: !run.own, SkipValidators: true, Trace: trace,
		Steps: regraft.StepOptions{Skip: run.skip},
	})
	if err != nil {
		_, isOfFunction := errors.AsType[*regraft.FunctionError](err)
		if !isOfFunction || fnfault.IsCutShort(err) {
			err = asOutage(err)
		}
		return nil, err
	}
	if run.dir == "." {
		return rendered, nil
	}
	whole := new(regraft.RenderResult)
	for _, write := range rendered.Writes {
		write.File = path.Join(run.dir, write.File)
		whole.Writes = append(whole.Writes, write)
	}
	var remove []string
	for name := range seen.All() {
		remove = append(remove, path.Join(run.dir, name))
	}
	put := map[string]regraft.File{}
	for name, file := range rendered.Package.All() {
		put[path.Join(run.dir, name)] = file
	}
	whole.Package, err = state.Edit(put, remove...)
	return whole, err
}
