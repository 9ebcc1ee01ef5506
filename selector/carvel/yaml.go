package carvel

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlstream"
)

const imagesLock = ".imgpkg/images.yml"

// eachObject visits the documents of a file that are mappings.
func eachObject(name string, file regraft.File, visit func(*yaml.Node) error) error {
	if file.Mode == regraft.Symlink {
		return &regraft.FileError{Path: name, Err: errors.New("is a symlink, which is never followed; put the file itself there")}
	}
	return yamlstream.Visit(name, file.Content, func(document *yaml.Node) error {
		if line := templateLine(document); line > 0 {
			return &regraft.FileError{Path: name, Line: line, Err: errors.New("is a template for ytt, which is not run here; put its output in the repository")}
		}
		for _, root := range document.Content {
			if root.Kind != yaml.MappingNode {
				continue
			}
			if err := visit(root); err != nil {
				return &regraft.FileError{Path: name, Line: root.Line, Err: err}
			}
		}
		return nil
	})
}

// templateLine returns the line of a node that has a ytt directive, or 0. Templates inside a
// string, as a Package's inline overlays are, are no comments, and so do not count.
func templateLine(node *yaml.Node) int {
	for _, comment := range []string{node.HeadComment, node.LineComment, node.FootComment} {
		if strings.Contains("\n"+comment, "\n#@") {
			return node.Line
		}
	}
	for _, child := range node.Content {
		if line := templateLine(child); line > 0 {
			return line
		}
	}
	return 0
}

// lockedImages maps each image, as packages spell it, to its digest.
func lockedImages(repository *regraft.Package) (map[string]string, error) {
	images := map[string]string{}
	file, _ := repository.File(imagesLock)
	err := eachObject(imagesLock, file, func(node *yaml.Node) error {
		var lock struct {
			Images []struct {
				Image       string
				Annotations map[string]string
			}
		}
		err := node.Decode(&lock)
		for _, locked := range lock.Images {
			if id := locked.Annotations["kbld.carvel.dev/id"]; id != "" {
				images[id] = locked.Image
			}
		}
		return err
	})
	return images, err
}

// replaceImages also makes keys such as 404 text, as they are in JSON.
func replaceImages(node *yaml.Node, images map[string]string) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode && child.Tag != "!!merge" {
			child.Tag = "!!str"
			if value := node.Content[i+1]; child.Value == "image" && value.Kind == yaml.ScalarNode && images[value.Value] != "" {
				value.Value = images[value.Value]
			}
		}
		replaceImages(child, images)
	}
}
