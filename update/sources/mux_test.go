package sources_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/sources"
)

func TestMuxServesOnlyTheKindsThatItHas(t *testing.T) {
	want := gittest.New(t).Release("web", "v1", map[string]string{"notes.txt": "one\n"})
	mux := &sources.Mux{Git: gitrepo.NewSource()}
	t.Cleanup(func() { _ = mux.Close() })

	if lock, err := mux.Resolve(t.Context(), want.Ref); err != nil || lock != want {
		t.Errorf("Resolve = %v, %v", lock, err)
	}
	if pkg, err := mux.Fetch(t.Context(), want); err != nil || pkg.Map()["notes.txt"] != "one\n" {
		t.Errorf("Fetch = %v, %v", pkg.Map(), err)
	}
	if versions, err := mux.Versions(t.Context(), want.Ref); err != nil || !slices.Equal(versions, []string{"v1"}) {
		t.Errorf("Versions = %v, %v", versions, err)
	}
	if _, err := mux.Resolve(t.Context(), regraft.Ref{Repo: "oci://localhost/web"}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Resolve without a source for OCI: %v", err)
	}
}
