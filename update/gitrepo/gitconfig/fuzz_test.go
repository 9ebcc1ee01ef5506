package gitconfig

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzNetrc checks that a password goes only to a host that the file names, or to any by "default".
func FuzzNetrc(f *testing.F) {
	f.Add("machine other login a password b\nmachine host login c password \"d\"\n")
	f.Add("# machine host\ndefault login machine password default")
	f.Fuzz(func(t *testing.T, netrc string) {
		found, _ := credentialsFromNetrc(netrc, &url.URL{Scheme: "https", Host: "qqq:8443"})
		if found.Password != "" && !strings.Contains(strings.ToLower(netrc), "qqq") && !strings.Contains(netrc, "default") {
			t.Fatalf("got %+v", found)
		}
	})
}

// FuzzEntries checks that a subsection and a value can hold any text that git allows in them.
func FuzzEntries(f *testing.F) {
	f.Add("https://*.example.com/a.git", "Name: two\nlines")
	f.Fuzz(func(t *testing.T, subsection, value string) {
		if strings.ContainsAny(subsection, "\x00\n") || strings.Contains(value, "\x00") {
			return
		}
		parsed := parseEntries("http." + subsection + ".extraheader\n" + value + "\x00")
		if want := (entry{"http", subsection, "extraheader", value}); parsed[0] != want {
			t.Fatalf("got %q, want %q", parsed[0], want)
		}
		_, _ = parsed.httpSettingsFor(&url.URL{Scheme: "https", Host: "git.example.com", Path: "/a.git"}).header()
	})
}
