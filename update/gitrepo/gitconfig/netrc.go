package gitconfig

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/git-lfs/go-netrc/netrc"

	"github.com/regraft/regraft/update/gitrepo"
)

// credentialsFromNetrc returns the first entry that is for the URL's host and user, or the default entry.
func credentialsFromNetrc(content string, target *url.URL) (gitrepo.Credentials, error) {
	entries, err := netrc.Parse(strings.NewReader(encodeNetrcValues(content)))
	if err != nil {
		return gitrepo.Credentials{}, fmt.Errorf("~/.netrc: %w; correct that file", err)
	}
	user := url.QueryEscape(target.User.Username())
	entry := entries.FindMachine(url.QueryEscape(strings.ToLower(target.Hostname())), user)
	if entry == nil || user != "" && entry.Login != user {
		return gitrepo.Credentials{}, nil
	}
	username, _ := url.QueryUnescape(entry.Login)
	password, _ := url.QueryUnescape(entry.Password)
	return gitrepo.Credentials{Username: username, Password: password}, nil
}

// encodeNetrcValues percent-encodes each value, so that it is one word. git reads the file with curl, which
// allows quoted values with spaces and escapes, and ignores the case of a host. The parser does neither.
func encodeNetrcValues(content string) string {
	commentOrField := regexp.MustCompile(`#.*|\b(machine|login|password|account)(\s+)(?:"((?:\\.|[^"\\\n])*)"|(\S+))`)
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\\`, `\`, `\`, "")
	return commentOrField.ReplaceAllStringFunc(strings.TrimPrefix(content, "\ufeff"), func(text string) string {
		match := commentOrField.FindStringSubmatch(text)
		keyword, space, value := match[1], match[2], unescape.Replace(match[3])+match[4]
		switch {
		case value == "":
			return ""
		case keyword == "machine":
			value = strings.ToLower(value)
		}
		return keyword + space + url.QueryEscape(value)
	})
}
