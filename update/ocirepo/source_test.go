package ocirepo_test

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector/carvel"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/ocirepo"
)

var anonymous = ocirepo.WithKeychain(authn.NewMultiKeychain())

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func newRegistry() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

// serve returns the name of a repository behind the handler.
func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return ocirepo.Scheme + server.Listener.Addr().String() + "/team/web"
}

type member struct {
	tar.Header
	content string
}

func file(path, content string) member {
	return member{tar.Header{Name: path, Size: int64(len(content)), Mode: 0o644}, content}
}

// archive leaves out the end mark, so that a member may claim more content than it has.
func archive(members ...member) []byte {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for _, m := range members {
		if err := writer.WriteHeader(&m.Header); err != nil {
			log.Fatal(err)
		}
		_, _ = io.WriteString(writer, m.content)
	}
	_ = writer.Flush()
	return buffer.Bytes()
}

// push uploads an image of the given layers.
func push(repo, tag string, layers ...[]byte) regraft.Ref {
	image := empty.Image
	reference, err := name.NewTag(strings.TrimPrefix(repo, ocirepo.Scheme) + ":" + tag)
	for _, layer := range layers {
		if err == nil {
			image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.OCIUncompressedLayer))
		}
	}
	if err == nil {
		err = remote.Write(reference, image)
	}
	if err != nil {
		log.Fatal(err)
	}
	return regraft.Ref{Repo: repo, Version: tag}
}

func get(ctx context.Context, source regraft.Source, ref regraft.Ref) (*regraft.Package, error) {
	lock, err := source.Resolve(ctx, ref)
	if err != nil {
		return nil, err
	}
	return source.Fetch(ctx, lock)
}

func TestLayersAreLaidOverEachOther(t *testing.T) {
	ref := push(serve(t, newRegistry()), "v1",
		archive(file("./kept", "1"), file("/replaced", "old"), file("gone", ""), file("dir/gone", ""), file("opaque/gone", ""),
			file("was-dir/gone", ""), file("was-file", ""), file(".git/config", ""), file("twice", "first"), file("twice", "second")),
		archive(member{Header: tar.Header{Name: "./", Typeflag: tar.TypeDir}},
			file("replaced", "new"), file(".wh.gone", ""), file(".wh.dir", ""), file("opaque/new", "2"), file("opaque/.wh..wh..opq", ""),
			file("was-dir", "3"), member{Header: tar.Header{Name: "was-file/", Typeflag: tar.TypeDir}}, file("was-file/new", "4"),
			member{Header: tar.Header{Name: "run.sh", Mode: 0o755}},
			member{Header: tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "kept"}},
			member{Header: tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "./kept"}},
			member{Header: tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}}),
	)
	pkg, err := get(t.Context(), newSource(""), ref)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"kept": "1", "replaced": "new", "twice": "second", "opaque/new": "2", "was-dir": "3", "was-file/new": "4", "run.sh": "", "link": "kept", "hard": "1"}
	if diff := cmp.Diff(want, pkg.Map()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for path, mode := range map[string]regraft.Mode{"kept": regraft.Regular, "run.sh": regraft.Executable, "link": regraft.Symlink} {
		if got, _ := pkg.File(path); got.Mode != mode {
			t.Errorf("%s has the mode %d", path, got.Mode)
		}
	}
	ref.Directory = "/opaque"
	if sub, err := get(t.Context(), newSource(""), ref); err != nil || sub.Map()["new"] != "2" || sub.Len() != 1 {
		t.Errorf("a directory gave %v, %v", sub.Map(), err)
	}
}

func TestBadContentIsRefused(t *testing.T) {
	repo := serve(t, newRegistry())
	for tag, test := range map[string]struct {
		layer []byte
		want  error
	}{
		"escapes":           {archive(file("a/../../outside", "")), regraft.ErrUnsafePath},
		"backslashes":       {archive(file(`..\outside`, "")), regraft.ErrUnsafePath},
		"through-a-symlink": {archive(member{Header: tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: ".."}}, file("a/b", "")), regraft.ErrUnsafePath},
		"hard-link-outside": {archive(member{Header: tar.Header{Name: "a", Typeflag: tar.TypeLink, Linkname: "../b"}}), regraft.ErrUnsafePath},
		"huge-file":         {archive(member{Header: tar.Header{Name: "a", Size: regraft.MaxFileSize + 1}}), regraft.ErrTooLarge},
		"no-archive":        {[]byte("kind: ConfigMap\n"), io.ErrUnexpectedEOF},
		"empty":             {archive(), regraft.ErrNotFound},
	} {
		if _, err := get(t.Context(), newSource(""), push(repo, tag, test.layer)); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", tag, err, test.want)
		}
	}
}

func TestHardLinksCountTowardsTheSize(t *testing.T) {
	members := []member{file("a", strings.Repeat("x", 1<<20))}
	for i := range regraft.MaxPackageSize >> 20 {
		members = append(members, member{Header: tar.Header{Name: fmt.Sprint(i), Typeflag: tar.TypeLink, Linkname: "a"}})
	}
	if _, err := get(t.Context(), newSource(""), push(serve(t, newRegistry()), "v1", archive(members...))); !errors.Is(err, regraft.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestCorruptLayerIsRefused(t *testing.T) {
	backend := newRegistry()
	ref := push(serve(t, backend), "v1", append(archive(file("a", "genuine")), make([]byte, 20<<10)...))
	ref.Repo = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		backend.ServeHTTP(answer, r)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		_, _ = w.Write(bytes.Replace(answer.Body.Bytes(), []byte("genuine"), []byte("damaged"), 1))
	}))
	if pkg, err := get(t.Context(), newSource(""), ref); !strings.Contains(fmt.Sprint(err), "checksum") {
		t.Errorf("got %v, %v", pkg.Map(), err)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	repo := serve(t, newRegistry())
	push(repo, "v1", archive(file("a", "")))
	for text, want := range map[string]string{
		repo + "@v2":     "not found: the registry has no such tag",
		repo + "@^1":     "not found",
		repo + "@../v1":  "cannot be a tag",
		repo + "//b@v1":  "no files in the directory /b",
		repo + "-old@v1": "unreachable: the registry has no repository team/web-old",
		repo + ":v1":     `"@" before the tag`,
		"oci://web":      "write oci://HOST/NAME@TAG",
		strings.Replace(repo, "://", "://me:hunter2@", 1): "docker login",
	} {
		ref, err := regraft.ParseRef(text)
		if err == nil {
			_, err = get(t.Context(), newSource(""), ref)
		}
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := get(cancelled, newSource(""), regraft.Ref{Repo: repo}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func TestDockerCredentials(t *testing.T) {
	backend := newRegistry()
	ref := push(serve(t, backend), "v1", archive(file("a", "")))
	ref.Repo = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	dir, source := t.TempDir(), ocirepo.NewSource(ocirepo.WithCacheDir(""))
	t.Setenv("DOCKER_CONFIG", dir)
	for _, test := range []struct {
		password string
		want     error
	}{{"wrong", regraft.ErrUnauthorized}, {"right", nil}} {
		config := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, strings.Split(ref.Repo, "/")[2], base64.StdEncoding.EncodeToString([]byte("me:"+test.password)))
		if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := get(t.Context(), source, ref); !errors.Is(err, test.want) {
			t.Errorf("with the %s password: %v", test.password, err)
		}
	}
}

func TestVersionsResolve(t *testing.T) {
	repo, source := serve(t, newRegistry()), newSource("")
	for _, tag := range []string{"latest", "v1.0.0", "v1.0.0_corp.1", "v2", "web_1.5", "sha256-0a.sig"} {
		push(repo, tag, archive(file("tag", tag)))
	}
	versions, err := source.Versions(t.Context(), regraft.Ref{Repo: repo})
	if slices.Sort(versions); !slices.Equal(versions, []string{"v1.0.0", "v1.0.0+corp.1", "v2", "web_1.5"}) {
		t.Fatalf("got %v, %v", versions, err)
	}
	for version, tag := range map[string]string{"": "latest", "v1.0.0+corp.1": "v1.0.0_corp.1"} {
		lock, err := source.Resolve(t.Context(), regraft.Ref{Repo: repo, Version: version})
		if err != nil {
			t.Fatal(err)
		}
		if pkg, err := get(t.Context(), source, regraft.Ref{Repo: repo, Version: lock.Commit}); pkg.Map()["tag"] != tag {
			t.Errorf("%q by its digest: %v, %v", version, pkg.Map(), err)
		}
	}
}

func TestBatchAsksOnce(t *testing.T) {
	var requests atomic.Int32
	backend := newRegistry()
	ref := push(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		backend.ServeHTTP(w, r)
	})), "v1", archive(file("a", "")))
	source, ctx := newSource(""), update.Batch(t.Context())
	_, first := get(ctx, source, ref)
	requests.Store(0)
	if _, second := get(ctx, source, ref); first != nil || second != nil || requests.Load() != 0 {
		t.Errorf("%v, %v, and %d more requests", first, second, requests.Load())
	}
}

func TestCarvelBundle(t *testing.T) {
	ref := push(serve(t, newRegistry()), "1.0.0", archive(
		file(".imgpkg/images.yml", "kind: ImagesLock\nimages: []\n"),
		file("packages/a.example.com/0.0.1.yml", "apiVersion: data.packaging.carvel.dev/v1alpha1\nkind: Package\n"+
			"metadata: {name: a.example.com.0.0.1}\nspec: {refName: a.example.com, version: 0.0.1}\n")))
	bundle, err := get(t.Context(), newSource(""), ref)
	if err != nil {
		t.Fatal(err)
	}
	if entries, err := carvel.Entries(bundle); len(entries) != 1 || entries[0].Version != "0.0.1" {
		t.Errorf("got %v, %v", entries, err)
	}
}
