// Package yamlstream reads the documents of a YAML file that is only decoded, and never edited.
package yamlstream

import (
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlfault"
)

// Visit calls visit with each document node of a file, until it fails. A fault in the text is a [*regraft.FileError].
func Visit(name, text string, visit func(document *yaml.Node) error) error {
	for decoder := yamlfault.NewDecoder(text); ; {
		document, err := decoder.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, regraft.ErrTooLarge), errors.Is(err, yamlfault.ErrEndlessAlias):
			return &regraft.FileError{Path: name, Err: err}
		case err != nil:
			line, cause := yamlfault.Syntax(text, err)
			return &regraft.FileError{Path: name, Line: line, Err: cause}
		}
		if err := visit(document); err != nil {
			return err
		}
	}
}
