package batch_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/regraft/regraft/internal/batch"
)

type key int

func TestConcurrentCallersShareOneComputation(t *testing.T) {
	ctx := batch.Begin(t.Context())
	var runs atomic.Int32
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if got, err := batch.Once(ctx, key(1), func() (int32, error) { return runs.Add(1), nil }); got != 1 || err != nil {
				t.Errorf("got %d and %v, want the first computation's value", got, err)
			}
		})
	}
	callers.Wait()
}

func TestErrorIsNotKept(t *testing.T) {
	ctx, outage := batch.Begin(t.Context()), errors.New("outage")
	if _, err := batch.Once(ctx, key(1), func() (string, error) { return "", outage }); !errors.Is(err, outage) {
		t.Fatalf("got %v, want the outage", err)
	}
	if got, err := batch.Once(ctx, key(1), func() (string, error) { return "back", nil }); got != "back" || err != nil {
		t.Errorf("got %q and %v, want a second try", got, err)
	}
}

func TestContentIsBoundedAndEvictsNoAnswer(t *testing.T) {
	ctx, runs := batch.Begin(t.Context()), 0
	count := func() (int, error) { runs++; return runs, nil }
	large := func(int) int { return 100 << 20 }
	answer, _ := batch.Once(ctx, key(0), count)
	for _, k := range []key{1, 2, 3, 3, 1} {
		_, _ = batch.OnceSized(ctx, k, large, count)
	}
	if again, _ := batch.Once(ctx, key(0), count); again != answer || runs != 5 {
		t.Errorf("the answer went from %d to %d after %d computations; want it kept, and only the oldest content computed twice", answer, again, runs)
	}
}
