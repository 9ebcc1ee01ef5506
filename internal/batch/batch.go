// Package batch shares work among the calls that are made with one context.
//
// A name such as a tag is resolved once for a batch, so that all its packages see the same
// upstream, and anew for the next, so that a long-lived process sees a tag move.
package batch

import (
	"context"
	"errors"
	"sync"
)

type contextKey struct{}

type result[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// Begin returns a context whose calls form one batch. A context that is in a batch stays in it.
func Begin(ctx context.Context) context.Context {
	if ctx.Value(contextKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, new(sync.Map))
}

// Once runs compute once for each key in the batch, and gives every caller its result. Outside a
// batch it always runs. Give keys a type of their own, so that packages cannot collide.
func Once[K comparable, V any](ctx context.Context, key K, compute func() (V, error)) (V, error) {
	results, inBatch := ctx.Value(contextKey{}).(*sync.Map)
	if !inBatch {
		return compute()
	}
	for {
		stored, running := results.LoadOrStore(key, &result[V]{done: make(chan struct{}), err: context.Canceled})
		shared := stored.(*result[V])
		if !running {
			defer func() {
				// One caller's cancellation must not fail the others.
				if interrupted(shared.err) {
					results.Delete(key)
				}
				close(shared.done)
			}()
			shared.value, shared.err = compute()
			return shared.value, shared.err
		}
		select {
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		case <-shared.done:
			if !interrupted(shared.err) {
				return shared.value, shared.err
			}
		}
	}
}

func interrupted(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
