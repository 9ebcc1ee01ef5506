package gitrepo

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzAnnotations checks that no message makes the parser panic, and that any text survives in an
// annotation without becoming another.
func FuzzAnnotations(f *testing.F) {
	f.Add("Approving\n\n" + `kpt:{"package":"a/b","workspaceName":"w","revision":"2","regraft":{"version":1,"tasks":"00"}}` + "\r\n")
	f.Add(`kpt:{"package":"a","revision":2}` + "\n" + `kpt:{"package":"a","task":{"type":"render"},"regraft":null}`)
	f.Add("kpt:\nkpt:{\n\x00")
	f.Fuzz(func(t *testing.T, text string) {
		for pkg, annotations := range parseAnnotations(text) {
			for _, a := range annotations {
				if r, err := parseRecord(a.Record); a.Package != pkg || err == nil && r.Version > formatVersion {
					t.Fatalf("%q has %+v", pkg, a)
				}
			}
		}
		if text == "" || !utf8.ValidString(text) {
			return
		}
		task, _ := json.Marshal(text)
		message, err := formatMessage("Subject", []annotation{{Package: text, Workspace: text, Task: task}})
		parsed := parseAnnotations(message)
		if err != nil || strings.Contains(message, "\x00") || len(parsed) != 1 || len(parsed[text]) != 1 || parsed[text][0].Workspace != text {
			t.Fatalf("%q became %+v (%v)", message, parsed, err)
		}
	})
}

// FuzzToken also covers the names of refs, which a token holds.
func FuzzToken(f *testing.F) {
	for _, ref := range []string{"refs/tags/a/b/v1", "refs/heads/drafts/a/w", "refs/heads/deletionProposed/a/7", "refs/tags/v1", "refs/tags/a/v+1"} {
		f.Add(strings.Repeat("a", 40) + ":" + ref)
	}
	f.Fuzz(func(t *testing.T, token string) {
		if s, ok := parseToken(token); ok && (!strings.EqualFold(s.token(), token) || s.published() != (s.number() > 0)) {
			t.Fatalf("%q was read as %+v", token, s)
		}
	})
}
