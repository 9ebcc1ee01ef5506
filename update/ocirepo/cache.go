package ocirepo

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/archive"
)

// Registries delete an image once no tag points at it, and a moved tag leaves a package's base in
// just that state. So the files of each image are kept, as one archive whose checksum gzip verifies.

const cacheVersion = "v1"

// loadOrPull returns the image's files from the cache, or else pulls and caches them. A damaged entry
// is pulled again, and a failure to write the cache is ignored.
func (s *Source) loadOrPull(digest name.Digest, pull func() (*regraft.Package, error)) (*regraft.Package, error) {
	if s.cacheDir == "" {
		return pull()
	}
	path := filepath.Join(s.cacheDir, cacheVersion, fmt.Sprintf("%x.tar.gz", sha256.Sum256([]byte(digest.Name()))))
	if pkg, err := readCached(path); err == nil {
		return pkg, nil
	}
	pkg, err := pull()
	if err == nil {
		_ = writeCached(path, pkg)
	}
	return pkg, err
}

func readCached(path string) (*regraft.Package, error) {
	compressed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return archive.Extract(path, unpacked)
}

func writeCached(path string, pkg *regraft.Package) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	compressed := gzip.NewWriter(file)
	writer := tar.NewWriter(compressed)
	if err := errors.Join(writer.AddFS(pkg.FS()), writer.Close(), compressed.Close(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
