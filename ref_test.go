package regraft_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
)

var refs = map[string]regraft.Ref{
	"https://example.com/org/repo.git/a/b@v1":        {Repo: "https://example.com/org/repo.git", Directory: "/a/b", Version: "v1"},
	"https://example.com/repo.git@a/v1":              {Repo: "https://example.com/repo.git", Directory: "/", Version: "a/v1"},
	"https://me@example.com/p/_git/repo//a@main":     {Repo: "https://me@example.com/p/_git/repo", Directory: "/a", Version: "main"},
	"git@example.com:org/repo.git/a/":                {Repo: "git@example.com:org/repo.git", Directory: "/a"},
	"ssh://git@example.com:2222/repo.git/a@v1":       {Repo: "ssh://git@example.com:2222/repo.git", Directory: "/a", Version: "v1"},
	"file:///srv/repo//a@v1":                         {Repo: "file:///srv/repo", Directory: "/a", Version: "v1"},
	"../blueprints.git/a@v1":                         {Repo: "../blueprints.git", Directory: "/a", Version: "v1"},
	"oci://example.com:5000/blueprints/a@sha256:abc": {Repo: "oci://example.com:5000/blueprints/a", Directory: "/", Version: "sha256:abc"},
}

func TestParseRef(t *testing.T) {
	for text, want := range refs {
		if got, err := regraft.ParseRef(text); err != nil || got != want {
			t.Errorf("%s: got %#v, %v, want %#v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "@v1", "https://me:hunter2@example.com/repo.git/a@", "repo.git/../a@v1"} {
		if _, err := regraft.ParseRef(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error without the password", text, err)
		}
	}
}

func TestGitHubAddresses(t *testing.T) {
	const repo = "https://github.com/org/repo"
	for text, want := range map[string]regraft.Ref{
		repo + "@v1":                           {Repo: repo, Directory: "/", Version: "v1"},
		repo + "?tab=readme-ov-file#usage":     {Repo: repo, Directory: "/"},
		repo + "/a/b@a/v1":                     {Repo: repo, Directory: "/a/b", Version: "a/v1"},
		repo + "/a/":                           {Repo: repo, Directory: "/a"},
		repo + "/tree":                         {Repo: repo, Directory: "/tree"},
		repo + "/tree/main":                    {Repo: repo, Directory: "/", Version: "main"},
		repo + "/tree/a%2Fv1/my%20app/#readme": {Repo: repo, Directory: "/my app", Version: "a/v1"},
		repo + "/tree/main/a@v2":               {Repo: repo, Directory: "/a", Version: "v2"},
		repo + "/blob/main/a/Kptfile":          {Repo: repo, Directory: "/a", Version: "main"},
		repo + ".git/tree/a@v1":                {Repo: repo + ".git", Directory: "/tree/a", Version: "v1"},
		"git@github.com:org/repo/a@v1":         {Repo: "git@github.com:org/repo", Directory: "/a", Version: "v1"},
		"https://me@www.GitHub.com/org/repo/a": {Repo: "https://me@www.GitHub.com/org/repo", Directory: "/a"},
		"https://github.com.test/org/team/a":   {Repo: "https://github.com.test/org/team/a", Directory: "/"},
	} {
		got, err := regraft.ParseRef(text)
		if err != nil || got != want {
			t.Errorf("%s: got %#v, %v, want %#v", text, got, err, want)
		}
		if again, _ := regraft.ParseRef(got.String()); !again.SamePackage(got) || again.Version != got.Version {
			t.Errorf("%s is printed as %s, which reads as %#v", text, got, again)
		}
	}
	if ref, err := regraft.ParseRef(repo + "/tree/main/%2e%2e/a"); err == nil {
		t.Errorf("an escaped \"..\" gives %#v", ref)
	}
}

func TestSamePackage(t *testing.T) {
	ref := regraft.Ref{Repo: "https://example.com/org/repo.git", Directory: "/a"}
	for other, want := range map[regraft.Ref]bool{
		{Repo: "git@Example.com:org/repo", Directory: "a/", Version: "v9"}: true,
		{Repo: "https://me:pw@example.com:443/org/repo/", Directory: "a"}:  true,
		{Repo: "https://example.com:8443/org/repo", Directory: "a"}:        false,
		{Repo: "https://example.com/fork/repo.git", Directory: "a"}:        false,
		{Repo: ref.Repo, Directory: "a/b"}:                                 false,
	} {
		if ref.SamePackage(other) != want {
			t.Errorf("%#v: want %v", other, want)
		}
	}
}

func FuzzParseRef(f *testing.F) {
	for text := range refs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := regraft.ParseRef(text)
		if err != nil {
			return
		}
		endsInVersion := strings.HasSuffix(text, ref.Version) || strings.Contains(text, "/tree/") || strings.Contains(text, "/blob/")
		if ref.Repo == "" || !strings.HasPrefix(text, ref.Repo) || !endsInVersion || strings.Contains("/"+ref.Dir()+"/", "/../") {
			t.Errorf("%q gave %#v", text, ref)
		}
		if !ref.SamePackage(regraft.Ref{Repo: ref.Repo, Directory: ref.Dir()}) || ref.String() == "" {
			t.Errorf("%#v is not itself", ref)
		}
	})
}
