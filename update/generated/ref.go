package generated

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/repokind"
	"github.com/regraft/regraft/update"
)

const (
	ociScheme = "oci://"
	// versionMark stands for the version in the location of a release file.
	versionMark = "{version}"
)

func isHTTP(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// isGit tells a place in a git repository from a download.
func isGit(ref regraft.Ref) bool {
	return ref.Dir() != "" || strings.HasSuffix(strings.TrimSuffix(ref.Repo, "/"), ".git") ||
		!isHTTP(ref.Repo) && strings.Contains(ref.Repo, "://")
}

// FileRef returns the reference of a release file, which is YAML or a tar archive. The location is an HTTP(S)
// URL or a local path, in which {version} stands for the version, or else REPO.git/PATH.
func FileRef(location, version string) (regraft.Ref, error) {
	_, afterScheme, _ := strings.Cut(location, "://")
	if !strings.Contains(location, versionMark) && (strings.Contains(location, ".git/") || strings.Contains(afterScheme, "//")) {
		ref, err := regraft.ParseRef(location)
		ref.Version = cmp.Or(version, ref.Version)
		return withKind(repokind.File, ref, err)
	}
	ref, err := regraft.Ref{Repo: location, Version: version}, error(nil)
	switch {
	case location == "" || !isHTTP(location) && afterScheme != "":
		err = fmt.Errorf("%q is no release file; write an HTTP(S) URL, a path or REPO.git/PATH", redact.URL(location))
	case !isHTTP(location):
		ref.Repo, err = filepath.Abs(location)
	}
	return withKind(repokind.File, ref, err)
}

// ChartRef reads the reference of a Helm chart: URL/NAME@VERSION for the chart NAME in the chart repository
// at URL, oci://HOST/PATH/NAME@VERSION, or REPO.git/DIR@REF. No version means the latest or, in git, the default branch.
func ChartRef(text string) (regraft.Ref, error) {
	ref, err := regraft.ParseRef(text)
	if err == nil && !isGit(ref) && !isHTTP(ref.Repo) {
		err = fmt.Errorf("%q does not say where the chart is; write URL/NAME@VERSION with the URL of its chart repository, "+
			"oci://HOST/PATH/NAME@VERSION or REPO.git/DIR@REF", redact.URL(text))
	}
	if !isGit(ref) || strings.HasPrefix(ref.Repo, ociScheme) {
		ref.Version = cmp.Or(ref.Version, update.Latest)
	}
	return withKind(repokind.Chart, ref, err)
}

// KustomizationRef reads REPO.git/DIR@REF, where DIR holds a kustomization.
func KustomizationRef(text string) (regraft.Ref, error) {
	ref, err := regraft.ParseRef(text)
	return withKind(repokind.Kustomization, ref, err)
}

// withKind makes the path of a local repository absolute, since a Kptfile is read from many directories.
func withKind(kind string, ref regraft.Ref, err error) (regraft.Ref, error) {
	if _, notLocal := os.Stat(ref.Repo); err == nil && notLocal == nil {
		ref.Repo, err = filepath.Abs(ref.Repo)
	}
	if err != nil {
		return regraft.Ref{}, err
	}
	ref.Repo = kind + ref.Repo
	return ref, nil
}
