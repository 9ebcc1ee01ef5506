package diff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
)

type files = map[string]string

func read(t *testing.T, content files) *model.Package {
	t.Helper()
	pkg, err := regraft.FromMap(content)
	if err != nil {
		t.Fatal(err)
	}
	return model.Read(pkg)
}

const (
	kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: web\n"
	config  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n"
	marked  = config + "  annotations:\n    internal.kpt.dev/upstream-identifier: '|ConfigMap|default|c'\n"
)

func TestNothingIsIgnoredUnlessAsked(t *testing.T) {
	for name, c := range map[string]struct {
		file, before, after, want string
		ignoredBy                 diff.Options
	}{
		"inventory": {"Kptfile", kptfile, kptfile + "inventory: {name: a}\n", "added inventory", diff.Options{IgnoreInKptfile: model.Inventory}},
		"lock":      {"Kptfile", kptfile, kptfile + "upstreamLock: {type: git}\n", "added upstreamLock", diff.Options{IgnoreInKptfile: model.UpstreamAndLock}},
		"mark":      {"c.yaml", config, marked, "added metadata.annotations", diff.Options{IgnoreMarks: true}},
		"comment":   {"c.yaml", config, config + "# ours\n", "modified ", diff.Options{IgnoreLayout: true}},
		"line ends": {"notes.txt", "a\n", "a\r\n", "modified ", diff.Options{IgnoreLayout: true}},
	} {
		before, after := read(t, files{c.file: c.before}), read(t, files{c.file: c.after})
		changes := diff.Compare(before, after, diff.Options{}).Changes(nil)
		if len(changes) != 1 || fmt.Sprint(changes[0].Kind, " ", changes[0].Path) != c.want {
			t.Errorf("%s: got %v, want one change: %s", name, changes, c.want)
		}
		if changes := diff.Compare(before, after, c.ignoredBy).Changes(nil); len(changes) > 0 {
			t.Errorf("%s: got %v, though it is to be ignored", name, changes)
		}
	}
}

func TestChanges(t *testing.T) {
	pod := func(containers ...string) string {
		return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nspec:\n  containers:\n  - " + strings.Join(containers, "\n  - ") + "\n"
	}
	secret := "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  password: "
	before := files{"pod.yaml": pod("{name: a, image: a1}", "{name: b}"), "c.yaml": config, "s.yaml": secret + "one\n", "notes": "1\n2\n3\n", "logo": "\x00a"}
	after := files{"pod.yaml": pod("{name: b}", "{name: a, image: a2}"), "d.yaml": config, "s.yaml": secret + "two\n", "notes": "1\nII\n3\n"}
	var got []string
	for _, c := range diff.Compare(read(t, before), read(t, after), diff.Options{}).Changes(nil) {
		got = append(got, fmt.Sprintf("%s %s: %.12s", c.Kind, c.Location, c.Result))
	}
	want := []string{
		"moved d.yaml:1: ConfigMap c: d.yaml",
		"removed logo: (absent)",
		"modified notes:2: II",
		"modified pod.yaml:6: Pod p: spec.containers: - {name: b}\n",
		"modified pod.yaml:8: Pod p: spec.containers[name=a].image: a2",
		"modified s.yaml:6: Secret s: stringData.password: (secret)",
	}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

// randomValue returns YAML in flow style, from so few words that two values have much in common.
func randomValue(random *rand.Rand, depth int) string {
	words := []string{"a", "b", "c", "d"}
	random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	words = words[:random.IntN(len(words)+1)]
	switch choice := random.IntN(5); {
	case depth == 0 || choice == 0:
		return []string{"1", "2", "x", "null"}[random.IntN(4)]
	case choice == 1:
		return "[" + strings.Join(words, ", ") + "]"
	case choice == 2:
		for i, word := range words {
			words[i] = fmt.Sprintf("{name: %s, v: %s}", word, randomValue(random, depth-1))
		}
		return "[" + strings.Join(words, ", ") + "]"
	}
	for i, word := range words {
		words[i] = word + ": " + randomValue(random, depth-1)
	}
	return "{" + strings.Join(words, ", ") + "}"
}

// Copying every leaf gives the other package, and copying some leaves changes no other value.
func TestWriteUndoesTheDifferences(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		side := func() *model.Package {
			return read(t, files{"c.yaml": config + "spec: " + randomValue(random, 3) + "\n"})
		}
		before, after, options := side(), side(), diff.Values()
		options.Rendered = seed%2 == 0
		c := diff.Compare(before, after, options)
		copied, err := c.In(before).Copy(c.In(after), c.Leaves())
		if err != nil {
			t.Fatal(seed, err)
		}
		if left := diff.Changes(copied, after.Content, diff.Values()); len(left) > 0 {
			t.Fatalf("seed %d: %v is left from\n%s\nto\n%s", seed, left, before.Content.Map(), after.Content.Map())
		}

		keys := slices.DeleteFunc(c.Leaves(), func(f *diff.Field) bool { return f.Reordered || strings.Contains(string(f.Path()), "[") })
		some := keys[:len(keys)/2]
		if copied, err = c.In(before).Copy(c.In(after), some); err != nil {
			t.Fatal(seed, err)
		}
		view := c.In(model.Read(copied))
		for i, f := range keys {
			want := f.Before
			if i < len(some) {
				want = f.After
			}
			if !view.Value(f).Equal(want.Value) {
				t.Fatalf("seed %d: %s is %s, want %s", seed, f.Path(), view.Value(f), want.Value)
			}
		}
	}
}
