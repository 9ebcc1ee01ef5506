package gitconfig

import (
	"net/url"
	"strings"

	"github.com/regraft/regraft/update/gitrepo"
)

// credentialsFromNetrc returns the first entry that is for the URL's host and user, or the default one.
func credentialsFromNetrc(netrc string, target *url.URL) gitrepo.Credentials {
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
