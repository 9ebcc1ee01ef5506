package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/regraft/regraft"
)

// dirSource is a [regraft.Source] that keeps each release in the directory REPO/DIRECTORY/VERSION.
type dirSource struct{ fsys fs.FS }

func (s dirSource) Resolve(_ context.Context, ref regraft.Ref) (regraft.Lock, error) {
	content, err := s.read(ref)
	if err != nil {
		return regraft.Lock{}, err
	}
	return regraft.Lock{Ref: ref, Commit: content.Digest()}, nil
}

func (s dirSource) Fetch(_ context.Context, lock regraft.Lock) (*regraft.Package, error) {
	content, err := s.read(lock.Ref)
	if err == nil && content.Digest() != lock.Commit {
		return nil, fmt.Errorf("%s has changed, so the locked content is %w", lock.Ref, regraft.ErrNotFound)
	}
	return content, err
}

func (s dirSource) Versions(_ context.Context, ref regraft.Ref) ([]string, error) {
	entries, err := fs.ReadDir(s.fsys, path.Join(ref.Repo, ref.Directory))
	var versions []string
	for _, entry := range entries {
		versions = append(versions, entry.Name())
	}
	return versions, err
}

func (s dirSource) read(ref regraft.Ref) (*regraft.Package, error) {
	dir := path.Join(ref.Repo, ref.Directory, ref.Version)
	if _, err := fs.Stat(s.fsys, dir); errors.Is(err, fs.ErrNotExist) || ref.Version == "" {
		return nil, fmt.Errorf("the release %s is %w", ref, regraft.ErrNotFound)
	}
	release, err := fs.Sub(s.fsys, dir)
	if err != nil {
		return nil, err
	}
	return regraft.FromFS(release)
}
