package regraft

import (
	"io/fs"
	"testing/fstest"

	"github.com/regraft/regraft/internal/nocopy"
)

// FromFS reads a whole file system into a package. Symlinks are recorded, never followed.
// It skips .git, and what git cannot keep: empty directories, sockets and devices.
func FromFS(fsys fs.FS) (*Package, error) {
	files := map[string]File{}
	var size packageSize
	err := fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path != "." && isGitDir(entry.Name()):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.Type()&^fs.ModeSymlink != 0:
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if err := size.add(path, info.Size()); err != nil {
			return err
		}
		files[path], err = readFile(fsys, path, info.Mode())
		return err
	})
	if err != nil {
		return nil, err
	}
	return NewPackage(files)
}

func readFile(fsys fs.FS, path string, mode fs.FileMode) (File, error) {
	if mode&fs.ModeSymlink != 0 {
		target, err := fs.ReadLink(fsys, path)
		return File{Content: target, Mode: Symlink}, err
	}
	content, err := fs.ReadFile(fsys, path)
	file := File{Content: nocopy.String(content)}
	if mode&0o100 != 0 {
		file.Mode = Executable
	}
	return file, err
}

// FS returns a copy of the package as a file system, such as [os.CopyFS] takes.
func (p *Package) FS() fs.FS {
	modes := [...]fs.FileMode{Regular: 0o644, Executable: 0o755, Symlink: fs.ModeSymlink | 0o777}
	fsys := make(fstest.MapFS, p.Len())
	for path, file := range p.All() {
		fsys[path] = &fstest.MapFile{Data: []byte(file.Content), Mode: modes[min(file.Mode, Symlink)]}
	}
	return fsys
}
