package generated

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/archive"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/update"
)

// downloadedFiles serves release files at URLs and at local paths.
type downloadedFiles struct{ owner *Source }

// locate returns where a version's file is. The version is text: it cannot leave its place in the URL or the path.
func locate(ref regraft.Ref) (string, error) {
	segments := strings.Split(ref.Version, "/")
	switch {
	case ref.Version == "":
		return "", fmt.Errorf("%s: a release file has no default version; name one", ref)
	case strings.ContainsAny(ref.Version, `^~=!<>*|, \`) || slices.Contains(segments, ".."):
		return "", fmt.Errorf("%s: version %w", ref, regraft.ErrNotFound)
	case isHTTP(ref.Repo):
		for i, segment := range segments {
			segments[i] = url.PathEscape(segment)
		}
	}
	return strings.ReplaceAll(ref.Repo, versionMark, strings.Join(segments, "/")), nil
}

func (f downloadedFiles) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	if strings.HasPrefix(ref.Version, digestPrefix) {
		return f.owner.downloads.resolveDigest(ref)
	}
	location, err := locate(ref)
	if err != nil {
		return regraft.Lock{}, err
	}
	digest, err := f.owner.downloads.lock(ctx, location)
	return regraft.Lock{Ref: ref, Commit: digest}, err
}

// resolveDigest lets a digest name earlier content, which only the cache can have.
func (d *downloader) resolveDigest(ref regraft.Ref) (regraft.Lock, error) {
	if _, isCached := d.cachedByDigest(ref.Version); !isCached {
		return regraft.Lock{}, fmt.Errorf("%s: %w in the cache; name a version", ref, regraft.ErrNotFound)
	}
	return regraft.Lock{Ref: ref, Commit: ref.Version}, nil
}

func (f downloadedFiles) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	location, err := locate(lock.Ref)
	if err != nil {
		return nil, err
	}
	content, err := f.owner.downloads.getLocked(ctx, location, lock.Commit)
	if err != nil {
		return nil, err
	}
	return splitReleaseFile(location, content)
}

// Versions reads the tags of the repository on GitHub that the URL belongs to, if there is one.
func (f downloadedFiles) Versions(ctx context.Context, ref regraft.Ref) (versions []string, _ error) {
	repo, tagPattern := gitHubTagOf(ref.Repo)
	prefix, suffix, hasVersion := strings.Cut(tagPattern, versionMark)
	if !hasVersion || f.owner.git == nil {
		return nil, nil
	}
	tags, err := f.owner.git.Versions(ctx, regraft.Ref{Repo: repo})
	for _, tag := range tags {
		if rest, hasPrefix := strings.CutPrefix(tag, prefix); hasPrefix && strings.HasSuffix(rest, suffix) {
			versions = append(versions, strings.TrimSuffix(rest, suffix))
		}
	}
	return versions, err
}

// gitHubTagOf returns the repository and the tag in the URL of a release asset or a raw file, or else "".
func gitHubTagOf(location string) (repo, tag string) {
	switch parts := strings.Split(strings.Replace(location, "/refs/tags/", "/", 1), "/"); {
	case len(parts) > 8 && parts[2] == "github.com" && parts[5] == "releases" && parts[6] == "download":
		return "https://github.com/" + parts[3] + "/" + parts[4] + ".git", parts[7]
	case len(parts) > 6 && parts[2] == "raw.githubusercontent.com":
		return "https://github.com/" + parts[3] + "/" + parts[4] + ".git", parts[5]
	}
	return "", ""
}

// filesInGit serves release files in git. A reference's Directory is the file's path.
type filesInGit struct{ git regraft.Source }

func inDirectoryOfFile(ref regraft.Ref) regraft.Ref {
	ref.Directory = path.Dir("/" + ref.Dir())
	return ref
}

func (f filesInGit) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	if ref.Dir() == "" {
		return regraft.Lock{}, fmt.Errorf("%s names no file; write REPO.git/PATH", ref)
	}
	lock, err := f.git.Resolve(ctx, inDirectoryOfFile(ref))
	lock.Directory = ref.Directory
	return lock, err
}

func (f filesInGit) Fetch(ctx context.Context, lock regraft.Lock) (_ *regraft.Package, err error) {
	dir, name := regraft.Lock{Ref: inDirectoryOfFile(lock.Ref), Commit: lock.Commit}, path.Base(lock.Dir())
	var file regraft.File
	if history, readsOneFile := f.git.(update.History); readsOneFile {
		file, err = history.ReadFile(ctx, dir, name)
	} else {
		var files *regraft.Package
		files, err = f.git.Fetch(ctx, dir)
		file, _ = files.File(name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", lock.Ref, err)
	}
	if file.Mode == regraft.Symlink {
		return nil, fmt.Errorf("%s is a symlink; name the file that it leads to", lock.Ref)
	}
	return splitReleaseFile(lock.Ref.String(), file.Content)
}

func (f filesInGit) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	return f.git.Versions(ctx, inDirectoryOfFile(ref))
}

// splitReleaseFile returns the resources of a YAML file, or of the YAML and JSON files in a tar archive.
func splitReleaseFile(name, content string) (*regraft.Package, error) {
	content, files, err := unpack(name, content)
	if err != nil {
		return nil, err
	}
	var all []manifest
	earlier := map[regraft.ResourceID]manifest{}
	if files == nil {
		if all, err = parseManifests(name, content, refuseOthers); err != nil {
			return nil, err
		}
	}
	for path, file := range files.All() {
		// macOS adds a file ._NAME for each NAME that it archives.
		if !krm.IsStructured(path) || krm.IsKptfile(path) || file.Mode == regraft.Symlink || strings.Contains("/"+path, "/._") {
			continue
		}
		found, err := parseManifests(path, file.Content, skipOthers)
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", name, err)
		}
		for _, m := range found {
			if other, isRepeated := earlier[m.id]; isRepeated && !other.doc.Root.Equal(m.doc.Root) {
				err := fmt.Errorf("another file has a different %s, so the files are alternatives; unpack the archive and take one", m.id)
				return nil, fmt.Errorf("in %s: %w", name, &regraft.FileError{Path: path, Err: err})
			}
		}
		for _, m := range found {
			all, earlier[m.id] = append(all, m), m
		}
	}
	if len(all) == 0 {
		return nil, &regraft.FileError{Path: name, Err: errors.New("it holds no Kubernetes resource; check the location and the version")}
	}
	return packageOf(all)
}

// unpack takes off gzip, and returns the files of a tar archive or else the plain content.
func unpack(name, content string) (plain string, files *regraft.Package, err error) {
	var reader io.Reader = strings.NewReader(content)
	if strings.HasPrefix(content, "\x1f\x8b") {
		if reader, err = gzip.NewReader(reader); err != nil {
			return "", nil, &regraft.FileError{Path: name, Err: err}
		}
	}
	start, err := io.ReadAll(io.LimitReader(reader, archive.MagicEnd))
	reader = io.MultiReader(strings.NewReader(string(start)), reader)
	switch {
	case err != nil:
	case archive.IsTar(string(start)):
		files, err = archive.Extract(name, reader)
		return "", files, err
	default:
		plain, err = readLimited(reader)
	}
	if err != nil {
		return "", nil, &regraft.FileError{Path: name, Err: err}
	}
	return plain, nil, nil
}
