package generated

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/internal/yamlfault"
)

// manifest is one resource on its way into a file of its own.
type manifest struct {
	doc *yamldoc.Doc
	// id gives the file its name.
	id regraft.ResourceID
}

func newManifest(doc *yamldoc.Doc) manifest {
	id, _ := krm.ID(doc.Root)
	id.Kind = doc.Root.Text("kind")
	id.Name = cmp.Or(id.Name, doc.Root.Text("metadata", "generateName"))
	return manifest{doc: doc, id: id}
}

// What parseManifests does with a document that is no resource.
const (
	refuseOthers = false
	skipOthers   = true
)

// parseManifests returns the resources in a text, with the items of a List in its place. The name is for messages.
func parseManifests(name, content string, skipsOthers bool) (manifests []manifest, _ error) {
	docs, err := parseDocuments(name, content)
	if err != nil {
		return nil, err
	}
	for len(docs) > 0 {
		doc := docs[0]
		docs = docs[1:]
		switch m := newManifest(doc); {
		case model.IsList(doc.Root):
			var items []*yamldoc.Doc
			for _, item := range doc.Root.Get("items").Items() {
				items = append(items, yamldoc.NewDoc(item.Value))
			}
			docs = append(items, docs...)
		case m.id.Kind != "" && m.id.Name != "" && doc.Root.Text("apiVersion") != "":
			manifests = append(manifests, m)
		case !skipsOthers && !doc.Root.IsEmpty() && !strings.HasSuffix(m.id.Kind, "List"):
			err := errors.New("this is no Kubernetes resource, which has an apiVersion, a kind and a name; check the location and the version")
			return nil, &regraft.FileError{Path: name, Line: doc.Line(nil), Err: err}
		}
	}
	return manifests, nil
}

// parseDocuments also takes what Helm and kubectl take and a package must not hold: a key that is there twice.
func parseDocuments(name, content string) ([]*yamldoc.Doc, error) {
	const asYAML = "manifests.yaml"
	content = textfile.Plain(content)
	file, err := yamldoc.Parse(asYAML, content)
	switch {
	case err == nil && isJSON(content):
		return inBlockStyle(file.Docs)
	case err == nil:
		return file.Docs, nil
	case !errors.Is(err, regraft.ErrTooLarge):
		if docs, isReadable := respell(content); isReadable {
			return docs, nil
		}
	}
	if fault, isInFile := errors.AsType[*regraft.FileError](err); isInFile {
		return nil, &regraft.FileError{Path: name, Line: fault.Line, Err: fault.Err}
	}
	return nil, &regraft.FileError{Path: name, Err: err}
}

func isJSON(content string) bool { return strings.HasPrefix(strings.TrimSpace(content), "{") }

// inBlockStyle returns JSON documents as YAML that people can edit.
func inBlockStyle(docs []*yamldoc.Doc) (blocks []*yamldoc.Doc, _ error) {
	for _, doc := range docs {
		tree := doc.Root.YAML()
		tidy(tree, true)
		root, err := yamldoc.FromYAML(tree)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, yamldoc.NewDoc(root))
	}
	return blocks, nil
}

// respell returns the documents with the last of each repeated key, and JSON in block style.
func respell(content string) (docs []*yamldoc.Doc, isReadable bool) {
	for decoder := yamlfault.NewDecoder(content); ; {
		document, err := decoder.Next()
		if err != nil {
			return docs, errors.Is(err, io.EOF)
		}
		tidy(document, isJSON(content))
		root, err := yamldoc.FromYAML(document.Content[0])
		if err != nil {
			return nil, false
		}
		docs = append(docs, yamldoc.NewDoc(root))
	}
}

func tidy(node *yaml.Node, dropsFlowStyle bool) {
	if dropsFlowStyle {
		node.Style &^= yaml.FlowStyle
	}
	if node.Kind == yaml.MappingNode {
		var unique []*yaml.Node
		position := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			if at, isRepeated := position[pair[0].Value]; isRepeated && pair[0].Value != "<<" {
				unique[at+1] = pair[1]
				continue
			}
			position[pair[0].Value], unique = len(unique), append(unique, pair...)
		}
		node.Content = unique
	}
	for _, child := range node.Content {
		tidy(child, dropsFlowStyle)
	}
}

// packageOf puts each resource in a file that is named after it. Of a resource that is there twice
// the later one wins, as it does in a cluster.
func packageOf(manifests []manifest) (*regraft.Package, error) {
	// The order of a release must not decide who gets a contested name.
	manifests = slices.Clone(manifests)
	slices.SortStableFunc(manifests, func(a, b manifest) int {
		return cmp.Or(strings.Compare(a.id.Group, b.id.Group), strings.Compare(a.id.Name, b.id.Name))
	})
	blank, err := yamldoc.Parse("manifest.yaml", "")
	if err != nil {
		return nil, err
	}
	files, nameOf := map[string]regraft.File{}, map[regraft.ResourceID]string{}
	for _, m := range manifests {
		id, hasName := krm.ID(m.doc.Root)
		name, isRepeated := nameOf[id]
		if !isRepeated || !hasName {
			name = freeFileName(m.id, files)
		}
		text, err := blank.WithDocs([]*yamldoc.Doc{m.doc.InPlaceOf(yamldoc.NewDoc(nil))}).WithPath(name).Print()
		if err != nil {
			return nil, err
		}
		files[name], nameOf[id] = regraft.File{Content: text}, name
	}
	return regraft.NewPackage(files)
}

// freeFileName returns KIND_NAMESPACE_NAME.yaml, in characters that every file system takes, and with a number
// if that name is taken.
func freeFileName(id regraft.ResourceID, taken map[string]regraft.File) string {
	const maxLength = 200
	parts := slices.DeleteFunc([]string{id.Kind, id.Namespace, id.Name}, func(part string) bool { return part == "" })
	stem := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(strings.Join(parts, "_")))
	stem = stem[:min(len(stem), maxLength)]
	name := stem + ".yaml"
	for n := 2; taken[name] != (regraft.File{}); n++ {
		name = fmt.Sprintf("%s_%d.yaml", stem, n)
	}
	return name
}
