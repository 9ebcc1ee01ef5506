package tasks

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/regraft/regraft"
)

var (
	modeNames   = map[regraft.Mode]string{regraft.Regular: "100644", regraft.Executable: "100755", regraft.Symlink: "120000"}
	modesByName = map[string]regraft.Mode{"100644": regraft.Regular, "100755": regraft.Executable, "120000": regraft.Symlink}
)

// NewPatch returns the task that turns before into after, byte for byte and mode for mode.
// A change to a text file is a unified diff that git apply accepts. A binary file or a symlink
// is deleted and created again.
func NewPatch(before, after *regraft.Package) Task {
	patch := new(Patch)
	for path := range before.All() {
		if _, kept := after.File(path); !kept {
			patch.Files = append(patch.Files, FilePatch{File: path, Type: DeleteFile})
		}
	}
	for path, file := range after.All() {
		switch old, existed := before.File(path); {
		case !existed:
			patch.Files = append(patch.Files, newCreatePatch(path, file))
		case old == file:
		case old.Mode == regraft.Symlink || file.Mode == regraft.Symlink,
			old.Content != file.Content && (!isText(old.Content) || !isText(file.Content)):
			patch.Files = append(patch.Files, FilePatch{File: path, Type: DeleteFile}, newCreatePatch(path, file))
		default:
			patch.Files = append(patch.Files, newModifyPatch(path, old, file))
		}
	}
	return Task{Type: TypePatch, Patch: patch}
}

func newCreatePatch(path string, file regraft.File) FilePatch {
	change := FilePatch{File: path, Type: CreateFile, Contents: file.Content}
	if !isText(file.Content) {
		change.Contents, change.Binary = "", []byte(file.Content)
	}
	if file.Mode != regraft.Regular {
		change.Mode = modeNames[file.Mode]
	}
	return change
}

func newModifyPatch(path string, old, file regraft.File) FilePatch {
	change := FilePatch{File: path, Type: PatchFile}
	if old.Content != file.Content {
		change.Contents = writeDiff(path, old.Content, file.Content)
	}
	if old.Mode != file.Mode {
		change.Mode = modeNames[file.Mode]
	}
	return change
}

// isText reports whether both JSON and git can hold content as text.
func isText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

// Apply returns pkg with the patch applied. A diff must fit exactly, at the lines that it names.
// As in Porch, creating a file that exists is an error, and deleting one that does not is none.
// The error is a [*regraft.FileError].
func (p *Patch) Apply(pkg *regraft.Package) (*regraft.Package, error) {
	if p == nil || len(p.Files) == 0 {
		return pkg, nil
	}
	put, removed := map[string]regraft.File{}, map[string]bool{}
	var remove []string
	for _, change := range p.Files {
		file, exists := put[change.File]
		if !exists && !removed[change.File] {
			file, exists = pkg.File(change.File)
		}
		if change.Type == DeleteFile {
			delete(put, change.File)
			removed[change.File], remove = true, append(remove, change.File)
			continue
		}
		var err error
		if put[change.File], err = change.applyTo(file, exists); err != nil {
			return nil, &regraft.FileError{Path: change.File, Err: err}
		}
	}
	return pkg.Edit(put, remove...)
}

func (p FilePatch) applyTo(file regraft.File, exists bool) (_ regraft.File, err error) {
	if err := p.check(); err != nil {
		return file, errors.New("the patch " + err.Error())
	}
	switch {
	case p.Type == CreateFile && exists:
		return file, errors.New("the patch creates this file, but it is there already")
	case p.Type == CreateFile:
		file.Content = p.Contents + string(p.Binary)
	case !exists:
		return file, errors.New("the patch changes this file, but it is not there")
	default:
		file.Content, err = applyDiff(file.Content, p.Contents)
	}
	if p.Mode != "" {
		file.Mode = modesByName[p.Mode]
	}
	return file, err
}
