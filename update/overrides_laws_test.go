package update_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// plantedField is a line of a generated blueprint, with what a user and the next release do to it.
type plantedField struct {
	resource, key   string
	hasSetter       bool
	local, upstream fieldChange
}

type fieldChange int

const (
	leaveField fieldChange = iota
	setToOne
	setToTwo
	deleteField
)

// line returns the field after a change. env is the value of the setter.
func (f plantedField) line(change fieldChange, env string) string {
	value, comment := "old", " # about "+f.key
	if f.hasSetter {
		value, comment = env+"-old", " # kpt-set: ${env}-old"
	}
	switch change {
	case deleteField:
		return ""
	case setToOne, setToTwo:
		value = fmt.Sprint("new", change)
	}
	return "  " + f.resource + f.key + ": " + value + comment + "\n"
}

// planting is a generated blueprint, the edits of one copy, and the next release.
type planting struct {
	fields []plantedField
	// deleted are the resources that the user deletes, and env is the user's value of the setter.
	deleted map[string]bool
	env     string
	addsOwn bool
}

var plantedResources = []string{"ant", "bee", "cat", "dog"}

func newPlanting(seed uint64) planting {
	r := rand.New(rand.NewPCG(seed, 18))
	p := planting{deleted: map[string]bool{}, env: []string{"dev", "prod"}[r.IntN(2)], addsOwn: r.IntN(3) == 0}
	change := func() fieldChange { return fieldChange(max(0, r.IntN(9)-5)) }
	for _, resource := range plantedResources {
		p.deleted[resource] = r.IntN(6) == 0
		for i := range 2 + r.IntN(4) {
			f := plantedField{resource: resource, key: fmt.Sprint(i), hasSetter: r.IntN(3) == 0, local: change()}
			if !f.hasSetter {
				f.upstream = change()
			}
			p.fields = append(p.fields, f)
		}
	}
	return p
}

// blueprint has two resources in each file.
func (p planting) blueprint(change func(plantedField) fieldChange) files {
	f := files{
		"Kptfile": kptfile("web") + "pipeline:\n  mutators:\n  - image: apply-setters:v0.2\n    configPath: setters.yaml\n" +
			"  - image: set-namespace:v0.4.1\n    configMap: {namespace: shop}\n",
		"setters.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: setters\n" + localConfig + "data:\n  env: dev\n",
	}
	for i, resource := range plantedResources {
		text := "---\n" + configMap(resource, "id: "+resource)
		for _, field := range p.fields {
			if field.resource == resource {
				text += field.line(change(field), "dev")
			}
		}
		f[fmt.Sprint(i/2, ".yaml")] += text
	}
	return f
}

// plant edits a rendered copy. It returns each override as "RESOURCE PATH: BASE -> LOCAL MARK", and the number of conflicts.
func (p planting) plant(rendered files) (edited files, want []string, conflicts int) {
	edited = maps.Clone(rendered)
	if p.env != "dev" {
		want = append(want, "setters data.env: dev -> prod")
	}
	if p.addsOwn {
		edited["own.yaml"] = strings.Replace(networkPolicy, "example", "shop", 1)
		want = append(want, "deny : added")
	}
	for i, resource := range plantedResources {
		name := fmt.Sprint(i/2, ".yaml")
		fields := slices.DeleteFunc(slices.Clone(p.fields), func(f plantedField) bool { return f.resource != resource })
		if p.deleted[resource] {
			docs := slices.DeleteFunc(strings.Split(edited[name], "---\n"), func(doc string) bool { return strings.Contains(doc, "id: "+resource) })
			if edited[name] = strings.Join(docs, "---\n"); edited[name] == "" {
				delete(edited, name)
			}
			want = append(want, resource+" : removed")
			if slices.ContainsFunc(fields, func(f plantedField) bool { return f.upstream != leaveField }) {
				want[len(want)-1] += " conflict"
				conflicts++
			}
			continue
		}
		for _, f := range slices.DeleteFunc(fields, func(f plantedField) bool { return f.local == leaveField }) {
			edited = edited.with(name, f.line(leaveField, p.env), f.line(f.local, p.env))
			valueOf := func(change fieldChange) string {
				return append(strings.Fields(f.line(change, p.env)), "", "(absent)")[1]
			}
			override := fmt.Sprintf("%s data.%s: %s -> %s", resource, resource+f.key, valueOf(leaveField), valueOf(f.local))
			switch {
			case f.local == f.upstream:
				override += " redundant"
			case f.upstream != leaveField || f.hasSetter && f.local != deleteField:
				override += " conflict"
				conflicts++
			}
			want = append(want, override)
		}
	}
	slices.Sort(want)
	return edited, want, conflicts
}

func describeOverrides(overrides []update.Override) (described []string) {
	for _, o := range overrides {
		text := fmt.Sprintf("%s %s: %s -> %s", o.Resource.Name, o.Path, o.Base, o.Local)
		if o.Path == "" && o.Resource.Name != "" {
			text = fmt.Sprintf("%s : %s", o.Resource.Name, o.Kind)
		}
		if o.Redundant {
			text += " redundant"
		}
		if o.WillConflict {
			text += " conflict"
		}
		described = append(described, text)
	}
	slices.Sort(described)
	return described
}

func TestOverrideLaws(t *testing.T) {
	const seeds = 40
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p := newPlanting(seed)
			b := newBlueprints(t,
				p.blueprint(func(plantedField) fieldChange { return leaveField }),
				p.blueprint(func(f plantedField) fieldChange { return f.upstream }).with("NEWS.md", "", "v2\n"),
			).rendering(update.WithoutTasks())
			base := b.clone("v1")
			withInput := must(b.Render(ctx, edit(base, "setters.yaml", "env: dev", "env: "+p.env))).Package
			edited, want, conflicts := p.plant(withInput.Map())
			rev := update.Revision{Content: must(regraft.FromMap(edited))}

			found := must(b.Overrides(ctx, rev, regraft.Ref{}))
			wantEqual(t, "the overrides", describeOverrides(found.Overrides), want)
			wantEqual(t, "the count of the status", must(b.Status(ctx, rev)).Overrides, len(want))

			var foretold, reported []string
			for _, o := range found.Overrides {
				if o.WillConflict {
					foretold = append(foretold, o.Resource.Name+" "+string(o.Path))
				}
			}
			for _, c := range b.update(rev, "v2").Conflicts {
				reported = append(reported, c.Resource.Name+" "+string(c.Path))
			}
			wantEqual(t, "the foretold conflicts", slices.Sorted(slices.Values(foretold)), slices.Sorted(slices.Values(reported)))
			wantEqual(t, "the number of conflicts", len(reported), conflicts)

			order := rand.New(rand.NewPCG(seed, 0)).Perm(len(found.Overrides))
			for done, i := range order {
				rev = revisionOf(must(b.Revert(ctx, rev, found.Overrides[i].Location)))
				wantEqual(t, "the overrides left", must(b.Status(ctx, rev)).Overrides, len(order)-done-1)
			}
			// Which line a field comes back to depends on the order of the reverts.
			wantEqual(t, "the package with all reverted", sortedLines(rev.Content), sortedLines(base.Content))
		})
	}
}

func sortedLines(pkg *regraft.Package) map[string][]string {
	lines := map[string][]string{}
	for name, file := range pkg.All() {
		lines[name] = slices.Sorted(strings.Lines(file.Content))
	}
	return lines
}
