package tasks

import (
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
)

const ociScheme = "oci://"

// Upstream names a version of an upstream package in one of three ways: Git, OCI or Revision.
type Upstream struct {
	// Type is "git" or "oci", and empty for a Revision.
	Type string       `json:"type,omitempty"`
	Git  *GitUpstream `json:"git,omitempty"`
	OCI  *OCIUpstream `json:"oci,omitempty"`
	// Revision is a package revision in a repository that is registered with Porch.
	Revision NameRef `json:"upstreamRef,omitzero"`
}

// GitUpstream is a directory of a git repository at a tag, branch or commit.
type GitUpstream struct {
	Repo      string `json:"repo,omitempty"`
	Ref       string `json:"ref,omitempty"`
	Directory string `json:"directory,omitempty"`
	// Secret holds the credentials that Porch uses. regraft leaves credentials to its [regraft.Source].
	Secret NameRef `json:"secretRef,omitzero"`
}

// OCIUpstream is an image, with its tag or digest.
type OCIUpstream struct {
	Image string `json:"image,omitempty"`
}

// NameRef names a Kubernetes object, such as a package revision.
type NameRef struct {
	Name string `json:"name,omitempty"`
}

// NewClone returns the task that copies ref.
func NewClone(ref regraft.Ref) Task {
	return Task{Type: TypeClone, Clone: &Clone{Upstream: Upstream{}.At(ref)}}
}

// NewUpdate returns the task that merges ref into the package.
func NewUpdate(ref regraft.Ref) Task {
	return Task{Type: TypeUpdate, Update: &Update{Upstream: Upstream{}.At(ref)}}
}

// NewEval returns the task that runs a function, configured by plain values.
func NewEval(image string, configMap map[string]string) Task {
	return Task{Type: TypeEval, Eval: &Eval{Image: image, ConfigMap: configMap}}
}

// At returns the upstream that names ref. It keeps u's secret if the repository stays the same.
// Credentials in the URL are left out, since a list is stored and shown.
func (u Upstream) At(ref regraft.Ref) Upstream {
	ref.Repo = redact.URL(ref.Repo)
	if image, ok := strings.CutPrefix(ref.Repo, ociScheme); ok && ref.Dir() == "" {
		switch {
		case strings.Contains(ref.Version, ":"):
			image += "@" + ref.Version
		case ref.Version != "":
			image += ":" + ref.Version
		}
		return Upstream{Type: "oci", OCI: &OCIUpstream{Image: image}}
	}
	git := &GitUpstream{Repo: ref.Repo, Ref: ref.Version, Directory: ref.Directory}
	if u.Git != nil && u.Git.Repo == ref.Repo {
		git.Secret = u.Git.Secret
	}
	return Upstream{Type: "git", Git: git}
}

// Ref returns the reference that a [regraft.Source] resolves. It reports false for a Revision,
// since only Porch knows where a revision is stored.
func (u Upstream) Ref() (regraft.Ref, bool) {
	switch {
	case u.Git != nil:
		return regraft.Ref{Repo: u.Git.Repo, Directory: u.Git.Directory, Version: u.Git.Ref}, true
	case u.OCI != nil:
		image, version, byDigest := strings.Cut(strings.TrimPrefix(u.OCI.Image, ociScheme), "@")
		// A colon before the last slash belongs to the registry's port.
		if colon := strings.LastIndexByte(image, ':'); colon > strings.LastIndexByte(image, '/') {
			if !byDigest {
				version = image[colon+1:]
			}
			image = image[:colon]
		}
		return regraft.Ref{Repo: ociScheme + image, Version: version}, true
	}
	return regraft.Ref{}, false
}

// String returns the reference without credentials, or the revision's name.
func (u Upstream) String() string {
	if ref, ok := u.Ref(); ok {
		return ref.String()
	}
	return u.Revision.Name
}
