package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/kustomize"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// entryKey identifies an entry from one version of a kustomization to the next.
type entryKey struct{ file, noun, wanted string }

// keysOfEntry returns what the entry picks and, for a patch in a file, which finds it again if its target has changed.
func keysOfEntry(e *kustomize.Entry) []entryKey {
	keys := []entryKey{{e.At.Document.Path, e.Noun, e.Wanted}}
	if e.PatchFile != "" {
		keys = append(keys, entryKey{e.At.Document.Path, "file", e.PatchFile})
	}
	return keys
}

// checkEntries finds the entries of a kustomization that matched and no longer do. IsExplained says that
// one of them is why the build is broken.
func (r *run) checkEntries(ctx context.Context, old, tree *kustomize.Tree, isBroken bool) (findings []finding, isExplained bool) {
	entries, err := tree.Entries(ctx)
	var oldEntries []*kustomize.Entry
	if err == nil && old != nil && slices.ContainsFunc(entries, mayBeDead) {
		oldEntries, err = old.Entries(ctx)
	}
	if err != nil {
		if !isBroken {
			r.warnings = append(r.warnings, fmt.Sprintf("the patches of %s are not checked: %v", tree.File, err))
		}
		return nil, false
	}
	// A kustomization may be included several times, and a patch file may be used several times.
	earlier := map[entryKey][]kustomize.Object{}
	for _, e := range oldEntries {
		for _, key := range keysOfEntry(e) {
			earlier[key] = append(earlier[key], e.Matches...)
		}
	}
	for _, e := range entries {
		var matched []kustomize.Object
		for _, key := range keysOfEntry(e) {
			if objects, isKnown := earlier[key]; isKnown {
				matched = objects
				break
			}
		}
		switch {
		case len(e.Matches) > 0:
			findings = append(findings, checkContainers(e, matched)...)
		case e.IsRequired && !isBroken && e.Noun != "variable": // the real build knows better; it leaves out only variables
		case len(matched) > 0 || !r.hasBefore:
			findings, isExplained = append(findings, r.reportDeadEntry(e, matched)), isExplained || e.IsRequired
		}
	}
	return findings, isExplained
}

func mayBeDead(e *kustomize.Entry) bool {
	return len(e.Matches) == 0 || len(unmatchedContainers(e)) > 0
}

func (r *run) reportDeadEntry(e *kustomize.Entry, matched []kustomize.Object) finding {
	effect := "kustomize will pass over it in silence"
	if e.IsRequired {
		effect = "the kustomization will not build"
	}
	dead := findingAt(e.At, e.Noun+" "+e.Wanted)
	dead.message = fmt.Sprintf("this %s matches no %s, so %s. ", e.Noun, e.Wanted, effect)
	if name := r.newNameFor(e.Name, matched); name != "" {
		dead.message += "The update renames that resource; write " + name + " as its name"
		dead.mends = []mend{mendAt(e.Name, name)}
	} else {
		dead.message += "Point it at what it is meant for, or remove it"
	}
	return dead
}

// newNameFor returns the name that would pick again the one resource that an entry matched, or "".
func (r *run) newNameFor(name kustomize.Place, matched []kustomize.Object) string {
	if name.Document == nil || len(matched) == 0 || slices.ContainsFunc(matched, func(o kustomize.Object) bool { return o.Source != matched[0].Source }) {
		return ""
	}
	old := matched[0].Source
	next, written := r.pair(old), topOf(name.Document.Value()).at(name.Steps...).value.Text()
	if next == nil || next.Name.Kind != old.Name.Kind || next.Name.Name == old.Name.Name || strings.Count(written, old.Name.Name) != 1 {
		return ""
	}
	// What stands around the name is the prefix and the suffix that a base has added.
	return strings.Replace(written, old.Name.Name, next.Name.Name, 1)
}

// findingAt returns a dead patch. One inside a string is reported at that string.
func findingAt(place kustomize.Place, cause string) finding {
	if place.Host != nil {
		place = *place.Host
	}
	return finding{check: DeadPatch, document: place.Document, field: topOf(place.Document.Value()).at(place.Steps...), cause: cause}
}

func mendAt(place kustomize.Place, text string) mend {
	if place.Host == nil {
		return mend{place.Document, place.Steps, replaceWith(text)}
	}
	return mend{place.Host.Document, place.Host.Steps, func(old string) string {
		file, err := yamldoc.Parse(place.Document.Path, old)
		if err != nil {
			return old
		}
		docs := slices.Clone(file.Docs)
		root, isWritten := withString(docs[place.Document.Index].Root, place.Steps, text)
		docs[place.Document.Index] = docs[place.Document.Index].WithRoot(root)
		if printed, err := file.WithDocs(docs).Print(); isWritten && err == nil {
			return printed
		}
		return old
	}}
}

func containersOf(workload *yamldoc.Node) []*field {
	pod := model.PodPath(workload)
	if pod == nil {
		return nil
	}
	spec := topOf(workload).at(pod...)
	return slices.Concat(spec.find("containers"), spec.find("initContainers"))
}

// sourceWithContainer returns the position of the first object whose source has a container of that name, or -1.
func sourceWithContainer(objects []kustomize.Object, name string) int {
	return slices.IndexFunc(objects, func(o kustomize.Object) bool {
		return slices.ContainsFunc(containersOf(o.Source.Value()), func(container *field) bool { return container.value.Text("name") == name })
	})
}

// unmatchedContainers returns the containers of a patch that none of the patched resources has.
func unmatchedContainers(e *kustomize.Entry) []*field {
	return slices.DeleteFunc(containersOf(e.Body.Document.Value()), func(container *field) bool {
		return sourceWithContainer(e.Matches, container.value.Text("name")) >= 0
	})
}

// checkContainers finds the containers of a patch that used to change a container, and now add one.
func checkContainers(e *kustomize.Entry, matched []kustomize.Object) (findings []finding) {
	for _, container := range unmatchedContainers(e) {
		name := container.value.Text("name")
		at := sourceWithContainer(matched, name)
		if at < 0 {
			continue
		}
		place := e.Body.Below(container.at("name").steps()...)
		dead := findingAt(place, "container "+name)
		dead.message = fmt.Sprintf("this patch is for the container %s, which the %s no longer has, so kustomize will add a container of that name. ", name, e.Wanted)
		if container.value.Text("$patch") == "delete" {
			dead.message = fmt.Sprintf("this patch deletes the container %s, which the %s no longer has, so it does nothing. ", name, e.Wanted)
		}
		if next := renamedContainer(matched[at].Source, e.Matches, container.parent.step, name); next != "" {
			dead.message, dead.mends = dead.message+"The update renames the container; write "+next+" as its name", []mend{mendAt(place, next)}
		} else {
			dead.message += "Name another container, or remove it from the patch"
		}
		findings = append(findings, dead)
	}
	return findings
}

// renamedContainer returns the new name of a container in the list at key, if a patch matches one workload.
func renamedContainer(old *model.Resource, matches []kustomize.Object, key, name string) string {
	next := matches[0].Source.Value()
	if len(matches) != 1 || model.PodPath(next) == nil {
		return ""
	}
	olds, news := topOf(old.Value()).at(model.PodPath(old.Value())...).at(key), next.Get(model.PodPath(next)...).Get(key)
	alignment := model.AlignItems(old, labeller{}.place(olds, old), olds.value, news)
	for i, item := range olds.value.Items() {
		if j := alignment.Partner[i]; item.Value.Text("name") == name && j >= 0 {
			return news.Entries()[j].Value.Text("name")
		}
	}
	return ""
}
