package porchclient_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/regraft/regraft/porchclient"
)

func TestRenderErrorOfEachPorchRelease(t *testing.T) {
	for _, start := range []string{"Error", "error"} {
		// The details quote another error that the client knows.
		status := apierrors.NewInternalError(errors.New(start + " rendering package in kpt function pipeline. Details: context deadline exceeded")).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusInternalServerError)
			_ = json.NewEncoder(w).Encode(status)
		}))
		t.Cleanup(server.Close)
		client, err := porchclient.New(&rest.Config{Host: server.URL}, "default", porchclient.WithRetries(0, 0))
		wantError(t, err, nil)
		_, err = client.Get(t.Context(), "deployments.web.v1")
		wantError(t, err, porchclient.ErrRender)
	}
}
