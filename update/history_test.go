package update_test

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

// withOwnInputs names the package context, and changes each setter that holds a name or a project.
// It leaves out an input that only one of the releases has.
func withOwnInputs(pkg, releases *regraft.Package) *regraft.Package {
	put := map[string]regraft.File{}
	for name, file := range pkg.All() {
		if name != "package-context.yaml" && name != "setters.yaml" {
			continue
		}
		parsed := must(yamldoc.Parse(name, file.Content))
		root := parsed.Docs[0].Root
		for _, key := range []string{"name", "namespace", "project-id"} {
			if old := root.Get("data", key); old != nil && bothHave(releases, name, key) {
				root = root.Set(old.UpdateTo(yamldoc.String("ours")), "data", key)
			}
		}
		file.Content = must(parsed.WithDocs([]*yamldoc.Doc{parsed.Docs[0].WithRoot(root)}).Print())
		put[name] = file
	}
	return must(pkg.Edit(put))
}

func bothHave(releases *regraft.Package, name, key string) bool {
	before, after := releases.Sub("old").Map()[name], releases.Sub("new").Map()[name]
	return strings.Contains(before, "\n  "+key+":") && strings.Contains(after, "\n  "+key+":")
}

// selfContained takes the upstreams out of subpackages, so that nothing is fetched from elsewhere.
func selfContained(pkg *regraft.Package) *regraft.Package {
	for name := range pkg.All() {
		if krm.IsKptfile(name) {
			pkg = must(krm.EditKptfile(pkg, path.Dir(name), func(root *yamldoc.Node) *yamldoc.Node { return root.Delete("upstream").Delete("upstreamLock") }))
		}
	}
	return pkg
}

// renderedUpdate says what comes of updating a rendered copy of old, against a fresh one of new.
func renderedUpdate(t *testing.T, releases *regraft.Package) string {
	b, copies := newBlueprints(t), map[string]*regraft.Package{}
	for _, release := range []string{"new", "old"} {
		b.Tag(release, b.CommitPackage("main", "web", releases.Sub(release)))
		clone := must(b.Clone(ctx, b.ref("web", release), "ours"))
		res, err := b.rendering().Render(ctx, update.Revision{Content: withOwnInputs(clone.Package, releases)})
		if errors.Is(err, regraft.ErrFunctionUnavailable) {
			return release + " needs a container"
		} else if err != nil {
			return fmt.Sprintf("%s does not render: %v", release, err)
		}
		copies[release] = res.Package
	}
	res, err := b.rendering().Update(ctx, update.Revision{Content: copies["old"]}, regraft.Ref{Version: "new"}, nil)
	if err != nil {
		return fmt.Sprint("the update fails: ", err)
	}
	if differences := merge.Diff(copies["new"], res.Package); len(differences)+len(res.Conflicts) > 0 {
		t.Log(differences, res.Conflicts)
		return fmt.Sprintf("%d values differ, with %d conflicts", len(differences), len(res.Conflicts))
	}
	return ""
}

func TestRealReleasesRendered(t *testing.T) {
	const container = "needs a container"
	exceptions := map[string]string{
		"blueprints-landing-zone": container, "nephio-mgmt": container, "nephio-pkg-example-cucp-bp": container,
	}
	for _, dir := range must(filepath.Glob(filepath.Join(testenv.Shared(t, "data", "history"), "*", "old"))) {
		dir = filepath.Dir(dir)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			got, want := renderedUpdate(t, selfContained(must(regraft.FromFS(os.DirFS(dir))))), exceptions[filepath.Base(dir)]
			if !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
