package merge_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/merge"
)

func TestRealReleases(t *testing.T) {
	for _, dir := range must(filepath.Glob(filepath.Join(testenv.Shared(t, "data", "history"), "*", "old"))) {
		dir = filepath.Dir(dir)
		both := must(regraft.FromFS(os.DirFS(dir)))
		for _, way := range [][2]string{{"old", "new"}, {"new", "old"}} {
			t.Run(filepath.Base(dir)+" to "+way[1], func(t *testing.T) {
				base, upstream := both.Sub(way[0]), both.Sub(way[1])
				// The comment makes each file one that local has touched, so that it is spliced and not copied.
				annotate := func(pkg *regraft.Package) *regraft.Package {
					put := map[string]regraft.File{}
					for path, file := range pkg.All() {
						if _, stays := upstream.File(path); stays && filepath.Ext(path) == ".yaml" {
							put[path] = regraft.File{Content: "# ours\n" + file.Content, Mode: file.Mode}
						}
					}
					return must(pkg.Edit(put))
				}
				res := must(merge.Packages(base, upstream, annotate(must(krm.Mark(base)))))
				if len(res.Conflicts) > 0 {
					t.Errorf("got conflicts %v, want none", res.Conflicts)
				}
				for _, warning := range res.Warnings {
					if !strings.Contains(warning, "the local comments in it went with it") {
						t.Errorf("got a warning that is not about the planted comment: %s", warning)
					}
				}
				if changes := merge.Diff(upstream, res.Package); len(changes) > 0 {
					t.Errorf("values differ from the release's: %v", changes)
				}
			})
		}
	}
}
