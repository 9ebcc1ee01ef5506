// Package porchtest gives tests a Porch: a server that plays one, or a real one. Requests to either
// can be counted and made to fail. A test holds the played one to recordings of a real one.
package porchtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/porchclient"
)

// KubeconfigVariable names the kubeconfig of a cluster with a real Porch. That Porch must be able
// to reach this machine's loopback interface, where the tests serve their git repositories.
const KubeconfigVariable = "REGRAFT_PORCH_KUBECONFIG"

// TB is what is needed of a test, so that an example can stand in for one.
type TB interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
	TempDir() string
}

// Porch is a namespace of a Porch, for one test.
type Porch struct {
	// Config leads to the server by way of the faults.
	Config    *rest.Config
	Namespace string
	// IsReal says that the server is not played.
	IsReal bool

	// Mirror, if set, hears of each object that is created in the config API.
	Mirror func(path string, object any)

	tb    TB
	front *front
	// direct is the server, with no fault or count on the way.
	direct http.Handler
	// serve returns the URL at which the server reaches a git repository.
	serve func(*gittest.Repo) string
	git   map[string]*Git
}

// Git is a git repository that the server can reach.
type Git struct {
	*gittest.Repo
	URL string
}

// New returns a played Porch.
func New(tb TB) *Porch {
	return newPorch(tb, newServer(), "demo", func(repo *gittest.Repo) string { return filepath.ToSlash(repo.Dir) })
}

// Real returns a new namespace of the real Porch, or skips the test if there is none.
func Real(tb testing.TB) *Porch {
	tb.Helper()
	path := os.Getenv(KubeconfigVariable)
	if path == "" {
		tb.Skipf("needs %s", KubeconfigVariable)
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	must(tb, err)
	// The git servers have to outlive the repositories that are registered.
	dir := gittest.New(tb)
	gitServer := httptest.NewServer(dir.Handler(tb))
	tb.Cleanup(gitServer.Close)
	p := newPorch(gitRoot{tb, filepath.Dir(dir.Dir)}, proxy(tb, config), "regraft-"+strings.ToLower(rand.Text()[:10]),
		func(repo *gittest.Repo) string { return gitServer.URL + repo.URLPath() })
	p.IsReal = true
	p.Must(http.MethodPost, "/api/v1/namespaces", map[string]map[string]string{"metadata": {"name": p.Namespace}}, nil)
	tb.Cleanup(func() {
		p.Must(http.MethodDelete, p.configPath("repositories"), nil, nil)
		p.Must(http.MethodDelete, "/api/v1/namespaces/"+p.Namespace, nil, nil)
	})
	return p
}

// gitRoot puts all of a test's repositories in the one directory that is served.
type gitRoot struct {
	TB
	dir string
}

func (g gitRoot) TempDir() string { return g.dir }

func proxy(tb TB, config *rest.Config) http.Handler {
	target, err := url.Parse(config.Host)
	must(tb, err)
	transport, err := rest.TransportFor(config)
	must(tb, err)
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
}

func newPorch(tb TB, server http.Handler, namespace string, serve func(*gittest.Repo) string) *Porch {
	p := &Porch{Namespace: namespace, tb: gitRoot{tb, tb.TempDir()}, front: &front{next: server}, direct: server, serve: serve, git: map[string]*Git{}}
	listener := httptest.NewServer(p.front)
	tb.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	p.Config = &rest.Config{Host: listener.URL, QPS: -1}
	return p
}

func must(tb TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Client returns a client that is quick to try again.
func (p *Porch) Client() *porchclient.Client {
	p.tb.Helper()
	pause := 20 * time.Millisecond
	if p.IsReal {
		pause *= 10
	}
	client, err := porchclient.New(p.Config, p.Namespace, porchclient.WithRetries(5, pause))
	must(p.tb, err)
	return client
}

// Handler returns the server with the faults before it.
func (p *Porch) Handler() http.Handler { return p.front }

// Kubeconfig writes a kubeconfig for the namespace, and returns its path.
func (p *Porch) Kubeconfig() string {
	return WriteKubeconfig(p.tb, p.Config, p.Namespace)
}

// WriteKubeconfig writes a kubeconfig for a connection, and returns its path.
func WriteKubeconfig(tb TB, config *rest.Config, namespace string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "kubeconfig-"+rand.Text())
	must(tb, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test", Namespace: namespace}},
		CurrentContext: "test",
	}, path))
	return path
}

// Do sends a request straight to the server. A PATCH is a merge patch.
func (p *Porch) Do(method, path string, body any) (status int, reply []byte) {
	p.tb.Helper()
	var data []byte
	if body != nil {
		var err error
		data, err = json.Marshal(body)
		must(p.tb, err)
	}
	request := httptest.NewRequestWithContext(context.Background(), method, path, bytes.NewReader(data))
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	recorder := httptest.NewRecorder()
	p.direct.ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.Bytes()
}

// Must is Do for a request that has to succeed. It decodes the reply into out, unless that is nil.
func (p *Porch) Must(method, path string, body, out any) {
	p.tb.Helper()
	status, reply := p.Do(method, path, body)
	if status >= http.StatusMultipleChoices {
		p.tb.Fatal(fmt.Sprintf("%s %s: %d %s", method, path, status, reply))
	}
	if out != nil {
		must(p.tb, json.Unmarshal(reply, out))
	}
}

// Path returns the path of something in Porch's API, such as "packagerevisions/NAME".
func (p *Porch) Path(rest string) string {
	return "/apis/" + porchAPI + "/namespaces/" + p.Namespace + "/" + rest
}

func (p *Porch) configPath(rest string) string {
	return "/apis/" + configAPI + "/namespaces/" + p.Namespace + "/" + rest
}

// Git returns the git repository of that name. The first call makes it, with one commit on main.
func (p *Porch) Git(name string) *Git {
	if p.git[name] == nil {
		repo := gittest.Init(filepath.Join(p.tb.TempDir(), name+".git"), func(err error) { p.tb.Fatal(err) })
		repo.Commit("main", "", map[string]string{"README.md": "# " + name + "\n"})
		p.git[name] = &Git{Repo: repo, URL: p.serve(repo)}
	}
	return p.git[name]
}

// Register registers the git repository of that name, and waits until the server has read it.
func (p *Porch) Register(name string, deployment bool) {
	p.tb.Helper()
	var repo porchapi.Repository
	repo.APIVersion, repo.Kind, repo.Namespace, repo.Name = configAPI, "Repository", p.Namespace, name
	repo.Spec.Type, repo.Spec.Deployment, repo.Spec.Git.Repo, repo.Spec.Git.Branch = "git", deployment, p.Git(name).URL, "main"
	p.createConfig("repositories", repo, nil)
	p.AwaitReady(name)
}

// AwaitReady waits for a repository to be ready.
func (p *Porch) AwaitReady(name string) {
	p.tb.Helper()
	var repo porchapi.Repository
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		p.Must(http.MethodGet, p.configPath("repositories/"+name), nil, &repo)
		if slices.ContainsFunc(repo.Status.Conditions, func(c regraft.Condition) bool { return c.Status == "True" }) {
			return
		}
		if !p.IsReal {
			break
		}
	}
	p.tb.Fatal(fmt.Sprintf("repository %s is not ready: %v", name, repo.Status.Conditions))
}

// Annotate sets an annotation of a repository.
func (p *Porch) Annotate(repository, key, value string) {
	p.tb.Helper()
	patch := map[string]map[string]map[string]string{"metadata": {"annotations": {key: value}}}
	p.Must(http.MethodPatch, p.configPath("repositories/"+repository), patch, nil)
}

func (p *Porch) createConfig(plural string, object, out any) {
	p.tb.Helper()
	p.Must(http.MethodPost, p.configPath(plural), object, out)
	if p.Mirror != nil {
		p.Mirror(p.configPath(plural), object)
	}
}

// Example stands in for a test in an example. Call Close at the end.
type Example struct{ cleanups []func() }

// Helper does nothing.
func (*Example) Helper() {}

// Fatal panics.
func (*Example) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// Cleanup has Close call f.
func (e *Example) Cleanup(f func()) { e.cleanups = append(e.cleanups, f) }

// TempDir returns a directory that Close removes.
func (e *Example) TempDir() string {
	dir, err := os.MkdirTemp("", "regraft")
	must(e, err)
	e.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Close cleans up.
func (e *Example) Close() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
}
