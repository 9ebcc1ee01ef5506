package guardrail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft"
)

// SettingsPath is where a repository keeps its [Settings], from its root.
const SettingsPath = ".regraft/guardrails.yaml"

// Find returns the file of settings that governs dir, or "" if there is none. dir need not exist yet.
//
// A package cannot choose its own settings. So of the files between dir and the root of its git
// repository the outermost counts, and one that lies in a package counts only if that package is a
// repository of its own with no settings above it.
func Find(dir string) (string, error) {
	dir, err := realPath(dir)
	if err != nil {
		return "", err
	}
	var found string
	for {
		hasSettings := exists(dir, filepath.Dir(SettingsPath))
		var isPackage, isRepository bool
		if hasSettings || found != "" { // most directories cost one look
			isPackage, isRepository = exists(dir, regraft.KptfileName), exists(dir, ".git")
		}
		switch misspelt := strings.TrimSuffix(SettingsPath, "yaml") + "yml"; {
		case !hasSettings, isPackage && !isRepository:
		case exists(dir, SettingsPath):
			found = filepath.Join(dir, SettingsPath)
		case exists(dir, misspelt):
			return "", fmt.Errorf("%s would not be read; rename it to %s", filepath.Join(dir, misspelt), filepath.Base(SettingsPath))
		}
		parent := filepath.Dir(dir)
		if parent == dir || found != "" && isRepository && !isPackage {
			return found, nil
		}
		dir = parent
	}
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// realPath resolves the nearest part of dir that exists, so that a symlink is no way round the settings.
func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return realPath(parent)
	}
	return resolved, err
}
