// Package gitconfig turns the user's git set-up into a [gitrepo.Access]: credential helpers, ~/.netrc,
// certificates, proxies, URL rewrites and the SSH command. It is for programs that act for the user who
// runs them. A service should supply its own Access.
//
// Make a [Setup], and give its method [Setup.Access] to [gitrepo.WithAccess].
//
// The git program reads the configuration, so that includes and scopes count as they do for git.
// Without that program, only the environment and ~/.netrc count.
package gitconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update/gitrepo"
)

// Setup is the user's git set-up. It reads the configuration once, when first needed, and asks for each URL's
// credentials once; make a new Setup to see later changes. The zero Setup works, and never prompts.
// A Setup is safe for concurrent use, and must not be copied.
type Setup struct {
	// Interactive lets git and ssh ask for passwords.
	Interactive bool

	once    sync.Once
	entries entries
	err     error

	credentialsMu sync.Mutex
	credentials   map[string]*credentialEntry
}

// entry is one line of configuration. Section and name are in lower case.
type entry struct {
	section, subsection, name, value string
}

// entries is in the order of precedence: the last one counts.
type entries []entry

func (s *Setup) readConfig() (entries, error) {
	s.once.Do(func() {
		output, err := exec.Command("git", "config", "--null", "--list").Output()
		if failed, ok := errors.AsType[*exec.ExitError](err); ok {
			s.err = fmt.Errorf("git cannot read its configuration: %s; correct that file", redact.URL(strings.TrimSpace(string(failed.Stderr))))
		}
		s.entries = parseEntries(string(output))
	})
	return s.entries, s.err
}

func parseEntries(list string) (parsed entries) {
	for item := range strings.SplitSeq(list, "\x00") {
		key, value, hasValue := strings.Cut(item, "\n")
		if !hasValue {
			value = "true"
		}
		section, rest, _ := strings.Cut(key, ".")
		dot := strings.LastIndexByte(rest, '.')
		parsed = append(parsed, entry{section, rest[:max(dot, 0)], rest[dot+1:], value})
	}
	return parsed
}

func (es entries) get(section, name string) (value string) {
	for _, e := range es {
		if e.section == section && e.subsection == "" && e.name == name {
			value = e.value
		}
	}
	return value
}

// Access says how git would reach repo. Pass the method to [gitrepo.WithAccess].
// It starts no process for a path that exists.
func (s *Setup) Access(_ context.Context, repo string) (access gitrepo.Access, err error) {
	if _, missing := os.Stat(strings.TrimPrefix(repo, "file://")); missing == nil {
		return access, nil
	}
	config, err := s.readConfig()
	if err != nil {
		return access, err
	}
	access.URL, _ = config.rewriteURL(repo, "insteadof")
	if pushURL, rewritten := config.rewriteURL(repo, "pushinsteadof"); rewritten {
		access.PushURL = pushURL
	}
	access.SSHCommand, access.Credentials, access.CredentialsTried = s.sshCommand(config), s.fillCredentials, s.reportCredentials
	for _, location := range []string{access.URL, access.PushURL} {
		if strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://") {
			err = config.addHTTP(&access, location)
			break
		}
	}
	return access, err
}

// rewriteURL replaces the longest prefix that a url.BASE.NAME setting lists.
func (es entries) rewriteURL(repo, name string) (result string, rewritten bool) {
	result, longest := repo, -1
	for _, e := range es {
		if rest, matches := strings.CutPrefix(repo, e.value); matches && e.section == "url" && e.name == name && len(e.value) > longest {
			result, longest = e.subsection+rest, len(e.value)
		}
	}
	return result, longest >= 0
}

// Author returns the name and email that git would give the author of a commit. Either may be empty.
func (s *Setup) Author() (name, email string) {
	config, _ := s.readConfig()
	return cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), config.get("author", "name"), config.get("user", "name")),
		cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), config.get("author", "email"), config.get("user", "email"))
}

func expandHome(path string) string {
	home, _ := os.UserHomeDir()
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome && home != "" {
		return filepath.Join(home, rest)
	}
	return path
}
