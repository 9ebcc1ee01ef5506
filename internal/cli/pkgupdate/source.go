package pkgupdate

import (
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/gitrepo/gitconfig"
	"github.com/regraft/regraft/update/ocirepo"
	"github.com/regraft/regraft/update/sources"
)

// gitSetup is shared, so that the user is asked for a password once.
var gitSetup = &gitconfig.Setup{Interactive: term.IsTerminal(int(os.Stdin.Fd())) && isTerminal(os.Stderr)}

// newSource reads nothing until the source is used.
func newSource() regraft.Source {
	return newMux(gitrepo.NewSource(gitrepo.WithAccess(gitSetup.Access)), ocirepo.NewSource())
}

func newMux(git, oci regraft.Source, opts ...generated.Option) regraft.Source {
	opts = append(opts, generated.WithGit(git), generated.WithOCI(oci), generated.WithAccess(gitSetup.Access))
	return &sources.Mux{Git: git, OCI: oci, Generated: generated.NewSource(opts...)}
}

// newEngine returns an engine for packages in directories, which keep no task list.
func newEngine(opts ...update.Option) *update.Engine {
	return update.New(newSource(), append(opts, update.WithoutTasks())...)
}

// parseUpstream makes a relative path absolute, since a Kptfile is read from many directories.
func parseUpstream(text string) (regraft.Ref, error) {
	ref, err := regraft.ParseRef(text)
	if err != nil || filepath.IsAbs(ref.Repo) {
		return ref, err
	}
	if _, notLocal := os.Stat(ref.Repo); notLocal == nil {
		ref.Repo, err = filepath.Abs(ref.Repo)
	}
	return ref, err
}
