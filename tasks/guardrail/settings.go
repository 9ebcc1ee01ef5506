package guardrail

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
)

const (
	settingsVersion = "regraft/v1"
	settingsKind    = "Guardrails"
	contextPath     = "package-context.yaml"
)

// taggedExpression finds a negation that YAML would drop, which turns a rule into its opposite.
var taggedExpression = regexp.MustCompile(`(?m)(^[ -]*|[{,] *)expression:\s+![^!]`)

// Settings are the guardrails of a repository. They are immutable.
type Settings struct {
	mandate
	warnOnly     bool
	descendsFrom []regraft.Ref
}

type settingsDocument struct {
	APIVersion   string             `yaml:"apiVersion"`
	Kind         string             `yaml:"kind"`
	Metadata     yaml.Node          `yaml:"metadata"`
	Mode         string             `yaml:"mode"`
	DescendsFrom []string           `yaml:"descendsFrom"`
	Mutators     []functionDocument `yaml:"mutators"`
	Validators   []functionDocument `yaml:"validators"`
	Rules        []ruleDocument     `yaml:"rules"`
}

type functionDocument struct {
	regraft.Function `yaml:",inline"`
	Inline           yaml.Node `yaml:"config"`
}

// Parse reads a Guardrails document and compiles its rules. Errors and violations refer to it by
// name, such as its path or that of its ConfigMap.
func Parse(name, text string) (*Settings, error) {
	if decoded, _, _ := textfile.Decode(text); taggedExpression.MatchString(decoded) {
		line := 1 + strings.Count(decoded[:taggedExpression.FindStringIndex(decoded)[1]], "\n")
		return nil, &regraft.FileError{Path: name, Line: line, Err: errors.New("YAML takes a leading ! for a tag; put the expression in quotes")}
	}
	var doc settingsDocument
	err := yamldoc.Decode(name, text, &doc)
	// A later version may have fields that this one refuses, so the version is the better message.
	if err == nil || doc.APIVersion != "" {
		if doc.APIVersion != settingsVersion || doc.Kind != settingsKind {
			return nil, &regraft.FileError{Path: name, Err: fmt.Errorf(
				"it has apiVersion %q and kind %q; this release reads apiVersion: %s with kind: %s",
				doc.APIVersion, doc.Kind, settingsVersion, settingsKind)}
		}
	}
	if err != nil {
		return nil, err
	}
	settings, err := doc.settings(name)
	if err != nil {
		return nil, &regraft.FileError{Path: name, Err: err}
	}
	return settings, nil
}

func (d *settingsDocument) settings(name string) (*Settings, error) {
	if d.Mode != "" && d.Mode != "enforce" && d.Mode != "warn" {
		return nil, fmt.Errorf("mode is %q; write enforce or warn", d.Mode)
	}
	s := &Settings{mandate: mandate{by: name}, warnOnly: d.Mode == "warn"}
	for _, text := range d.DescendsFrom {
		blueprint, err := regraft.ParseRef(text)
		if err != nil {
			return nil, fmt.Errorf("descendsFrom: %w", err)
		}
		if blueprint.Version != "" {
			return nil, fmt.Errorf("descendsFrom: %s has a version; name the blueprint alone, as REPO.git/DIR", blueprint)
		}
		s.descendsFrom = append(s.descendsFrom, blueprint)
	}
	var err error
	if s.Mutators, err = functions("mutators", d.Mutators); err != nil {
		return nil, err
	}
	if s.Validators, err = functions("validators", d.Validators); err != nil {
		return nil, err
	}
	if s.rules, err = compileRules(d.Rules); err != nil {
		return nil, err
	}
	return s, nil
}

func functions(field string, docs []functionDocument) ([]regraft.Function, error) {
	var list []regraft.Function
	for i, doc := range docs {
		function, err := doc.function()
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", field, i, err)
		}
		list = append(list, function)
	}
	return list, nil
}

func (d functionDocument) function() (regraft.Function, error) {
	function, hasInline := d.Function, !d.Inline.IsZero()
	switch {
	case (d.Image == "") == (d.Exec == ""):
		return function, errors.New("give exactly one of image and exec")
	case isRelative(d.Exec):
		return function, errors.New("a package could replace a program at a relative path; give exec an absolute one")
	case d.ConfigRef != nil:
		return function, errors.New("a package could change what configRef names; write the configuration under config or configMap")
	case d.ConfigPath != "" && d.ConfigPath != contextPath:
		return function, fmt.Errorf("configPath can only be %s, which each package supplies; write other configuration under config or configMap", contextPath)
	case hasInline && d.ConfigMap != nil, d.ConfigPath != "" && (hasInline || d.ConfigMap != nil):
		return function, errors.New("give only one of config, configMap and configPath")
	case !hasInline:
		return function, nil
	case d.Inline.Kind != yaml.MappingNode:
		return function, errors.New("config must be a resource, with apiVersion, kind and metadata")
	}
	config, err := yaml.Marshal(&d.Inline)
	function.Config = string(config)
	return function, err
}

// isRelative reports whether a command's program is found from the working directory.
func isRelative(command string) bool {
	program, _, _ := strings.Cut(strings.TrimLeft(command, `"' `), " ")
	return strings.ContainsAny(program, `/\`) && !path.IsAbs(program) && !filepath.IsAbs(program)
}
