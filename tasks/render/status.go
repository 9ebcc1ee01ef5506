package render

import (
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// clearRenderFailures rewrites kpt's record of a failed render, in each Kptfile that has one, as a success.
// The condition stays, since a readiness gate may wait for it. A Kptfile without one gains none.
func clearRenderFailures(pkg *regraft.Package) (_ *regraft.Package, err error) {
	for name, file := range pkg.All() {
		if !krm.IsKptfile(name) || file.Mode == regraft.Symlink || !krm.MayMention(file.Content, "Rendered") {
			continue
		}
		pkg, err = krm.EditKptfile(pkg, path.Dir(name), clearRenderFailure)
		if err != nil {
			return nil, err
		}
	}
	return pkg, nil
}

func clearRenderFailure(kptfile *yamldoc.Node) *yamldoc.Node {
	conditions := kptfile.Get("status", "conditions")
	i := slices.IndexFunc(conditions.Items(), func(condition *yamldoc.Entry) bool {
		return condition.Value.Text("type") == "Rendered" && condition.Value.Text("status") != "True"
	})
	if i < 0 {
		return kptfile
	}
	failed := conditions.Entries()[i]
	passed := failed.Value.Delete("message").Set(yamldoc.String("True"), "status").Set(yamldoc.String("RenderSuccess"), "reason")
	return kptfile.Set(conditions.Replace(i, failed.WithValue(passed)), "status", "conditions").Delete("status", "renderStatus")
}
