package ocirepo_test

import (
	"archive/tar"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/ocirepo"
)

func TestCacheOutlivesTheImage(t *testing.T) {
	var collected atomic.Bool
	backend := newRegistry()
	repo := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if collected.Load() && r.URL.Path != "/v2/" {
			http.NotFound(w, r)
		} else {
			backend.ServeHTTP(w, r)
		}
	}))
	script := file("bin/run", "#!/bin/sh\n")
	script.Mode = 0o755
	link := member{Header: tar.Header{Name: "run", Typeflag: tar.TypeSymlink, Linkname: "bin/run"}}
	ref, dir := push(repo, "v1", archive(file("a/ü.yaml", "a: 1\r\n"), script, link)), t.TempDir()
	lock := must(newSource(dir).Resolve(t.Context(), ref))
	want := must(newSource(dir).Fetch(t.Context(), lock))
	check := func(when, dir string) {
		t.Helper()
		if got, err := newSource(dir).Fetch(t.Context(), lock); !got.Equal(want) || want.Len() != 3 {
			t.Errorf("%s: got %v, %v", when, got.Map(), err)
		}
	}

	copies := must(filepath.Glob(filepath.Join(dir, "v1", "*")))
	if len(copies) != 1 {
		t.Fatalf("the cache holds %v", copies)
	}
	check("a cache that cannot be written", copies[0])
	whole := must(os.ReadFile(copies[0]))
	for _, length := range []int{0, len(whole) / 2, len(whole) - 1} {
		if err := os.WriteFile(copies[0], whole[:length], 0o600); err != nil {
			t.Fatal(err)
		}
		check("a damaged copy", dir)
	}

	offline := ocirepo.NewSource(ocirepo.WithCacheDir(dir), ocirepo.Offline())
	if got, err := offline.Fetch(t.Context(), lock); !got.Equal(want) {
		t.Errorf("offline: got %v, %v", got.Map(), err)
	}
	_, notListed := offline.Versions(t.Context(), ref)
	_, notCached := ocirepo.NewSource(ocirepo.WithCacheDir(t.TempDir()), ocirepo.Offline()).Fetch(t.Context(), lock)
	if !errors.Is(notListed, regraft.ErrOffline) || !errors.Is(notCached, regraft.ErrOffline) {
		t.Errorf("offline, the registry was asked: %v, %v", notListed, notCached)
	}

	collected.Store(true)
	check("after the registry deleted it", dir)
	if _, err := newSource(t.TempDir()).Fetch(t.Context(), lock); !errors.Is(err, regraft.ErrNotFound) {
		t.Errorf("with an empty cache: %v", err)
	}
}

// newSource keeps the tests away from the credentials and the cache of whoever runs them.
func newSource(cacheDir string) *ocirepo.Source {
	return ocirepo.NewSource(anonymous, ocirepo.WithCacheDir(cacheDir))
}
