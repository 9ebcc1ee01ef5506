package generated_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
	"github.com/regraft/regraft/update/gitrepo"
)

func release(version string) string {
	return configMap("app", "replicas: one\n  other: x\n  image: "+version) + "---\n" + configMap("only-in-"+version, "a: b")
}

func TestAReleaseFileTakesTheNextRelease(t *testing.T) {
	server, repo, dir := newSite(t), gittest.New(t), t.TempDir()
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		server.put("/"+version+"/install.yaml", release(version))
		server.put("/app-"+version+".tgz", tgz(map[string]string{"app/all.yml": release(version), "README.md": "a: [", "values.yaml": "a: 1"}))
		repo.Release("", version, map[string]string{"deploy/install.yaml": release(version)})
		must(0, os.WriteFile(filepath.Join(dir, version+".yaml"), []byte(release(version)), 0o600))
	}
	for name, c := range map[string]struct{ location, next string }{
		"URL":     {server.URL + "/{version}/install.yaml", "v1.1.0"},
		"archive": {server.URL + "/app-{version}.tgz", "v1.1.0"},
		"path":    {filepath.Join(dir, "{version}.yaml"), "v1.1.0"},
		"git":     {"file://" + repo.Dir + "//deploy/install.yaml", update.Latest},
	} {
		t.Run(name, func(t *testing.T) {
			pkg := clone(t, newEngine(t), must(generated.FileRef(c.location, "v1.0.0"))).Package
			edited := replace(t, pkg, "configmap_app.yaml", "replicas: one", "replicas: two").Map()["configmap_app.yaml"]
			pkg = must(pkg.Edit(map[string]regraft.File{"moved/app.yaml": {Content: edited}}, "configmap_app.yaml"))

			got := updateCleanly(t, newEngine(t), pkg, c.next).Package
			wantIn(t, got, "moved/app.yaml", "replicas: two", "image: v1.1.0")
			if want := []string{"Kptfile", "configmap_only-in-v1.1.0.yaml", "moved/app.yaml"}; !slices.Equal(fileNames(got), want) {
				t.Errorf("the files are %q, want %q", fileNames(got), want)
			}
			_, err := newEngine(t).Update(t.Context(), update.Revision{Content: got}, regraft.Ref{Version: "v9.9.9"}, nil)
			if !errors.Is(err, regraft.ErrNotFound) {
				t.Errorf("a missing version gives %v", err)
			}
			latest := must(newEngine(t).Update(t.Context(), update.Revision{Content: got}, regraft.Ref{Version: update.Latest}, nil))
			if c.next != update.Latest && !strings.Contains(latest.CannotTell, "has no tags") {
				t.Errorf("latest, with no list of versions, says %q", latest.CannotTell)
			}
		})
	}
}

func fetchFile(t *testing.T, content string) (*regraft.Package, error) {
	server, source := newSite(t), generated.NewSource(generated.WithCacheDir(""))
	server.put("/v1", content)
	lock, err := source.Resolve(t.Context(), must(generated.FileRef(server.URL+"/{version}", "v1")))
	if err != nil {
		return nil, err
	}
	return source.Fetch(t.Context(), lock)
}

func TestAFileAsPeopleSaveItGivesTheSamePackage(t *testing.T) {
	a, b := configMap("a", "k: v"), configMap("b", "k: v")
	asItem := func(text string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
	}
	for name, content := range map[string]string{
		"plain":           a + "---\n" + b,
		"other order":     b + "---\n" + a,
		"empty documents": "---\n---\n" + a + "---\n# nothing\n---\n" + b + "---\n",
		"CRLF and BOM":    "\ufeff" + strings.ReplaceAll(a+"---\n"+b, "\n", "\r\n"),
		"UTF-16":          savedas.UTF16(a + "---\n" + b),
		"no last newline": a + "---\n" + strings.TrimSpace(b),
		"a List":          "apiVersion: v1\nkind: List\nitems:\n" + asItem(a) + asItem(b),
		"a repeated key":  a + "---\n" + configMap("b", "k: old\n  k: v"),
		"a repeat":        configMap("a", "k: old") + "---\n" + b + "---\n" + a,
		"an archive":      tgz(map[string]string{"./x/A.YAML": a, "y/b.yml": b, "y/._b.yml": "\x00\x05", "kustomization.yaml": "resources: []"}),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := fetchFile(t, content)
			if want := must(regraft.FromMap(map[string]string{"configmap_a.yaml": a, "configmap_b.yaml": b})); err != nil || !got.Equal(want) {
				t.Errorf("got %q, %v", got.Map(), err)
			}
		})
	}
}

func TestJSONBecomesYAMLInBlockStyle(t *testing.T) {
	const (
		text = "{\n\t" + `"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"1": "\/\ud83d\ude00", "on": "2"}}`
		want = "apiVersion: \"v1\"\nkind: \"ConfigMap\"\nmetadata:\n  name: \"a\"\ndata:\n  \"1\": \"/😀\"\n  \"on\": \"2\"\n"
	)
	for name, content := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "UTF-16": savedas.UTF16(text)} {
		if got, err := fetchFile(t, content); err != nil || got.Map()["configmap_a.yaml"] != want {
			t.Errorf("%s: got %q, %v", name, got.Map(), err)
		}
	}
}

func TestEachResourceGetsASafeFileOfItsOwn(t *testing.T) {
	var docs []string
	for _, name := range []string{"system:a", "system-a", "System-A", "../../b", strings.Repeat("c", 253)} {
		docs = append(docs, configMap(name, "k: v"))
	}
	got := must(fetchFile(t, strings.Join(docs, "---\n")))
	want := []string{
		"configmap_..-..-b.yaml", "configmap_" + strings.Repeat("c", 190) + ".yaml",
		"configmap_system-a.yaml", "configmap_system-a_2.yaml", "configmap_system-a_3.yaml",
	}
	if !slices.Equal(fileNames(got), want) {
		t.Errorf("the files are %q", fileNames(got))
	}
}

func TestABadReleaseFileIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ content, says string }{
		"a web page":   {"<html>Sign in</html>", "no Kubernetes resource"},
		"empty":        {"", "holds no Kubernetes resource"},
		"broken YAML":  {configMap("a", "k: v") + "---\na: [\n", "/v1:"},
		"a way out":    {tgz(map[string]string{"../a.yaml": configMap("a", "k: v")}), "leads out of the archive"},
		"alternatives": {tgz(map[string]string{"a.yaml": configMap("a", "k: v"), "ha.yaml": configMap("a", "k: w")}), "alternatives"},
		"too large":    {strings.Repeat("#", regraft.MaxFileSize+1), "may have 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := fetchFile(t, c.content)
			wantError(t, err, c.says)
		})
	}
}

func TestAReleaseThatHasChangedIsAnError(t *testing.T) {
	server, engine := newSite(t), newEngine(t)
	server.put("/v1.0.0", configMap("a", "k: first"))
	server.put("/stable", configMap("a", "k: first"))
	server.put("/v2.0.0", configMap("a", "k: third"))
	got := clone(t, engine, must(generated.FileRef(server.URL+"/{version}", "v1.0.0")))
	moving := clone(t, engine, must(generated.FileRef(server.URL+"/{version}", "stable")))
	server.put("/v1.0.0", configMap("a", "k: second"))
	server.put("/stable", configMap("a", "k: second"))
	rev := update.Revision{Content: got.Package}

	_, err := engine.Update(t.Context(), rev, regraft.Ref{}, nil)
	wantError(t, err, "has changed since it was locked", "with "+got.To.Commit+" as the base")
	res := must(engine.Update(t.Context(), rev, regraft.Ref{}, nil, update.WithBase(regraft.Ref{Version: got.To.Commit})))
	wantIn(t, res.Package, "configmap_a.yaml", "k: second")
	wantIn(t, updateCleanly(t, engine, got.Package, "v2.0.0").Package, "configmap_a.yaml", "k: third")
	wantIn(t, updateCleanly(t, engine, moving.Package, "").Package, "configmap_a.yaml", "k: second")

	for _, version := range []string{"", "v2.0.0"} {
		_, err = newEngine(t).Update(t.Context(), rev, regraft.Ref{Version: version}, nil)
		wantError(t, err, "has changed since it was locked", "name a version as the base")
		if !errors.Is(err, update.ErrNoBase) {
			t.Errorf("without the cache, the error is %v", err)
		}
	}
}

func TestOfflineUsesOnlyTheCache(t *testing.T) {
	server, cache := newSite(t), generated.WithCacheDir(t.TempDir())
	server.put("/v1", release("v1"))
	server.put("/v2", release("v2"))
	pkg := clone(t, newEngine(t, cache), must(generated.FileRef(server.URL+"/{version}", "v1"))).Package
	offline := newEngine(t, cache, generated.Offline())
	updateCleanly(t, offline, pkg, "v1")
	_, err := offline.Update(t.Context(), update.Revision{Content: pkg}, regraft.Ref{Version: "v2"}, nil)
	if !errors.Is(err, regraft.ErrOffline) || server.requests["/v1"] != 1 || server.requests["/v2"] != 0 {
		t.Errorf("the error is %v, after the requests %v", err, server.requests)
	}
}

func TestDownloadsUseTheUsersAccess(t *testing.T) {
	with := func(access gitrepo.Access) *update.Engine {
		return newEngine(t, generated.WithAccess(func(context.Context, string) (gitrepo.Access, error) { return access, nil }))
	}
	private := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, release("v1"))
	}))
	defer private.Close()
	ref, access := must(generated.FileRef(private.URL+"/{version}", "v1")), gitrepo.Access{}
	_, err := with(access).Clone(t.Context(), ref, "")
	wantError(t, err, "certificate")
	access.CABundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})
	if _, err := with(access).Clone(t.Context(), ref, ""); !errors.Is(err, regraft.ErrUnauthorized) {
		t.Errorf("without credentials, the error is %v", err)
	}
	access.Credentials = func(context.Context, string) (gitrepo.Credentials, error) {
		return gitrepo.Credentials{Username: "me", Password: "hunter2"}, nil
	}
	clone(t, with(access), ref)

	ref.Repo = strings.Replace(ref.Repo, "://", "://me:hunter2@", 1)
	if _, err := with(access).Clone(t.Context(), ref, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a password in the URL gives %v", err)
	}

	origin, proxy := newSite(t), newSite(t)
	proxy.put("/v1", release("v1"))
	clone(t, with(gitrepo.Access{Proxy: http.ProxyURL(must(url.Parse(proxy.URL)))}), must(generated.FileRef(origin.URL+"/{version}", "v1")))
}

func TestTheTagsOfAGitHubRepositoryAreItsFilesVersions(t *testing.T) {
	repo := gittest.New(t)
	repo.Release("", "v1.0.0", map[string]string{"a": "1"})
	git := gitrepo.NewSource(gitrepo.WithAccess(func(_ context.Context, name string) (gitrepo.Access, error) {
		if name != "https://github.com/example/app.git" {
			return gitrepo.Access{}, fmt.Errorf("asked for %s", name)
		}
		return gitrepo.Access{URL: repo.Dir}, nil
	}))
	for location, want := range map[string][]string{
		"https://github.com/example/app/releases/download/v{version}/install.yaml": {"1.0.0"},
		"https://raw.githubusercontent.com/example/app/{version}/deploy/all.yaml":  {"v1.0.0"},
		"https://example.com/{version}/install.yaml":                               nil,
	} {
		ref := must(generated.FileRef(location, "v1"))
		got, err := generated.NewSource(generated.WithGit(git), generated.Offline()).Versions(t.Context(), ref)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s has %q, %v", location, got, err)
		}
		if again := must(regraft.ParseRef(ref.String())); !again.SamePackage(ref) {
			t.Errorf("%s reads as %+v", ref, again)
		}
	}
}
