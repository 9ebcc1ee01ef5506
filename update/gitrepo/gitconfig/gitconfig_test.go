package gitconfig_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/gitrepo/gitconfig"
)

// user has an empty home directory and no settings in the environment.
type user struct {
	*testing.T
	home string
}

func newUser(t *testing.T) user {
	testenv.Program(t, "git")
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "XDG_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Chdir(home)
	return user{t, home}
}

func (u user) writes(name, format string, args ...any) {
	u.Helper()
	if err := os.WriteFile(filepath.Join(u.home, name), fmt.Appendf(nil, format, args...), 0o700); err != nil {
		u.Fatal(err)
	}
}

func (u user) reads(name string) string {
	content, _ := os.ReadFile(filepath.Join(u.home, name))
	return string(content)
}

// get stands for one run of a command.
func (u user) get(repo string) error {
	source := gitrepo.NewSource(gitrepo.WithCacheDir(u.TempDir()), gitrepo.WithAccess(new(gitconfig.Setup).Access))
	lock, err := source.Resolve(u.Context(), regraft.Ref{Repo: repo, Directory: "/app", Version: "v1"})
	if err != nil {
		return err
	}
	if lock.Repo != repo {
		u.Errorf("the lock has %s, want %s", lock.Repo, repo)
	}
	_, err = source.Fetch(u.Context(), lock)
	return err
}

func (u user) gets(repo string) {
	u.Helper()
	if err := u.get(repo); err != nil {
		u.Fatal(err)
	}
}

func (u user) fails(repo string, kind error, says string) {
	u.Helper()
	err := u.get(repo)
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
		u.Fatalf("got %v, want %v with %q and no secret", err, kind, says)
	}
}

func blueprint(t *testing.T) *gittest.Repo {
	repo := gittest.New(t)
	repo.Release("app", "v1", map[string]string{"Kptfile": "kind: Kptfile\n"})
	return repo
}

// private serves a repository to robot:s3cret, and to that token as a bearer.
func private(t *testing.T, repo *gittest.Repo) (url string) {
	git := repo.Handler(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name+":"+password != "robot:s3cret" && r.Header.Get("Authorization") != "Bearer s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + repo.URLPath()
}

func TestCredentialHelpersAreAskedAndTold(t *testing.T) {
	u := newUser(t)
	url := private(t, blueprint(t))
	host := strings.Split(url, "/")[2]
	u.fails(url, regraft.ErrUnauthorized, "credential helper")

	u.writes(".gitconfig", "[credential]\nhelper = store\n")
	u.writes(".git-credentials", "http://robot:old-s3cret@%s\n", host)
	u.fails(url, regraft.ErrUnauthorized, "credentials are current")
	if kept := u.reads(".git-credentials"); kept != "" {
		t.Errorf("the refused password is still stored: %s", kept)
	}

	u.writes("askpass", "#!/bin/sh\necho asked >>~/asked\ncase $1 in User*) echo robot;; *) echo s3cret;; esac\n")
	t.Setenv("GIT_ASKPASS", filepath.Join(u.home, "askpass"))
	u.gets(url)
	u.gets(url)
	if asked := u.reads("asked"); asked != "asked\nasked\n" {
		t.Errorf("want one question for the name and one for the password in two runs, got %q", asked)
	}
}

func TestNothingPromptsWithoutATerminal(t *testing.T) {
	u := newUser(t)
	u.writes("dialog", "#!/bin/sh\necho shown >~/shown\n")
	t.Setenv("SSH_ASKPASS", filepath.Join(u.home, "dialog"))
	u.writes("helper", "#!/bin/sh\necho $GIT_TERMINAL_PROMPT $GCM_INTERACTIVE >~/told\n")
	u.writes(".gitconfig", "[credential]\nhelper = !~/helper\n")
	u.fails(private(t, blueprint(t)), regraft.ErrUnauthorized, "wants credentials")
	if shown, told := u.reads("shown"), u.reads("told"); shown != "" || told != "0 never\n" {
		t.Errorf("dialog: %q; the helper was told %q", shown, told)
	}
}

func TestNetrcNeedsNoGit(t *testing.T) {
	u := newUser(t)
	url := private(t, blueprint(t))
	t.Setenv("PATH", u.home)
	u.fails(url, regraft.ErrUnauthorized, "wants credentials")
	u.writes(".netrc", "machine other.invalid login robot password wrong\r\n# a comment\r\nmachine 127.0.0.1\r\n  password s3cret\r\n  login robot\r\n")
	u.gets(url)
}

func TestExtraHeaderFromAnIncludedFile(t *testing.T) {
	u := newUser(t)
	url := private(t, blueprint(t))
	u.writes(".gitconfig", "[http]\nextraHeader = Authorization: Bearer wrong\n[include]\npath = ci\n")
	u.writes("ci", "[http %q]\nextraHeader =\nextraHeader = AUTHORIZATION: Bearer s3cret\n", url)
	u.gets(url)
	u.writes("ci", "[http]\nextraHeader = Bearer s3cret\n")
	u.fails(url, nil, `"Name: value"`)
	u.writes("ci", "[http\n")
	u.fails(url, nil, "git cannot read its configuration")
}

func TestPrivateCA(t *testing.T) {
	u, repo := newUser(t), blueprint(t)
	server := httptest.NewUnstartedServer(repo.Handler(t))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	url := server.URL + repo.URLPath()
	u.fails(url, regraft.ErrUnreachable, "http.sslCAInfo")

	u.writes("ca.pem", "%s", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, setting := range []string{"sslCAInfo = ~/ca.pem", "sslCAPath = " + u.home, "sslVerify = off"} {
		u.writes(".gitconfig", "[http %q]\n%s\n", server.URL, setting)
		u.gets(url)
	}
	u.writes(".gitconfig", "[http \"https://other.invalid\"]\nsslVerify = false\n")
	u.fails(url, regraft.ErrUnreachable, "private CA")
	u.writes(".gitconfig", "[http]\nsslCAInfo = ~/missing.pem\n")
	u.fails(url, os.ErrNotExist, "correct http.sslCAInfo")
	t.Setenv("GIT_SSL_CAINFO", filepath.Join(u.home, "ca.pem"))
	u.gets(url)
	u.writes(".gitconfig", "[http]\nsslCert = ~/ca.pem\n")
	u.fails(url, nil, "http.sslKey")
}

func TestProxy(t *testing.T) {
	u, repo := newUser(t), blueprint(t)
	// The repository is private at its own address, and open to those who come through the proxy.
	url, proxy := private(t, repo), strings.Split(repo.Serve(t), "/")[2]
	u.writes(".gitconfig", "[http]\nproxy = %s\n", proxy)
	u.gets(url)
	for _, exempt := range []string{"*", "other.invalid, 127.0.0.1", "127.0.0.0/8"} {
		t.Setenv("NO_PROXY", exempt)
		u.fails(url, regraft.ErrUnauthorized, "wants credentials")
	}
	t.Setenv("NO_PROXY", "other.invalid")
	t.Setenv("ALL_PROXY", proxy)
	u.writes(".gitconfig", "")
	u.gets(url)
	u.writes(".gitconfig", "[http]\nproxy =\n")
	u.fails(url, regraft.ErrUnauthorized, "wants credentials")
}

func TestInsteadOf(t *testing.T) {
	u, mirror, primary := newUser(t), blueprint(t), blueprint(t)
	base := func(repo *gittest.Repo) string { return strings.TrimSuffix(repo.Serve(t), "repo.git") }
	u.writes(".gitconfig", "[url %q]\ninsteadOf = ./corp/team/\n[url %q]\ninsteadOf = ./corp/\n[url %q]\npushInsteadOf = ./corp/team/\n",
		base(mirror), u.home, base(primary))
	u.gets("./corp/team/repo.git")

	u.writes(".gitconfig", "%s", strings.ReplaceAll(u.reads(".gitconfig"), "./corp", "file:///corp")+"[user]\nname = Platform\nemail = platform@example.com\n")
	setup := new(gitconfig.Setup)
	store := gitrepo.NewStore("file:///corp/team/repo.git", gitrepo.WithCacheDir(t.TempDir()), gitrepo.WithAccess(setup.Access), gitrepo.WithAuthor(setup.Author()))
	content, _ := regraft.FromMap(map[string]string{"Kptfile": "kind: Kptfile\n"})
	results, err := store.Write(t.Context(), []update.Operation{{Action: update.Create, Revision: regraft.RevisionInfo{Package: "app", Workspace: "next"}, Content: content}})
	if err != nil || results[0].Err != nil {
		t.Fatal(results, err)
	}
	if author := primary.Git(t, "log", "-1", "--format=%an <%ae>", "drafts/app/next"); author != "Platform <platform@example.com>" {
		t.Errorf("the author is %s", author)
	}
}

// TestURLsMatchAsInGit connects to nothing: it compares the setting that each side picks.
func TestURLsMatchAsInGit(t *testing.T) {
	u, config := newUser(t), ""
	for i, scope := range []string{
		"https://git.corp.invalid/team/app.git", "https://git.corp.invalid/team", "https://me@git.corp.invalid", "https://git.corp.invalid:443",
		"https://*.corp.invalid/team/db.git", "https://*.corp.invalid", "http://git.corp.invalid:8080/", "https://git.corp.invalid/te",
	} {
		config += fmt.Sprintf("[http %q]\nuserAgent = agent-%d\n", scope, i)
	}
	u.writes(".gitconfig", "%s[http]\nuserAgent = default\n", config)
	setup := new(gitconfig.Setup)
	for _, url := range []string{
		"https://git.corp.invalid/team/app.git", "https://GIT.corp.invalid/team/db.git", "https://me@git.corp.invalid/team/x", "https://me@git.corp.invalid/x",
		"https://you@git.corp.invalid/teams", "https://ci.corp.invalid/team/db.git", "https://ci.corp.invalid/x", "https://a.b.corp.invalid/x",
		"http://git.corp.invalid/team", "http://git.corp.invalid:8080/x", "https://git.corp.invalid:8443/team",
	} {
		access, err := setup.Access(t.Context(), url)
		want := gittest.Run(t, u.home, nil, "config", "--file=.gitconfig", "--get-urlmatch", "http.userAgent", url)
		if got := access.Header.Get("User-Agent"); got != want || err != nil {
			t.Errorf("%s: got %s (%v), and git has %s", url, got, err, want)
		}
	}
}

func TestSSH(t *testing.T) {
	u, repo, server := newUser(t), blueprint(t), gittest.ServeSSH(t)
	dir := server.Home(t)
	u.home = filepath.Dir(dir)
	u.gets(server.URL(repo))

	testenv.Program(t, "ssh")
	host, port, _ := net.SplitHostPort(server.Address)
	u.writes("ssh_config", "Host %s\nUser git\nPort %s\nIdentityAgent none\nIdentityFile %s/id_ed25519\nUserKnownHostsFile %[3]s/known_hosts\n", host, port, dir)
	u.writes(".gitconfig", "[core]\nsshCommand = ssh -F ~/ssh_config\n")
	u.gets(host + ":" + repo.Dir)
	u.fails("nobody@"+host+":"+repo.Dir, regraft.ErrUnauthorized, "SSH key")
}

func TestWhenOpenSSHIsUsed(t *testing.T) {
	u, ssh := newUser(t), testenv.Program(t, "ssh")
	is := func(setup *gitconfig.Setup, want ...string) {
		t.Helper()
		access, err := setup.Access(t.Context(), "git@host.invalid:repo.git")
		if diff := cmp.Diff(want, access.SSHCommand); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
	is(new(gitconfig.Setup))
	is(&gitconfig.Setup{Interactive: true}, ssh)
	if err := os.Mkdir(".ssh", 0o700); err != nil {
		t.Fatal(err)
	}
	u.writes(".ssh/config", "Host *\n  proxyjump bastion.invalid\n")
	is(new(gitconfig.Setup), ssh, "-o", "BatchMode=yes")
	t.Setenv("GIT_SSH", "plink")
	is(new(gitconfig.Setup), "plink")
}
