package render

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krmignore"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// config returns a step's configuration as earlier steps left it, or nil if it has none.
func (w *workspace) config(s *step) (*yaml.Node, error) {
	if s.Config == "" && s.ConfigRef != nil {
		var found []*yaml.Node
		for _, r := range w.resources {
			if r.dir == s.dir && !r.hidden && model.IsConfig(*s.ConfigRef, tree.Text(r.node, "apiVersion"), tree.Identify(r.node)) {
				found = append(found, r.node)
			}
		}
		return model.OnlyConfig(*s.ConfigRef, found)
	}
	if s.Config != "" || s.ConfigPath == "" {
		return s.storedConfig(w.pkg)
	}
	name, err := s.configFile(w.pkg)
	if err != nil {
		return nil, err
	}
	var found []*yaml.Node
	for _, r := range w.resources {
		if r.dir == s.dir && r.file() == name {
			found = append(found, r.node)
		}
	}
	if len(found) == 0 {
		return s.storedConfig(w.pkg)
	}
	return singleConfig(name, found)
}

// storedConfig returns a step's configuration as it is before any step runs.
func (s *step) storedConfig(pkg *regraft.Package) (*yaml.Node, error) {
	switch {
	case s.Config != "":
		return parseConfig("config", s.Config)
	case s.ConfigRef != nil:
		config, err := model.Read(pkg).FindConfig(s.dir, *s.ConfigRef)
		if err != nil {
			return nil, err
		}
		return expandAliases(config.Value()), nil
	case s.ConfigPath != "":
		name, err := s.configFile(pkg)
		if err != nil {
			return nil, err
		}
		file, ok := pkg.File(name)
		if !ok || file.Mode == regraft.Symlink {
			return nil, fmt.Errorf("its configPath names %s, and the package has no such file; add it, or correct the path", name)
		}
		return parseConfig(name, file.Content)
	case len(s.ConfigMap) > 0:
		return inlineConfig(s.ConfigMap), nil
	}
	return nil, nil
}

func (s *step) configFile(pkg *regraft.Package) (string, error) {
	name := path.Join(s.dir, s.ConfigPath)
	if !fs.ValidPath(path.Clean(s.ConfigPath)) || krmignore.Owner(pkg, name) != s.dir {
		return "", fmt.Errorf("its configPath %q leads out of the step's own package; move the file there", s.ConfigPath)
	}
	return name, nil
}

func parseConfig(name, content string) (*yaml.Node, error) {
	file, err := yamldoc.Parse(name, content)
	if err != nil {
		return nil, err
	}
	return singleConfig(name, documents(file))
}

func documents(file *yamldoc.File) []*yaml.Node {
	nodes := make([]*yaml.Node, len(file.Docs))
	for i, doc := range file.Docs {
		nodes[i] = expandAliases(doc.Root)
	}
	return nodes
}

func singleConfig(name string, nodes []*yaml.Node) (*yaml.Node, error) {
	if len(nodes) != 1 || nodes[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("its configuration must be one resource, and %s is not; give it a file of its own", name)
	}
	return nodes[0], nil
}

// inlineConfig returns the ConfigMap that a step's configMap stands for.
func inlineConfig(values map[string]string) *yaml.Node {
	data := tree.Mapping()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		tree.Add(data, key, tree.String(values[key]))
	}
	config := tree.Strings("apiVersion", "v1", "kind", "ConfigMap")
	tree.Add(config, "metadata", tree.Strings("name", "function-input"))
	tree.Add(config, "data", data)
	return config
}

// sameConfig leaves out the metadata, which tracking marks and other functions change.
func sameConfig(a, b *yaml.Node) bool {
	for _, config := range []*yaml.Node{a, b} {
		tree.Delete(config, func(key string) bool { return key == "metadata" })
	}
	return tree.SameValue(a, b)
}
