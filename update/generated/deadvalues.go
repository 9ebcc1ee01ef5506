package generated

import (
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/chartvalues"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamldoc"
)

// deadValueWarnings names the user's values that the base's chart read and the target's does not. The base may be nil.
func deadValueWarnings(base, target *rendering) []string {
	if base == nil || base.request.Chart.Equal(target.request.Chart) {
		return nil
	}
	documents, err := parseDocuments(valuesName, target.request.Values)
	if err != nil {
		return []string{"cannot tell whether the chart still reads your values: " + err.Error()}
	}
	if len(documents) == 0 {
		return nil
	}
	before, after := base.readUsage(), target.readUsage()
	var dead []string
	var visit func(keys []string, value *yamldoc.Node)
	visit = func(keys []string, value *yamldoc.Node) {
		fields := value.MergedFields()
		for _, field := range fields {
			visit(append(slices.Clip(keys), field.Key), field.Value)
		}
		if len(fields) == 0 && len(keys) > 0 && before.Reads(keys) && !after.Reads(keys) {
			dead = append(dead, prose.OneLine(strings.Join(keys, ".")))
		}
	}
	for _, document := range documents {
		visit(nil, document.Root)
	}
	if len(dead) == 0 {
		return nil
	}
	// The list is whole, since no later update repeats it.
	return []string{"the chart no longer reads these values of " + valuesName + ", so they have no effect; " +
		"set what has taken their place, or remove them: " + strings.Join(dead, ", ")}
}

// readUsage also looks at two texts that can read the chart's values: the helpers of a packed library chart,
// and the user's values, which the chart may give to the function tpl.
func (r *rendering) readUsage() chartvalues.Usage {
	var texts []string
	for name, file := range r.request.Chart.All() {
		if !strings.HasSuffix(name, ".tgz") {
			continue
		}
		_, subchart, _ := unpack(name, file.Content) // Helm reports one that is broken
		for inner, file := range subchart.All() {
			if strings.HasPrefix(path.Base(inner), "_") {
				texts = append(texts, file.Content)
			}
		}
	}
	extra := regraft.File{Content: strings.Join(append(texts, r.request.Values), "\n")}
	chart, err := r.request.Chart.Edit(map[string]regraft.File{"regraft-other-templates": extra})
	if err != nil {
		chart = r.request.Chart
	}
	return chartvalues.Read(chart)
}
