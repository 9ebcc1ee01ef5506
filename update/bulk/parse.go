package bulk

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/update"
)

// document is a BulkPackageUpgrade as people write it.
type document struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name        string            `yaml:"name"`
		Namespace   string            `yaml:"namespace"`
		Labels      map[string]string `yaml:"labels"`
		Annotations map[string]string `yaml:"annotations"`
	} `yaml:"metadata"`
	Spec Spec `yaml:"spec"`
}

// Parse reads a BulkPackageUpgrade document, in YAML or JSON, and validates it. An unknown field is
// an error. The path only names the document in errors.
func Parse(path string, content []byte) (Upgrade, error) {
	var doc document
	unreadable := yamldoc.Decode(path, string(content), &doc)
	upgrade := Upgrade{Name: doc.Metadata.Name, Spec: doc.Spec}
	var err error
	switch isUpgrade := doc.APIVersion == APIVersion && doc.Kind == Kind; {
	case unreadable != nil && (isUpgrade || doc.Kind == ""):
		return Upgrade{}, unreadable
	case isUpgrade:
		err = upgrade.validate()
	default:
		err = fmt.Errorf("an upgrade needs apiVersion: %s and kind: %s, not %q and %q", APIVersion, Kind, doc.APIVersion, doc.Kind)
	}
	if err != nil {
		return Upgrade{}, &regraft.FileError{Path: path, Err: err}
	}
	return upgrade, nil
}

func (u Upgrade) validate() error {
	var f validationErrors
	f.require(len(validation.IsDNS1123Subdomain(u.Name)) == 0, "metadata.name",
		`is %q; name the upgrade in lower-case letters, digits, "-" and ".", such as app-v2`, u.Name)
	return errors.Join(append(f, u.Spec.Validate())...)
}

// validationErrors collects what is wrong with a document, so that one run tells all.
type validationErrors []error

func (f *validationErrors) require(ok bool, field, format string, args ...any) {
	if !ok {
		*f = append(*f, fmt.Errorf("%s %s", field, fmt.Sprintf(format, args...)))
	}
}

func (f *validationErrors) add(field string, err error) {
	if err != nil {
		*f = append(*f, fmt.Errorf("%s: %w", field, err))
	}
}

func exactlyOne(set ...bool) bool {
	first := slices.Index(set, true)
	return first >= 0 && !slices.Contains(set[first+1:], true)
}

// Validate returns every fault of the spec, each with the path of its field.
func (s Spec) Validate() error {
	var f validationErrors
	s.validateTargets(&f)
	if s.Strategy != "" {
		_, err := update.StrategyNamed(s.Strategy)
		f.add("spec.strategy", err)
	}
	f.require(s.OnConflict == "" || policies[s.OnConflict] != nil, "spec.onConflict", "is %q; write local, upstream or fail", s.OnConflict)
	f.require(s.OnFinding == "" || s.OnFinding == "warn" || s.holdsOnFinding(), "spec.onFinding", "is %q; write warn or hold", s.OnFinding)
	f.require(s.Approval == "" || s.Approval == Manual || s.Approval == Automatic, "spec.approval", "is %q; write Manual or Automatic", s.Approval)
	f.require(s.FailureBudget == nil || *s.FailureBudget >= 0, "spec.failureBudget", "is negative; leave it out for no limit")
	for i, mirror := range s.Mirrors {
		f.add(fmt.Sprintf("spec.mirrors[%d]", i), mirror.Validate())
	}
	s.validateVersions(&f)
	s.validateDecisions(&f)
	s.validateWaves(&f)
	return errors.Join(f...)
}

func (s Spec) validateTargets(f *validationErrors) {
	targets := s.TargetPackages
	f.require(exactlyOne(len(targets.List) > 0, targets.Selector != nil, targets.ParentPackage != ""),
		"spec.targetPackages", "needs exactly one of list, selector and parentPackage")
	f.require(!targets.Descendants || targets.ParentPackage != "", "spec.targetPackages.descendants", "goes with parentPackage")
	f.require(!slices.Contains(targets.List, ""), "spec.targetPackages.list", "has an empty name")
	_, err := targets.Selector.compile()
	f.add("spec.targetPackages.selector", err)
	if isRef(targets.ParentPackage) {
		_, err := regraft.ParseRef(targets.ParentPackage)
		f.add("spec.targetPackages.parentPackage", err)
	}

	f.require(exactlyOne(s.TargetVersion != "" || len(s.Versions) > 0, s.TargetFunction != nil),
		"spec", "needs exactly one of targetVersion and targetFunction; versions may stand beside targetVersion, or in its place")
	if s.TargetUpstream != "" {
		ref, err := regraft.ParseRef(s.TargetUpstream)
		f.add("spec.targetUpstream", err)
		f.require(ref.Version == "", "spec.targetUpstream", "has a version; put that in targetVersion")
	}
	if function := s.TargetFunction; function != nil {
		f.require(function.Image != "" && function.Version != "", "spec.targetFunction", "needs an image and a version")
		f.require(s.TargetUpstream == "" && s.Strategy == "", "spec.targetFunction", "goes with neither targetUpstream nor strategy")
	}
}

func (s Spec) validateVersions(f *validationErrors) {
	for i, entry := range s.Versions {
		field := fmt.Sprintf("spec.versions[%d]", i)
		f.require(exactlyOne(len(entry.Packages) > 0, entry.Selector != nil), field, "needs exactly one of packages and selector")
		f.require(!slices.Contains(entry.Packages, ""), field+".packages", "has an empty name")
		f.require(entry.Version != "", field+".version", "is missing; write a release, a constraint or latest")
		_, err := entry.Selector.compile()
		f.add(field+".selector", err)
	}
}

func (s Spec) validateDecisions(f *validationErrors) {
	sides := map[[2]string]regraft.Side{}
	for i, decision := range s.Decisions {
		field := fmt.Sprintf("spec.decisions[%d]", i)
		f.require(decision.ID != "", field+".id", "is missing; a plan shows the id of each conflict")
		f.require(decision.Keep == regraft.Local || decision.Keep == regraft.Upstream, field+".keep", "is %q; write local or upstream", decision.Keep)
		f.require(!slices.Contains(decision.Packages, ""), field+".packages", "has an empty name")
		f.require(decision.Packages == nil || len(decision.Packages) > 0, field+".packages", "is empty; leave it out to decide for all")
		for _, scope := range decision.scopes() {
			earlier, seen := sides[[2]string{decision.ID, scope}]
			f.require(!seen || earlier == decision.Keep, field, "contradicts an earlier decision on %s; remove one", decision.ID)
			sides[[2]string{decision.ID, scope}] = decision.Keep
		}
	}
}

func (s Spec) validateWaves(f *validationErrors) {
	taken := map[string]bool{"": true, lastWave: true}
	for i, wave := range s.Waves {
		field := fmt.Sprintf("spec.waves[%d]", i)
		f.require(!taken[wave.Name], field+".name", "is %q; give each wave a name of its own, other than %q", wave.Name, lastWave)
		taken[wave.Name] = true
		f.require(exactlyOne(len(wave.Packages) > 0, wave.Selector != nil, wave.Percent != 0), field, "needs exactly one of packages, selector and percent")
		f.require(wave.Percent >= 0 && wave.Percent <= 100, field+".percent", "is %d; write a number from 1 to 100", wave.Percent)
		_, err := wave.Selector.compile()
		f.add(field+".selector", err)
		_, err = wave.soakTime()
		f.add(field+".soak", err)
		for j, gate := range wave.Gates {
			gate.validate(f, fmt.Sprintf("%s.gates[%d]", field, j))
		}
	}
}

var apiVersion = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*$`)

func (g ConditionGate) validate(f *validationErrors, field string) {
	f.require(g.APIVersion != "" && g.Kind != "" && g.Condition != "", field, "needs an apiVersion, a kind and a condition")
	f.require(g.APIVersion == "" || apiVersion.MatchString(g.APIVersion), field+".apiVersion", "is %q; write GROUP/VERSION", g.APIVersion)
	f.require(g.Status == "" || g.Status == "True" || g.Status == "False", field+".status", `is %q; write "True" or "False"`, g.Status)
	f.require(g.Namespace == "" || len(validation.IsDNS1123Label(g.Namespace)) == 0, field+".namespace", "is %q, which is no namespace", g.Namespace)
	_, err := g.Selector.compile()
	f.add(field+".selector", err)
}

var operators = map[string]selection.Operator{
	"In": selection.In, "NotIn": selection.NotIn, "Exists": selection.Exists, "DoesNotExist": selection.DoesNotExist,
}

func (s *LabelSelector) compile() (labels.Selector, error) {
	if s == nil {
		return labels.Nothing(), nil
	}
	compiled, err := labels.ValidatedSelectorFromSet(s.MatchLabels)
	if err != nil {
		return nil, err
	}
	for _, term := range s.MatchExpressions {
		operator, known := operators[term.Operator]
		if !known {
			return nil, fmt.Errorf("the operator %q is none of %s", term.Operator, strings.Join(slices.Sorted(maps.Keys(operators)), ", "))
		}
		requirement, err := labels.NewRequirement(term.Key, operator, term.Values)
		if err != nil {
			return nil, err
		}
		compiled = compiled.Add(*requirement)
	}
	return compiled, nil
}
