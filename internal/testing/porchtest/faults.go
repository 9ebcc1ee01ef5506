package porchtest

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/regraft/regraft/internal/porchapi"
)

// Fault is what happens to a request in place of an ordinary reply. Next is the server.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// TooManyRequests turns the request away.
func TooManyRequests(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	writeError(w, apierrors.NewTooManyRequests("too many requests", 0))
}

// Timeout lets the client wait until it gives up, and does nothing.
func Timeout(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	// The server notices that the client has gone only once the body is read.
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// LostRequest drops the connection, and does nothing.
func LostRequest(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// LostReply does what was asked, and then drops the connection.
func LostReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Without makes a repository fail as it does in Porch: a list leaves it out, and says nothing.
func Without(repository string) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/packagerevisions/"+repository+".") {
			writeError(w, errors.New("cannot fetch repository "+repository))
			return
		}
		reply := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		next.ServeHTTP(reply, r)
		var list porchapi.List[porchapi.Revision]
		if json.Unmarshal(reply.Body.Bytes(), &list) == nil && list.Kind == "PackageRevisionList" {
			list.Items = slices.DeleteFunc(list.Items, func(rev porchapi.Revision) bool { return rev.Spec.Repository == repository })
			writeJSON(w, reply.Code, list)
			return
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}
}

// front stands before a server, counts its requests and injects faults.
type front struct {
	next http.Handler

	mu       sync.Mutex
	requests []string
	choose   func(request string) Fault
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A path is /apis/GROUP/VERSION/namespaces/NAMESPACE/REST.
	parts := strings.SplitN(r.URL.Path, "/", 7)
	request := r.Method + " " + parts[len(parts)-1]
	if r.URL.Query().Has("watch") {
		request = "WATCH " + parts[len(parts)-1]
	}
	var fault Fault
	f.mu.Lock()
	if len(parts) == 7 {
		f.requests = append(f.requests, request)
		if f.choose != nil {
			fault = f.choose(request)
		}
	}
	f.mu.Unlock()
	if fault == nil {
		f.next.ServeHTTP(w, r)
		return
	}
	fault(w, r, f.next)
}

// Inject has choose asked about each request from now on, one at a time. A request reads like
// "PUT packagerevisionresources/NAME". Nil, as a fault or as choose, lets requests through.
func (p *Porch) Inject(choose func(request string) Fault) {
	p.front.mu.Lock()
	defer p.front.mu.Unlock()
	p.front.choose = choose
}

// InjectNext makes the next requests that start with prefix meet these faults, one each.
func (p *Porch) InjectNext(prefix string, faults ...Fault) {
	p.Inject(func(request string) (fault Fault) {
		if len(faults) > 0 && strings.HasPrefix(request, prefix) {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	})
}

// Requests returns the requests since the last call.
func (p *Porch) Requests() []string {
	p.front.mu.Lock()
	defer p.front.mu.Unlock()
	requests := p.front.requests
	p.front.requests = nil
	return requests
}

// Writes returns those of requests that may change something.
func Writes(requests []string) []string {
	return slices.DeleteFunc(slices.Clone(requests), func(request string) bool {
		return strings.HasPrefix(request, "GET ") || strings.HasPrefix(request, "WATCH ")
	})
}
