package diff_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
)

func TestPathIndexAgreesWithContains(t *testing.T) {
	paths := []regraft.FieldPath{"spec.ports", "", "spec", "spec.port", `["a.b"]`, `["a.b"].c`, "spec", "specs"}
	for i := range 30 {
		item := regraft.FieldPath("spec.ports").Item(fmt.Sprint("name=p.", i))
		paths = append(paths, item.Key("port"), item)
	}
	for _, indexed := range [][]regraft.FieldPath{nil, paths[:8], paths} {
		index := diff.IndexPaths(indexed, func(regraft.FieldPath) bool { return true }, func(p regraft.FieldPath) regraft.FieldPath { return p })[true]
		for _, path := range append(slices.Clone(paths), "status", "spec.ports[9].port") {
			want := slices.DeleteFunc(slices.Clone(indexed), func(p regraft.FieldPath) bool { return !p.Contains(path) && !path.Contains(p) })
			if got := index.Overlapping(path); !slices.Equal(got, want) {
				t.Errorf("%q among %d: got %q, want %q", path, len(indexed), got, want)
			}
		}
	}
}
