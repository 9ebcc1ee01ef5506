package skew_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/selector/skew"
)

var scenariosFile = flag.String("scenarios", "testdata/plans.json", "file of plan scenarios")

type scenario struct {
	Name      string
	Installed []skew.Provider
	Releases  map[string]struct {
		Series              map[string]string
		Versions, Withdrawn []string
		MaxMinorStep        uint64
		UpgradeFrom         map[string]selector.Constraint
	}
	Compatible map[string][]string
	Request    struct {
		Op, Group, Contract string
		Targets             map[string]string
	}
	Want outcome
}

type outcome struct {
	Plans    []planned
	Hops     [][]skew.Step
	Refusal  *refusal
	Warnings []warning
}

type planned struct {
	Group, Contract string
	Hops            [][]skew.Step
	Blocked         *refusal
}

type refusal struct {
	Reason    skew.Reason
	Providers []string
}

type warning struct {
	Release, Version string
	Reason           skew.Reason
}

func refusalOf(violation *skew.Violation) *refusal {
	if violation == nil {
		return nil
	}
	return &refusal{violation.Reason, violation.Providers}
}

func (s scenario) planner(t *testing.T) skew.Planner {
	planner := skew.Planner{Metadata: map[string]skew.Metadata{}, Compatible: s.Compatible}
	for name, listed := range s.Releases {
		metadata := skew.Metadata{MaxMinorStep: listed.MaxMinorStep}
		for number, contract := range listed.Series {
			series := skew.Series{Contract: contract}
			if _, err := fmt.Sscanf(number, "%d.%d", &series.Major, &series.Minor); err != nil {
				t.Fatalf("series %q: %v", number, err)
			}
			metadata.Series = append(metadata.Series, series)
		}
		for _, version := range listed.Versions {
			metadata.Releases = append(metadata.Releases, skew.Release{Release: selector.Release{
				Version: version, Withdrawn: slices.Contains(listed.Withdrawn, version), UpgradeFrom: listed.UpgradeFrom[version],
			}})
		}
		planner.Metadata[name] = metadata
	}
	return planner
}

func (s scenario) run(t *testing.T) (got outcome) {
	var plans []*skew.Plan
	var plan *skew.Plan
	var err error
	switch planner := s.planner(t); s.Request.Op {
	case "plan":
		plans, err = planner.Plans(s.Installed)
	case "apply":
		plan, err = planner.Plan(s.Installed, s.Request.Group, s.Request.Contract)
	case "pick":
		plan, err = planner.Pick(s.Installed, s.Request.Group, s.Request.Targets)
	default:
		t.Fatalf("unknown op %q", s.Request.Op)
	}
	if violation, refused := errors.AsType[*skew.Violation](err); refused {
		got.Refusal = refusalOf(violation)
	} else if err != nil {
		t.Fatal(err)
	}
	for _, plan := range plans {
		got.Plans = append(got.Plans, planned{plan.Group, plan.Contract, plan.Hops, refusalOf(plan.Blocked)})
	}
	if plan != nil {
		got.Hops, plans = plan.Hops, append(plans, plan)
	}
	for _, plan := range plans {
		for _, w := range plan.Warnings {
			// The format has this one kind of warning, and lists each once.
			if found := (warning{w.Name, w.Version, w.Reason}); w.Reason == skew.NoSeries && !slices.Contains(got.Warnings, found) {
				got.Warnings = append(got.Warnings, found)
			}
		}
	}
	return got
}

func TestPlanScenarios(t *testing.T) {
	content, err := os.ReadFile(*scenariosFile)
	if errors.Is(err, os.ErrNotExist) && !filepath.IsAbs(*scenariosFile) {
		// A test runs in its package, but the path was most likely typed at the root.
		content, err = os.ReadFile(filepath.Join(testenv.Root(), *scenariosFile))
	}
	if err != nil {
		t.Fatal(err)
	}
	var scenarios []scenario
	if err := json.Unmarshal(content, &scenarios); err != nil || len(scenarios) == 0 {
		t.Fatalf("%s has %d scenarios: %v", *scenariosFile, len(scenarios), err)
	}
	inAnyOrder := cmpopts.SortSlices(func(a, b warning) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			if diff := cmp.Diff(s.Want, s.run(t), cmpopts.EquateEmpty(), inAnyOrder); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
