package porchclient

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/regraft/regraft"
)

const (
	porchAPI  = "porch.kpt.dev/v1alpha1"
	configAPI = "config.porch.kpt.dev/v1alpha1"
)

// collection is one kind of object in the API.
type collection struct{ api, plural string }

var (
	revisions    = collection{porchAPI, "packagerevisions"}
	resources    = collection{porchAPI, "packagerevisionresources"}
	repositories = collection{configAPI, "repositories"}
	variants     = collection{configAPI, "packagevariants"}
)

type request struct {
	method string
	collection
	name, subresource string
	// path, if set, stands in place of collection, name and subresource.
	path  []string
	query url.Values
	body  []byte
	// landed is called after a write whose reply was lost. It says whether the write took effect,
	// and if so fills in the reply. Without it, the request must be one that is safe to repeat.
	landed func(context.Context) (bool, error)
	// checkBeforeRetry is called before a request is repeated that has surely not taken effect.
	checkBeforeRetry func(context.Context) error
}

// do sends a request, with retries, and decodes the reply into out unless that is nil.
func (c *Client) do(ctx context.Context, req request, out any) error {
	backoff, mayHaveLanded := c.backoff, false
	for {
		err := c.attempt(ctx, req, out)
		if err == nil || ctx.Err() != nil {
			return err
		}
		again := isRetryable(err)
		// An attempt that timed out may still be at work, and cause a later attempt to be refused.
		mayHaveLanded = mayHaveLanded || again && !errors.Is(err, errBusy)
		again = again && backoff.Steps > 0
		if again {
			seconds, _ := apierrors.SuggestsClientDelay(err)
			if err := sleep(ctx, max(backoff.Step(), time.Duration(seconds)*time.Second)); err != nil {
				return err
			}
		}
		if mayHaveLanded && req.landed != nil {
			switch landed, checkErr := req.landed(ctx); {
			case checkErr != nil:
				return fmt.Errorf("%w; whether the write took effect is unknown: %v", err, checkErr) //nolint:errorlint // Callers branch on the write's error.
			case landed:
				return nil
			}
		}
		if !again {
			return err
		}
		if !mayHaveLanded && req.checkBeforeRetry != nil {
			if err := req.checkBeforeRetry(ctx); err != nil {
				return err
			}
		}
	}
}

func isRetryable(err error) bool {
	var untrusted *tls.CertificateVerificationError
	return errors.Is(err, regraft.ErrUnreachable) && !errors.As(err, &untrusted)
}

func (c *Client) attempt(ctx context.Context, req request, out any) error {
	if faults := rest.IsValidPathSegmentName(req.name); faults != nil {
		return fmt.Errorf("%w: the name %q %s", ErrInvalid, req.name, faults[0])
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	result := c.prepare(req).Do(limited)
	if err := result.Error(); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, context.DeadlineExceeded) {
			// Not wrapped: callers take that error to mean that their own context ended.
			return fmt.Errorf("%w: no reply within %s", regraft.ErrUnreachable, c.timeout)
		}
		return classifyError(err)
	}
	if out == nil {
		return nil
	}
	body, _ := result.Raw()
	if err := json.Unmarshal(body, out); err != nil {
		return fmt.Errorf("%w: the reply is not Porch's: %w", regraft.ErrUnreachable, err)
	}
	return nil
}

func (c *Client) prepare(req request) *rest.Request {
	// client-go's own retries would repeat a write blindly.
	prepared := c.rest.Verb(req.method).MaxRetries(0).
		AbsPath("/apis", req.api, "namespaces", c.namespace, req.plural, req.name, req.subresource)
	if req.path != nil {
		prepared.AbsPath(req.path...)
	}
	for key := range req.query {
		prepared.Param(key, req.query.Get(key))
	}
	switch {
	case req.method == http.MethodPatch:
		prepared.SetHeader("Content-Type", string(types.MergePatchType)).Body(req.body)
	case req.body != nil:
		prepared.SetHeader("Content-Type", "application/json").Body(req.body)
	}
	return prepared
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
