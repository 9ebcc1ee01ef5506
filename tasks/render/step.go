package render

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/tasks/render/internal/builtin"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// step is one function of a pipeline, with the package that the function runs on.
type step struct {
	regraft.Function
	// dir is that package's directory. kptfile is the file that lists the step, or "" for an extra step.
	dir, kptfile string
	validator    bool
	// images holds the canonical name of the step's image, and of each image that it is a mirrored copy of.
	images []fnimage.Image
	run    runner
}

func newStep(fn regraft.Function, dir string, mirrors []regraft.Mirror) *step {
	s := &step{Function: fn, dir: dir}
	if fn.Image != "" {
		for _, image := range imageOf(fn).Originals(mirrors) {
			s.images = append(s.images, canonicalImage(image))
		}
	}
	return s
}

func (s *step) program() string {
	if s.Image == "" {
		return redact.URL(s.Exec)
	}
	return imageOf(s.Function).String()
}

func (s *step) name() string { return cmp.Or(s.Name, s.program()) }

func (s *step) failure(err error, findings []regraft.Finding) error {
	return &regraft.FunctionError{
		Kptfile: s.kptfile, Step: s.name(), Image: s.program(), Validator: s.validator, Findings: findings, Err: err,
	}
}

// equals reports whether both steps run one function in the same way, wherever their configuration is kept.
func (s *step) equals(other *step, pkg *regraft.Package) bool {
	sameImage := slices.ContainsFunc(s.images, func(image fnimage.Image) bool { return slices.Contains(other.images, image) })
	if s.Exec != other.Exec || s.Exec == "" && !sameImage || s.When != other.When ||
		!slices.EqualFunc(s.Selectors, other.Selectors, sameSelector) || !slices.EqualFunc(s.Exclude, other.Exclude, sameSelector) {
		return false
	}
	a, errA := s.storedConfig(pkg)
	b, errB := other.storedConfig(pkg)
	if errA != nil || errB != nil || a == nil || b == nil {
		return errA == nil && errB == nil && a == b
	}
	return sameConfig(a, b)
}

func sameSelector(a, b regraft.ResourceSelector) bool {
	return a.APIVersion == b.APIVersion && a.Kind == b.Kind && a.Name == b.Name && a.Namespace == b.Namespace &&
		maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

// selectsResource reports whether a resource is part of the step's input.
func (s *step) selectsResource(r *resource) bool {
	if !isWithin(r.dir, s.dir) || r.hidden && s.kptfile != "" {
		return false
	}
	selects := func(selector regraft.ResourceSelector) bool { return matchesSelector(selector, r.node) }
	excludes := func(selector regraft.ResourceSelector) bool {
		return !sameSelector(selector, regraft.ResourceSelector{}) && selects(selector)
	}
	return (len(s.Selectors) == 0 || slices.ContainsFunc(s.Selectors, selects)) && !slices.ContainsFunc(s.Exclude, excludes)
}

func matchesSelector(selector regraft.ResourceSelector, node *yaml.Node) bool {
	return krm.Selects(selector, func(keys ...string) (string, bool) {
		return tree.Text(node, keys...), tree.Field(node, keys...) != nil
	})
}

// runStep runs one step, and applies a mutator's output to the workspace.
func (w *workspace) runStep(ctx context.Context, s *step) error {
	config, err := w.config(s)
	if err != nil {
		return s.failure(err, nil)
	}
	input := slices.DeleteFunc(slices.Clone(w.resources), func(r *resource) bool { return !s.selectsResource(r) })
	given, err := newFunctionInput(input)
	if err != nil {
		return s.failure(err, nil)
	}
	if s.When != "" {
		holds, err := evaluateWhen(ctx, s.When, given.copies)
		if err != nil {
			return s.failure(err, nil)
		}
		if !holds {
			return nil
		}
	}
	call := &builtin.Call{Items: given.items(), Setters: w.setters}
	if config != nil {
		call.Config = yaml.NewRNode(yaml.CopyYNode(config))
	}
	err = s.run(ctx, call)
	if err == nil && !s.validator {
		err = w.applyOutput(s, given, call)
	}
	findings := s.locateFindings(call.Findings, input)
	if err != nil {
		return s.failure(err, findings)
	}
	w.findings = append(w.findings, findings...)
	return nil
}

// locateFindings names the step in each finding, and makes the finding's file relative to the root package.
func (s *step) locateFindings(findings []regraft.Finding, input []*resource) []regraft.Finding {
	if len(findings) == 0 {
		return nil
	}
	files := make(map[regraft.Location]string, 2*len(input))
	for _, r := range input {
		id := tree.Identify(r.node)
		if id.Kind != "" {
			files[regraft.Location{Resource: id}] = r.file()
		}
		files[regraft.Location{Resource: id, File: r.path}] = r.file()
	}
	findings = slices.Clone(findings)
	for i := range findings {
		finding := &findings[i]
		finding.Step = cmp.Or(finding.Step, s.name())
		if file, ok := files[regraft.Location{Resource: finding.Resource, File: finding.File}]; ok {
			finding.File = file
		} else if finding.File != "" {
			finding.File = path.Join(s.dir, finding.File)
		}
	}
	return findings
}
