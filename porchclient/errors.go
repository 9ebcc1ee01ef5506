package porchclient

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
)

// Errors to branch on with [errors.Is]. A [Client] also returns [regraft.ErrNotFound],
// [regraft.ErrUnauthorized], [regraft.ErrUnreachable], [regraft.ErrTooLarge], [update.ErrStale],
// [update.ErrExists] and [update.ErrPartial]. Porch's own reply is there for [errors.As], as a
// *StatusError of k8s.io/apimachinery.
var (
	// ErrInvalid means that a name, a selector or a task is not one that Porch accepts.
	ErrInvalid = errors.New("invalid request")
	// ErrLifecycle means that a revision is not at the stage that the request needs.
	ErrLifecycle = errors.New("wrong lifecycle")
	// ErrNotReady means that a readiness gate has no condition that is "True".
	ErrNotReady = errors.New("not ready")
	// ErrRender means that Porch could not read the files, or that their pipeline failed.
	ErrRender = errors.New("render failed")
	// ErrInUse means that a revision cannot be deleted, since another names it as its upstream.
	ErrInUse = errors.New("in use")
	// ErrV1alpha2 means that a repository is managed by version v1alpha2 of Porch's API.
	ErrV1alpha2 = errors.New("managed by Porch's v1alpha2 API, and regraft supports only v1alpha1")

	// errBusy means that the server turned a request away without acting on it.
	errBusy = errors.New("server busy")
)

// replyError is a failed request, with the sentinel that it stands for, if any.
type replyError struct {
	kind, cause error
}

func (e *replyError) Error() string {
	// Porch quotes repository URLs in its messages.
	text := redact.URL(strings.TrimPrefix(e.cause.Error(), "Internal error occurred: "))
	if e.kind == nil || strings.Contains(text, e.kind.Error()) {
		return text
	}
	return e.kind.Error() + ": " + text
}

func (e *replyError) Is(target error) bool {
	return target == e.kind || e.kind == errBusy && target == regraft.ErrUnreachable
}

func (e *replyError) Unwrap() error { return e.cause }

// replyKinds tells Porch's replies apart. Whatever its engine refuses arrives as a 500, so the
// message is all there is to go by. The first match wins: a render failure may quote anything.
var replyKinds = []struct {
	code    int32
	message string
	kind    error
}{
	{http.StatusInternalServerError, "Error rendering package", ErrRender},
	{http.StatusInternalServerError, "error rendering package", ErrRender}, // Newer releases start it in lower case.
	{http.StatusInternalServerError, "fn.render", ErrRender},
	{http.StatusInternalServerError, "failed to heal resources", ErrRender},
	{http.StatusInternalServerError, "the object has been modified", update.ErrStale},
	{http.StatusInternalServerError, "workspaceNames must be unique", update.ErrExists},
	{http.StatusInternalServerError, "already exists in repo", update.ErrExists},
	{http.StatusInternalServerError, "must be published", ErrLifecycle},
	{http.StatusInternalServerError, "package must be Draft", ErrLifecycle},
	{http.StatusInternalServerError, "cannot find package revision", regraft.ErrNotFound},
	{http.StatusInternalServerError, "resource name invalid", ErrInvalid},
	{http.StatusInternalServerError, "resourceVersion must be specified", ErrInvalid},
	{http.StatusInternalServerError, "task list must", ErrInvalid},
	{http.StatusInternalServerError, "task of type", ErrInvalid},
	{http.StatusInternalServerError, "must be from same package", ErrInvalid},
	{http.StatusInternalServerError, "context deadline exceeded", regraft.ErrUnreachable},
	{http.StatusConflict, "another request is already in progress", errBusy},
	{http.StatusConflict, "", update.ErrStale},
	{http.StatusTooManyRequests, "", errBusy},
	{http.StatusForbidden, "referenced as upstream", ErrInUse},
	{http.StatusForbidden, "proposed for deletion", ErrLifecycle},
	{http.StatusForbidden, "", regraft.ErrUnauthorized},
	{http.StatusUnauthorized, "", regraft.ErrUnauthorized},
	{http.StatusNotFound, "", regraft.ErrNotFound},
	{http.StatusGone, "managed by v1alpha2", ErrV1alpha2},
	{http.StatusRequestEntityTooLarge, "", regraft.ErrTooLarge},
	{http.StatusUnprocessableEntity, "spec.lifecycle", ErrLifecycle},
	{http.StatusUnprocessableEntity, "spec can only update", ErrLifecycle},
	{http.StatusUnprocessableEntity, "", ErrInvalid},
	{http.StatusBadRequest, "", ErrInvalid},
	{http.StatusBadGateway, "", regraft.ErrUnreachable},
	{http.StatusServiceUnavailable, "", regraft.ErrUnreachable},
	{http.StatusGatewayTimeout, "", regraft.ErrUnreachable},
}

func classifyError(err error) error {
	var reply *apierrors.StatusError
	if !errors.As(err, &reply) {
		return &replyError{regraft.ErrUnreachable, err}
	}
	for _, known := range replyKinds {
		if known.code == reply.ErrStatus.Code && strings.Contains(reply.ErrStatus.Message, known.message) {
			return &replyError{known.kind, err}
		}
	}
	return &replyError{nil, err}
}
