package guardrail

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
)

// ExportOptions shape an admission policy.
type ExportOptions struct {
	// Name is that of the policy and its binding. Empty means regraft-guardrails.
	Name string
	// NamespaceLabels limits the policy to the namespaces that have these labels, and to what is in them.
	// Empty means all namespaces, and the resources that belong to none.
	NamespaceLabels map[string]string
}

// AdmissionPolicy is what a cluster can enforce of some [Settings].
type AdmissionPolicy struct {
	// Manifest holds a ValidatingAdmissionPolicy and its binding as YAML. It is empty if no rule can be exported.
	Manifest string
	// Omitted lists the guardrails that it leaves out.
	Omitted []Omission
}

// Omission is a guardrail that a cluster cannot enforce, and why.
type Omission struct {
	Rule, Reason string
}

// Export turns the rules about one resource into a policy that denies what they refuse, or in
// warn-only mode warns of it. The policy spares what Kubernetes itself makes, since no package holds that;
// but a rule that selects the kind Pod also holds for the Pods that a controller creates from a template.
func (s *Settings) Export(opts ExportOptions) (*AdmissionPolicy, error) {
	if s == nil {
		return nil, errors.New("there are no settings to export; write them in " + SettingsPath)
	}
	exported := &AdmissionPolicy{}
	omit := func(rule, reason string) { exported.Omitted = append(exported.Omitted, Omission{rule, reason}) }
	if len(s.descendsFrom) > 0 {
		omit(descentRule, "a cluster does not know a resource's blueprint")
	}
	for _, function := range slices.Concat(s.Mutators, s.Validators) {
		omit(stepName(function), "a cluster does not run functions")
	}
	var validations []validation
	for _, rule := range s.rules {
		if rule.isAboutPackage() {
			omit(rule.Name, "a cluster admits one resource at a time")
			continue
		}
		validations = append(validations, validation{rule.guardedExpression(), fmt.Sprintf("%s (rule %s)", rule.Message, oneLine(rule.Name))})
	}
	if len(validations) == 0 {
		return exported, nil
	}

	name, action := cmp.Or(opts.Name, "regraft-guardrails"), "Deny"
	if s.warnOnly {
		action = "Warn"
	}
	policy := manifest[policySpec]{APIVersion: admissionVersion, Kind: "ValidatingAdmissionPolicy", Metadata: objectName{name}, Spec: policySpec{
		FailurePolicy:    "Fail",
		MatchConstraints: matchResources{ResourceRules: resourceRules(len(opts.NamespaceLabels) > 0)},
		Variables:        []variable{{"madeByKubernetes", madeByKubernetes}},
		Validations:      validations,
	}}
	binding := manifest[bindingSpec]{APIVersion: admissionVersion, Kind: "ValidatingAdmissionPolicyBinding", Metadata: objectName{name}, Spec: bindingSpec{
		PolicyName:        name,
		ValidationActions: []string{action},
		MatchResources:    matchResources{NamespaceSelector: labelSelector{opts.NamespaceLabels}},
	}}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(policy), encoder.Encode(binding), encoder.Close()); err != nil {
		return nil, err
	}
	exported.Manifest = text.String()
	return exported, nil
}

// resourceRules matches every resource, or only namespaces and their content: a binding's namespace
// selector lets every other cluster-wide resource through to the policy.
func resourceRules(onlyNamespaces bool) []resourceRule {
	all, writes := []string{"*"}, []string{"CREATE", "UPDATE"}
	if !onlyNamespaces {
		return []resourceRule{{all, all, all, writes, ""}}
	}
	return []resourceRule{{all, all, all, writes, "Namespaced"}, {[]string{""}, all, []string{"namespaces"}, writes, ""}}
}

// madeByKubernetes is true of a request by the control plane or a node, and of events. Distributions
// run the controllers under other names too, so the two objects that every namespace gets go by name.
const madeByKubernetes = `request.userInfo.username in ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"] ||
request.userInfo.username.startsWith("system:node:") ||
request.userInfo.username.matches("^system:serviceaccount:kube-system:(" +
  ".*-(controller|garbage-collector|cleaner)|root-ca-cert-publisher|persistent-volume-binder|bootstrap-signer)$") ||
request.kind.kind == "Event" && request.kind.group in ["", "events.k8s.io"] ||
request.operation == "CREATE" && request.kind.group == "" &&
  request.kind.kind + "/" + object.metadata.?name.orValue("") in ["ServiceAccount/default", "ConfigMap/kube-root-ca.crt"]`

// guardedExpression is true of whatever the rule does not select. Selecting by kind is done here
// since a policy's own constraints name resources by their plurals, which only a cluster knows.
func (r rule) guardedExpression() string {
	terms := []string{"variables.madeByKubernetes"}
	if slices.ContainsFunc(r.Selectors, func(s regraft.ResourceSelector) bool { return s.Kind == "Pod" }) {
		// Otherwise a Deployment would be a way past the rule.
		terms[0] += ` && !(request.kind.kind == "Pod" && request.operation == "CREATE")`
	}
	if len(r.Selectors) > 0 {
		terms = append(terms, "!("+anySelector(r.Selectors)+")")
	}
	if len(r.Exclude) > 0 {
		terms = append(terms, anySelector(r.Exclude))
	}
	// The parenthesis closes on a line of its own, in case the expression ends in a comment.
	return strings.Join(append(terms, "(\n"+strings.TrimSpace(r.Expression)+"\n) == true"), " || ")
}

func anySelector(selectors []regraft.ResourceSelector) string {
	var alternatives []string
	for _, selector := range selectors {
		var terms []string
		for _, field := range [][2]string{
			{"apiVersion", selector.APIVersion}, {"kind", selector.Kind},
			{"metadata.?name.orValue('')", selector.Name}, {"metadata.?namespace.orValue('')", selector.Namespace},
		} {
			if field[1] != "" {
				terms = append(terms, "object."+field[0]+" == "+strconv.Quote(field[1]))
			}
		}
		terms = slices.Concat(terms, hasEntries("labels", selector.Labels), hasEntries("annotations", selector.Annotations))
		alternatives = append(alternatives, cmp.Or(strings.Join(terms, " && "), "true"))
	}
	return strings.Join(alternatives, " || ")
}

func hasEntries(field string, entries map[string]string) []string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		terms = append(terms, fmt.Sprintf("object.metadata.?%s[?%q] == optional.of(%q)", field, key, entries[key]))
	}
	return terms
}

const admissionVersion = "admissionregistration.k8s.io/v1"

// These repeat a little of k8s.io/api, which would lengthen the start of every program that links it.
type (
	manifest[Spec any] struct {
		APIVersion string     `yaml:"apiVersion"`
		Kind       string     `yaml:"kind"`
		Metadata   objectName `yaml:"metadata"`
		Spec       Spec       `yaml:"spec"`
	}
	objectName struct {
		Name string `yaml:"name"`
	}
	policySpec struct {
		FailurePolicy    string         `yaml:"failurePolicy"`
		MatchConstraints matchResources `yaml:"matchConstraints"`
		Variables        []variable     `yaml:"variables"`
		Validations      []validation   `yaml:"validations"`
	}
	bindingSpec struct {
		PolicyName        string         `yaml:"policyName"`
		ValidationActions []string       `yaml:"validationActions,flow"`
		MatchResources    matchResources `yaml:"matchResources,omitempty"`
	}
	matchResources struct {
		NamespaceSelector labelSelector  `yaml:"namespaceSelector,omitempty"`
		ResourceRules     []resourceRule `yaml:"resourceRules,omitempty"`
	}
	labelSelector struct {
		MatchLabels map[string]string `yaml:"matchLabels,omitempty"`
	}
	resourceRule struct {
		APIGroups   []string `yaml:"apiGroups,flow"`
		APIVersions []string `yaml:"apiVersions,flow"`
		Resources   []string `yaml:"resources,flow"`
		Operations  []string `yaml:"operations,flow"`
		Scope       string   `yaml:"scope,omitempty"`
	}
	variable struct {
		Name       string `yaml:"name"`
		Expression string `yaml:"expression"`
	}
	validation struct {
		Expression string `yaml:"expression"`
		Message    string `yaml:"message"`
	}
)
