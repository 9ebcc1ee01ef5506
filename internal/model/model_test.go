package model_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
)

func read(t *testing.T, path, content string) *model.Package {
	t.Helper()
	pkg, err := regraft.FromMap(map[string]string{path: content})
	if err != nil {
		t.Fatal(err)
	}
	return model.Read(pkg)
}

const list = `apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ConfigMap
  metadata: # kpt-merge: /a
    name: a
  data: {k: one}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: b
`

func TestItemOfListHasTheMergesSubject(t *testing.T) {
	with := func(value string) *model.Package { return read(t, "l.yaml", strings.Replace(list, "one", value, 1)) }
	res, err := merge.Packages(with("one").Content, with("two").Content, with("ours").Content)
	if err != nil || len(res.Conflicts) != 1 {
		t.Fatalf("got %v, %v; want one conflict", res, err)
	}
	item := with("two").File("l.yaml").Resources()[0]
	if got, want := item.Subject("data.k"), res.Conflicts[0].Subject; got != want {
		t.Errorf("got subject %s, want %s", got, want)
	}
}

func TestEditKeepsTheMarksOfItems(t *testing.T) {
	pkg := read(t, "l.yaml", list)
	items := pkg.File("l.yaml").Resources()
	edited, err := pkg.Edit(map[*model.Resource]*yamldoc.Node{
		items[0]: items[0].Value().Set(yamldoc.String("two"), "data", "k"),
		items[1]: nil,
	})
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(list, "one")
	want := head + "two}\n"
	if diff := cmp.Diff(want, edited.Map()["l.yaml"]); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyRenderedResourcesMatchByPosition(t *testing.T) {
	resources := func(name, data string) []*model.Resource {
		text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {k: " + data + "}\n"
		return read(t, "c.yaml", text).File("c.yaml").Resources()
	}
	olds, news := resources("a", "x"), resources("shop-a", "z")
	if model.MatchResources(olds, news)[olds[0]] != nil {
		t.Error("MatchResources matched resources that share nothing")
	}
	if model.MatchRendered(olds, news)[olds[0]] != news[0] {
		t.Error("MatchRendered did not match the resource in its place")
	}
}

func TestHoldsSecret(t *testing.T) {
	for _, test := range []struct {
		doc, path string
		want      bool
	}{
		{"{kind: Secret, data: {p: x}}", "data.p", true},
		{"{kind: Secret, data: {p: x}}", "", true},
		{"{kind: Secret, type: Opaque, data: {p: x}}", "type", false},
		{"{kind: Secret, metadata: {annotations: {a: x}}}", "metadata", true},
		{"{kind: Secret, metadata: {labels: {a: x}}}", "metadata", false},
		{"{kind: SecretList, items: [{stringData: {p: x}}]}", "items", true},
		{"{kind: ConfigMap, data: {p: x}}", "data.p", false},
		{`{kind: ConfigMap, data: {m: "kind: Secret"}}`, "data.m", true},
		{"{shared: &s {p: x}, secret: {kind: Secret, data: *s}}", "shared.p", true},
		{"{shared: &s {p: x}, other: *s}", "shared.p", false},
		{"{secretGenerator: [{literals: [p=x]}]}", "secretGenerator", true},
		{"{ref: {kind: Secret, name: tls}}", "ref", false},
	} {
		value := read(t, "f.yaml", test.doc).File("f.yaml").Documents()[0].Value()
		var at *model.Place
		for key := range strings.FieldsFuncSeq(test.path, func(r rune) bool { return r == '.' }) {
			at, value = at.Field(key, value), value.Get(key)
		}
		if got := at.HoldsSecret(value); got != test.want {
			t.Errorf("%q in %s: got %t, want %t", test.path, test.doc, got, test.want)
		}
	}
}

func TestDecide(t *testing.T) {
	type decisions = map[string]regraft.Side
	conflict, refusal := regraft.Conflict{ID: "id", Subject: "subject"}, errors.New("refused")
	refuse := func(regraft.Conflict) (regraft.Side, error) { return "", refusal }
	if got, err := model.Decide(conflict, nil); err != nil || got.Settled || got.Kept != regraft.Local {
		t.Errorf("by default: got %+v, %v", got, err)
	}
	got, err := model.Decide(conflict, refuse, decisions{"id": regraft.Upstream, "subject": regraft.Local})
	if err != nil || !got.Settled || got.Kept != regraft.Upstream {
		t.Errorf("by id: got %+v, %v", got, err)
	}
	if _, err := model.Decide(conflict, refuse, decisions{"other": regraft.Local}); !errors.Is(err, refusal) {
		t.Errorf("by policy: got %v", err)
	}
	if _, err := model.Decide(conflict, nil, decisions{"subject": "theirs"}); err == nil {
		t.Error("a decision for no side was accepted")
	}
}

func TestCacheHasWhatTheMergeWrote(t *testing.T) {
	with := func(text string) *regraft.Package { return read(t, "v.yaml", text).Content }
	cache := model.NewCache(nil)
	res, err := merge.Packages(with("a: 1\nb: 1\n"), with("a: 2\nb: 1\n"), with("a: 1\nb: 2\n"), model.WithCache[merge.Option](cache))
	if err != nil {
		t.Fatal(err)
	}
	// Two children share no file that they parse themselves.
	first, second := model.NewCache(cache).Read(res.Package), model.NewCache(cache).Read(res.Package)
	if first.File("v.yaml").YAML() != second.File("v.yaml").YAML() {
		t.Error("the result was parsed again")
	}
}
