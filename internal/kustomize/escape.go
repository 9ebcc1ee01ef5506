package kustomize

import (
	"fmt"
	"net/url"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// escapedFS lets kustomize's file system in memory hold any name. By itself, that refuses a space or a "+".
// It has the methods that a build calls.
type escapedFS struct{ filesys.FileSystem }

func escape(name string) string {
	var escaped strings.Builder
	for _, b := range []byte(name) {
		if b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || strings.IndexByte(`/\.-_`, b) >= 0 {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, ":%02x", b)
		}
	}
	return escaped.String()
}

func unescape(escaped string) string {
	name, _ := url.PathUnescape(strings.ReplaceAll(escaped, ":", "%"))
	return name
}

func (f escapedFS) WriteFile(name string, content []byte) error {
	return f.FileSystem.WriteFile(escape(name), content)
}

func (f escapedFS) ReadFile(name string) ([]byte, error) { return f.FileSystem.ReadFile(escape(name)) }
func (f escapedFS) Exists(name string) bool              { return f.FileSystem.Exists(escape(name)) }
func (f escapedFS) IsDir(name string) bool               { return f.FileSystem.IsDir(escape(name)) }

func (f escapedFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	dir, file, err := f.FileSystem.CleanedAbs(escape(name))
	return filesys.ConfirmedDir(unescape(string(dir))), unescape(file), err
}
