package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
)

// pipelineSelector is a place where a Kptfile, or the configuration of one of its steps, picks resources.
type pipelineSelector struct {
	regraft.ResourceSelector
	document *model.Resource
	at       *field
	// consequence is what follows if it picks nothing.
	consequence string
}

func pipelineSelectorsOf(kptfile *model.Resource) (selectors []pipelineSelector) {
	add := func(document *model.Resource, fields []*field, consequence string) {
		for _, at := range fields {
			value := at.value
			selector := regraft.ResourceSelector{
				APIVersion: value.Text("apiVersion"), Kind: value.Text("kind"), Name: value.Text("name"), Namespace: value.Text("namespace"),
				Labels: map[string]string{}, Annotations: map[string]string{},
			}
			for key, wanted := range map[string]map[string]string{"labels": selector.Labels, "annotations": selector.Annotations} {
				for _, entry := range value.Get(key).Fields() {
					wanted[entry.Key] = entry.Value.Text()
				}
			}
			selectors = append(selectors, pipelineSelector{selector, document, at, consequence})
		}
	}
	top := topOf(kptfile.Value())
	for _, step := range slices.Concat(top.find("pipeline/mutators"), top.find("pipeline/validators")) {
		add(kptfile, step.find("selectors"), "the step no longer runs on it")
		add(kptfile, step.find("exclude"), "the step no longer spares it")
		if configPath := step.value.Text("configPath"); configPath != "" {
			for _, config := range kptfile.Package.File(path.Join(path.Dir(kptfile.Path), configPath)).Documents() {
				add(config, topOf(config.Value()).find("replacements/targets/select"), "the replacement no longer reaches it")
			}
		}
	}
	return selectors
}

func (s pipelineSelector) selects(r *model.Resource) bool {
	return krm.Selects(s.ResourceSelector, func(keys ...string) (string, bool) { return r.Value().Text(keys...), r.Value().Get(keys...) != nil })
}

func (s pipelineSelector) key() string { return s.at.keys() + s.at.value.Canonical() }

// checkPipelines finds the selectors that the update has left as they were, and without a resource.
func (r *run) checkPipelines() (findings []finding) {
	for _, dir := range append(model.Subpackages(r.after.Content), ".") {
		name := path.Join(dir, regraft.KptfileName)
		olds, news := r.before.File(name).Documents(), r.after.File(name).Documents()
		if len(olds) == 0 || len(news) == 0 {
			continue
		}
		isOld := map[string]bool{}
		for _, selector := range pipelineSelectorsOf(olds[0]) {
			isOld[selector.key()] = true
		}
		for _, selector := range pipelineSelectorsOf(news[0]) {
			if isOld[selector.key()] {
				findings = append(findings, r.checkPipelineSelector(dir, selector)...)
			}
		}
	}
	return findings
}

func (r *run) checkPipelineSelector(dir string, s pipelineSelector) []finding {
	selectedIn := func(pkg *model.Package, files []string) (selected []*model.Resource) {
		for _, name := range files {
			if dir == "." || model.IsBelow(name, dir) {
				selected = append(selected, slices.DeleteFunc(pkg.File(name).Resources(), func(r *model.Resource) bool { return !s.selects(r) })...)
			}
		}
		return selected
	}
	lost := selectedIn(r.before, r.changed)
	if len(lost) == 0 || len(selectedIn(r.after, r.changed)) > 0 || len(selectedIn(r.after, r.unchangedFilesMentioning([]string{s.Name}))) > 0 {
		return nil
	}
	successor := r.pair(lost[0])
	if successor == nil && strings.HasSuffix(s.at.keys(), "/exclude") {
		return nil // nothing is left to spare
	}
	dead := finding{check: DeadPatch, document: s.document, field: s.at, cause: s.at.keys() + " " + upstreamName(lost[0])}
	dead.message = fmt.Sprintf("this no longer matches the %s, or anything else, so %s. ", lost[0].Name, s.consequence)
	if renamed := s; successor != nil && s.Name != "" && len(lost) == 1 {
		renamed.Name = successor.Name.Name
		if renamed.selects(successor) {
			dead.message += "The update renames that resource; write " + renamed.Name + " as its name"
			dead.mends = []mend{{s.document, s.at.at("name").steps(), replaceWith(renamed.Name)}}
			return []finding{dead}
		}
	}
	dead.message += "Point it at what it is meant for, or remove it"
	return []finding{dead}
}
