package porchtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/regraft/regraft/internal/porchapi"
)

func (s *server) revision(key objectKey) (*revision, error) {
	parts := strings.Split(key.name, ".")
	if len(parts) < 3 || validation.IsDNS1123Label(parts[len(parts)-2]) != nil {
		return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: "package revision kubernetes resource name invalid:\n",
		}}
	}
	repo, err := s.repository(objectKey{key.namespace, parts[0]})
	if err != nil {
		return nil, err
	}
	if repo.err != nil {
		return nil, repo.err
	}
	pkg, workspace := strings.Join(parts[1:len(parts)-1], "/"), parts[len(parts)-1]
	rev := inWorkspace(repo.packages[pkg], workspace)
	if workspace == "main" {
		rev = repo.placeholder(pkg)
	}
	if rev == nil || repo.isV1alpha2() {
		return nil, apierrors.NewNotFound(revisionsResource, key.name)
	}
	return rev, nil
}

func (r *repository) isV1alpha2() bool { return r.Annotations[porchapi.V1alpha2Annotation] == "true" }

func (s *server) getRevision(c call) (any, error) {
	rev, err := s.revision(c.objectKey)
	if err != nil {
		return nil, err
	}
	return rev.object(), nil
}

func (s *server) getResources(c call) (any, error) {
	rev, err := s.revision(c.objectKey)
	if err != nil {
		return nil, err
	}
	return rev.resources(), nil
}

func (r *revision) resources() porchapi.Resources {
	return porchapi.Resources{
		TypeMeta:   metav1.TypeMeta{APIVersion: porchAPI, Kind: "PackageRevisionResources"},
		ObjectMeta: r.identity(),
		Spec:       porchapi.ResourcesSpec{Key: r.key(), Files: r.Content.Map()},
	}
}

// listRevisions ignores limit and resourceVersion, and leaves out a failing repository without a word.
func (s *server) listRevisions(c call) (any, error) {
	query := c.URL.Query()
	selector, err := parseSelector(query.Get("labelSelector"), query.Get("fieldSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	list := porchapi.List[porchapi.Revision]{TypeMeta: metav1.TypeMeta{APIVersion: porchAPI, Kind: "PackageRevisionList"}, Items: []porchapi.Revision{}}
	for _, repo := range inNamespace(s.repositories, c.namespace) {
		if repo.err != nil || repo.isV1alpha2() {
			continue
		}
		packages := slices.Sorted(maps.Keys(repo.packages))
		if only, ok := selector.fields.RequiresExactMatch("spec.packageName"); ok {
			packages = repo.matching(only)
		}
		for _, pkg := range packages {
			for _, rev := range append([]*revision{repo.placeholder(pkg)}, repo.packages[pkg]...) {
				if rev != nil && selector.matches(rev.object()) {
					list.Items = append(list.Items, rev.object())
				}
			}
		}
	}
	if query.Get("watch") != "true" {
		return list, nil
	}
	w := &watcher{namespace: c.namespace, selector: selector, wake: make(chan struct{}, 1)}
	for _, object := range list.Items {
		w.send("ADDED", object)
	}
	if query.Get("allowWatchBookmarks") == "true" {
		w.send("BOOKMARK", porchapi.Revision{TypeMeta: metav1.TypeMeta{APIVersion: porchAPI, Kind: "PackageRevision"}, ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: "0", Annotations: map[string]string{"k8s.io/initial-events-end": "true"},
		}})
	}
	s.watchers[w] = true
	return w, nil
}

type selector struct {
	labels labels.Selector
	fields fields.Selector
}

func parseSelector(byLabel, byField string) (s selector, err error) {
	if s.labels, err = labels.Parse(byLabel); err != nil {
		return s, err
	}
	if s.fields, err = fields.ParseSelector(byField); err != nil {
		return s, err
	}
	for _, term := range s.fields.Requirements() {
		if !fieldsOf(porchapi.Revision{}).Has(term.Field) && !strings.HasPrefix(term.Field, "spec.packageMetadata.labels[") {
			return s, fmt.Errorf("%q is not a known field selector", term.Field)
		}
		if term.Operator == selection.NotEquals {
			return s, fmt.Errorf("unsupported fieldSelector operator %q for field %q", term.Operator, term.Field)
		}
	}
	return s, nil
}

func (s selector) matches(object porchapi.Revision) bool {
	if only, ok := s.fields.RequiresExactMatch("spec.packageName"); ok && only == path.Base(object.Spec.Package) {
		object.Spec.Package = only
	}
	return s.labels.Matches(labels.Set(object.Labels)) && s.fields.Matches(fieldsOf(object))
}

func fieldsOf(object porchapi.Revision) fields.Set {
	set := fields.Set{
		"metadata.name": object.Name, "metadata.namespace": object.Namespace,
		"spec.repository": object.Spec.Repository, "spec.packageName": object.Spec.Package, "spec.workspaceName": object.Spec.Workspace,
		"spec.revision": strconv.Itoa(object.Spec.Number), "spec.lifecycle": string(object.Spec.Lifecycle),
	}
	for key, value := range object.Spec.Kptfile.Labels {
		set["spec.packageMetadata.labels["+key+"]"] = value
	}
	return set
}

type watcher struct {
	namespace string
	selector  selector
	queue     []porchapi.Event
	wake      chan struct{}
}

func (w *watcher) send(eventType string, object porchapi.Revision) {
	w.queue = append(w.queue, porchapi.Event{Type: eventType, Object: object})
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (s *server) notify(rev *revision, eventTypes ...string) {
	for w := range s.watchers {
		if object := rev.object(); w.namespace == object.Namespace && w.selector.matches(object) {
			for _, eventType := range eventTypes {
				w.send(eventType, object)
			}
		}
	}
}

func (s *server) stream(out http.ResponseWriter, r *http.Request, w *watcher) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, w)
	}()
	out.Header().Set("Content-Type", "application/json")
	for http.NewResponseController(out).Flush() == nil {
		select {
		case <-r.Context().Done():
			return
		case <-w.wake:
		}
		s.mu.Lock()
		events := w.queue
		w.queue = nil
		s.mu.Unlock()
		for _, event := range events {
			if json.NewEncoder(out).Encode(event) != nil {
				return
			}
		}
	}
}
