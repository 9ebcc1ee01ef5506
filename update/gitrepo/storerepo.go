package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// settingsDir is where a repository keeps what holds for all its packages.
const settingsDir = ".regraft"

var errNoSuchState = fmt.Errorf("%w in the state that the token names; list the store again", regraft.ErrNotFound)

// storeRepo is what [Store] and [BranchStore] share: one repository, with a main branch.
type storeRepo struct {
	client    *client
	url       string
	publicURL string
	// writing is held for a write, so that those of one process do not race each other.
	writing chan struct{}
}

func newStoreRepo(repo string, options []Option) storeRepo {
	if _, isLocal := localPath(repo); isLocal && repo != "" && !strings.HasPrefix(repo, "file://") {
		if absolute, err := filepath.Abs(repo); err == nil {
			repo = absolute
		}
	}
	return storeRepo{client: newClient(options), url: repo, publicURL: redact.URL(repo), writing: make(chan struct{}, 1)}
}

// openRepo is a store's repository, with its refs at one moment. Reading a token needs no listing.
type openRepo struct {
	*listing
	config *config
	repo   repository
	db     *gitdb.DB
}

// open returns the repository without a listing.
func (s *storeRepo) open(ctx context.Context) (*openRepo, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	repo, err := s.client.open(ctx, s.url)
	if err != nil {
		return nil, err
	}
	return &openRepo{config: &s.client.config, repo: repo, db: repo.objects()}, nil
}

func (s *storeRepo) openListed(ctx context.Context) (*openRepo, error) {
	r, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	// The run after a kill may have nothing left to write. A reader without permission leaves the locks.
	_ = r.db.FreeDeadLocks()
	return r, r.refresh(ctx)
}

// refresh lists the refs again, even within a batch, which has to see its own writes.
func (r *openRepo) refresh(ctx context.Context) (err error) {
	if r.listing, err = r.repo.list(ctx); err != nil {
		return err
	}
	r.listing, err = r.repo.download(ctx, r.listing)
	return err
}

func (r *openRepo) isRemote() bool {
	_, isLocal := r.repo.(local)
	return !isLocal
}

// mainBranch returns the full name of the branch that holds what is published.
func (r *openRepo) mainBranch() string {
	if r.config.branch != "" {
		return gitdb.Branches + r.config.branch
	}
	const main = gitdb.Branches + "main"
	for _, branch := range slices.Concat([]string{main}, r.db.UsualMainBranches(), []string{r.head}) {
		if strings.HasPrefix(branch, gitdb.Branches) && r.has(branch) {
			return branch
		}
	}
	return main
}

// mainCommit returns a zero commit for a repository that is empty. Elsewhere a missing branch is
// a mistake, and going on would pass over the repository's settings.
func (r *openRepo) mainCommit() (*gitdb.Commit, error) {
	switch branch := r.mainBranch(); {
	case r.has(branch):
		return r.db.Commit(r.hash(branch))
	case len(r.refs.Under(gitdb.Branches)) > 0:
		return nil, fmt.Errorf("branch %q %w; create it, or name the branch that holds the published packages",
			shortName(branch), regraft.ErrNotFound)
	}
	return &gitdb.Commit{}, nil
}

func shortName(branch string) string { return strings.TrimPrefix(branch, gitdb.Branches) }

func (r *openRepo) signature() gitdb.Signature {
	return gitdb.Signature{
		Name: cmp.Or(r.config.authorName, "regraft"), Email: cmp.Or(r.config.authorEmail, "regraft@localhost"), When: time.Now(),
	}
}

func (r *openRepo) readPackage(ctx context.Context, dir gitdb.Hash) (*regraft.Package, error) {
	content, submodules, err := r.db.Package(ctx, dir)
	if err == nil && len(submodules) > 0 {
		err = &regraft.FileError{Path: submodules[0], Err: errors.New("a new revision would lose this submodule; move it out of the package")}
	}
	return content, err
}

func (s *storeRepo) readSettings(ctx context.Context) (settings *regraft.Package, err error) {
	defer func() { err = inRepository(s.url, err) }()
	r, err := s.openListed(ctx)
	if err != nil {
		return nil, err
	}
	main, err := r.mainCommit()
	if err != nil {
		return nil, err
	}
	dir, err := r.db.Lookup(main.Tree, settingsDir)
	if err != nil {
		return nil, err
	}
	if dir.Name != "" && !dir.IsDir() {
		return nil, fmt.Errorf("%s on %s is no directory; put the settings themselves there", settingsDir, r.mainBranch())
	}
	inside, _, err := r.db.Package(ctx, dir.Hash)
	if err != nil {
		return nil, err
	}
	files := map[string]regraft.File{}
	for name, file := range inside.All() {
		files[settingsDir+"/"+name] = file
	}
	return regraft.NewPackage(files)
}
