package regraft

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/repokind"
)

// Ref names a version of an upstream package. What it stands for can change, as a tag can move.
type Ref struct {
	// Repo is a git URL or path, or a URL whose scheme names another kind of [Source], such as oci://.
	Repo string `json:"repo"`
	// Directory is the package's place in Repo. Leading and trailing slashes mean nothing.
	Directory string `json:"directory,omitempty"`
	// Version is a tag, a branch or a commit. Empty means the repository's default.
	Version string `json:"version,omitempty"`
}

// Lock names the exact content that a [Ref] stood for when it was resolved.
type Lock struct {
	Ref
	// Commit is a git commit, or what stands for one in another [Source], such as an OCI digest.
	Commit string `json:"commit"`
}

// IsZero reports whether the lock names nothing.
func (l Lock) IsZero() bool { return l == Lock{} }

// ParseRef reads REPO.git/DIR@VERSION, or REPO//DIR@VERSION for a repository whose name does not
// end in .git. The directory and the version may be left out.
//
// As in kpt, an address on github.com needs neither mark: it may be ORG/REPO/DIR@VERSION, or
// ORG/REPO/tree/VERSION/DIR as a browser shows it.
func ParseRef(text string) (Ref, error) {
	hostEnd := endOfHost(text)
	location, version, hasVersion := strings.Cut(text[hostEnd:], "@")
	ref := Ref{Repo: text[:hostEnd] + location, Version: version}
	if repo, dir, ok := strings.Cut(location, "//"); ok {
		ref.Repo, ref.Directory = text[:hostEnd]+repo, dir
	} else if repo, dir, ok := strings.Cut(location, ".git/"); ok {
		ref.Repo, ref.Directory = text[:hostEnd]+repo+".git", dir
	} else if isGitHub(text[:hostEnd]) {
		ref = parseGitHubPath(text[:hostEnd], location)
		ref.Version = cmp.Or(version, ref.Version)
	}
	var fault string
	switch {
	case ref.Repo == "":
		fault = "names no repository"
	case hasVersion && version == "":
		fault = `has no version after "@"`
	case strings.Contains("/"+ref.Directory+"/", "/../"):
		fault = `has ".." in its directory`
	default:
		ref.Directory = path.Clean("/" + ref.Directory)
		return ref, nil
	}
	return Ref{}, fmt.Errorf("%q %s; write REPO.git/DIR@VERSION or REPO//DIR@VERSION", redact.URL(text), fault)
}

func isGitHub(schemeAndHost string) bool {
	isDownload := strings.HasPrefix(schemeAndHost, "oci:") || strings.HasPrefix(schemeAndHost, repokind.File)
	return strings.TrimPrefix(canonicalRepo(schemeAndHost), "www.") == "github.com/" && !isDownload
}

// parseGitHubPath can tell the repository from the directory, since a repository on GitHub is always ORG/REPO.
// It takes a version to be one segment of the path; a source finds out if the version has more.
func parseGitHubPath(schemeAndHost, location string) Ref {
	if end := strings.IndexAny(location, "?#"); end >= 0 {
		location = location[:end]
	}
	trimmed := strings.TrimPrefix(location, "/")
	segments := strings.Split(strings.TrimSuffix(trimmed, "/"), "/")
	if len(segments) <= 2 {
		return Ref{Repo: schemeAndHost + location}
	}
	ref := Ref{Repo: schemeAndHost + strings.TrimSuffix(location, trimmed) + segments[0] + "/" + segments[1]}
	dir := segments[2:]
	for i, segment := range dir {
		if unescaped, err := url.PathUnescape(segment); err == nil {
			dir[i] = unescaped
		}
	}
	switch last := len(dir) - 1; {
	case last >= 1 && dir[0] == "tree":
		ref.Version, dir = dir[1], dir[2:]
	case last >= 2 && dir[0] == "blob" && dir[last] == KptfileName:
		ref.Version, dir = dir[1], dir[2:last]
	}
	ref.Directory = strings.Join(dir, "/")
	return ref
}

// endOfHost returns where the path begins, since an "@" before the path belongs to a user's name.
func endOfHost(text string) int {
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		return len(scheme) + len("://") + len(host)
	}
	if host, _, ok := strings.Cut(text, ":"); ok && !strings.Contains(host, "/") {
		return len(host) + len(":")
	}
	return 0
}

// Dir returns the directory as a relative path, or "" for the repository's root.
func (r Ref) Dir() string {
	return path.Clean("/" + r.Directory)[1:]
}

// String returns the form that [ParseRef] reads, without credentials.
func (r Ref) String() string {
	text := redact.URL(r.Repo)
	if dir := r.Dir(); dir != "" {
		if !strings.HasSuffix(text, ".git") {
			text = strings.TrimSuffix(text, "/") + "/"
		}
		text += "/" + dir
	}
	if r.Version != "" {
		text += "@" + r.Version
	}
	return prose.OneLine(text)
}

// SamePackage reports whether both name one package, at whatever version. It ignores
// credentials, a ".git" ending, slashes, the case of the host, and SSH against HTTPS.
func (r Ref) SamePackage(other Ref) bool {
	return r.Dir() == other.Dir() && (r.Repo == other.Repo || canonicalRepo(r.Repo) == canonicalRepo(other.Repo))
}

func canonicalRepo(repo string) string {
	end := endOfHost(repo)
	host, location := repo[:end], repo[end:]
	scheme, afterScheme, hasScheme := strings.Cut(host, "://")
	if hasScheme {
		defaultPorts := map[string]string{"ssh": ":22", "http": ":80", "https": ":443"}
		host = strings.TrimSuffix(afterScheme, defaultPorts[scheme])
	}
	host = strings.TrimSuffix(host[strings.LastIndexByte(host, '@')+1:], ":")
	location = strings.TrimSuffix(strings.Trim(location, "/"), ".git")
	return strings.ToLower(host) + path.Clean("/"+location)
}
