package merge_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
)

// files makes a package of paths, each followed by its content.
func files(pairs ...string) *regraft.Package {
	contents := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		contents[pairs[i]] = pairs[i+1]
	}
	return must(regraft.FromMap(contents))
}

func web(replicas int, image string) *regraft.Package {
	return files("web.yaml", fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: %d
  template:
    spec:
      containers:
      - name: app
        image: %s
`, replicas, image))
}

func replaced(pkg *regraft.Package, oldNew ...string) *regraft.Package {
	return resave(pkg, strings.NewReplacer(oldNew...).Replace)
}

func TestPolicies(t *testing.T) {
	base, upstream, local := web(1, "a:1"), web(2, "a:2"), web(5, "mine:1")
	open := must(merge.Packages(base, upstream, local)).Conflicts
	byField := func(c regraft.Conflict) (regraft.Side, error) {
		if c.Path == "spec.replicas" {
			return "", nil
		}
		return regraft.Upstream, nil
	}
	for name, test := range map[string]struct {
		options []merge.Option
		want    *regraft.Package
		settled [2]bool
	}{
		"default":       {nil, local, [2]bool{}},
		"keep local":    {[]merge.Option{merge.OnConflict(merge.KeepLocal)}, local, [2]bool{true, true}},
		"take upstream": {[]merge.Option{merge.OnConflict(merge.TakeUpstream)}, upstream, [2]bool{true, true}},
		"a function":    {[]merge.Option{merge.OnConflict(byField)}, web(5, "a:2"), [2]bool{false, true}},
		"by id":         {[]merge.Option{merge.WithDecisions(map[string]regraft.Side{open[0].ID: regraft.Upstream})}, web(2, "mine:1"), [2]bool{true, false}},
		"by subject, before the policy": {[]merge.Option{
			merge.OnConflict(merge.TakeUpstream), merge.WithDecisions(map[string]regraft.Side{open[1].Subject: regraft.Local}),
		}, web(2, "mine:1"), [2]bool{true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			res := must(merge.Packages(base, upstream, local, test.options...))
			wantSame(t, test.want, res.Package)
			if len(res.Conflicts) != 2 || [2]bool{res.Conflicts[0].Settled, res.Conflicts[1].Settled} != test.settled {
				t.Errorf("got conflicts %+v, want two, settled %v", res.Conflicts, test.settled)
			}
		})
	}
}

func TestFailListsEveryConflict(t *testing.T) {
	_, err := merge.Packages(web(1, "a:1"), web(2, "a:2"), web(5, "mine:1"), merge.OnConflict(merge.Fail))
	if refusal, ok := errors.AsType[*merge.ConflictError](err); !ok || len(refusal.Conflicts) != 2 {
		t.Errorf("got %v, want a ConflictError with two conflicts", err)
	}
}

func TestBadDecisionsEndTheMerge(t *testing.T) {
	errGone := errors.New("nobody to ask")
	for want, option := range map[string]merge.Option{
		"nobody to ask":   merge.OnConflict(func(regraft.Conflict) (regraft.Side, error) { return "", errGone }),
		`chose "theirs"`:  merge.OnConflict(func(regraft.Conflict) (regraft.Side, error) { return "theirs", nil }),
		`abc is "theirs"`: merge.WithDecisions(map[string]regraft.Side{"abc": "theirs"}),
	} {
		if _, err := merge.Packages(web(1, "a"), web(2, "a"), web(5, "a"), option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func TestConflictIsData(t *testing.T) {
	local := replaced(web(1, "mine:1"), "spec:\n  replicas", "# ours\nspec:\n  replicas")
	upstream := replaced(web(1, "a:2"), "  template:", "  paused: true\n  template:")
	got := must(merge.Packages(web(1, "a:1"), upstream, local)).Conflicts
	want := []regraft.Conflict{{
		ID: got[0].ID, Subject: got[0].Subject, Kind: regraft.BothChanged, Kept: regraft.Local,
		Location: regraft.Location{
			File: "web.yaml", Line: 13, Path: "spec.template.spec.containers[name=app].image",
			Resource: regraft.ResourceID{Group: "apps", Kind: "Deployment", Name: "web"},
		},
		Base:     regraft.Value{Text: "a:1", Present: true},
		Upstream: regraft.Value{Text: "a:2", Present: true},
		Local:    regraft.Value{Text: "mine:1", Present: true},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("conflicts (-want +got):\n%s", diff)
	}
}

func TestConflictID(t *testing.T) {
	id := func(base, upstream, local *regraft.Package) string {
		return must(merge.Packages(base, upstream, local)).Conflicts[0].ID
	}
	// Decisions are stored by id, so this value holds for good.
	const want = "f6af43af9106"
	moved := files("elsewhere/app.yml", replaced(must(krm.Mark(web(7, "a"))), "  name: web\n", "  name: shop\n  namespace: team\n").Map()["web.yaml"])
	for name, got := range map[string]string{
		"plain":                     id(web(1, "a"), web(2, "a"), web(5, "a")),
		"another base":              id(web(3, "a"), web(2, "a"), web(5, "a")),
		"renamed and moved locally": id(web(1, "a"), web(2, "a"), moved),
	} {
		if got != want {
			t.Errorf("%s: got id %s, want %s", name, got, want)
		}
	}
	if id(web(1, "a"), web(3, "a"), web(5, "a")) == want {
		t.Error("another upstream value has the same id")
	}
}

func TestSecretsAreMasked(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter%d\n"
	for name, format := range map[string]string{
		"field":         secret,
		"lines":         strings.Replace(secret, "hunter%d", "|\n    a\n    hunter%d", 1),
		"in a list":     "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: hunter%d}}\n",
		"in a template": "{{ if .Values.db }}\n" + secret + "{{ end }}\n",
		"generator":     "secretGenerator:\n- name: db\n  literals: [password=hunter%d]\n",
		"url":           "url: https://me:hunter%d@example.com/x\n",
	} {
		version := func(n int) *regraft.Package { return files("db.yaml", fmt.Sprintf(format, n)) }
		for how, packages := range map[string][3]*regraft.Package{
			"conflict": {version(1), version(2), version(3)},
			"changed":  {version(1), version(2), version(1)},
			"added":    {nil, version(2), nil},
			"deleted":  {version(1), nil, version(3)},
		} {
			res := must(merge.Packages(packages[0], packages[1], packages[2]))
			told := fmt.Sprintf("%v %+v %s %s", res.Changes, res.Conflicts, must(json.Marshal(res.Changes)), must(json.Marshal(res.Conflicts)))
			if len(res.Changes)+len(res.Conflicts) == 0 || strings.Contains(told, "hunter") {
				t.Errorf("%s, %s: the report is empty or reveals the secret: %s", name, how, told)
			}
		}
	}
}

// In these cases local has no edit but the one in conflict, so taking upstream's side gives upstream's values.
func TestTakingUpstreamLeavesNothingOfARival(t *testing.T) {
	for _, name := range []string{
		"both-add-local-in-a-list", "both-add-upstream-in-a-list", "text-file-renamed-by-both",
		"merge-key-brings-an-exclusive-field", "merge-key-anchor-gains-an-exclusive-field", "merge-key-exclusive-conflict-once",
	} {
		t.Run(name, func(t *testing.T) {
			c := loadCase(t, "../testdata/cases/"+name+".txtar")
			res := must(merge.Packages(c.base, c.upstream, c.local, merge.OnConflict(merge.TakeUpstream)))
			if changes := merge.Diff(c.upstream, res.Package); len(changes) > 0 {
				t.Errorf("the result differs from upstream: %v", changes)
			}
		})
	}
}
