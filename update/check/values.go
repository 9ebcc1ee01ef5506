package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/chartvalues"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

type setterKey struct{ dir, name string }

func settersByKey(pkg *model.Package) map[setterKey]unrender.Setter {
	setters := map[setterKey]unrender.Setter{}
	for _, setter := range unrender.Setters(pkg) {
		setters[setterKey{setter.Dir, setter.Entry.Key}] = setter
	}
	return setters
}

// checkSetters finds the setters that the user has set, and that no longer set anything.
func (r *run) checkSetters() (findings []finding) {
	olds := unrender.Setters(r.before)
	if len(olds) == 0 {
		return nil
	}
	defaults, news := settersByKey(r.base), settersByKey(r.after)
	before, after := setterReaders{pkg: r.before}, setterReaders{pkg: r.after}
	for _, old := range olds {
		key := setterKey{old.Dir, old.Entry.Key}
		if old.IsDerived || old.Entry.Value.Equal(defaults[key].Entry.Node()) {
			continue
		}
		next, isGiven := news[key]
		at, cause := fieldOf(next.Holder, next.Entry), "no field is marked with it any more"
		if !isGiven { // the step is gone, and its configuration may have stayed
			next.Holder, cause = r.pair(old.Holder), "no step is given it any more"
			at = topOf(next.Holder.Value()).at("data", key.name)
		}
		if at.value != nil && (!isGiven || !after.reads(key)) && before.reads(key) {
			findings = append(findings, finding{check: DeadValue, document: next.Holder, field: at, cause: key.dir + " " + key.name, message: fmt.Sprintf(
				"you set the setter %s, and %s, so your value has no effect. Set what has taken its place, or remove it", key.name, cause)})
		}
	}
	return findings
}

// fieldOf returns the field of an entry, which is absent if the resource does not have it.
func fieldOf(resource *model.Resource, entry *yamldoc.Entry) *field {
	top := topOf(resource.Value())
	for _, mapping := range slices.Concat(top.find("data"), top.find("pipeline/mutators/configMap")) {
		if entry != nil && slices.Contains(mapping.value.Entries(), entry) {
			return mapping.at(entry.Key)
		}
	}
	return topOf(nil)
}

// setterReaders parses only files that mention a setter, and each once.
type setterReaders struct {
	pkg    *model.Package
	byFile map[string]map[string]bool
}

func (s *setterReaders) reads(setter setterKey) bool {
	if s.byFile == nil {
		s.byFile = map[string]map[string]bool{}
	}
	for name, file := range s.pkg.Content.All() {
		if setter.dir != "." && !model.IsBelow(name, setter.dir) || !krm.MayMention(file.Content, "${"+setter.name+"}") {
			continue
		}
		if s.byFile[name] == nil {
			s.byFile[name] = unrender.SettersRead(s.pkg.File(name))
		}
		if s.byFile[name][setter.name] {
			return true
		}
	}
	return false
}

// checkChartValues finds the values that the user has set for a chart in the package, and that its templates no longer read.
func (r *run) checkChartValues() (findings []finding) {
	for name := range r.after.Content.All() {
		dir := path.Dir(name)
		if path.Base(name) != chartvalues.ChartFile || !slices.ContainsFunc(r.changed, func(file string) bool { return dir == "." || model.IsBelow(file, dir) }) {
			continue
		}
		before, after := chartvalues.Read(r.before.Content.Sub(dir)), chartvalues.Read(r.after.Content.Sub(dir))
		for base := range r.after.Content.Sub(dir).All() {
			if strings.HasPrefix(base, "values") && !strings.Contains(base, "/") && !strings.HasSuffix(base, ".json") {
				findings = append(findings, r.checkValuesFile(path.Join(dir, base), before, after)...)
			}
		}
	}
	return findings
}

func (r *run) checkValuesFile(name string, before, after chartvalues.Usage) (findings []finding) {
	documentIn := func(pkg *model.Package) *model.Resource {
		if documents := pkg.File(name).Documents(); len(documents) > 0 {
			return documents[0]
		}
		return nil
	}
	document := documentIn(r.after)
	var visit func(at *field, old, original *yamldoc.Node)
	visit = func(at *field, old, original *yamldoc.Node) {
		switch keys := at.steps(); {
		case old == nil || old.Equal(original):
		case len(keys) == 0 || after.Reads(keys):
			for _, key := range keysOf(at.value) {
				visit(at.at(key), old.Get(key), original.Get(key))
			}
		case before.Reads(keys):
			findings = append(findings, finding{check: DeadValue, document: document, field: at, cause: at.keys(), message: "you set this value, " +
				"and no template of the chart reads it any more, so it has no effect. Set what has taken its place, or remove it"})
		}
	}
	visit(topOf(document.Value()), documentIn(r.before).Value(), documentIn(r.base).Value())
	return findings
}
