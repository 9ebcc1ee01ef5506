package generated_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/ocirepo"
	"github.com/regraft/regraft/update/sources"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newEngine returns an engine with empty caches, as on another machine.
func newEngine(t *testing.T, opts ...generated.Option) *update.Engine {
	git, oci := gitrepo.NewSource(gitrepo.WithCacheDir(t.TempDir())), ocirepo.NewSource(ocirepo.WithCacheDir(""))
	opts = append([]generated.Option{generated.WithGit(git), generated.WithOCI(oci), generated.WithCacheDir(t.TempDir())}, opts...)
	return update.New(&sources.Mux{Git: git, OCI: oci, Generated: generated.NewSource(opts...)})
}

// site is an HTTP server that counts the requests for each path.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	files    map[string]string
	requests map[string]int
}

func newSite(t *testing.T) *site {
	s := &site{files: map[string]string{}, requests: map[string]int{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[r.URL.Path]++
	if content, exists := s.files[r.URL.Path]; exists {
		fmt.Fprint(w, content)
	} else {
		http.NotFound(w, r)
	}
}

func (s *site) put(path, content string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = content
}

// publishChart adds a version of the chart db to the repository at /charts.
func (s *site) publishChart(version string, files map[string]string) {
	packed := map[string]string{}
	for name, content := range files {
		packed["db/"+name] = content
	}
	content, index := tgz(packed), s.files["/charts/index.yaml"]
	if index == "" {
		index = "apiVersion: v1\nentries:\n  db:\n"
	}
	s.put("/charts/db-"+version+".tgz", content)
	s.put("/charts/index.yaml", index+fmt.Sprintf("  - {version: %s, urls: [db-%[1]s.tgz], digest: %x}\n", version, sha256.Sum256([]byte(content))))
}

func tgz(files map[string]string) string {
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(0, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o644}))
		must(archive.Write([]byte(files[name])))
	}
	must(0, archive.Close())
	must(0, compressed.Close())
	return buffer.String()
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + data + "\n"
}

func clone(t *testing.T, engine *update.Engine, ref regraft.Ref, opts ...update.Option) *update.Result {
	t.Helper()
	res, err := engine.Clone(t.Context(), ref, "orders", opts...)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// updateCleanly fails the test on an error or a conflict.
func updateCleanly(t *testing.T, engine *update.Engine, pkg *regraft.Package, version string) *update.Result {
	t.Helper()
	res, err := engine.Update(t.Context(), update.Revision{Content: pkg}, regraft.Ref{Version: version}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(res.Conflicts) > 0 {
		t.Fatalf("conflicts: %+v", res.Conflicts)
	}
	return res
}

func replace(t *testing.T, pkg *regraft.Package, name, old, next string) *regraft.Package {
	t.Helper()
	wantIn(t, pkg, name, old)
	return must(pkg.Edit(map[string]regraft.File{name: {Content: strings.Replace(pkg.Map()[name], old, next, 1)}}))
}

func wantIn(t *testing.T, pkg *regraft.Package, name string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if content := pkg.Map()[name]; !strings.Contains(content, text) {
			t.Fatalf("%s lacks %q:\n%s\nThe files are %q.", name, text, content, fileNames(pkg))
		}
	}
}

func fileNames(pkg *regraft.Package) []string { return slices.Sorted(maps.Keys(pkg.Map())) }

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("the error lacks %q: %v", text, err)
		}
	}
}
