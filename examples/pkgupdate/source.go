package main

import (
	"context"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/gitconfig"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/ocirepo"
)

// gitSetup is shared, so that the user is asked for a password once.
var gitSetup = &gitconfig.Setup{Interactive: term.IsTerminal(int(os.Stdin.Fd())) && isTerminal(os.Stderr)}

// newSource reads nothing until the source is used.
func newSource() (regraft.Source, error) {
	return sources{git: gitrepo.NewSource(gitrepo.WithAccess(gitSetup.Access)), oci: ocirepo.New()}, nil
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
