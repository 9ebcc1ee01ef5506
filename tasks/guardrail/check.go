package guardrail

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/krmignore"
	"github.com/regraft/regraft/internal/yamldoc"
)

const notDeployed = " (what .krmignore hides, or is local-config, does not count)"

// checker gathers the violations and findings of one call of Check.
type checker struct {
	renderer   regraft.Renderer
	steps      regraft.StepOptions
	warnOnly   bool
	violations []regraft.Violation
	findings   []regraft.Finding
}

// guardedPackage is a package or subpackage under one mandate.
type guardedPackage struct {
	*checker
	mandate
	dir string
	pkg *regraft.Package
}

// check holds the package, and each subpackage, to the mandates of its directory.
func (c *checker) check(ctx context.Context, req regraft.GuardrailRequest, byDir map[string][]mandate) error {
	if c.renderer == nil {
		return fmt.Errorf("%w: guardrails need a renderer; give one to guardrail.New", regraft.ErrFunctionUnavailable)
	}
	whole := req.Package
	if req.Unrendered {
		rendered, err := c.renderer.Render(ctx, regraft.RenderRequest{
			Package: whole, Extra: regraft.Pipeline{Mutators: pipelineOf(byDir[""]).Mutators}, SkipValidators: true, Steps: c.steps,
		})
		if err != nil {
			return c.errorOrWarning(ctx, fmt.Errorf("guardrails check a rendered copy of the package: %w", err))
		}
		whole = rendered.Package
		for _, step := range rendered.Skipped {
			c.findings = append(c.findings, regraft.Finding{
				Severity: regraft.SeverityWarning, Step: step, Location: wholePackage,
				Message: "skipped on request, so guardrails checked a copy that lacks what this mutator would write",
			})
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		pkg := whole.Sub(dir)
		if pkg.Len() == 0 {
			continue
		}
		scopes := make([]guardedPackage, len(byDir[dir]))
		for i, m := range byDir[dir] {
			scopes[i] = guardedPackage{c, m, dir, pkg}
		}
		checkRules(ctx, scopes)
		if err := checkMutators(ctx, scopes); err != nil {
			return err
		}
		if err := checkValidators(ctx, scopes); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func checkRules(ctx context.Context, scopes []guardedPackage) {
	found, last := collectResources(scopes[0].pkg), scopes[len(scopes)-1]
	for _, file := range found.unreadable {
		last.addViolation("readable", file.Message, file.Location)
	}
	for _, file := range found.templates {
		last.addFinding(file)
	}
	for _, s := range scopes {
		for _, rule := range s.rules {
			for _, v := range rule.check(ctx, found.resources) {
				s.addViolation(v.Rule, v.Message, v.Location)
			}
		}
	}
}

// checkMutators requires that the mandated mutators, run together, change nothing.
func checkMutators(ctx context.Context, scopes []guardedPackage) error {
	var mutators []regraft.Function
	owners := map[string]guardedPackage{}
	for _, s := range scopes {
		mutators = append(mutators, s.Mutators...)
		for _, step := range s.Mutators {
			owners[stepName(step)] = s
		}
	}
	if len(mutators) == 0 {
		return nil
	}
	last := stepName(mutators[len(mutators)-1])
	ownerOf := func(step string) guardedPackage {
		if owner, ok := owners[step]; ok {
			return owner
		}
		return owners[last]
	}
	pkg := scopes[0].pkg
	rendered, err := scopes[0].run(ctx, pkg, regraft.Pipeline{Mutators: mutators})
	if failure, ok := functionRejection(ctx, err); ok {
		ownerOf(failure.Step).reportRejection(failure.Step, failure, "")
		return nil
	}
	if err != nil {
		return scopes[0].errorOrWarning(ctx, err)
	}
	if rendered.Package.Equal(pkg) {
		return nil
	}
	const message = "a mandated mutator would change this; render the package"
	for _, write := range rendered.Writes {
		ownerOf(write.Step).addViolation(write.Step, message, write.Location)
	}
	if len(rendered.Writes) == 0 {
		ownerOf(last).addViolation(last, message, wholePackage)
	}
	return nil
}

// checkValidators runs each mandated validator on all resources, and again on those that kpt would deploy.
func checkValidators(ctx context.Context, scopes []guardedPackage) error {
	if !slices.ContainsFunc(scopes, func(s guardedPackage) bool { return len(s.Validators) > 0 }) {
		return nil
	}
	deployed, err := withoutUndeployed(scopes[0].pkg)
	if err != nil {
		return err
	}
	for _, s := range scopes {
		for _, step := range s.Validators {
			passed, err := s.validate(ctx, step, s.pkg, "")
			if passed && !deployed.Equal(s.pkg) {
				_, err = s.validate(ctx, step, deployed, notDeployed)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s guardedPackage) validate(ctx context.Context, step regraft.Function, pkg *regraft.Package, remark string) (passed bool, err error) {
	if pkg, err = pkg.Edit(s.files); err != nil {
		return false, err
	}
	rendered, err := s.run(ctx, pkg, regraft.Pipeline{Validators: []regraft.Function{step}})
	if failure, ok := functionRejection(ctx, err); ok {
		s.reportRejection(stepName(step), failure, remark)
		return false, nil
	}
	if err != nil {
		return false, s.errorOrWarning(ctx, fmt.Errorf("a validator that %s mandates: %w", s.by, err))
	}
	return !s.reportFindings(stepName(step), rendered.Findings, remark), nil
}

// run runs the given functions and none of the package's own.
func (c *checker) run(ctx context.Context, pkg *regraft.Package, functions regraft.Pipeline) (*regraft.RenderResult, error) {
	return c.renderer.Render(ctx, regraft.RenderRequest{
		Package: pkg, Extra: functions, SkipMutators: true, SkipValidators: true, Trace: true, Steps: c.steps,
	})
}

// functionRejection returns the error of a function that ran and failed, but not of one that could not run, or was cut short.
func functionRejection(ctx context.Context, err error) (*regraft.FunctionError, bool) {
	failure, ok := errors.AsType[*regraft.FunctionError](err)
	return failure, ok && ctx.Err() == nil && !errors.Is(err, regraft.ErrFunctionUnavailable) && !fnfault.IsCutShort(err)
}

func (s guardedPackage) reportRejection(step string, failure *regraft.FunctionError, remark string) {
	if !s.reportFindings(step, failure.Findings, remark) {
		s.addViolation(step, fmt.Sprint(failure.Err)+remark, wholePackage)
	}
}

// reportFindings makes violations of a function's errors, even if it exited with 0, and says whether there were any.
func (s guardedPackage) reportFindings(step string, findings []regraft.Finding, remark string) (violated bool) {
	for _, finding := range findings {
		if finding.Severity == regraft.SeverityError {
			s.addViolation(step, finding.Message+remark, finding.Location)
			violated = true
		} else {
			s.addFinding(finding)
		}
	}
	return violated
}

func (s guardedPackage) addViolation(rule, message string, at regraft.Location) {
	if at.File == "" {
		at.File = wholePackage.File
	}
	at.File = path.Join(s.dir, at.File)
	s.violations = append(s.violations, regraft.Violation{Rule: rule, MandatedBy: s.by, Message: message, Location: at})
}

func (s guardedPackage) addFinding(finding regraft.Finding) {
	if finding.File != "" {
		finding.File = path.Join(s.dir, finding.File)
	}
	s.findings = append(s.findings, finding)
}

// errorOrWarning returns err, or in warn-only mode makes a warning of it.
func (c *checker) errorOrWarning(ctx context.Context, err error) error {
	if !c.warnOnly || ctx.Err() != nil {
		return err
	}
	c.findings = append(c.findings, regraft.Finding{Severity: regraft.SeverityWarning, Message: err.Error(), Location: wholePackage})
	return nil
}

func (c *checker) result() ([]regraft.Finding, error) {
	violations := distinct(c.violations)
	if len(violations) > 0 && !c.warnOnly {
		return nil, &regraft.ViolationError{Violations: violations}
	}
	for _, v := range violations {
		c.findings = append(c.findings, regraft.Finding{
			Severity: regraft.SeverityWarning, Step: v.Rule, Location: v.Location,
			Message: fmt.Sprintf("%s (mandated by %s)", v.Message, v.MandatedBy),
		})
	}
	return distinct(c.findings), nil
}

func distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(list, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// withoutUndeployed leaves out hidden files, and resources of Kubernetes' own kinds that are marked
// local-config. Other local configuration stays, since validators may need it.
func withoutUndeployed(pkg *regraft.Package) (*regraft.Package, error) {
	hidden := krmignore.Hidden(pkg)
	put := map[string]regraft.File{}
	var remove []string
	for name, file := range pkg.All() {
		switch {
		case !isManifest(name):
		case hidden(name):
			remove = append(remove, name)
		case krm.MayMention(file.Content, "local-config"):
			parsed, err := yamldoc.Parse(name, file.Content)
			if err != nil {
				continue // collectResources reports the file
			}
			if file.Content, err = parsed.WithDocs(slices.DeleteFunc(slices.Clone(parsed.Docs), isLocalClusterResource)).Print(); err != nil {
				return nil, err
			}
			put[name] = file
		}
	}
	return pkg.Edit(put, remove...)
}

func isLocalClusterResource(doc *yamldoc.Doc) bool {
	id, _ := krm.ID(doc.Root)
	value := doc.Root.Text("metadata", "annotations", localConfigAnnotation)
	return value != "" && value != "false" && isClusterKind(id)
}
