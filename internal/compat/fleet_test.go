package compat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

// halfDone is a git store in which the first release began an upgrade.
type halfDone struct {
	sample
	store   update.Store
	fleet   *bulk.Fleet
	upgrade bulk.Upgrade
}

func openHalfDone(t *testing.T, s sample) halfDone {
	repo := gittest.New(t)
	gittest.Run(t, repo.Dir, strings.NewReader(s.text("store.fast-export")), "fast-import", "--quiet")
	store := gitrepo.NewStore(repo.Dir)
	return halfDone{s, store, bulk.New(store, s.engine()), must(bulk.Parse("upgrade.yaml", []byte(s.text("upgrade.yaml"))))}
}

func statusesOf(report *bulk.Report) (lines []string) {
	for _, pkg := range report.Packages {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", pkg.Name, pkg.Status, strings.Join(pkg.Conflicts, " "))))
	}
	return lines
}

// newestRevisions returns each package's draft, or else its latest published revision.
func (h halfDone) newestRevisions(t *testing.T) map[string]update.Revision {
	entries := must(h.store.List(t.Context()))
	slices.SortFunc(entries, func(a, b update.Entry) int { return b.Number - a.Number })
	newest := map[string]update.Revision{}
	for _, entry := range entries {
		if _, isKnown := newest[entry.Package]; !isKnown || entry.Number == 0 {
			newest[entry.Package] = must(h.store.Read(t.Context(), entry.RevisionInfo))
		}
	}
	return newest
}

// wantAsFirstRelease compares a step's report, and the store after it, with what the first release gave.
func (h halfDone) wantAsFirstRelease(t *testing.T, step string, report *bulk.Report, err error) {
	t.Helper()
	check(t, err)
	wantLines(t, step, h.lines(step), statusesOf(report))
	if !h.has("after-" + step) {
		return
	}
	for name, rev := range h.newestRevisions(t) {
		wantValues(t, h.folder("after-"+step+"/"+name), rev.Content)
		wantNoDrift(t, h.engine(), rev)
	}
}

func TestAHalfDoneUpgradeIsFinished(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		h := openHalfDone(t, s)
		report, err := h.fleet.Plan(t.Context(), h.upgrade)
		h.wantAsFirstRelease(t, "plan", report, err)
		decided := must(bulk.Parse("decided.yaml", []byte(s.text("decided.yaml"))))
		report, err = h.fleet.Apply(t.Context(), decided)
		h.wantAsFirstRelease(t, "apply", report, err)
		report, err = h.fleet.Approve(t.Context(), decided)
		h.wantAsFirstRelease(t, "approve", report, err)
	}, "fleet")
}

func TestTheDraftsOfAHalfDoneUpgradeAreApproved(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		h := openHalfDone(t, s)
		report, err := h.fleet.Approve(t.Context(), h.upgrade)
		h.wantAsFirstRelease(t, "approve-at-once", report, err)
	}, "fleet")
}

func TestAHalfDoneUpgradeIsUndone(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		h := openHalfDone(t, s)
		report, err := h.fleet.Undo(t.Context(), h.upgrade)
		h.wantAsFirstRelease(t, "undo", report, err)
	}, "fleet")
}
