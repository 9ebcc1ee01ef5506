package gitrepo_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// failWith answers with a status, and lets the client retry at once.
func failWith(w http.ResponseWriter, status int) {
	w.Header().Set("Retry-After", "0")
	w.WriteHeader(status)
}

func TestTemporaryFailuresAreRetried(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	var requests atomic.Int32
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		switch n := requests.Add(1); {
		case n == 1:
			w.WriteHeader(http.StatusServiceUnavailable) // The client chooses the delay.
		case n == 2:
			failWith(w, http.StatusTooManyRequests)
		case n < 8 && r.Method == http.MethodPost:
			failWith(w, http.StatusBadGateway)
		default:
			git.ServeHTTP(w, r)
		}
	})
	gets(t, newSource(t, gitrepo.Access{}), url, "v1")
}

func TestRetriesEnd(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	for name, test := range map[string]struct {
		status     int
		retryAfter string
		want       int32
	}{
		"an outage is waited out once in a batch": {http.StatusInternalServerError, "0", 5 + 1 + 1},
		"a date that has passed":                  {http.StatusServiceUnavailable, "Mon, 02 Jan 2006 15:04:05 GMT", 5 + 1 + 1},
		"a long wait is not begun":                {http.StatusTooManyRequests, "3600", 3},
		"a lasting failure is not retried":        {http.StatusNotImplemented, "0", 3},
	} {
		var requests atomic.Int32
		_, url := front(t, repo, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			requests.Add(1)
			w.Header().Set("Retry-After", test.retryAfter)
			w.WriteHeader(test.status)
		})
		ctx, source := update.Batch(t.Context()), newSource(t, gitrepo.Access{})
		for range 3 {
			_, err := get(ctx, source, url, "v1")
			fails(t, err, regraft.ErrUnreachable, http.StatusText(test.status), "try again later")
		}
		equal(t, name, requests.Load(), test.want)
	}
}

func TestAPushIsRepeatedOnlyIfItDidNotLand(t *testing.T) {
	t.Parallel()
	for _, atomicPush := range []string{"true", "false"} {
		for fate, wantPushes := range map[string]int32{"lost": 2, "landed": 1, "late": 2} {
			t.Run(fate+" atomic="+atomicPush, func(t *testing.T) {
				repo, _ := blueprint(t)
				repo.Git(t, "config", "receive.advertiseAtomic", atomicPush)
				var pushes atomic.Int32
				_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
					if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "receive-pack") {
						git.ServeHTTP(w, r)
						return
					}
					body, n := peekBody(r), pushes.Add(1)
					if fate == "landed" && n == 1 || fate == "late" && n == 2 {
						git.ServeHTTP(httptest.NewRecorder(), r) // the first attempt takes effect
						r.Body = io.NopCloser(strings.NewReader(body))
					}
					if n == 1 {
						failWith(w, http.StatusGatewayTimeout)
						return
					}
					git.ServeHTTP(w, r)
				})
				draft := do(t, newStore(t, url), create(t, "web", "first"))
				equal(t, "pushes", pushes.Load(), wantPushes)
				equal(t, "files", read(t, newStore(t, repo.Dir), draft).Content.Map(), edition("first"))
			})
		}
	}
}
