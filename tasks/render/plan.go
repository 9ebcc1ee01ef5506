package render

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/krmignore"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// breadthFirstAnnotation on the root Kptfile makes parents render before their subpackages.
const breadthFirstAnnotation = "kpt.dev/bfs-rendering"

// planSteps returns the steps to run, in order.
func planSteps(req regraft.RenderRequest) ([]*step, error) {
	own, err := ownSteps(req)
	if err != nil {
		return nil, err
	}
	extra, err := stepsOf(req.Extra, ".", "", req.Steps.Mirrors)
	if err != nil {
		return nil, err
	}
	own = slices.DeleteFunc(own, func(s *step) bool {
		return slices.ContainsFunc(extra, func(e *step) bool { return e.validator == s.validator && s.equals(e, req.Package) }) ||
			slices.ContainsFunc(req.Omit, func(fn regraft.Function) bool { return s.equals(newStep(fn, ".", req.Steps.Mirrors), req.Package) })
	})
	steps := slices.Concat(own, extra)
	if len(req.Extra.Mutators) > 0 {
		mutators := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.validator })
		steps = slices.Concat(mutators, slices.DeleteFunc(steps, func(s *step) bool { return !s.validator }))
	}
	return steps, nil
}

func ownSteps(req regraft.RenderRequest) ([]*step, error) {
	if req.SkipMutators && req.SkipValidators {
		return nil, nil
	}
	type pipeline struct {
		dir   string
		steps []*step
	}
	var (
		pipelines []pipeline
		order     = childrenFirst
	)
	for name, file := range req.Package.All() {
		if path.Base(name) != regraft.KptfileName || file.Mode == regraft.Symlink || name == regraft.KptfileName && saysNothingOfRendering(req.Package) {
			continue
		}
		functions, breadthFirst, err := readPipeline(name, file.Content)
		if err != nil {
			return nil, err
		}
		if breadthFirst && name == regraft.KptfileName {
			order = func(a, b string) int {
				return cmp.Or(cmp.Compare(packageDepth(req.Package, a), packageDepth(req.Package, b)), parentsFirst(a, b))
			}
		}
		if req.SkipMutators {
			functions.Mutators = nil
		}
		if req.SkipValidators {
			functions.Validators = nil
		}
		steps, err := stepsOf(functions, path.Dir(name), name, req.Steps.Mirrors)
		if err != nil {
			return nil, err
		}
		pipelines = append(pipelines, pipeline{path.Dir(name), steps})
	}
	slices.SortFunc(pipelines, func(a, b pipeline) int { return order(a.dir, b.dir) })
	var steps []*step
	for _, p := range pipelines {
		steps = append(steps, p.steps...)
	}
	return steps, nil
}

// saysNothingOfRendering spares parsing a root Kptfile again that is sound, and has no pipeline and no order for those below it.
func saysNothingOfRendering(pkg *regraft.Package) bool {
	if file, _ := pkg.File(regraft.KptfileName); krm.MayMention(file.Content, "pipeline") {
		return false
	}
	kptfile, err := pkg.Kptfile()
	return err == nil && len(kptfile.Pipeline.Mutators)+len(kptfile.Pipeline.Validators) == 0 && kptfile.Annotations[breadthFirstAnnotation] == ""
}

// readPipeline is strict about the pipeline alone, where a misspelt key would drop a step in silence.
func readPipeline(name, content string) (pipeline regraft.Pipeline, breadthFirst bool, err error) {
	var kptfile struct {
		Pipeline regraft.Pipeline
		Metadata yaml.Node
		Others   map[string]yaml.Node `yaml:",inline"`
	}
	err = yamldoc.Decode(name, content, &kptfile)
	return kptfile.Pipeline, tree.Text(&kptfile.Metadata, "annotations", breadthFirstAnnotation) == "true", err
}

func stepsOf(pipeline regraft.Pipeline, dir, kptfile string, mirrors []regraft.Mirror) ([]*step, error) {
	var steps []*step
	for i, fn := range slices.Concat(pipeline.Mutators, pipeline.Validators) {
		s := newStep(fn, dir, mirrors)
		s.kptfile, s.validator = kptfile, i >= len(pipeline.Mutators)
		switch {
		case (fn.Image == "") == (fn.Exec == ""):
			return nil, s.failure(errors.New("a step needs either image or exec; give it one of them"), nil)
		case fn.ConfigPath != "" && len(fn.ConfigMap) > 0:
			return nil, s.failure(errors.New("it has both configPath and configMap; remove one"), nil)
		case fn.ConfigRef == nil:
		case fn.ConfigPath != "" || len(fn.ConfigMap) > 0:
			return nil, s.failure(errors.New("it has configRef beside configPath or configMap; keep one"), nil)
		case fn.ConfigRef.Kind == "" || fn.ConfigRef.Name == "":
			return nil, s.failure(errors.New("its configRef needs a kind and a name; give both"), nil)
		}
		steps = append(steps, s)
	}
	return steps, nil
}

// isWithin reports whether dir is parent or lies below it.
func isWithin(dir, parent string) bool {
	return parent == "." || dir == parent || strings.HasPrefix(dir, parent+"/")
}

func parentsFirst(a, b string) int {
	switch {
	case a == b:
		return 0
	case a == ".":
		return -1
	case b == ".":
		return 1
	}
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}

func childrenFirst(a, b string) int {
	if isWithin(a, b) || isWithin(b, a) {
		return parentsFirst(b, a)
	}
	return parentsFirst(a, b)
}

// packageDepth counts the packages that dir's package lies in.
func packageDepth(pkg *regraft.Package, dir string) int {
	depth := 0
	for ; dir != "."; dir = krmignore.Owner(pkg, dir) {
		depth++
	}
	return depth
}
