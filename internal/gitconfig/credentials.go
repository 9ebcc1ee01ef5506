package gitconfig

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/regraft/regraft/update/gitrepo"
)

// fill asks about one URL at a time, and about each only once, since it may prompt.
func (s *Setup) fill(ctx context.Context, location string) (gitrepo.Credentials, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	if known, asked := s.credentials[location]; asked {
		return known, nil
	}
	target, err := url.Parse(location)
	if err != nil {
		return gitrepo.Credentials{}, err
	}
	netrc, _ := os.ReadFile(expandHome("~/.netrc"))
	found := fromNetrc(string(netrc), target)
	if found.Password == "" {
		found = s.fromHelpers(ctx, location)
	}
	if err := ctx.Err(); err != nil {
		return gitrepo.Credentials{}, err
	}
	if s.credentials == nil {
		s.credentials = map[string]gitrepo.Credentials{}
	}
	s.credentials[location] = found
	return found, nil
}

// fromHelpers takes a failure to mean that there are none, as that is how git says so.
func (s *Setup) fromHelpers(ctx context.Context, location string) (found gitrepo.Credentials) {
	command := exec.CommandContext(ctx, "git", "credential", "fill")
	command.Stdin = strings.NewReader("url=" + location + "\n\n")
	if s.Interactive {
		command.Stderr = os.Stderr
	} else {
		// GIT_ASKPASS stays, since that is how CI systems hand over a token.
		command.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS=")
	}
	output, _ := command.Output()
	for line := range strings.Lines(string(output)) {
		switch name, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); name {
		case "username":
			found.Username = value
		case "password":
			found.Password = value
		}
	}
	return found
}

// fromNetrc returns the first entry that is for the URL's host and user, or the default one.
func fromNetrc(netrc string, target *url.URL) gitrepo.Credentials {
	var words []string
	for line := range strings.Lines(netrc) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	var current gitrepo.Credentials
	applies := false
	for ; len(words) > 1; words = words[1:] {
		switch value := strings.Trim(words[1], `"`); words[0] {
		case "default":
			current, applies = gitrepo.Credentials{}, true
		case "machine":
			current, applies, words = gitrepo.Credentials{}, strings.EqualFold(value, target.Hostname()), words[1:]
		case "login":
			current.Username, words = value, words[1:]
		case "password":
			current.Password, words = value, words[1:]
		}
		if applies && current.Username != "" && current.Password != "" && (target.User == nil || target.User.Username() == current.Username) {
			return current
		}
	}
	return gitrepo.Credentials{}
}
