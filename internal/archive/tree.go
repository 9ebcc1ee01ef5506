// Package archive unpacks tar archives and image layers into memory, within the limits of a package.
package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// This does the work of mutate.Extract, which stops reading before a layer's digest is checked,
// knows no opaque whiteouts, and cannot limit what it reads and drops.

const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
	// maxEntries leaves room for directories, and for files that a later layer replaces.
	maxEntries = 2 * regraft.MaxFiles
	// maxTarBytes leaves room for each entry's headers and padding.
	maxTarBytes = regraft.MaxPackageSize + maxEntries*1024
)

// Tree is the file system that an image's layers build up. Layers are numbered from 1.
type Tree struct {
	// noun is what messages call the whole: "image" or "archive".
	noun  string
	files map[string]layerFile
	// whiteouts maps a file's path, or a directory's path and a slash, to the layer that hides it in earlier layers.
	whiteouts map[string]int

	layer, entries      int
	tarBytes, fileBytes int64
}

// NewImage returns the tree of an image that has no layer yet.
func NewImage() *Tree { return newTree("image") }

func newTree(noun string) *Tree {
	return &Tree{noun: noun, files: map[string]layerFile{}, whiteouts: map[string]int{}}
}

// Extract returns the files of one uncompressed tar archive. The name is for messages.
func Extract(name string, content io.Reader) (*regraft.Package, error) {
	tree := newTree("archive")
	if err := tree.AddLayer(name, content); err != nil {
		return nil, err
	}
	return regraft.NewPackage(tree.Flatten())
}

// IsTar reports whether content begins as a tar archive does. [MagicEnd] bytes are enough to tell.
func IsTar(content string) bool {
	return len(content) >= MagicEnd && strings.HasSuffix(content[:MagicEnd], "ustar")
}

// MagicEnd is where the mark of a tar archive ends.
const MagicEnd = 262

type layerFile struct {
	regraft.File
	layer int
}

func tooLarge(path, limit string, amount int) error {
	return &regraft.FileError{Path: path, Err: fmt.Errorf("%w: "+limit+"; split the package", regraft.ErrTooLarge, amount)}
}

// AddLayer adds a layer that is an uncompressed tar archive.
func (t *Tree) AddLayer(digest string, content io.Reader) error {
	t.layer++
	limited := &io.LimitedReader{R: content, N: maxTarBytes - t.tarBytes}
	err := t.addArchive(tar.NewReader(limited))
	if err == nil {
		_, err = io.Copy(io.Discard, limited) // the digest is checked at the very end
	}
	t.tarBytes = maxTarBytes - limited.N
	switch {
	case limited.N == 0:
		return tooLarge(digest, "an "+t.noun+" may unpack to %d MiB", regraft.MaxPackageSize>>20)
	case errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF):
		return &regraft.FileError{Path: digest, Err: fmt.Errorf("the layer is cut short, or is no tar archive (%w); push the package's directory as one", err)}
	}
	return err
}

// AddFileLayer adds a layer that is one file, and no archive.
func (t *Tree) AddFileLayer(name string, size int64, content io.Reader) error {
	t.layer++
	return t.addEntry(&tar.Header{Name: name, Size: size, Typeflag: tar.TypeReg}, content)
}

func (t *Tree) addArchive(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := t.addEntry(header, archive); err != nil {
			return err
		}
	}
}

// pathInside takes a leading slash for the image's root, as every runtime does.
func (t *Tree) pathInside(name string) (string, error) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", &regraft.FileError{Path: name, Err: fmt.Errorf("%w: it leads out of the %s; build that from inside the package's directory", regraft.ErrUnsafePath, t.noun)}
	}
	return path.Clean("/" + name)[1:], nil
}

func (t *Tree) addEntry(header *tar.Header, content io.Reader) error {
	t.entries++
	if t.entries > maxEntries {
		return tooLarge(header.Name, "a package may have %d files", regraft.MaxFiles)
	}
	name, err := t.pathInside(header.Name)
	if err != nil {
		return err
	}
	var file regraft.File
	switch dir, base := path.Split(name); {
	case base == opaqueWhiteout:
		t.whiteouts[dir] = t.layer
		return nil
	case strings.HasPrefix(base, whiteoutPrefix):
		name = dir + strings.TrimPrefix(base, whiteoutPrefix)
		t.whiteouts[name], t.whiteouts[name+"/"] = t.layer, t.layer
		return nil
	case header.Typeflag == tar.TypeDir:
		if name != "" {
			t.whiteouts[name] = t.layer
		}
		return nil
	case header.Typeflag == tar.TypeSymlink:
		file = regraft.File{Content: header.Linkname, Mode: regraft.Symlink}
	case header.Typeflag == tar.TypeLink:
		target, err := t.pathInside(header.Linkname)
		linked, exists := t.files[target]
		if err != nil || !exists {
			return &regraft.FileError{Path: name, Err: fmt.Errorf("%w: it is a hard link to %q, which is not in the %s", regraft.ErrUnsafePath, header.Linkname, t.noun)}
		}
		file = linked.File
	case header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse:
		if file, err = t.readFile(name, header, content); err != nil {
			return err
		}
	default:
		return nil // a device or a pipe, which git would not keep either
	}
	t.files[name], t.whiteouts[name+"/"] = layerFile{file, t.layer}, t.layer
	return nil
}

func (t *Tree) readFile(name string, header *tar.Header, content io.Reader) (regraft.File, error) {
	if header.Size > regraft.MaxFileSize {
		return regraft.File{}, tooLarge(name, "a file may have %d MiB", regraft.MaxFileSize>>20)
	}
	// A sparse file is larger than the bytes that it takes in the archive.
	t.fileBytes += header.Size
	if t.fileBytes > regraft.MaxPackageSize {
		return regraft.File{}, tooLarge(name, "an "+t.noun+" may unpack to %d MiB", regraft.MaxPackageSize>>20)
	}
	var text strings.Builder
	text.Grow(int(max(header.Size, 0)))
	// The extra byte makes the read reach the end, where a layer's digest is checked.
	size, err := io.Copy(&text, io.LimitReader(content, header.Size+1))
	if err == nil && size != header.Size {
		err = &regraft.FileError{Path: name, Err: errors.New("its size is not the one that the image states; push the image again")}
	}
	file := regraft.File{Content: text.String()}
	if header.Mode&0o100 != 0 {
		file.Mode = regraft.Executable
	}
	return file, err
}

// Flatten returns the files that no later layer deleted, except those in .git.
func (t *Tree) Flatten() map[string]regraft.File {
	files := make(map[string]regraft.File, len(t.files))
	for name, file := range t.files {
		hidden := t.whiteouts[name] > file.layer || t.whiteouts[""] > file.layer || strings.Contains("/"+name+"/", "/.git/")
		for end := range len(name) {
			hidden = hidden || name[end] == '/' && t.whiteouts[name[:end+1]] > file.layer
		}
		if !hidden {
			files[name] = file.File
		}
	}
	return files
}
