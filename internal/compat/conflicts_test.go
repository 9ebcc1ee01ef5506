package compat_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

func openConflicts(t *testing.T, engine *update.Engine, rev update.Revision) []string {
	t.Helper()
	open, err := engine.Conflicts(t.Context(), rev)
	check(t, err)
	return describe(open)
}

func idsOf(lines []string) (ids []string) {
	for _, line := range lines {
		ids = append(ids, idOf(line))
	}
	return ids
}

// eachOpenConflict runs a test for each conflict that a sample has on record.
func eachOpenConflict(t *testing.T, test func(t *testing.T, s sample, id string)) {
	eachSample(t, func(t *testing.T, s sample) {
		for _, id := range idsOf(s.lines("open")) {
			t.Run(id, func(t *testing.T) { test(t, s, id) })
		}
	}, "cases", "rendered")
}

func TestRecordedConflictsAreListed(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		wantLines(t, "open conflicts", s.lines("open"), openConflicts(t, s.engine(), s.stored()))
	}, "cases", "rendered")
}

func TestSettlingForLocalKeepsEveryValue(t *testing.T) {
	eachOpenConflict(t, func(t *testing.T, s sample, id string) {
		engine := s.engine()
		res, err := engine.Settle(t.Context(), s.stored(), map[string]regraft.Side{id: regraft.Local})
		check(t, err)
		wantValues(t, s.stored().Content, res.Package)
		others := slices.DeleteFunc(s.lines("open"), func(line string) bool { return idOf(line) == id })
		wantLines(t, "open conflicts", others, openConflicts(t, engine, revisionOf(res)))
	})
}

func TestSettlingForUpstreamWritesItsValue(t *testing.T) {
	eachOpenConflict(t, func(t *testing.T, s sample, id string) {
		engine, stored := s.engine(), s.stored()
		res, err := engine.Settle(t.Context(), stored, map[string]regraft.Side{id: regraft.Upstream})
		if !s.has("taken-"+id) && err != nil {
			return // the first release could not find upstream's value again either
		}
		check(t, err)
		if slices.Contains(idsOf(openConflicts(t, engine, revisionOf(res))), id) {
			t.Error("the conflict is still open")
		}
		want := s.overlay(stored.Content, "taken-"+id)
		if s.has("taken-"+id) && !s.isCorrected(id) {
			wantValues(t, want, res.Package)
			return
		}
		if file := "secrets.yaml.enc"; s.name == "sealed-file-mixed" {
			// The first release took one hunk, which broke the seal.
			if got := res.Package.Map()[file]; got != s.folder("v2").Map()[file] {
				t.Errorf("got %s, want upstream's whole file", got)
			}
			return
		}
		// Today's rules may keep more of local beside upstream's value than the first release did.
		for _, change := range merge.Diff(res.Package, want) {
			if s.has("taken-"+id) && change.Kind != regraft.Removed {
				t.Errorf("%s lacks upstream's %s", change.Location, change.Upstream)
			}
		}
		if len(merge.Diff(stored.Content, res.Package)) == 0 {
			t.Error("no value changed")
		}
	})
}

func TestAnEditClosesARecordedConflict(t *testing.T) {
	eachOpenConflict(t, func(t *testing.T, s sample, id string) {
		if !s.has("edited-" + id) {
			return
		}
		engine, rev := s.engine(), s.stored()
		rev.Content = s.overlay(rev.Content, "edited-"+id)
		if slices.Contains(idsOf(openConflicts(t, engine, rev)), id) {
			t.Error("the conflict is still open")
		}
		_, err := engine.Settle(t.Context(), rev, map[string]regraft.Side{id: regraft.Upstream})
		if !errors.Is(err, update.ErrStale) {
			t.Errorf("settling for upstream must not overwrite the edit; got %v", err)
		}
	})
}

func TestAnUpdateKeepsRecordedConflictsAndDecisions(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		for _, strategy := range []string{"merge", "replay"} {
			engine, rev := s.engine(), update.Revision{Content: s.stored().Content}
			res, err := engine.Update(t.Context(), rev, regraft.Ref{Version: "v3"}, must(update.StrategyNamed(strategy)))
			check(t, err)
			wantValues(t, s.overlay(rev.Content, "updated"), res.Package)
			wantLines(t, strategy+": open conflicts", s.lines("open"), openConflicts(t, engine, revisionOf(res)))
			for key, decision := range must(rev.Content.Kptfile()).Annotations {
				if strings.HasPrefix(key, "regraft/always-") && must(res.Package.Kptfile()).Annotations[key] != decision {
					t.Errorf("%s: the lasting decision %s is lost", strategy, key)
				}
			}
		}
	}, "cases", "rendered")
}
