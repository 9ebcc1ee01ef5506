package gitrepo_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// front serves a repository behind a function that may answer in git's place.
func front(tb testing.TB, repo *gittest.Repo, handle func(w http.ResponseWriter, r *http.Request, git http.Handler)) (*httptest.Server, string) {
	git := repo.Handler(tb)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, git) }))
	tb.Cleanup(server.Close)
	return server, server.URL + repo.URLPath()
}

func peekBody(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

func TestServerThatDemandsMultiAck(t *testing.T) {
	t.Parallel()
	repo, first := blueprint(t)
	var lastRequest atomic.Value
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if body := peekBody(r); r.Method == http.MethodPost {
			if lastRequest.Store(body); !strings.Contains(body, "multi_ack") {
				http.Error(w, "Clients must support multi-ack.", http.StatusBadRequest)
				return
			}
		}
		git.ServeHTTP(w, r)
	})
	source := newSource(t, gitrepo.Access{})
	gets(t, source, url, "v1")
	repo.Release("app", "v2", edition("v2"))
	gets(t, source, url, "v2")
	if request := lastRequest.Load().(string); !strings.Contains(request, "have "+first.Commit) {
		t.Errorf("the second fetch asked for everything again: %q", request)
	}
}

// TestPlainestServer hides every capability, so packs come bare and deltas name their bases.
func TestPlainestServer(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		answer := httptest.NewRecorder()
		git.ServeHTTP(answer, r)
		body := answer.Body.String()
		if r.Method == http.MethodGet {
			body = strings.NewReplacer("multi_ack", "other_one", "side-band", "other-two", "ofs-delta", "other-too").Replace(body)
		}
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		_, _ = io.WriteString(w, body)
	})
	source, files := newSource(t, gitrepo.Access{}), edition("v1")
	for range 2 {
		commits := map[string]string{}
		for i := range 15 {
			files["doc/notes.md"] += strings.Repeat(string(rune('a'+i)), 100)
			commits[repo.Commit("main", "app", files)] = files["doc/notes.md"]
		}
		for commit, notes := range commits {
			pkg, err := get(t.Context(), source, url, commit)
			check(t, err)
			equal(t, "notes", pkg.Map()["doc/notes.md"], notes)
		}
	}
	store := newStore(t, url)
	do(t, store, create(t, "new", "one"))
}

func TestCommitThatNoBranchOrTagLeadsTo(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	url := repo.Serve(t)
	fetch := func(commit string) error {
		_, err := newSource(t, gitrepo.Access{}).Fetch(t.Context(), regraft.Lock{Ref: regraft.Ref{Repo: url, Directory: "/app"}, Commit: commit})
		return err
	}
	squashed := repo.Commit("topic", "app", edition("squashed"))
	repo.Git(t, "update-ref", "refs/pull/1/head", repo.Commit("topic", "app", edition("later")))
	repo.DeleteRef("refs/heads/topic")
	check(t, fetch(squashed))
	repo.DeleteRef("refs/pull/1/head")
	fails(t, fetch(squashed), regraft.ErrNotFound, squashed, "rewritten")
	repo.Git(t, "config", "uploadpack.allowAnySHA1InWant", "true")
	check(t, fetch(squashed))
	fails(t, fetch(strings.Repeat("1", 40)), regraft.ErrNotFound, "rewritten")
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if user, password, _ := r.BasicAuth(); (user != "robot" || password != "right-secret") && r.Header.Get("X-Token") != "right-secret" {
			http.Error(w, "cannot accept "+password+r.Header.Get("X-Token"), http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
	as := func(userinfo string) string { return strings.Replace(url, "://", "://"+userinfo+"@", 1) }
	var asked []string
	answering := func(password string) gitrepo.Access {
		return gitrepo.Access{Credentials: func(_ context.Context, url string) (gitrepo.Credentials, error) {
			asked = append(asked, url)
			return gitrepo.Credentials{Username: "robot", Password: password}, nil
		}}
	}

	_, err := get(update.Batch(t.Context()), newSource(t, answering("right-secret")), as("robot"), "v1")
	check(t, err)
	equal(t, "questions in one batch", asked, []string{as("robot")})
	gets(t, newSource(t, gitrepo.Access{Header: http.Header{"X-Token": {"right-secret"}}}), url, "v1")

	source := newSource(t, gitrepo.Access{})
	lock, err := source.Resolve(t.Context(), regraft.Ref{Repo: as("robot:right-secret"), Directory: "/app"})
	check(t, err)
	equal(t, "repository in the lock", lock.Repo, url)
	_, err = source.Fetch(t.Context(), lock)
	check(t, err)

	for _, test := range []struct {
		url    string
		access gitrepo.Access
		kind   error
		says   string
	}{
		{url, gitrepo.Access{}, regraft.ErrUnauthorized, "wants credentials"},
		{url, answering("wrong-secret"), regraft.ErrUnauthorized, "credentials are current"},
		{url, gitrepo.Access{Header: http.Header{"X-Token": {"wrong-secret"}}}, regraft.ErrUnauthorized, "credentials are current"},
		{as("robot:wrong-secret"), gitrepo.Access{}, regraft.ErrUnauthorized, "credentials are current"},
		{as("robot:wrong-secret/more"), gitrepo.Access{}, nil, "percent-encode"},
		{as("robot:right-secret") + "/missing", gitrepo.Access{}, regraft.ErrUnreachable, "no repository is there"},
	} {
		_, err := get(t.Context(), newSource(t, test.access), test.url, "v1")
		if fails(t, err, test.kind, test.says); strings.Contains(err.Error(), "-secret") {
			t.Errorf("the error tells a secret: %v", err)
		}
	}
}

func TestRedirectLeavesSecretsBehind(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	mirror, _ := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Header.Get("Authorization")+r.Header.Get("X-Token") != "" {
			t.Errorf("another server was sent %v", r.Header)
		}
		git.ServeHTTP(w, r)
	})
	origin, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		target := mirror.URL + r.URL.RequestURI()
		if strings.HasPrefix(r.URL.Path, "/private") {
			target = mirror.URL + "/login"
		}
		http.Redirect(w, r, target, http.StatusFound)
	})
	source := newSource(t, gitrepo.Access{Header: http.Header{"X-Token": {"secret"}}})
	gets(t, source, strings.Replace(url, "://", "://robot:secret@", 1), "v1")
	_, err := get(t.Context(), source, origin.URL+"/private.git", "v1")
	fails(t, err, regraft.ErrUnauthorized, "sign in")
}

func TestPrivateCAClientCertificateAndProxy(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	server := httptest.NewUnstartedServer(repo.Handler(t))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	location, identity := server.URL+repo.URLPath(), &server.TLS.Certificates[0]
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	var tunnels atomic.Int32
	proxy := gittest.Listen(t, func(client net.Conn) {
		_, _ = client.Read(make([]byte, 4096))
		target, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			return
		}
		defer target.Close()
		tunnels.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, target) }()
		_, _ = io.Copy(target, client)
	})
	gets(t, newSource(t, gitrepo.Access{CABundle: bundle, ClientCertificate: identity, Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: proxy})}), location, "v1")
	if tunnels.Load() == 0 {
		t.Error("the proxy was not used")
	}
	gets(t, newSource(t, gitrepo.Access{InsecureSkipVerify: true, ClientCertificate: identity}), location, "v1")

	_, err := get(t.Context(), newSource(t, gitrepo.Access{ClientCertificate: identity}), location, "v1")
	fails(t, err, regraft.ErrUnreachable, "private CA")
	_, err = get(t.Context(), newSource(t, gitrepo.Access{CABundle: server.Certificate().Raw}), location, "v1")
	fails(t, err, nil, "PEM")
}

func TestServersThatMisbehave(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	var drops atomic.Int32
	server, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/page"):
			_, _ = io.WriteString(w, "<html>Welcome</html>")
		case r.Method == http.MethodPost && drops.Add(-1) >= 0:
			sendHalf(w, r, git)
		default:
			git.ServeHTTP(w, r)
		}
	})
	source := newSource(t, gitrepo.Access{})
	_, err := get(t.Context(), source, server.URL+"/page", "v1")
	fails(t, err, regraft.ErrUnreachable, "web page")
	drops.Store(100)
	_, err = get(t.Context(), source, url, "v1")
	fails(t, err, regraft.ErrUnreachable, "try again")
	drops.Store(1)
	gets(t, source, url, "v1")
}

func TestCancelStopsAWaitForTheServer(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "git", "ssh"} {
		ctx, cancel := context.WithCancel(t.Context())
		silent := gittest.Listen(t, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 1))
			cancel()
			_, _ = io.Copy(io.Discard, conn)
		})
		_, err := get(ctx, newSource(t, gitrepo.Access{SSH: sshConfig(t, gittest.ServeSSH(t))}), scheme+"://"+silent+"/repo.git", "v1")
		fails(t, err, context.Canceled)
	}
}

func TestGitDaemon(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	source, url := newSource(t, gitrepo.Access{}), serveDaemon(t, repo)
	gets(t, source, url, "v1")
	_, err := get(t.Context(), source, strings.Replace(url, repo.URLPath(), "/missing.git", 1), "v1")
	fails(t, err, regraft.ErrUnreachable, "not exported")
}
