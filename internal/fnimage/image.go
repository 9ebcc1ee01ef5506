// Package fnimage reads the image names of KRM functions.
package fnimage

import "strings"

// The two registries that hold the public catalog of functions. A bare name means the first.
const (
	catalog       = "ghcr.io/kptdev/krm-functions-catalog/"
	formerCatalog = "gcr.io/kpt-fn/"
)

// Image is an image name taken apart. Tag and Digest may be empty.
type Image struct {
	Repository, Tag, Digest string
}

// Parse splits an image name. It does not check it: that is up to whoever pulls the image.
func Parse(name string) Image {
	var image Image
	image.Repository, image.Digest, _ = strings.Cut(name, "@")
	if colon := strings.LastIndexByte(image.Repository, ':'); colon > strings.LastIndexByte(image.Repository, '/') {
		image.Repository, image.Tag = image.Repository[:colon], image.Repository[colon+1:]
	}
	return image
}

// WithTag applies the tag field of a pipeline step, which replaces both tag and digest unless it is empty.
func (i Image) WithTag(tag string) Image {
	if tag == "" {
		return i
	}
	return Image{Repository: i.Repository, Tag: tag}
}

// Function names the function whatever its version: by its bare name if it is in the public
// catalog, and otherwise by its repository.
func (i Image) Function() string {
	for _, prefix := range []string{catalog, formerCatalog} {
		if name, ok := strings.CutPrefix(i.Repository, prefix); ok && !strings.Contains(name, "/") {
			return name
		}
	}
	return i.Repository
}

// Qualified returns the image with the registry that a bare name stands for.
func (i Image) Qualified() Image {
	if !strings.Contains(i.Repository, "/") {
		i.Repository = catalog + i.Repository
	}
	return i
}

func (i Image) String() string {
	name := i.Repository
	if i.Tag != "" {
		name += ":" + i.Tag
	}
	if i.Digest != "" {
		name += "@" + i.Digest
	}
	return name
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// IsTag reports whether text can be the tag of an image.
func IsTag(text string) bool {
	return text != "" && len(text) <= 128 && text[0] != '.' && text[0] != '-' && strings.Trim(text, alphanumerics+"_.-") == ""
}

// IsDigest reports whether text is a SHA-256 digest.
func IsDigest(text string) bool {
	sum, ok := strings.CutPrefix(text, "sha256:")
	return ok && len(sum) == 64 && strings.Trim(sum, "0123456789abcdef") == ""
}
