package regraft

import (
	"fmt"
	"io/fs"
	"strings"
)

// Limits on a [Package]. Input past them is refused with [ErrTooLarge].
const (
	MaxFileSize    = 64 << 20
	MaxPackageSize = 512 << 20
	MaxFiles       = 100_000
)

func (p *Package) validate() error {
	var size packageSize
	for _, path := range p.paths {
		if err := p.validatePath(path); err != nil {
			return &FileError{Path: path, Err: err}
		}
		if err := size.add(path, int64(len(p.files[path].Content))); err != nil {
			return err
		}
	}
	return nil
}

func (p *Package) validatePath(path string) error {
	if path == "." || !fs.ValidPath(path) || strings.ContainsAny(path, "\\\x00") {
		return fmt.Errorf(`%w: use a relative UTF-8 path with forward slashes and no "." or ".."`, ErrUnsafePath)
	}
	for element := range strings.SplitSeq(path, "/") {
		if isGitDir(element) {
			return fmt.Errorf("%w: a package cannot hold a .git directory; remove or rename it", ErrUnsafePath)
		}
	}
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if _, isFile := p.files[path[:end]]; isFile {
			return fmt.Errorf("%w: %q is a file or symlink, not a directory; rename one of the two", ErrUnsafePath, path[:end])
		}
	}
	return nil
}

// isGitDir also knows the spellings that Windows and macOS take for ".git".
func isGitDir(name string) bool {
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(strings.Map(dropIgnorable, name), ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

// dropIgnorable removes the code points that HFS+ skips when it compares names.
func dropIgnorable(r rune) rune {
	if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
		return -1
	}
	return r
}

// packageSize checks the limits while files are added to a package.
type packageSize struct {
	files int
	bytes int64
}

func (s *packageSize) add(path string, bytes int64) error {
	s.files++
	s.bytes += bytes
	var cause string
	switch {
	case bytes > MaxFileSize:
		cause = fmt.Sprintf("a file may have %d MiB; split it or move it out of the package", MaxFileSize>>20)
	case s.bytes > MaxPackageSize:
		cause = fmt.Sprintf("a package may have %d MiB; split the package", MaxPackageSize>>20)
	case s.files > MaxFiles:
		cause = fmt.Sprintf("a package may have %d files; split the package", MaxFiles)
	default:
		return nil
	}
	return &FileError{Path: path, Err: fmt.Errorf("%w: %s", ErrTooLarge, cause)}
}
