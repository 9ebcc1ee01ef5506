package pkgupdate

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/gitconfig"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/ocirepo"
)

// gitSetup is shared, so that the user is asked for a password once.
var gitSetup = &gitconfig.Setup{Interactive: term.IsTerminal(int(os.Stdin.Fd())) && isTerminal(os.Stderr)}

// newSource reads nothing until the source is used.
func newSource() regraft.Source {
	return sources{git: gitrepo.NewSource(gitrepo.WithAccess(gitSetup.Access)), oci: ocirepo.NewSource()}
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

func newGitStore(repo string) *gitrepo.Store {
	return gitrepo.NewStore(repo, gitrepo.WithAccess(gitSetup.Access), gitrepo.WithAuthor(gitSetup.Author()))
}

// sources picks a source by the repository's scheme.
type sources struct{ git, oci regraft.Source }

func (s sources) of(repo string) regraft.Source {
	if strings.HasPrefix(repo, ocirepo.Scheme) {
		return s.oci
	}
	return s.git
}

func (s sources) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	return s.of(ref.Repo).Resolve(ctx, ref)
}

func (s sources) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	return s.of(lock.Repo).Fetch(ctx, lock)
}

func (s sources) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	return s.of(ref.Repo).Versions(ctx, ref)
}
