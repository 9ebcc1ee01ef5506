package gitrepo

import (
	"net/url"
	"strings"

	"github.com/regraft/regraft/internal/redact"
)

// repositoryError says which repository an error is about, and keeps credentials out of its text.
type repositoryError struct {
	repo string
	err  error
}

func inRepository(repo string, err error) error {
	if err == nil {
		return nil
	}
	if scheme, _, isURL := strings.Cut(repo, "://"); isURL {
		// In a URL that does not parse, there is no telling where the password ends.
		if _, malformed := url.Parse(repo); malformed != nil && strings.Contains(repo, "@") {
			repo = scheme + "://" + repo[strings.LastIndexByte(repo, '@')+1:]
		}
	}
	return &repositoryError{redact.URL(repo), err}
}

func (e *repositoryError) Error() string {
	return strings.TrimSpace("git repository "+e.repo) + ": " + redact.URL(e.err.Error())
}

func (e *repositoryError) Unwrap() error { return e.err }
