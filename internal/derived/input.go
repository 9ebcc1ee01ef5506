package derived

import (
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

const (
	localConfigAnnotation = "config.kubernetes.io/local-config"
	orderAnnotation       = "kpt.dev/bfs-rendering"
)

// inputs returns the resources that steer a package's functions: its Kptfiles, the configuration
// that they name, and whatever else is local configuration, such as the package context.
func inputs(pkg *regraft.Package) []*document {
	named := map[string]bool{}
	for _, kptfile := range documents(pkg, krm.IsKptfile) {
		named[kptfile.file.Path] = true
		for _, step := range kptfile.value.Get("pipeline", "mutators").Items() {
			named[path.Join(path.Dir(kptfile.file.Path), step.Value.Text("configPath"))] = true
		}
	}
	var found []*document
	for _, d := range documents(pkg, func(name string) bool {
		file, _ := pkg.File(name)
		return named[name] || strings.Contains(file.Content, localConfigAnnotation)
	}) {
		if value := d.value.Text("metadata", "annotations", localConfigAnnotation); named[d.file.Path] || value != "" && value != "false" {
			found = append(found, d)
		}
	}
	return found
}

// withInputs returns pkg with the inputs of another. Their labels, annotations and namespace stay
// pkg's, since these are where functions leave their traces on an input.
func withInputs(pkg, from *regraft.Package) (*regraft.Package, error) {
	editor, fromInputs := newEditor(pkg), inputs(from)
	pairs := pair(fromInputs, documents(pkg, inFilesOf(fromInputs, from)))
	for _, input := range fromInputs {
		d := pairs[input]
		switch {
		case d == nil:
			editor.add(input)
		case d.file.Path != input.file.Path:
			editor.set(d, nil)
			editor.add(input)
		case !d.value.Equal(input.value):
			editor.set(d, withBody(d.value, input.value))
		}
	}
	return editor.result()
}

// withoutInputs takes back what withInputs brought into a package that has been rendered since, so
// that nobody takes an input for something that a function derived.
func withoutInputs(rendered, base, brought *regraft.Package) (*regraft.Package, error) {
	editor, broughtInputs := newEditor(rendered), inputs(brought)
	originals := pair(broughtInputs, documents(base, inFilesOf(broughtInputs, brought)))
	results := pair(broughtInputs, documents(rendered, inFilesOf(broughtInputs, brought)))
	for _, input := range broughtInputs {
		original, result := originals[input], results[input]
		switch {
		case result == nil:
		case original == nil:
			editor.set(result, nil)
		default:
			editor.set(result, walk(change{old: original.value, new: result.value, others: []*yamldoc.Node{input.value}},
				func(c change) bool { return !c.old.Equal(c.others[0]) }))
		}
	}
	return editor.result()
}

// inFilesOf picks the files of another package that may hold what docs are in pkg.
func inFilesOf(docs []*document, pkg *regraft.Package) func(name string) bool {
	names := map[string]bool{}
	for _, d := range docs {
		names[d.file.Path] = true
	}
	return func(name string) bool {
		_, stayed := pkg.File(name)
		return names[name] || !stayed
	}
}

func withBody(resource, from *yamldoc.Node) *yamldoc.Node {
	metadata := resource.Get("metadata").Set(from.Get("metadata", "name"), "name")
	if order := from.Get("metadata", "annotations", orderAnnotation); order != nil {
		metadata = metadata.Set(order, "annotations", orderAnnotation)
	} else {
		metadata = metadata.Delete("annotations", orderAnnotation)
	}
	return from.Set(metadata, "metadata")
}
