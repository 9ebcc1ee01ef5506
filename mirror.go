package regraft

import (
	"errors"
	"strings"
)

// Mirror says that the images under one prefix have been copied to another. A prefix is a registry, or
// a registry and a path, such as gcr.io/kpt-fn.
type Mirror struct {
	// From is the prefix under which the images are published.
	From string `json:"from" yaml:"from"`
	// To is the prefix of their copies.
	To string `json:"to" yaml:"to"`
}

// Validate returns an error unless both prefixes can begin the name of an image.
func (m Mirror) Validate() error {
	for _, prefix := range []string{m.From, m.To} {
		_, path, _ := strings.Cut(prefix, "/")
		if strings.Trim(prefix, "/") == "" || strings.ContainsAny(prefix, " \t\r\n=@*,") || strings.Contains(prefix, "//") ||
			strings.Contains(path, ":") {
			return errors.New("a mirror needs two prefixes of image names, with no scheme, credentials or tag; " +
				"write it as gcr.io/kpt-fn=registry.example.com/kpt-fn")
		}
	}
	return nil
}
