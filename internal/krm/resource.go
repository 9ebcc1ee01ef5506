// Package krm knows what makes a YAML document a Kubernetes resource, and the bookkeeping that kpt
// and regraft keep inside one: tracking marks, and the upstream fields of a Kptfile.
package krm

import (
	"path"
	"regexp"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
)

// IsStructured reports whether a file's name says that it holds YAML or JSON.
func IsStructured(filePath string) bool {
	switch strings.ToLower(path.Ext(filePath)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return IsKptfile(filePath) || path.Base(filePath) == "Kustomization"
}

// IsKptfile reports whether a path is that of a Kptfile, at any depth.
func IsKptfile(filePath string) bool { return path.Base(filePath) == regraft.KptfileName }

// ID returns the names that a document gives itself, and whether it is a resource with a kind and a name.
func ID(root *yamldoc.Node) (regraft.ResourceID, bool) {
	apiVersion, metadata := root.Text("apiVersion"), root.Get("metadata")
	id := regraft.ResourceID{Kind: root.Text("kind"), Namespace: metadata.Text("namespace"), Name: metadata.Text("name")}
	if group, _, hasGroup := strings.Cut(apiVersion, "/"); hasGroup {
		id.Group = group
	}
	if apiVersion == "" || id.Kind == "" || id.Name == "" {
		return regraft.ResourceID{}, false
	}
	return id, true
}

// IsSealed reports whether sops has signed the file, so that any edit would break it.
func IsSealed(file *yamldoc.File) bool {
	for _, doc := range file.Docs {
		sops := doc.Root.Get("sops")
		if sops.Get("mac") != nil || sops.Get("lastmodified") != nil ||
			sops.Get("version") != nil && strings.Contains(doc.Text(), "ENC[") {
			return true
		}
	}
	return false
}

// sopsSignature is the field mac as sops writes it in YAML, JSON, dotenv and INI files.
var sopsSignature = regexp.MustCompile(`mac["']? *[:=] *["']?ENC\[`)

// IsSealedText is [IsSealed] for a file that is not parsed, such as secrets.yaml.enc or .env.
func IsSealedText(content string) bool {
	return MayMention(content, "ENC[") && sopsSignature.MatchString(textfile.Plain(content))
}

// MayMention reports false for content that is sure to lack a word. A search for bytes cannot see into UTF-16.
func MayMention(content, word string) bool {
	return strings.Contains(content, word) || strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff")
}
