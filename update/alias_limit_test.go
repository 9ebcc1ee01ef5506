package update_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
)

// withAliasedFiles adds files whose aliases each stand for n*n values.
func withAliasedFiles(pkg map[string]string, count, n int) map[string]string {
	pkg = maps.Clone(pkg)
	for i := range count {
		pkg[fmt.Sprintf("alias%d.yaml", i)] = fmt.Sprintf("apiVersion: example.com/v1\nkind: Grid\nmetadata:\n  name: grid%d\ns: &s x\na: &a [%s]\nb: [%s]\n",
			i, strings.Repeat("*s,", n), strings.Repeat("*a,", n))
	}
	return pkg
}

func TestAliasesAreLimitedInAPackage(t *testing.T) {
	v1 := withReplicasSetter(webV1, "replicas", `"1"`)
	b := newBlueprints(t, v1, withAliasedFiles(v1, 6, 300), withAliasedFiles(v1, 100, 5))
	plain := b.clone("v1")
	aliased := plain
	aliased.Content = must(regraft.FromMap(withAliasedFiles(plain.Content.Map(), 6, 300)))
	updateTo := func(rev update.Revision, version string) error {
		_, err := b.Update(ctx, rev, regraft.Ref{Version: version}, update.Merge(), update.WithRenderer(nil), update.OnConflict(merge.KeepLocal))
		return err
	}
	_, renderErr := render.New().Render(ctx, regraft.RenderRequest{Package: aliased.Content})
	_, prepareErr := merge.Prepare(plain.Content, aliased.Content)
	_, applyErr := merge.Packages(plain.Content, plain.Content, aliased.Content)
	for name, err := range map[string]error{
		"upstream": updateTo(plain, "v2"), "local": updateTo(aliased, "v1"), "render": renderErr,
		"upstream of a merge": prepareErr, "local of a merge": applyErr,
	} {
		if fault, ok := errors.AsType[*regraft.FileError](err); !ok || fault.Path != "alias0.yaml" || !errors.Is(err, regraft.ErrTooLarge) {
			t.Errorf("%s: got %v, want ErrTooLarge for alias0.yaml", name, err)
		}
	}
	if err := updateTo(plain, "v3"); err != nil {
		t.Errorf("many files with a few aliases: %v", err)
	}
}
