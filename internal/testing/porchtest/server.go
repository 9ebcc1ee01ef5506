package porchtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/regraft/regraft/internal/porchapi"
)

const (
	porchGroup  = "porch.kpt.dev"
	configGroup = "config.porch.kpt.dev"
	porchAPI    = porchGroup + "/v1alpha1"
	configAPI   = configGroup + "/v1alpha1"
)

var (
	revisionsResource    = schema.GroupResource{Group: porchGroup, Resource: "packagerevisions"}
	resourcesResource    = schema.GroupResource{Group: porchGroup, Resource: "packagerevisionresources"}
	repositoriesResource = schema.GroupResource{Group: configGroup, Resource: "repositories"}
)

// server plays Porch with its CR cache and without its webhooks, on top of regraft's git store.
type server struct {
	http.ServeMux

	// mu is held for the whole of a request, but not while a watch waits.
	mu           sync.Mutex
	repositories map[objectKey]*repository
	variants     map[objectKey]porchapi.Variant
	watchers     map[*watcher]bool

	// busy holds the revisions that a write is waiting or working for.
	busy sync.Map
}

type objectKey struct{ namespace, name string }

// call is a request with its body read.
type call struct {
	*http.Request
	objectKey
	body []byte
}

func newServer() *server {
	s := &server{repositories: map[objectKey]*repository{}, variants: map[objectKey]porchapi.Variant{}, watchers: map[*watcher]bool{}}
	const porch, config = " /apis/" + porchAPI + "/namespaces/{namespace}/", " /apis/" + configAPI + "/namespaces/{namespace}/"
	for pattern, handle := range map[string]func(call) (any, error){
		"GET /apis/" + porchAPI:                              discovery,
		"GET" + porch + "packagerevisions":                   s.listRevisions,
		"POST" + porch + "packagerevisions":                  s.createRevision,
		"GET" + porch + "packagerevisions/{name}":            s.getRevision,
		"PUT" + porch + "packagerevisions/{name}":            s.updateRevision,
		"PATCH" + porch + "packagerevisions/{name}":          s.updateRevision,
		"PUT" + porch + "packagerevisions/{name}/approval":   s.updateRevision,
		"PATCH" + porch + "packagerevisions/{name}/approval": s.updateRevision,
		"DELETE" + porch + "packagerevisions/{name}":         s.deleteRevision,
		"GET" + porch + "packagerevisionresources/{name}":    s.getResources,
		"PUT" + porch + "packagerevisionresources/{name}":    s.putResources,
		"GET" + config + "repositories":                      s.listRepositories,
		"POST" + config + "repositories":                     s.register,
		"GET" + config + "repositories/{name}":               s.getRepository,
		"PATCH" + config + "repositories/{name}":             s.patchRepository,
		"GET" + config + "packagevariants":                   s.listVariants,
		"POST" + config + "packagevariants":                  s.createVariant,
		"GET" + config + "packagevariants/{name}":            s.getVariant,
	} {
		s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, handle) })
	}
	return s
}

func (s *server) serve(w http.ResponseWriter, r *http.Request, handle func(call) (any, error)) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	reply, err := s.handleAlone(call{r, objectKey{r.PathValue("namespace"), r.PathValue("name")}, body}, handle)
	switch watcher, isWatch := reply.(*watcher); {
	case err != nil:
		writeError(w, err)
	case isWatch:
		s.stream(w, r, watcher)
	case r.Method == http.MethodPost:
		writeJSON(w, http.StatusCreated, reply)
	default:
		writeJSON(w, http.StatusOK, reply)
	}
}

func (s *server) handleAlone(c call, handle func(call) (any, error)) (any, error) {
	if c.Method != http.MethodGet {
		key := c.objectKey
		if object := new(porchapi.Revision); key.name == "" && json.Unmarshal(c.body, object) == nil {
			key.name = object.Name + nameOf(object.Spec.Key)
		}
		if _, taken := s.busy.LoadOrStore(key, true); taken {
			return nil, apierrors.NewConflict(revisionsResource, key.name, fmt.Errorf("another request is already in progress on %q", key.name))
		}
		defer s.busy.Delete(key)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return handle(c)
}

// decode reads the object that a PUT carries, or that a PATCH makes of the old one.
func decode[T any](c call, old T) (object T, err error) {
	body := c.body
	if c.Method == http.MethodPatch {
		if body, err = json.Marshal(old); err == nil {
			body, err = jsonpatch.MergePatch(body, c.body)
		}
	}
	if err == nil {
		err = json.Unmarshal(body, &object)
	}
	if err != nil {
		return object, apierrors.NewBadRequest(err.Error())
	}
	return object, nil
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

// writeError wraps whatever is not an API error as a 500, as Porch does with its engine's refusals.
func writeError(w http.ResponseWriter, err error) {
	var reply *apierrors.StatusError
	if !errors.As(err, &reply) {
		reply = apierrors.NewInternalError(err)
	}
	status := reply.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	writeJSON(w, int(status.Code), status)
}

func discovery(call) (any, error) { //nolint:unparam // It is a handler.
	resource := func(name, singular, kind string, verbs ...string) metav1.APIResource {
		return metav1.APIResource{Name: name, SingularName: singular, Namespaced: true, Kind: kind, Verbs: verbs}
	}
	return metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		GroupVersion: porchAPI,
		APIResources: []metav1.APIResource{
			resource("packagerevisionresources", "packagerevisionresources", "PackageRevisionResources", "get", "list", "patch", "update", "watch"),
			resource("packagerevisions", "packagerevision", "PackageRevision", "create", "delete", "get", "list", "patch", "update", "watch"),
			resource("packagerevisions/approval", "", "PackageRevision", "get", "patch", "update"),
			resource("packages", "package", "PorchPackage", "create", "delete", "get", "list", "patch", "update"),
		},
	}, nil
}
