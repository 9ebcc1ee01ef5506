package wire

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	maxRetries   = 4
	firstBackOff = 500 * time.Millisecond
	// maxRetryAfter is the longest wait that a server may ask for. A longer one fails the call at once.
	maxRetryAfter = time.Minute
)

// temporaryError is an HTTP response that says to try again: 429, or a 5xx.
type temporaryError struct {
	error
	status int
	// retryAfter is the response's Retry-After header, or empty.
	retryAfter string
}

func (e *temporaryError) Unwrap() error { return e.error }

func isTemporaryStatus(code int) bool {
	if code == http.StatusNotImplemented || code == http.StatusHTTPVersionNotSupported {
		return false
	}
	return code == http.StatusTooManyRequests || code/100 == 5
}

// delay returns the wait that the server asked for, or else an exponential back-off with jitter.
func (e *temporaryError) delay(retries int) time.Duration {
	if seconds, err := strconv.ParseUint(e.retryAfter, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(e.retryAfter); err == nil {
		return time.Until(date)
	}
	longest := firstBackOff << retries
	return longest/2 + rand.N(longest/2)
}

// IsBusy reports whether a call gave up on a server that asks its clients to come back later.
func IsBusy(err error) bool {
	temporary, isTemporary := errors.AsType[*temporaryError](err)
	return isTemporary && (temporary.status == http.StatusTooManyRequests || temporary.status == http.StatusServiceUnavailable)
}

// withRetries runs a session, and repeats it from the start after a temporary error.
func (r *Remote) withRetries(ctx context.Context, service string, exchange func(session, *Advertisement) error) error {
	return r.retry(ctx, func() error { return r.withSession(ctx, service, exchange) })
}

// retry repeats an attempt after a temporary error.
//
// Once a call has used up its retries, later calls try only once, until the server answers again.
// Otherwise each package of a fleet would wait out the same outage.
func (r *Remote) retry(ctx context.Context, attempt func() error) error {
	for retries := 0; ; retries++ {
		err := attempt()
		temporary, isTemporary := errors.AsType[*temporaryError](err)
		if !isTemporary {
			r.isDown.Store(false)
			return err
		}
		delay := temporary.delay(retries)
		if retries == maxRetries || delay > maxRetryAfter || r.isDown.Load() {
			r.isDown.Store(true)
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delay):
		}
	}
}
