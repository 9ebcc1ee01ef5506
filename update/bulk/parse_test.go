package bulk_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

const minimal = `apiVersion: config.porch.kpt.dev/v1alpha1
kind: BulkPackageUpgrade
metadata:
  name: app-next
  namespace: default
spec:
  targetPackages:
    parentPackage: app
  targetVersion: v2
`

func upgradeToV2() bulk.Upgrade {
	return bulk.Upgrade{Name: "app-next", Spec: bulk.Spec{TargetPackages: bulk.Targets{ParentPackage: "app"}, TargetVersion: "v2"}}
}

func TestParseReadsEveryField(t *testing.T) {
	want := bulk.Upgrade{Name: "app-v2", Spec: bulk.Spec{
		TargetPackages: bulk.Targets{Selector: &bulk.LabelSelector{
			MatchLabels:      map[string]string{"app": "shop"},
			MatchExpressions: []bulk.LabelRequirement{{Key: "region", Operator: "NotIn", Values: []string{"south"}}},
		}},
		TargetVersion: "1.10", TargetUpstream: "https://example.com/blueprints.git/app",
		Strategy: "replay", OnConflict: "fail", Render: new(false),
		Decisions: []bulk.Decision{{ID: "012345678e12", Keep: regraft.Upstream, Packages: []string{"site-7"}}},
		Waves: []bulk.Wave{
			{Name: "canary", Packages: []string{"site-0"}},
			{Name: "staging", Selector: &bulk.LabelSelector{MatchLabels: map[string]string{"tier": "staging"}}},
			{Name: "tenth", Percent: 10},
		},
		Approval: bulk.Automatic, PublishEditsOf: []string{"site-3"}, FailureBudget: new(int32(0)),
	}}
	asJSON := `{"apiVersion": "` + bulk.APIVersion + `", "kind": "` + bulk.Kind + `", "metadata": {"name": "app-v2"}, "spec": ` + string(must(json.Marshal(want.Spec))) + "}"
	for _, content := range [][]byte{must(os.ReadFile("testdata/upgrade-v1alpha1.yaml")), []byte(asJSON)} {
		got, err := bulk.Parse("upgrade.yaml", content)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("got %v (-want +got):\n%s", err, diff)
		}
	}
}

func TestParseAsPeopleSave(t *testing.T) {
	for name, content := range map[string]string{
		"CRLF and a byte order mark": "\ufeff" + strings.ReplaceAll(minimal, "\n", "\r\n"),
		"empty documents":            "---\n# ours\n---\n" + minimal + "...\n---\n",
		"other indentation":          strings.ReplaceAll(minimal, "  ", "    "),
	} {
		got, err := bulk.Parse("UPGRADE.YML", []byte(content))
		if diff := cmp.Diff(upgradeToV2(), got); err != nil || diff != "" {
			t.Errorf("%s: got %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	replaced := func(old, with string) string { return strings.Replace(minimal, old, with, 1) }
	for want, content := range map[string]string{
		"empty":                         "",
		"second document":               minimal + "---\n" + minimal,
		`:9: unknown field "targetVers`: replaced("targetVersion", "targetVerson"),
		`unknown field "parentPackage"`: replaced("    parentPackage", "  parentPackage"),
		"kind: BulkPackageUpgrade, not": "apiVersion: kpt.dev/v1\nkind: Kptfile\nupstream: {}\n",
		"metadata.name":                 replaced("app-next", "App Next"),
		"exactly one of list":           replaced("parentPackage: app", "parentPackage: app\n    list: [a]"),
		"exactly one of targetVersion":  replaced("  targetVersion: v2\n", ""),
		"an image and a version":        replaced("targetVersion: v2", "targetFunction: {image: set-labels}"),
		"put that in targetVersion":     minimal + "  targetUpstream: a.git/b@v2\n",
		"spec.strategy":                 minimal + "  strategy: rebase\n",
		"local, upstream or fail":       minimal + "  onConflict: theirs\n",
		"Manual or Automatic":           minimal + "  approval: auto\n",
		"spec.failureBudget":            minimal + "  failureBudget: -1\n",
		"spec.decisions[0].keep":        minimal + "  decisions: [{id: a, keep: ours}]\n",
		"to decide for all":             minimal + "  decisions: [{id: a, keep: local, packages: []}]\n",
		"contradicts":                   minimal + "  decisions: [{id: a, keep: local}, {id: a, keep: upstream}]\n",
		"spec.waves[1].name":            minimal + "  waves: [{name: a, percent: 1}, {name: a, percent: 2}]\n",
		"from 1 to 100":                 minimal + "  waves: [{name: a, percent: 200}]\n",
		"exactly one of packages":       minimal + "  waves: [{name: a}]\n",
		`operator "Is"`:                 minimal + "  waves: [{name: a, selector: {matchExpressions: [{key: a, operator: Is}]}}]\n",
	} {
		if _, err := bulk.Parse("upgrade.yaml", []byte(content)); err == nil || !containsAll(err.Error(), "upgrade.yaml", want) {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
}

func TestRecordVersion1Opens(t *testing.T) {
	var got update.UpgradeRecord
	if err := json.Unmarshal(must(os.ReadFile("testdata/record-v1.json")), &got); err != nil {
		t.Fatal(err)
	}
	want := update.UpgradeRecord{
		Version: 1, Name: "app-v2", Target: "89e6c98d92887913cadf06b2adb97f26cde4849b", Settings: "strategy=replay",
		From: update.UpgradeOrigin{
			Number: 3, Digest: "sha256:aa", Contract: "v1beta1", Draft: "token",
			Edits: []tasks.FilePatch{{File: "old.yaml", Type: tasks.DeleteFile}},
		},
		Decisions: map[string]regraft.Side{"012345678e12": regraft.Upstream}, Digest: "sha256:bb", Undone: true,
	}
	if a, b := must(json.Marshal(got)), must(json.Marshal(want)); string(a) != string(b) {
		t.Errorf("got %s, want %s", a, b)
	}
}

func TestNewerRecordIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.add("a")
	w.run(apply, nil)
	draft := w.draft("a")
	record := &update.UpgradeRecord{Version: update.UpgradeRecordVersion + 1, Name: w.upgrade.Name, Digest: draft.Content.Digest()}
	w.write(update.Operation{Action: update.Replace, Revision: draft.RevisionInfo, Content: draft.Content, Upgrade: record})
	for _, take := range []step{apply, approve, undo} {
		w.runIdle(take, outcomes{"a": "Held: newer release"})
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(minimal))
	f.Add(must(os.ReadFile("testdata/upgrade-v1alpha1.yaml")))
	f.Fuzz(func(t *testing.T, content []byte) {
		if upgrade, err := bulk.Parse("upgrade.yaml", content); err == nil && upgrade.Spec.Validate() != nil {
			t.Errorf("parsed an upgrade that is not valid: %+v", upgrade)
		}
	})
}
