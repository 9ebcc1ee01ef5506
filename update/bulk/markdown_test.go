package bulk_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/bulk"
)

func TestAPullRequestBodyHasWhatAReviewerNeeds(t *testing.T) {
	memory := func(value string) []edit { return []edit{{"web.yaml", "128Mi", value}} }
	long := strings.Repeat("9", 400)
	f := newForge(t, map[string][]edit{
		"eu/lima": memory("512Mi"), "eu/lagos": memory("512Mi"), "eu/oslo": memory(long + "1Mi"), "eu/rome": memory(long + "2Mi"), "us/ohio": nil,
	})
	f.upgrade.Spec.TargetVersion, f.upgrade.Spec.Waves = "latest", euFirst
	body := markdown(f.run(apply, nil))
	if !containsAll(body, "| `app` | `app/v1` | `app/v3` |", "Wave rest: 1 package\n\n`us/ohio`", canaryBranch+"-held", "web:3.0",
		"`512Mi` | `eu/lagos, eu/lima`", "91Mi` | `eu/oslo`", "92Mi` | `eu/rome`") {
		t.Errorf("got\n%s", body)
	}
	if again := markdown(f.run(apply, nil)); again != body {
		t.Errorf("a second apply gave\n%s\nafter\n%s", again, body)
	}
	f.upgrade.Spec.TargetVersion = "v9"
	if body += markdown(f.run(plan, nil)); strings.Contains(body, filepath.Dir(f.blueprints.Dir)) {
		t.Errorf("a local path is in\n%s", body)
	}
}

func TestAPullRequestBodyFitsForAnyFleet(t *testing.T) {
	for _, size := range []struct{ groups, packages, nameLength int }{{1, 3000, 10}, {120, 12, 10}, {12, 4, 3000}} {
		text := func(i int) string { return fmt.Sprint(strings.Repeat("é", size.nameLength), i) }
		report := &bulk.Report{Upgrade: "app-v2", Step: bulk.Apply}
		var names []string
		var changes []regraft.Change
		var locals []bulk.LocalValueGroup
		for i := range size.packages {
			value := regraft.Value{Text: text(i), Present: true}
			names, locals = append(names, text(i)), append(locals, bulk.LocalValueGroup{Local: value, Packages: []string{text(i)}})
			changes = append(changes, regraft.Change{Location: regraft.Location{File: text(i), Path: "a"}, Result: value})
		}
		for i := range size.groups {
			report.Waves = append(report.Waves, bulk.Group{Name: text(i), Packages: names})
			report.Changes = append(report.Changes, bulk.ChangeGroup{Changes: changes, Packages: names})
			report.Conflicts = append(report.Conflicts, bulk.ConflictGroup{Packages: names, Locals: locals})
			report.Reasons = append(report.Reasons, bulk.ReasonGroup{Reason: text(i), Packages: names})
		}
		if body := markdown(report); len(body) > 65536 || !containsAll(body, "abridged", " more") {
			t.Errorf("%+v: got %d bytes that end in %s", size, len(body), body[max(0, len(body)-300):])
		}
	}
}
