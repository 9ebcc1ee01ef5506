// Package chartvalues tells which values the templates of a Helm chart may read, from their text.
// Where it cannot tell, a value counts as read.
package chartvalues

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
)

// ChartFile marks the directory of a chart, and ValuesFile holds its values.
const (
	ChartFile  = "Chart.yaml"
	ValuesFile = "values.yaml"
)

var valueChain = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bValues\b((?:\.\w+)*)`) })

// Usage is the set of values that a chart names, each as its keys joined by dots, with a dot before and after.
type Usage struct{ chains []string }

// Read returns the usage of the chart at the top of a package.
func Read(chart *regraft.Package) Usage {
	// Subcharts read the global values, those under their names, and those that switch them on.
	chains := []string{".global.", ".tags."}
	pkg := model.Read(chart)
	for _, document := range slices.Concat(pkg.File(ChartFile).Documents(), pkg.File("requirements.yaml").Documents()) {
		for _, item := range document.Value().Get("dependencies").Items() {
			for chain := range strings.SplitSeq(item.Value.Text("name")+","+item.Value.Text("alias")+","+item.Value.Text("condition"), ",") {
				chains = append(chains, "."+strings.TrimSpace(chain)+".")
			}
		}
	}
	for name, file := range chart.All() {
		if subchart, isSubchart := strings.CutPrefix(name, "charts/"); isSubchart {
			chains = append(chains, "."+strings.Split(subchart, "/")[0]+".")
		}
		// Any file may be given to the function tpl, and a library chart reads its parent's values.
		if strings.HasSuffix(name, ".md") || !strings.Contains(file.Content, "{{") {
			continue
		}
		for _, match := range valueChain().FindAllStringSubmatch(file.Content, -1) {
			chains = append(chains, strings.TrimSuffix(match[1]+".", "AsMap."))
		}
	}
	slices.Sort(chains)
	return Usage{slices.Compact(chains)}
}

// Reads reports whether the chart names the value at keys, a mapping that holds it, or a part of it.
func (u Usage) Reads(keys []string) bool {
	wanted := "." + strings.Join(keys, ".") + "."
	return slices.ContainsFunc(u.chains, func(chain string) bool {
		return strings.HasPrefix(wanted, chain) || strings.HasPrefix(chain, wanted)
	})
}
