package guardrail

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Annotation is the key in a blueprint's Kptfile that names what it mandates, separated by commas:
// steps of its pipeline, files of kind Guardrails, and other files that its validators read.
const Annotation = "regraft/mandated"

// mandate is what one blueprint or repository requires.
type mandate struct {
	by string
	regraft.Pipeline
	rules []rule
	// files take the place of a downstream's copies while validators run.
	files map[string]regraft.File
}

// blueprint is one package in a line of descent.
type blueprint struct {
	lock    regraft.Lock
	dir     string // of a subpackage, in what lock names
	content *regraft.Package
	kptfile *regraft.Kptfile
}

func (b blueprint) String() string {
	ref := b.lock.Ref
	ref.Directory = path.Join(ref.Directory, b.dir)
	return ref.String()
}

func (b blueprint) entries() []string {
	var entries []string
	for entry := range strings.SplitSeq(b.kptfile.Annotations[Annotation], ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// mandates returns what a line of blueprints requires, nearest first. A clone carries its
// blueprint's annotation along, so what is inherited counts once, in the name of who began it.
func mandates(ancestors []blueprint) ([]mandate, error) {
	var list []mandate
	inherited := inheritedMandates{entries: map[string]bool{}}
	for _, b := range slices.Backward(ancestors) {
		if len(b.entries()) == 0 {
			continue
		}
		m, err := b.mandate(inherited.entries)
		if err != nil {
			return nil, fmt.Errorf("guardrails of the blueprint %s: %w", b, err)
		}
		list = append(list, inherited.add(b, m))
	}
	slices.Reverse(list)
	return list, nil
}

type inheritedMandates struct {
	entries map[string]bool
	steps   []regraft.Function
	rules   []ruleDocument
}

// add returns what is new in m.
func (i *inheritedMandates) add(b blueprint, m mandate) mandate {
	knownStep := func(step regraft.Function) bool { return containsEqual(i.steps, withoutConfigMetadata(step)) }
	m.Mutators = slices.DeleteFunc(m.Mutators, knownStep)
	m.Validators = slices.DeleteFunc(m.Validators, knownStep)
	m.rules = slices.DeleteFunc(m.rules, func(r rule) bool { return containsEqual(i.rules, r.ruleDocument) })
	for _, step := range slices.Concat(m.Mutators, m.Validators) {
		i.steps = append(i.steps, withoutConfigMetadata(step))
	}
	for _, r := range m.rules {
		i.rules = append(i.rules, r.ruleDocument)
	}
	for _, entry := range b.entries() {
		i.entries[entry] = true
	}
	return m
}

// withoutConfigMetadata leaves out the marks and labels that cloning and rendering put on a step's configuration.
func withoutConfigMetadata(step regraft.Function) regraft.Function {
	if file, err := yamldoc.Parse("config.yaml", step.Config); err == nil {
		for _, doc := range file.Docs {
			if object, ok := new(objectReader).value(doc.Root.YAML()).(map[string]any); ok {
				delete(object, "metadata")
				step.Config = fmt.Sprintf("%#v", object)
			}
		}
	}
	return step
}

func containsEqual[T any](list []T, want T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return reflect.DeepEqual(item, want) })
}

// mandate reads what the annotation names. What is missing is an error, unless an ancestor supplies it.
func (b blueprint) mandate(inherited map[string]bool) (mandate, error) {
	m := mandate{by: b.String(), files: map[string]regraft.File{}}
	entries, own := b.entries(), b.kptfile.Pipeline
	var err error
	if m.Mutators, err = b.namedSteps(own.Mutators, inherited); err != nil {
		return m, err
	}
	if m.Validators, err = b.namedSteps(own.Validators, inherited); err != nil {
		return m, err
	}
	for _, entry := range entries {
		if slices.ContainsFunc(slices.Concat(own.Mutators, own.Validators), func(step regraft.Function) bool { return entryNamesStep(entry, step) }) {
			continue
		}
		if err := b.addFile(&m, path.Clean(entry)); err != nil && !inherited[entry] {
			return m, err
		}
	}
	return m, nil
}

func entryNamesStep(entry string, step regraft.Function) bool {
	return entry == step.Name || step.Name == "" && step.Image != "" && entry == path.Base(fnimage.Parse(step.Image).Repository)
}

func (b blueprint) namedSteps(steps []regraft.Function, inherited map[string]bool) ([]regraft.Function, error) {
	var named []regraft.Function
	entries := b.entries()
	for _, step := range steps {
		at := slices.IndexFunc(entries, func(entry string) bool { return entryNamesStep(entry, step) })
		if at < 0 {
			continue
		}
		switch step, err := b.inlineStepConfig(step); {
		case err == nil:
			named = append(named, step)
		case !inherited[entries[at]]:
			return nil, fmt.Errorf("step %s: %w", stepName(step), err)
		}
	}
	return named, nil
}

// inlineStepConfig makes a step carry its configuration, so that it reads none of a downstream's but the package context.
func (b blueprint) inlineStepConfig(step regraft.Function) (regraft.Function, error) {
	if step.Exec != "" {
		return step, errors.New("a downstream could replace the program that exec names; mandate an image")
	}
	if step.ConfigRef != nil {
		return b.inlineReferencedConfig(step)
	}
	if step.ConfigPath == "" || path.Clean(step.ConfigPath) == contextPath {
		return step, nil
	}
	config, ok := b.content.File(path.Clean(step.ConfigPath))
	if !ok || config.Mode == regraft.Symlink || strings.TrimSpace(config.Content) == "" {
		return step, fmt.Errorf("its configPath %s is missing or empty; add that file to the blueprint", step.ConfigPath)
	}
	step.ConfigPath, step.Config = "", textfile.Plain(config.Content)
	return step, nil
}

func (b blueprint) inlineReferencedConfig(step regraft.Function) (regraft.Function, error) {
	config, err := model.Read(b.content).FindConfig(".", *step.ConfigRef)
	if err != nil || config.Path == contextPath {
		return step, err
	}
	text, err := yaml.Marshal(config.Value().YAML())
	step.ConfigRef, step.Config = nil, string(text)
	return step, err
}

func (b blueprint) addFile(m *mandate, name string) error {
	file, ok := b.content.File(name)
	if !ok || file.Mode == regraft.Symlink {
		return fmt.Errorf("the annotation %s names %q, which is neither a step of its pipeline nor one of its files; correct the blueprint", Annotation, name)
	}
	parsed, err := yamldoc.Parse(name, file.Content)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(parsed.Docs, func(doc *yamldoc.Doc) bool {
		return doc.Root.Text("kind") == settingsKind || strings.HasPrefix(doc.Root.Text("apiVersion"), "regraft/")
	}) {
		m.files[name] = file
		return nil
	}
	settings, err := Parse(name, file.Content)
	if err != nil {
		return err
	}
	if settings.warnOnly || len(settings.descendsFrom)+len(settings.Mutators)+len(settings.Validators) > 0 {
		return fmt.Errorf("%s: a blueprint's file holds only rules; name functions in its pipeline, and leave mode and descendsFrom to a repository's settings", name)
	}
	m.rules = append(m.rules, settings.rules...)
	return nil
}

// stepName is what a renderer calls a step.
func stepName(step regraft.Function) string { return cmp.Or(step.Name, step.Image, step.Exec) }
