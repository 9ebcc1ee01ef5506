package bulk_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

func containsAll(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func table(report *bulk.Report) string {
	var text strings.Builder
	_ = report.WriteTable(&text)
	return text.String()
}

func markdown(report *bulk.Report) string {
	var text strings.Builder
	_ = report.WriteMarkdown(&text)
	return text.String()
}

func TestGroupsOverlookWhatIsAPackagesOwn(t *testing.T) {
	w := newWorld(t)
	w.addSites(3)
	w.add("renamed", edit{"web.yaml", "  name: web\n", "  name: shop\n"})
	w.publish(w.clone("newer", "v2"))
	w.add("broken-a", brokenYAML)
	w.add("broken-b", brokenYAML)
	w.upgrade.Spec.TargetVersion = "v3"
	report := w.run(plan, nil)
	var got []string
	for _, group := range report.Changes {
		got = append(got, fmt.Sprint(len(group.Changes), group.Packages))
	}
	for _, group := range report.Reasons {
		got = append(got, fmt.Sprint(group.Status, group.Packages))
	}
	if diff := cmp.Diff([]string{"2 [renamed site-0 site-1 site-2]", "1 [newer]", "Failed[broken-a broken-b]"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestReportsMaskSecretsAndKeepTextAsText(t *testing.T) {
	w := newEmptyWorld(t)
	for version, value := range map[string]string{"v1": "hunter1", "v2": "hunter2"} {
		files := release(version+" | `x` <b>@team", "128Mi")
		files["key.yaml"] = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: key\nstringData:\n  key: " + value + "\n"
		files["motd.txt"] = version + "\x1b[2J\n"
		w.blueprints.Release("app", version, files)
	}
	w.add("a")
	w.add("b", edit{"key.yaml", "hunter1", "hunter3"}, edit{"motd.txt", "v1", "ours"})
	report := w.run(plan, outcomes{"a": "Pending", "b": "Conflicted"})
	for _, text := range []string{table(report), markdown(report), string(must(json.Marshal(report)))} {
		if strings.Contains(text, "hunter") || strings.Contains(text, "\x1b") || !containsAll(text, "stringData.key", report.Conflicts[0].ID) {
			t.Errorf("got\n%s", text)
		}
	}
	if want := "| `` web:v2 \\| `x` <b>@team `` |"; !containsAll(markdown(report), want) {
		t.Errorf("want %s in\n%s", want, markdown(report))
	}
}

func TestATableHasNoRepeatedOrEndlessRow(t *testing.T) {
	w := newEmptyWorld(t)
	for _, version := range []string{"v1", "v2"} {
		files := release("v1", "128Mi")
		files["README.md"] = strings.Repeat("see "+version+"\n\na\nb\nc\n", 3)
		files["long.yaml"] = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + strings.Repeat("n", 200) + "\ndata:\n  key: " + version + "\n"
		w.blueprints.Release("app", version, files)
	}
	w.add("a")
	text := table(w.run(plan, outcomes{"a": "Pending"}))
	if !containsAll(text, "README.md (3 places)", "long.yaml: ConfigMap nnn", "n...n", "nnn: data.key") || strings.Count(text, "README.md") != 1 {
		t.Errorf("got\n%s", text)
	}
}

func TestStatusOfALargeFleet(t *testing.T) {
	w := newWorld(t)
	w.addSites(4)
	w.add("conflict", moreMemory)
	w.add("failure", brokenYAML)
	report := w.run(apply, nil)
	for maxListed, want := range map[int]string{
		6: "[conflict failure site-0 site-1 site-2 site-3] 0", 5: "[failure conflict] 4", 1: "[failure] 5", 0: "[] 6",
	} {
		status, names := report.Status(maxListed), []string{}
		for _, pkg := range status.Packages {
			names = append(names, pkg.Name)
		}
		if got := fmt.Sprint(names, status.Unlisted); got != want || status.Counts != (bulk.Counts{Total: 6, Drafted: 4, Conflicted: 1, Failed: 1}) {
			t.Errorf("at most %d: got %s with %+v, want %s", maxListed, got, status.Counts, want)
		}
	}
}

func TestAGroupOfFailuresCarriesItsCause(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "eu/b", "site-7"} {
		w.add(name)
	}
	w.upgrade.Spec.TargetVersion = "v9"
	if groups := w.run(plan, nil).Reasons; len(groups) != 1 || !errors.Is(groups[0].Err, regraft.ErrNotFound) {
		t.Errorf("a missing version gave %+v", groups)
	}

	w.upgrade.Spec.TargetVersion = "v2"
	w.store = refusingStore{w.store}
	if groups := w.run(apply, nil).Reasons; len(groups) != 1 || !errors.Is(groups[0].Err, regraft.ErrUnauthorized) {
		t.Errorf("a store that refuses each package by name gave %+v", groups)
	}
}

type refusingStore struct{ update.Store }

func (refusingStore) Write(_ context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	results := make([]update.WriteResult, len(ops))
	for i, op := range ops {
		results[i].Err = fmt.Errorf("package %q: drafts/%[1]s/%s is %w; ask a maintainer",
			op.Revision.Package, op.Revision.Workspace, regraft.ErrUnauthorized)
	}
	return results, nil
}
