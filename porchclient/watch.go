package porchclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/update"
)

// Event says that a revision appeared, changed or was deleted.
type Event struct {
	Revision *Revision
	Deleted  bool
}

// Watch yields an event for each revision that matches, and then one for each change, until ctx
// ends or the loop is left. When Porch closes the stream it connects again and yields what it
// missed. An error that outlasts the retries is yielded, and ends the watch.
//
// Porch sends most changes twice, and everything again on each connection; Watch does not.
func (c *Client) Watch(ctx context.Context, filter Filter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		w := &watcher{client: c, filter: filter, known: map[string]*Revision{}, yield: yield}
		backoff := c.backoff
		for {
			connected, err := w.readStream(ctx)
			if connected {
				backoff = c.backoff
			}
			switch {
			case w.stopped || ctx.Err() != nil:
				return
			case err != nil && (!isRetryable(err) || backoff.Steps <= 0):
				yield(Event{}, fmt.Errorf("watching namespace %s: %w", c.namespace, err))
				return
			}
			if sleep(ctx, backoff.Step()) != nil {
				return
			}
		}
	}
}

type watcher struct {
	client  *Client
	filter  Filter
	known   map[string]*Revision
	yield   func(Event, error) bool
	stopped bool
}

// readStream reads one stream to its end.
func (w *watcher) readStream(ctx context.Context) (connected bool, err error) {
	query := w.filter.query()
	query.Set("watch", "true")
	stream, err := w.client.prepare(request{method: http.MethodGet, collection: revisions, query: query}).Stream(ctx)
	if err != nil {
		return false, classifyError(err)
	}
	defer stream.Close()
	if err := w.catchUpOnDeletions(ctx); err != nil {
		return false, err
	}
	for decoder := json.NewDecoder(stream); !w.stopped; {
		var event porchapi.Event
		if decoder.Decode(&event) != nil {
			break // Porch ends a stream without a word, and the next one starts from scratch.
		}
		switch watch.EventType(event.Type) {
		case watch.Added, watch.Modified:
			w.report(Event{Revision: newRevision(event.Object)})
		case watch.Deleted:
			w.report(Event{Revision: newRevision(event.Object), Deleted: true})
		}
	}
	return true, nil
}

// catchUpOnDeletions reports what was deleted while no stream was open.
func (w *watcher) catchUpOnDeletions(ctx context.Context) error {
	if len(w.known) == 0 {
		return nil
	}
	listed, err := w.client.List(ctx, w.filter)
	if errors.Is(err, update.ErrPartial) {
		return nil // What is missing from such a list may still exist.
	}
	if err != nil {
		return err
	}
	gone := maps.Clone(w.known)
	for _, rev := range listed {
		delete(gone, rev.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		w.report(Event{Revision: gone[name], Deleted: true})
	}
	return nil
}

func (w *watcher) report(event Event) {
	rev := event.Revision
	old, isKnown := w.known[rev.Name]
	switch {
	case w.stopped || rev.isPlaceholder() || w.filter.excludes(rev):
		return
	case event.Deleted && isKnown:
		delete(w.known, rev.Name)
	case event.Deleted || isKnown && sameState(old, rev):
		return
	default:
		w.known[rev.Name] = newRevision(rev.read)
	}
	w.stopped = !w.yield(event, nil)
}

// sameState looks past the token, which does not follow a published revision's lifecycle or metadata.
// It overlooks the label for the latest revision, which Porch sends with some events and not with others.
func sameState(a, b *Revision) bool {
	labels := func(rev *Revision) map[string]string {
		own := maps.Clone(rev.Labels)
		delete(own, porchapi.LatestLabel)
		return own
	}
	return a.Token == b.Token && a.Lifecycle == b.Lifecycle && a.Owner == b.Owner &&
		maps.Equal(labels(a), labels(b)) && maps.Equal(a.Annotations, b.Annotations)
}
