package gitrepo

import "context"

// Option configures a [Source], a [Store] or a [BranchStore].
type Option func(*config)

type config struct {
	cacheDir string
	offline  bool
	access   func(ctx context.Context, repo string) (Access, error)

	branch                  string
	authorName, authorEmail string
}

// WithAccess sets the function that says how to reach a repository. It is asked once for each call
// or batch, from any goroutine. An error refuses the repository: a server that takes names from
// its users can so keep them from its own disk and network.
func WithAccess(access func(ctx context.Context, repo string) (Access, error)) Option {
	return func(c *config) { c.access = access }
}

// WithCacheDir sets where copies of remote repositories are kept.
// The default is regraft/git in the user's cache directory.
func WithCacheDir(dir string) Option { return func(c *config) { c.cacheDir = dir } }

// WithBranch sets the branch on which a store publishes. The default is main or, if there is no
// such branch, the repository's default branch.
func WithBranch(name string) Option { return func(c *config) { c.branch = name } }

// WithAuthor sets the author of the commits that a store makes.
// The default is "regraft <regraft@localhost>".
func WithAuthor(name, email string) Option {
	return func(c *config) { c.authorName, c.authorEmail = name, email }
}
