package guardrail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/internal/kubecel"
)

// The cost of one evaluation is limited: for a resource as Kubernetes does, and ten times that for a package.
const (
	resourceCostLimit = kubecel.CostLimit
	packageCostLimit  = 10 * resourceCostLimit
)

type ruleDocument struct {
	Name       string                     `yaml:"name"`
	Scope      string                     `yaml:"scope"`
	Selectors  []regraft.ResourceSelector `yaml:"selectors"`
	Exclude    []regraft.ResourceSelector `yaml:"exclude"`
	Expression string                     `yaml:"expression"`
	Message    string                     `yaml:"message"`
}

// rule is a CEL expression that must be true: of each selected resource, or of all of them together.
type rule struct {
	ruleDocument
	program cel.Program
}

func (d ruleDocument) isAboutPackage() bool { return d.Scope == "package" }

// baseEnvironment allows no more than an API server does, so that what compiles here can be exported.
var baseEnvironment = sync.OnceValues(func() (*cel.Env, error) { return kubecel.NewEnv() })

func compileRules(docs []ruleDocument) ([]rule, error) {
	var rules []rule
	names := map[string]bool{}
	for i, doc := range docs {
		if doc.Name == "" || names[doc.Name] {
			return nil, fmt.Errorf("rules[%d]: give each rule a name of its own", i)
		}
		names[doc.Name] = true
		program, err := doc.compile()
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", doc.Name, err)
		}
		doc.Message = oneLine(cmp.Or(doc.Message, "must satisfy "+doc.Expression))
		doc.Exclude = slices.DeleteFunc(doc.Exclude, isEmptySelector) // as in a Kptfile, it excludes nothing
		rules = append(rules, rule{doc, program})
	}
	return rules, nil
}

func (d ruleDocument) compile() (cel.Program, error) {
	variable, costLimit := cel.Variable("object", cel.DynType), uint64(resourceCostLimit)
	switch {
	case d.isAboutPackage():
		variable, costLimit = cel.Variable("resources", cel.ListType(cel.DynType)), packageCostLimit
	case d.Scope != "" && d.Scope != "resource":
		return nil, fmt.Errorf("scope is %q; write resource or package", d.Scope)
	}
	if strings.TrimSpace(d.Expression) == "" {
		return nil, errors.New("it has no expression; write one in CEL")
	}
	env, err := baseEnvironment()
	if err != nil {
		return nil, err
	}
	if env, err = env.Extend(variable); err != nil {
		return nil, err
	}
	program, err := kubecel.CompileCondition(env, d.Expression, costLimit)
	if err != nil {
		return nil, fmt.Errorf("%w\na rule sees object, or with scope: package the list resources", err)
	}
	return program, nil
}

// check returns the rule's violations, without MandatedBy.
func (r rule) check(ctx context.Context, all []resource) []regraft.Violation {
	if r.isAboutPackage() {
		return r.checkPackage(ctx, all)
	}
	var violations []regraft.Violation
	for _, res := range all {
		if !r.selects(res) || r.ignoresLocalConfig(res) {
			continue
		}
		if fault := r.evaluate(ctx, "object", res.object, res.Resource.Kind == "Secret"); fault != "" {
			violations = append(violations, regraft.Violation{Rule: r.Name, Message: fault, Location: res.Location})
		}
	}
	return violations
}

// checkPackage evaluates the rule with and without hidden and local resources, since only some tools deploy those.
func (r rule) checkPackage(ctx context.Context, all []resource) []regraft.Violation {
	var selected, visible []map[string]any
	var secret bool
	for _, res := range all {
		if r.selects(res) && !r.ignoresLocalConfig(res) {
			selected, secret = append(selected, res.object), secret || res.Resource.Kind == "Secret"
			if !res.hidden && !res.isLocalConfig() {
				visible = append(visible, res.object)
			}
		}
	}
	fault := r.evaluate(ctx, "resources", selected, secret)
	if fault == "" && len(visible) < len(selected) {
		if fault = r.evaluate(ctx, "resources", visible, secret); fault != "" {
			fault += notDeployed
		}
	}
	if fault == "" {
		return nil
	}
	return []regraft.Violation{{Rule: r.Name, Message: fault, Location: wholePackage}}
}

// evaluate returns what is wrong, or "". As in a cluster, an evaluation error counts as a violation.
func (r rule) evaluate(ctx context.Context, variable string, value any, secret bool) string {
	result, _, err := r.program.ContextEval(ctx, map[string]any{variable: value})
	switch {
	case err != nil && secret:
		return r.Message + "; the rule could not be evaluated"
	case err != nil:
		return fmt.Sprintf("%s; the rule could not be evaluated: %v", r.Message, err)
	case result.Value() == true:
		return ""
	case result.Value() != false:
		return fmt.Sprintf("%s; the rule gave %s, not true or false", r.Message, result.Type().TypeName())
	}
	return r.Message
}

func (r rule) selects(res resource) bool {
	return (len(r.Selectors) == 0 || slices.ContainsFunc(r.Selectors, res.matches)) && !slices.ContainsFunc(r.Exclude, res.matches)
}

// ignoresLocalConfig reports whether res is local configuration that the rule is not about. On a kind that
// is meant for a cluster, or that the rule names, the annotation must not be a way past the rule.
func (r rule) ignoresLocalConfig(res resource) bool {
	namesKind := func(s regraft.ResourceSelector) bool { return s.Kind == res.Resource.Kind && s.Kind != "ConfigMap" }
	return res.isLocalConfig() && !isClusterKind(res.Resource) && !slices.ContainsFunc(r.Selectors, namesKind)
}

func isEmptySelector(s regraft.ResourceSelector) bool {
	return s.APIVersion+s.Kind+s.Name+s.Namespace == "" && len(s.Labels)+len(s.Annotations) == 0
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
