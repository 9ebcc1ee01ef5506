// Package testenv finds what some tests need beyond Go and this checkout.
// Without it they are skipped, except in CI, where a skip is a failure.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing skips the test, or fails it when REGRAFT_NO_SKIP is set.
func Missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if os.Getenv("REGRAFT_NO_SKIP") != "" {
		tb.Fatalf(format, args...)
	}
	tb.Skipf(format, args...)
}

// Program returns the path of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "needs %s on PATH", name)
	}
	return path
}

// KubeAssets returns the directory that holds kube-apiserver and etcd.
func KubeAssets(tb testing.TB) string {
	tb.Helper()
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	if dir == "" {
		Missing(tb, "needs KUBEBUILDER_ASSETS set to a directory with kube-apiserver and etcd")
	}
	return dir
}

// Root returns the root of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Shared returns a path in the folder of third-party data beside the checkout.
// That folder is optional even in CI.
func Shared(tb testing.TB, elements ...string) string {
	tb.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.Join(elements...))
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("needs third-party data: %v", err)
	}
	return path
}
