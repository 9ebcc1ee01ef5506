// Package batch shares work among the calls that are made with one context.
//
// A name such as a tag is resolved once for a batch, so that all its packages see the same
// upstream, and anew for the next, so that a long-lived process sees a tag move.
package batch

import (
	"context"
	"errors"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/lru"
)

// The bounds of a batch's caches, in bytes. Answers have their own, so that content never evicts a resolved name.
const (
	answerBytes  = 64 << 20
	contentBytes = 256 << 20
)

type contextKey struct{}

type caches struct {
	answers, contents *lru.Cache[any, any]
	// running holds a *call for each key that is being computed.
	running sync.Map
}

type call struct {
	done chan struct{}
	err  error
}

// Begin returns a context whose calls form one batch. A context that is in a batch stays in it.
func Begin(ctx context.Context) context.Context {
	if ctx.Value(contextKey{}) != nil {
		return ctx
	}
	return Renew(ctx)
}

// Renew returns a context in a new batch, which resolves every name again.
func Renew(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, &caches{answers: lru.New[any, any](answerBytes), contents: lru.New[any, any](contentBytes)})
}

// Once caches a small answer for the batch. Outside a batch, compute always runs. An error goes only to
// the callers that are waiting for it; the next caller tries again.
//
// A key needs a type of its own, and must hold whoever answers, such as a pointer to the source.
func Once[K comparable, V any](ctx context.Context, key K, compute func() (V, error)) (V, error) {
	return OnceSized(ctx, key, nil, compute)
}

// OnceSized is [Once] for content, whose size in bytes counts against the batch's bound.
func OnceSized[K comparable, V any](ctx context.Context, key K, size func(V) int, compute func() (V, error)) (value V, err error) {
	batch, inBatch := ctx.Value(contextKey{}).(*caches)
	if !inBatch {
		return compute()
	}
	cache := batch.contents
	if size == nil {
		cache, size = batch.answers, func(V) int { return 0 }
	}
	for {
		if cached, ok := cache.Get(key); ok {
			return cached.(V), nil
		}
		own := &call{done: make(chan struct{})}
		other, isRunning := batch.running.LoadOrStore(key, own)
		if isRunning {
			if err := other.(*call).wait(ctx); err != nil {
				return value, err
			}
			continue
		}
		defer close(own.done)
		defer batch.running.Delete(key)
		if cached, ok := cache.Get(key); ok { // another call ended between the two look-ups
			return cached.(V), nil
		}
		if value, own.err = compute(); own.err == nil {
			cache.Add(key, value, size(value))
		}
		return value, own.err
	}
}

// PackageSize is the size function of [OnceSized] for a package.
func PackageSize(pkg *regraft.Package) (bytes int) {
	for path, file := range pkg.All() {
		bytes += len(path) + len(file.Content)
	}
	return bytes
}

// wait returns the call's error, but not its cancellation: one caller giving up must not fail the others.
func (c *call) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.done:
	}
	if errors.Is(c.err, context.Canceled) || errors.Is(c.err, context.DeadlineExceeded) {
		return nil
	}
	return c.err
}
