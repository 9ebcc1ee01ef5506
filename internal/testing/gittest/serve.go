package gittest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi" //nolint:gosec // The flaw that this import is flagged for was mended in Go 1.6.3.
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/testenv"
)

// isolated keeps the developer's own git settings out of a test.
var isolated = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}

// Serve serves the repository over HTTP until the test ends, and returns its URL.
func (r *Repo) Serve(tb testing.TB) string {
	tb.Helper()
	server := httptest.NewServer(r.Handler(tb))
	tb.Cleanup(server.Close)
	return server.URL + r.URLPath()
}

// URLPath returns the path at which [Repo.Handler] serves the repository.
func (r *Repo) URLPath() string { return "/" + filepath.Base(r.Dir) }

// Handler returns git's own HTTP server for the repository and those beside it. It accepts pushes.
func (r *Repo) Handler(tb testing.TB) http.Handler {
	tb.Helper()
	backend := &cgi.Handler{
		Path:   testenv.Program(tb, "git"),
		Args:   []string{"-c", "http.receivepack=true", "-c", "receive.autogc=false", "http-backend"},
		Env:    append([]string{"GIT_PROJECT_ROOT=" + filepath.Dir(r.Dir), "GIT_HTTP_EXPORT_ALL=1"}, isolated...),
		Stderr: io.Discard,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// CGI cannot take a chunked body.
		body, err := io.ReadAll(request.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, request)
	})
}

// Git runs the git program in the repository, and returns what it printed.
func (r *Repo) Git(tb testing.TB, args ...string) string {
	tb.Helper()
	return Run(tb, r.Dir, nil, args...)
}

// Run runs the git program in dir, and returns what it printed. The input may be nil.
func Run(tb testing.TB, dir string, input io.Reader, args ...string) string {
	tb.Helper()
	identity := []string{"-c", "user.name=" + signature.Name, "-c", "user.email=" + signature.Email}
	command := exec.CommandContext(tb.Context(), testenv.Program(tb, "git"), append(identity, args...)...)
	var complaints strings.Builder
	command.Dir, command.Env = dir, append(os.Environ(), isolated...)
	command.Stdin, command.Stderr = input, &complaints
	output, err := command.Output()
	if err != nil {
		tb.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}
