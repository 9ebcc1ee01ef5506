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

// answer is what the user's set-up has for one URL.
type answer struct {
	gitrepo.Credentials
	// unreported is the reply of git's helpers, until they are told whether it worked.
	unreported string
}

// fill asks about one URL at a time, and about each only once, since it may prompt.
func (s *Setup) fill(ctx context.Context, location string) (gitrepo.Credentials, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	if known := s.answers[location]; known != nil {
		return known.Credentials, nil
	}
	target, err := url.Parse(location)
	if err != nil {
		return gitrepo.Credentials{}, err
	}
	netrc, _ := os.ReadFile(expandHome("~/.netrc"))
	found := &answer{Credentials: fromNetrc(string(netrc), target)}
	if found.Password == "" {
		found = parseAnswer(s.helpers(ctx, "fill", "url="+location+"\n"))
	}
	if err := ctx.Err(); err != nil {
		return gitrepo.Credentials{}, err
	}
	if s.answers == nil {
		s.answers = map[string]*answer{}
	}
	s.answers[location] = found
	return found.Credentials, nil
}

// report has the helpers save or erase their reply, as git does. Otherwise one that signs in
// through a browser would do so on every run, and an expired token would be offered for good.
func (s *Setup) report(ctx context.Context, location string, accepted bool) {
	s.asking.Lock()
	defer s.asking.Unlock()
	known := s.answers[location]
	if known == nil || known.unreported == "" {
		return
	}
	verdict := "reject"
	if accepted {
		verdict = "approve"
	}
	s.helpers(ctx, verdict, known.unreported)
	known.unreported = ""
}

// helpers takes a failure to mean that they have nothing, as that is how git says so.
func (s *Setup) helpers(ctx context.Context, action, description string) string {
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

func parseAnswer(reply string) *answer {
	found := &answer{unreported: reply}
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
