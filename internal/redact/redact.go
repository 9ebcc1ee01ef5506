// Package redact keeps credentials out of what is shown or stored.
package redact

import (
	"regexp"
	"strings"
)

// Mask stands in for a secret value in reports.
const Mask = "(secret)"

var userinfo = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*)://([^/\s]*)@`)

// URL removes the credentials from every URL in text. An SSH user name is no secret and is needed
// to connect, so it stays; an HTTP one may be a token, so it goes.
func URL(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userinfo.ReplaceAllStringFunc(text, func(match string) string {
		scheme, credentials, _ := strings.Cut(strings.TrimSuffix(match, "@"), "://")
		if user, _, _ := strings.Cut(credentials, ":"); strings.Contains(scheme, "ssh") {
			return scheme + "://" + user + "@"
		}
		return scheme + "://"
	})
}

var secretKind = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret(List)?\b|secretGenerator`)

// SecretNotice is the first line of a file that regraft writes and must not show.
const SecretNotice = "# regraft: this copy may hold secrets. Do not edit it."

// MentionsSecret reports whether a text, which need not be valid YAML, seems to hold a Secret or a private key,
// or has the [SecretNotice].
func MentionsSecret(text string) bool {
	if strings.HasPrefix(text, SecretNotice) || strings.Contains(text, "PRIVATE KEY-----") {
		return true
	}
	return strings.Contains(text, "ecret") && secretKind.MatchString(text)
}
