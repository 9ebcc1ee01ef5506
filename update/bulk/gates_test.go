package bulk_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/localdir"
)

func TestSoakCountsFromTheFirstSightOfAMerge(t *testing.T) {
	f := newForge(t, map[string][]edit{"eu/a": nil, "us/a": nil})
	f.serve("")
	f.upgrade.Spec.Waves = []bulk.Wave{{Name: "canary", Packages: []string{"eu/*"}, Soak: "1h"}}
	soaking := outcomes{"eu/a": "Published", "us/a": "Waiting: the wave canary soaks until"}
	f.run(apply, outcomes{"eu/a": "Drafted", "us/a": "Waiting: not published yet"})
	f.merge(canaryBranch, "squash")
	f.runIdle(plan, outcomes{"eu/a": "Published", "us/a": "Waiting: is to soak for 1h0m0s, from the next apply"})
	merged := time.Now().Truncate(time.Millisecond)
	until := f.run(apply, soaking).Wait.Until
	if until.Before(merged.Add(time.Hour)) || until.After(time.Now().Add(time.Hour)) {
		t.Errorf("merged at %v, it soaks until %v", merged, until)
	}

	if planned := f.run(plan, soaking); !planned.Wait.Until.Equal(until) || len(planned.Changes) != 1 {
		t.Errorf("the plan waits until %v, want %v, and has the changes %v", planned.Wait.Until, until, planned.Changes)
	}

	// Neither another machine, nor an edit, nor another length starts it again.
	f.commit("main", "eu/a", moreReplicas)
	f.store, f.upgrade.Spec.Waves[0].Soak = f.newStore(), "2h"
	f.runIdle(approve, soaking)
	if longer := f.run(apply, soaking).Wait.Until; !longer.Equal(until.Add(time.Hour)) {
		t.Errorf("an hour more leads from %v to %v", until, longer)
	}

	// Another target does.
	f.upgrade.Spec.TargetVersion, f.upgrade.Spec.Approval = "v3", bulk.Automatic
	if again := f.run(apply, soaking).Wait.Until; !again.After(until.Add(time.Hour)) {
		t.Errorf("with a new target it soaks until %v", again)
	}
	if refs := f.repo.Git(t, "for-each-ref", "refs/regraft"); strings.Count(refs, "refs/regraft/soak/v1/") != 1 {
		t.Errorf("the records are\n%s", refs)
	}
	f.upgrade.Spec.Waves[0].Soak = "1ms"
	f.runIdle(plan, outcomes{"eu/a": "Published", "us/a": "Pending"})
	f.run(apply, outcomes{"eu/a": "Published", "us/a": "Published"})
	f.repo.Git(t, "fsck", "--strict", "--no-dangling")
}

func TestSoakRecordOfVersion1(t *testing.T) {
	w := newWorld(t)
	w.add("site")
	w.repo.Git(t, "update-ref", "refs/regraft/soak/v1/2760b8c0f1f14a52/0123456789abcdef-1798372800000", "main")
	record := must(gitrepo.NewStore(w.repo.Dir).ReadSoak(t.Context(), update.SoakKey{Upgrade: "app-v2", Wave: "canary"}))
	if got := fmt.Sprint(record); got != "{0123456789abcdef 2026-12-27 12:00:00 +0000 UTC}" {
		t.Errorf("got %s", got)
	}
}

func TestADirectoryRefusesSoak(t *testing.T) {
	upgrade := upgradeToV2()
	upgrade.Spec.Waves = []bulk.Wave{{Name: "canary", Percent: 5, Soak: "2h"}}
	_, err := bulk.New(localdir.NewStore(t.TempDir()), update.New(gitrepo.NewSource())).Apply(t.Context(), upgrade)
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "spec.waves[0].soak") {
		t.Errorf("got %v", err)
	}
}

func TestGates(t *testing.T) {
	w := newWorld(t)
	w.add("canary")
	w.publish(w.clone("early", "v2"))
	w.add("prod")
	w.upgrade.Spec.Approval = bulk.Automatic
	w.upgrade.Spec.Waves = []bulk.Wave{
		{Name: "first", Packages: []string{"canary"}, Gates: []bulk.ConditionGate{{APIVersion: "apps/v1", Kind: "Deployment", Condition: "Available"}}},
		{Name: "second", Packages: []string{"early"}},
	}
	expect := func(prod string) outcomes { return outcomes{"canary": "Published", "early": "UpToDate", "prod": prod} }
	// The second wave has nothing to do, and must not let the rollout slip past the first one's gate.
	if wait := w.run(apply, expect("Waiting: only the controller")).Wait; wait.Wave != "first" || !wait.Until.IsZero() {
		t.Errorf("a gate that cannot be evaluated gives %+v", wait)
	}

	var asked []string
	health := errors.New("down")
	w.options = []bulk.Option{
		bulk.WithConditionCheck(func(context.Context, bulk.ConditionGate) error { return nil }),
		bulk.WithHealthCheck(func(_ context.Context, wave string, packages []string) error {
			if asked = append(asked, fmt.Sprint(wave, packages)); wave == "first" {
				return health
			}
			return nil
		}),
	}
	w.runIdle(apply, expect("Waiting: down"))
	if fmt.Sprint(asked) != "[second[early] first[canary]]" {
		t.Errorf("the check was asked about %v", asked)
	}
	health, w.upgrade.Spec.Approval = nil, bulk.Manual
	w.run(apply, expect("Drafted"))
	health = errors.New("down again")
	w.runIdle(approve, expect("Waiting: down again"))
	health = nil
	w.run(approve, expect("Published"))
	asked = nil
	if w.runIdle(apply, expect("Published")); asked != nil {
		t.Errorf("with nothing left to do, the check was asked about %v", asked)
	}
}

func TestAHealthCheckWithNothingToCheck(t *testing.T) {
	w := newWorld(t)
	w.add("canary")
	w.add("prod")
	w.options = []bulk.Option{bulk.WithHealthCheck(func(context.Context, string, []string) error { return nil })}
	if warnings := fmt.Sprint(w.run(plan, nil).Warnings); !strings.Contains(warnings, "the gate is never asked") {
		t.Errorf("without waves, the plan warns %s", warnings)
	}

	spec := &w.upgrade.Spec
	spec.Approval, spec.TargetVersion = bulk.Automatic, ""
	spec.Versions = []bulk.IntendedVersion{{Packages: []string{"prod"}, Version: "v2"}}
	spec.Waves = []bulk.Wave{{Name: "first", Packages: []string{"canary"}}}
	if report := w.runIdle(apply, outcomes{"canary": "Skipped", "prod": "Waiting: nothing to check"}); report.Wait == nil {
		t.Error("the report has no wait")
	}
	spec.TargetVersion = "v2"
	if warnings := w.run(apply, outcomes{"canary": "Published", "prod": "Published"}).Warnings; len(warnings) > 0 {
		t.Errorf("with two waves, it warns %q", warnings)
	}
}

// The other clusters wait until the canary is healthy.
func ExampleWithHealthCheck() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "regraft"))
	defer os.RemoveAll(dir)
	check := bulk.WithHealthCheck(func(_ context.Context, _ string, packages []string) error {
		return fmt.Errorf("%s does not answer", packages[0])
	})
	fleet := bulk.New(clusterVariants(ctx, dir, "eu-1", "eu-2", "us-1"), update.New(gitrepo.NewSource()), check)
	report := must(fleet.Apply(ctx, bulk.Upgrade{Name: "app-v2", Spec: bulk.Spec{
		TargetPackages: bulk.Targets{ParentPackage: "app"},
		TargetVersion:  "v2",
		Approval:       bulk.Automatic,
		Waves:          []bulk.Wave{{Name: "canary", Packages: []string{"eu-1"}}},
	}}))
	fmt.Printf("%d published, %d waiting: %s\n", report.Counts.Published, report.Counts.Waiting, report.Wait.Reason)
	// Output:
	// 1 published, 2 waiting: the gate after the wave canary has not passed: eu-1 does not answer
}
