package regraft

import (
	"strconv"
	"strings"

	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
)

// ResourceID names a Kubernetes resource. The API version is no part of it.
type ResourceID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns the kind and name, such as "Deployment shop/web".
func (id ResourceID) String() string {
	if id.Namespace == "" {
		return prose.OneLine(strings.TrimSpace(id.Kind + " " + id.Name))
	}
	return prose.OneLine(id.Kind + " " + id.Namespace + "/" + id.Name)
}

// FieldPath names a field of a document, such as
//
//	spec.containers[name=web].args[--level]
//	metadata.annotations["example.com/owner"]
//
// An item of a list is named by its key where it has one, and otherwise by its index.
// The empty path is the whole document.
type FieldPath string

// Key returns the path of a key in the mapping at p.
func (p FieldPath) Key(key string) FieldPath {
	switch {
	case key == "" || strings.ContainsAny(key, ".[]\"\\ \t\r\n"):
		return p + FieldPath("["+strconv.Quote(key)+"]")
	case p == "":
		return FieldPath(key)
	}
	return p + "." + FieldPath(key)
}

// Item returns the path of an item in the list at p, given a name such as "name=web" or "0".
func (p FieldPath) Item(name string) FieldPath {
	if strings.ContainsAny(name, "[]\"\r\n") {
		name = strconv.Quote(name)
	}
	return p + "[" + FieldPath(name) + "]"
}

// MarshalText leaves out the credentials of URLs, which a key or the name of an item may hold.
func (p FieldPath) MarshalText() ([]byte, error) { return []byte(redact.URL(string(p))), nil }

// Contains reports whether other is p or lies inside it.
func (p FieldPath) Contains(other FieldPath) bool {
	rest, ok := strings.CutPrefix(string(other), string(p))
	return ok && (p == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Location is a place in a package: a file, a resource in it, or a field of that.
type Location struct {
	File string `json:"file"`
	// Line counts from 1 in the resulting file. For something that is not there it is the line of
	// what would hold it, and 0 if nothing would.
	Line int `json:"line,omitempty"`
	// Resource has the names that the package itself uses. It is zero outside a resource.
	Resource ResourceID `json:"resource,omitzero"`
	Path     FieldPath  `json:"path,omitempty"`
}

// String returns a form such as "app.yaml:12: Deployment web: spec.replicas". It is one line,
// and leaves out the credentials of URLs.
func (l Location) String() string {
	text := l.File
	if l.Line > 0 {
		text += ":" + strconv.Itoa(l.Line)
	}
	for _, part := range []string{l.Resource.String(), string(l.Path)} {
		if part != "" {
			text += ": " + part
		}
	}
	return redact.URL(prose.OneLine(text))
}
