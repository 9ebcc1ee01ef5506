package gitconfig

import (
	"net/url"
	"strings"
	"testing"
)

func TestNetrcIsReadAsCurlReadsIt(t *testing.T) {
	const host, entry = "https://git.example.com:8443/a.git", "machine git.example.com login me "
	for _, test := range []struct{ name, url, netrc, want string }{
		{"spaces", host, entry + `password "two  words # and more"`, "me:two  words # and more"},
		{"escapes", host, entry + `password "a\"b\\n\tc"`, "me:a\"b\\n\tc"},
		{"keywords in quotes", host, entry + `password "machine other password x"`, "me:machine other password x"},
		{"no quotes", host, entry + `password #it's\100%+"x`, `me:#it's\100%+"x`},
		{"saved on Windows", host, "\ufeffmachine Git.Example.COM\r\n\tlogin \"me\"\r\n\tpassword \"a b\"\r\n", "me:a b"},
		{"comments", host, "# it's the \"login\n" + entry + "# old password\npassword \"a b\" # new\n", "me:a b"},
		{"macro", host, "machine ftp login a password b\nmacdef init\ncd /pub\n\n" + entry + "password c", "me:c"},
		{"user in the URL", "https://you%40corp@git.example.com", entry + "password a\nmachine git.example.com login you@corp password b", "you@corp:b"},
		{"default", host, "machine other login a password b\ndefault login c password d", "c:d"},
		{"default of another user", "https://you@git.example.com", "default login c password d", ":"},
		{"other host", host, "machine example.com login a password b", ":"},
		{"cut short", host, "machine", ":"},
	} {
		target, _ := url.Parse(test.url)
		found, err := credentialsFromNetrc(test.netrc, target)
		if got := found.Username + ":" + found.Password; err != nil || got != test.want {
			t.Errorf("%s: got %q, %v, want %q", test.name, got, err, test.want)
		}
	}
	_, err := credentialsFromNetrc("machine a\npassword s3cret\npassword s3cret", &url.URL{Host: "a"})
	if err == nil || !strings.Contains(err.Error(), ".netrc: line 3") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a malformed file gives %v", err)
	}
}
