package gitrepo

// Option configures a [Source].
type Option func(*config)

type config struct {
	cacheDir string
}

// WithCacheDir sets where copies of remote repositories are kept.
// The default is regraft/git in the user's cache directory.
func WithCacheDir(dir string) Option { return func(c *config) { c.cacheDir = dir } }
