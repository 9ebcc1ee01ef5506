package replay

import (
	"path"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks"
)

const blankContext = `apiVersion: v1
kind: ConfigMap
metadata:
  name: kptfile.kpt.dev
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  name: example
`

func newPackage(name string, init *tasks.Init) (*regraft.Package, error) {
	dir := path.Clean(init.Subpackage)
	pkg, err := regraft.FromMap(map[string]string{
		path.Join(dir, regraft.KptfileName): downstream.BlankKptfile, path.Join(dir, "package-context.yaml"): blankContext,
	})
	if err != nil {
		return nil, err
	}
	if dir != "." {
		name = path.Base(dir)
	}
	return krm.EditKptfile(pkg, dir, func(root *yamldoc.Node) *yamldoc.Node {
		root = downstream.SetText(root, name, "metadata", "name")
		root = downstream.SetText(root, init.Description, "info", "description")
		root = downstream.SetText(root, init.Site, "info", "site")
		var keywords []*yamldoc.Node
		for _, keyword := range init.Keywords {
			keywords = append(keywords, yamldoc.String(keyword))
		}
		if len(keywords) > 0 {
			root = root.Set(yamldoc.NewSequence(keywords...), "info", "keywords")
		}
		return root
	})
}

// setUpstream leaves alone a state in which a patch has deleted the Kptfile.
func setUpstream(pkg *regraft.Package, ref regraft.Ref, lock regraft.Lock) (*regraft.Package, error) {
	if !model.HasKptfile(pkg, ".") {
		return pkg, nil
	}
	return downstream.WithUpstream(pkg, ref, lock)
}
