package unrender

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamldoc"
)

// settersAt returns the setters that the comment on a field names, in order.
func settersAt(slot diff.Slot) []string { return model.SettersOf(slot.Entry) }

// setterValues is the configuration of one apply-setters step.
type setterValues struct {
	// dir is that of the step's package, whose resources and subpackages the step sees.
	dir string
	// mapping is the field that holds the values.
	mapping *diff.Field
}

// setterConfigurations returns the outline of a package's configuration, and the setter values in it.
func setterConfigurations(pkg *model.Package) (outline *diff.Comparison, found []setterValues) {
	outline = diff.Outline(pkg, configurationOf(pkg).resourcesIn(pkg), diff.Rendered())
	var mappings []*diff.Field
	for f := range outline.All() {
		if f.Key() == "configMap" || f.Path() == "data" {
			mappings = append(mappings, f)
		}
	}
	for _, kptfile := range kptfilesOf(pkg) {
		dir := path.Dir(kptfile.Path)
		for _, item := range kptfile.Value().Get("pipeline", "mutators").Items() {
			if step := item.Value; path.Base(fnimage.Parse(step.Text("image")).Repository) == "apply-setters" {
				if i := slices.IndexFunc(mappings, func(f *diff.Field) bool { return configures(f, step, kptfile) }); i >= 0 {
					found = append(found, setterValues{dir, mappings[i]})
				}
			}
		}
	}
	return outline, found
}

func configures(mapping *diff.Field, step *yamldoc.Node, kptfile *model.Resource) bool {
	holder := mapping.Before.Resource
	if ref := step.Get("configRef"); ref != nil {
		return holder.Name.Kind == ref.Text("kind") && holder.Name.Name == ref.Text("name") &&
			holder.Package.PackageDir(holder.Path) == path.Dir(kptfile.Path)
	}
	if configPath := step.Text("configPath"); configPath != "" {
		return holder.Path == path.Join(path.Dir(kptfile.Path), configPath)
	}
	return holder == kptfile && mapping.Before.Value == step.Get("configMap")
}

// markedFields returns the fields below dir whose comments name a setter.
func markedFields(pkg *model.Package, dir string) (outline *diff.Comparison, marked []*diff.Field) {
	var resources []*model.Resource
	for name, file := range pkg.Content.All() {
		if (dir == "." || strings.HasPrefix(name, dir+"/")) && krm.MayMention(file.Content, model.SetterComment) {
			resources = append(resources, pkg.File(name).Resources()...)
		}
	}
	outline = diff.Outline(pkg, resources, diff.Rendered())
	for f := range outline.All() {
		if len(settersAt(f.Before)) > 0 {
			marked = append(marked, f)
		}
	}
	return outline, marked
}

// renamedSetters maps each setter that upstream removed to the added one that marks the same fields.
// Only fields that both releases have count. Where any of them disagrees, there is no rename.
func renamedSetters(marked []*diff.Field, inBase *diff.View, removed, added []string) map[string]string {
	only := func(names, among []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(among, name) })
	}
	partners := map[string][]string{}
	for _, f := range marked {
		if inBase.Value(f) == nil {
			continue
		}
		olds, news := only(settersAt(inBase.Slot(f)), removed), only(settersAt(f.Before), added)
		if len(olds) != len(news) {
			for _, name := range slices.Concat(olds, news) {
				partners[name] = append(partners[name], "")
			}
			continue
		}
		for i, old := range olds {
			partners[old], partners[news[i]] = append(partners[old], news[i]), append(partners[news[i]], old)
		}
	}
	onlyPartner := func(name string) string {
		if all := slices.Compact(slices.Clone(partners[name])); len(all) == 1 {
			return all[0]
		}
		return ""
	}
	renames := map[string]string{}
	for _, old := range removed {
		if next := onlyPartner(old); next != "" && onlyPartner(next) == old {
			renames[old] = next
		}
	}
	return renames
}

func keysNotIn(mapping, other *yamldoc.Node) (keys []string) {
	for _, entry := range mapping.Fields() {
		if other.Entry(entry.Key) == nil {
			keys = append(keys, entry.Key)
		}
	}
	return keys
}

// carrySetters gives each renamed setter the value that the user had set under its old name, and warns
// of each new setter that still has the blueprint's value.
func (run *rerun) carrySetters() error {
	if run.Target == nil || run.Target.Content.Equal(run.Base.Content) || run.Base.Content.Len() == 0 {
		return nil
	}
	outline, configurations := setterConfigurations(run.Target)
	inBase := outline.InPaired(run.Base, diff.PairUpdated(run.Target, run.Base), nil)
	inMerged := outline.InPaired(run.merged, diff.PairUpdated(run.Target, run.merged), nil)
	edited := map[*diff.Field]diff.Slot{}
	for _, setters := range configurations {
		defaults, old, own := setters.mapping.Before.Value, inBase.Value(setters.mapping), inMerged.Slot(setters.mapping)
		added := keysNotIn(defaults, old)
		if len(added) == 0 || own.Value == nil {
			continue
		}
		fields, marked := markedFields(run.Target, setters.dir)
		renames := renamedSetters(marked, fields.InPaired(run.Base, diff.PairUpdated(run.Target, run.Base), nil), keysNotIn(old, defaults), added)
		values := own.Value
		for _, name := range slices.Sorted(maps.Keys(renames)) {
			added = slices.DeleteFunc(added, func(other string) bool { return other == renames[name] })
			if value := values.Get(name); value != nil && values.Get(renames[name]).Equal(defaults.Get(renames[name])) {
				values = values.Delete(name).Set(value, renames[name])
				run.noteRename(own.Resource.Path, name, renames[name])
			}
		}
		edited[setters.mapping] = own.WithValue(values)
		for _, name := range added {
			if values.Get(name).Equal(defaults.Get(name)) {
				run.warnOfNewSetter(own.Resource.Path, name, marked)
			}
		}
	}
	merged, err := inMerged.Write(edited)
	run.merged = run.functions.Cache.Read(merged)
	return err
}

// CarrySetters is the part of [Result.Render] that runs no function: a renamed setter gets the user's value,
// and the removal of any other input that the user set is decided. Only Package, Conflicts and Warnings are set.
func (r *Result) CarrySetters(req Request) (*Rendering, error) {
	run := &rerun{Result: r, Request: req, merged: r.functions.Cache.Read(req.Merged)}
	if err := run.carrySetters(); err != nil {
		return nil, err
	}
	if err := run.decideLostInputs(&lostInputs{}); err != nil {
		return nil, err
	}
	content, err := run.withoutRemovedInputs(run.merged)
	if err != nil {
		return nil, err
	}
	final := r.functions.Cache.Read(content)
	return &Rendering{Package: final, Conflicts: Relocate(run.Conflicts, r.functions.Cache.Read(req.Merged), final), Warnings: run.warnings}, nil
}

func (run *rerun) noteRename(file, old, next string) {
	run.renamed = append(run.renamed, renamedInput{file, old})
	run.warnings = append(run.warnings, fmt.Sprintf("%s: upstream renamed the setter %q to %q, which has your value now", prose.OneLine(file), old, next))
}

func (run *rerun) warnOfNewSetter(file, name string, marked []*diff.Field) {
	var places []string
	for _, f := range marked {
		if slices.Contains(settersAt(f.Before), name) {
			places = append(places, prose.OneLine(f.Before.Resource.Path+": "+string(f.Path())))
		}
	}
	if len(places) > 0 {
		const shown = 10
		run.warnings = append(run.warnings, fmt.Sprintf("%s: the setter %q is new and has the blueprint's value, which may be a placeholder; it sets %s",
			prose.OneLine(file), name, prose.Abridge(slices.Compact(places), shown, "; ")))
	}
}
