package bulk_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

func wavedWorld(t *testing.T) *world {
	w := newWorld(t)
	w.add("canary")
	w.add("staging", label("tier", "staging"))
	w.add("prod")
	w.upgrade.Spec.Waves = []bulk.Wave{
		{Name: "first", Packages: []string{"canary"}},
		{Name: "second", Selector: &bulk.LabelSelector{MatchLabels: map[string]string{"tier": "staging"}}},
	}
	return w
}

func TestWavesWaitForPublicationAndTheGate(t *testing.T) {
	w := wavedWorld(t)
	var asked []string
	open, broken := false, error(nil)
	w.options = []bulk.Option{bulk.WithGate(func(_ context.Context, wave string) (bool, error) {
		asked = append(asked, wave)
		return open, broken
	})}
	w.runIdle(plan, outcomes{"canary": "Pending", "staging": "Pending", "prod": "Pending"})
	w.run(apply, outcomes{"canary": "Drafted", "staging": "Waiting: first is not published", "prod": "Waiting: first"})
	w.runIdle(apply, nil)
	if report := w.run(approve, outcomes{"canary": "Published", "staging": "Waiting", "prod": "Waiting"}); report.Wave != "second" {
		t.Errorf("the upgrade is at the wave %q", report.Wave)
	}
	w.runIdle(apply, outcomes{"canary": "Published", "staging": "Waiting: gate", "prod": "Waiting: gate"})
	broken = errors.New("no metrics")
	if _, err := w.fleet().Apply(t.Context(), w.upgrade); !errors.Is(err, broken) {
		t.Errorf("a gate that fails: got %v", err)
	}
	open, broken, w.upgrade.Spec.Approval = true, nil, bulk.Automatic
	w.run(apply, outcomes{"canary": "Published", "staging": "Published", "prod": "Published"})
	w.runIdle(apply, nil)
	if want := []string{"second", "second", "second", "rest"}; !slices.Equal(asked, want) {
		t.Errorf("the gate was asked about %q, want %q", asked, want)
	}
}

func TestWhatStopsLaterWaves(t *testing.T) {
	for reason, spoil := range map[string]func(*world){
		"first is not published": func(w *world) {
			w.add("broken", brokenYAML)
			w.upgrade.Spec.Waves[0].Packages = []string{"canary", "broken"}
		},
		"first has no package": func(w *world) { w.upgrade.Spec.Waves[0].Packages = []string{"canray"} },
		"list is incomplete": func(w *world) {
			w.store = watchedStore{Store: w.store, onList: func(entries []update.Entry) ([]update.Entry, error) {
				return entries, fmt.Errorf("%w: edge is down", update.ErrPartial)
			}}
		},
	} {
		w := wavedWorld(t)
		w.upgrade.Spec.Approval = bulk.Automatic
		spoil(w)
		report := w.run(apply, nil)
		if last := report.Packages[len(report.Packages)-1]; last.Status != bulk.Waiting || !containsAll(last.Reason, reason) {
			t.Errorf("got %+v, want it to wait because %s", last, reason)
		}
	}
}

func TestWavesByShare(t *testing.T) {
	w := newWorld(t)
	w.addSites(25)
	w.upgrade.Spec.Waves = []bulk.Wave{{Name: "few", Percent: 10}, {Name: "half", Percent: 50}, {Name: "all", Percent: 100}}
	for _, want := range []int32{3, 13, 9} {
		if got := w.run(apply, nil).Counts.Drafted; got != want {
			t.Errorf("drafted %d, want %d", got, want)
		}
		w.run(approve, nil)
	}
	if report := w.runIdle(apply, nil); report.Counts.Published != 25 || report.Wave != "" {
		t.Errorf("got %+v at the wave %q", report.Counts, report.Wave)
	}
}
