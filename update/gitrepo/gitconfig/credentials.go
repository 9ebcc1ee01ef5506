package gitconfig

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/regraft/regraft/update/gitrepo"
)

// credentialEntry is the credentials that were found for one URL.
type credentialEntry struct {
	gitrepo.Credentials
	// helperOutput is the output of "git credential fill", kept until the helpers learn whether it worked.
	helperOutput string
}

// fillCredentials looks up one URL at a time, and each URL once, since a lookup may prompt the user.
func (s *Setup) fillCredentials(ctx context.Context, location string) (gitrepo.Credentials, error) {
	s.credentialsMu.Lock()
	defer s.credentialsMu.Unlock()
	if known := s.credentials[location]; known != nil {
		return known.Credentials, nil
	}
	target, err := url.Parse(location)
	if err != nil {
		return gitrepo.Credentials{}, err
	}
	netrc, _ := os.ReadFile(expandHome("~/.netrc"))
	fromNetrc, netrcErr := credentialsFromNetrc(string(netrc), target)
	found := &credentialEntry{Credentials: fromNetrc}
	if found.Password == "" {
		found = parseHelperOutput(s.runCredentialHelpers(ctx, "fill", "url="+location+"\n"))
	}
	if err := ctx.Err(); err != nil {
		return gitrepo.Credentials{}, err
	}
	if found.Password == "" && netrcErr != nil {
		return gitrepo.Credentials{}, netrcErr
	}
	if s.credentials == nil {
		s.credentials = map[string]*credentialEntry{}
	}
	s.credentials[location] = found
	return found.Credentials, nil
}

// reportCredentials has the helpers save or erase the credentials, as git does. Otherwise a helper would
// open a browser to sign in on every run, or offer an expired token forever.
func (s *Setup) reportCredentials(ctx context.Context, location string, accepted bool) {
	s.credentialsMu.Lock()
	defer s.credentialsMu.Unlock()
	known := s.credentials[location]
	if known == nil || known.helperOutput == "" {
		return
	}
	verdict := "reject"
	if accepted {
		verdict = "approve"
	}
	s.runCredentialHelpers(ctx, verdict, known.helperOutput)
	known.helperOutput = ""
}

// runCredentialHelpers returns "" if git fails, which is how git says that no helper has credentials.
func (s *Setup) runCredentialHelpers(ctx context.Context, action, description string) string {
	command := exec.CommandContext(ctx, "git", "credential", action)
	command.Stdin = strings.NewReader(description)
	if s.Interactive {
		command.Stderr = os.Stderr
	} else {
		// GIT_ASKPASS stays, since that is how CI systems hand over a token.
		command.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS=")
	}
	// A helper may leave a daemon behind that holds its output open.
	command.WaitDelay = 100 * time.Millisecond
	output, _ := command.Output()
	return string(output)
}

func parseHelperOutput(reply string) *credentialEntry {
	found := &credentialEntry{helperOutput: reply}
	for line := range strings.Lines(reply) {
		switch name, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); name {
		case "username":
			found.Username = value
		case "password":
			found.Password = value
		}
	}
	return found
}
