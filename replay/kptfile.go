package replay

import (
	"cmp"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks"
)

const (
	blankKptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: example\n" + localConfig
	blankContext = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kptfile.kpt.dev\n" + localConfig + "data:\n  name: example\n"
	localConfig  = "  annotations:\n    config.kubernetes.io/local-config: \"true\"\n"
)

func newPackage(name string, init *tasks.Init) (*regraft.Package, error) {
	dir := path.Clean(init.Subpackage)
	pkg, err := regraft.FromMap(map[string]string{
		path.Join(dir, regraft.KptfileName): blankKptfile, path.Join(dir, "package-context.yaml"): blankContext,
	})
	if err != nil {
		return nil, err
	}
	if dir != "." {
		name = path.Base(dir)
	}
	return krm.EditKptfile(pkg, dir, func(root *yamldoc.Node) *yamldoc.Node {
		root = setText(root, name, "metadata", "name")
		root = setText(root, init.Description, "info", "description")
		root = setText(root, init.Site, "info", "site")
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

func setText(root *yamldoc.Node, text string, field ...string) *yamldoc.Node {
	if text == "" {
		return root
	}
	return root.Set(yamldoc.String(text), field...)
}

func newClone(upstream *regraft.Package, name, strategy string, ref regraft.Ref, lock regraft.Lock) (*regraft.Package, error) {
	pkg, err := krm.Mark(upstream)
	if _, hasKptfile := pkg.File(regraft.KptfileName); err == nil && !hasKptfile {
		name = cmp.Or(name, strings.TrimSuffix(path.Base(cmp.Or(ref.Dir(), ref.Repo)), ".git"))
		pkg, err = pkg.Edit(map[string]regraft.File{regraft.KptfileName: {Content: blankKptfile}})
	}
	if err == nil {
		pkg, err = krm.WithRecordsOf(pkg, nil)
	}
	if err != nil {
		return nil, err
	}
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		// How the blueprint follows its own upstream says nothing of how this copy does.
		root = krm.SetUpstream(root.Delete("upstream", "updateStrategy"), ref, lock)
		return setText(setText(root, name, "metadata", "name"), strategy, "upstream", "updateStrategy")
	})
}

// setUpstream leaves alone a state in which a patch has deleted the Kptfile.
func setUpstream(pkg *regraft.Package, ref regraft.Ref, lock regraft.Lock) (*regraft.Package, error) {
	if _, ok := pkg.File(regraft.KptfileName); !ok {
		return pkg, nil
	}
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node { return krm.SetUpstream(root, ref, lock) })
}
