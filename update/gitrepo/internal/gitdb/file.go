package gitdb

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// tempFile is a file that appears under its name whole or not at all.
type tempFile struct{ *os.File }

// tempPrefix is how "git gc" knows what a killed process left behind.
const tempPrefix = "tmp_"

func createTemp(dir string, mode fs.FileMode) (tempFile, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return tempFile{}, err
	}
	file, err := os.OpenFile(filepath.Join(dir, tempPrefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	return tempFile{file}, err
}

func (f tempFile) keepAs(path string) error {
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// discard does nothing after keepAs.
func (f tempFile) discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

func replaceFile(path string, content []byte, mode fs.FileMode) error {
	file, err := createTemp(filepath.Dir(path), mode)
	if err != nil {
		return err
	}
	defer file.discard()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.keepAs(path)
}
