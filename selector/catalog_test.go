package selector_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/regraft/regraft/selector"
)

func entry(name, version, revision, definition string) selector.Entry {
	return selector.Entry{Package: name, Release: selector.Release{Version: version}, Revision: revision, Definition: definition}
}

func put(t *testing.T, catalog *selector.Catalog, repository string, entries ...selector.Entry) {
	t.Helper()
	if err := catalog.Put(repository, entries); err != nil {
		t.Fatal(err)
	}
}

func contents(catalog *selector.Catalog) string {
	text := fmt.Sprint(catalog.Repositories())
	for _, name := range catalog.Packages() {
		text += fmt.Sprint(name, catalog.Offers(name))
	}
	return text
}

func TestThreeWaysOfPublishing(t *testing.T) {
	old, next := entry("a", "1.9.0", "", `{}`), entry("a", "1.10.0", "", `{}`)
	for name, publish := range map[string]func(*selector.Catalog){
		"a new repository with the new version": func(c *selector.Catalog) { put(t, c, "second", next) },
		"added to the same repository":          func(c *selector.Catalog) { put(t, c, "first", next, old) },
		"a new repository with old and new":     func(c *selector.Catalog) { put(t, c, "second", old, next) },
	} {
		var catalog selector.Catalog
		put(t, &catalog, "first", old, entry("a", "", "", `{"displayName":"A"}`))
		publish(&catalog)
		if got := catalog.Releases("a"); len(got) != 2 || got[0].Version != "1.9.0" || got[1].Version != "1.10.0" {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestHigherRevisionWinsUntilItIsRemoved(t *testing.T) {
	var catalog selector.Catalog
	ascending := []string{"", "0", "2", "2.0", "2.9", "10"}
	for _, i := range []int{3, 0, 5, 1, 4, 2} {
		put(t, &catalog, "r"+ascending[i], entry("a", "1.0.0", ascending[i], fmt.Sprint(i)))
	}
	for _, revision := range slices.Backward(ascending) {
		if got := catalog.Offers("a"); len(got) != 1 || got[0].Revision != revision || !slices.Equal(got[0].Repositories, []string{"r" + revision}) {
			t.Fatalf("got %v, want revision %q", got, revision)
		}
		catalog.Remove("r" + revision)
	}
	if got := contents(&catalog); got != "[]" {
		t.Errorf("left over: %s", got)
	}
}

func TestClashNamesTheFirstField(t *testing.T) {
	const held = `{"spec": {"fetch": [{"image": "x"}, {"image": "y"}], "notes": "n"}}`
	withdrawn := entry("a", "1.0.0", "1", held)
	withdrawn.Withdrawn = true
	for field, newcomer := range map[string]selector.Entry{
		"":                    entry("a", "1.0.0", "01", `{"spec":{"notes":"n","fetch":[{"image":"x"},{"image":"y"}]}}`),
		"spec.fetch[1].image": entry("a", "1.0.0", "1", `{"spec": {"fetch": [{"image": "x"}, {"image": "z"}], "notes": "m"}}`),
		"spec.fetch":          entry("a", "1.0.0", "1", `{"spec": {"fetch": [{"image": "x"}], "notes": "n"}}`),
		"spec.added":          entry("a", "1.0.0", "1", `{"spec": {"added": {"deep": 1}}}`),
		"spec":                entry("a", "1.0.0", "1", `{"spec": [1]}`),
		"definition":          entry("a", "1.0.0", "1", ""),
		"withdrawn":           withdrawn,
	} {
		var catalog selector.Catalog
		put(t, &catalog, "first", entry("a", "1.0.0", "1", held))
		put(t, &catalog, "second", entry("b", "1.0.0", "", ""))
		before := contents(&catalog)
		err := catalog.Put("second", []selector.Entry{entry("0", "1.0.0", "", ""), newcomer})
		if field == "" {
			if got := catalog.Offers("a")[0].Repositories; err != nil || len(got) != 2 {
				t.Errorf("an identical entry: %v, in %v", err, got)
			}
		} else if clash, ok := errors.AsType[*selector.ClashError](err); !ok || string(clash.Field) != field || clash.Other != "first" {
			t.Errorf("got %v, want a clash at %s", err, field)
		} else if after := contents(&catalog); after != before {
			t.Errorf("the refusal changed the catalog to %s", after)
		}
	}
}

func TestBadEntriesAreRefused(t *testing.T) {
	for _, bad := range []selector.Entry{entry("", "1.0.0", "", ""), entry("a", "1.0.0", "1.x", ""), entry("a", "1.0.0", "", "{")} {
		if new(selector.Catalog).Put("r", []selector.Entry{bad}) == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func TestCatalogEqualsOneBuiltAfresh(t *testing.T) {
	accepted, refused := 0, 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		var catalog selector.Catalog
		remaining := map[string][]selector.Entry{}
		for range 30 {
			name := pick("p", "q", "r", "s")
			var entries []selector.Entry
			for range random.IntN(4) {
				entries = append(entries, entry(pick("a", "b"), pick("1.0.0", "2.0.0", ""), pick("", "1", "01", "2"), pick("[1]", "[ 1 ]", "[2]")))
			}
			switch {
			case random.IntN(4) == 0:
				catalog.Remove(name)
				delete(remaining, name)
			case catalog.Put(name, entries) == nil:
				remaining[name] = entries
				accepted++
			default:
				refused++
			}

			var afresh selector.Catalog
			for _, i := range random.Perm(4) {
				if entries, remains := remaining["pqrs"[i:i+1]]; remains {
					put(t, &afresh, "pqrs"[i:i+1], entries...)
				}
			}
			if got, want := contents(&catalog), contents(&afresh); got != want {
				t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
			}
		}
	}
	if accepted < 1000 || refused < 100 {
		t.Errorf("the generator is lopsided: %d accepted, %d refused", accepted, refused)
	}
}

func TestNoGapWhileRepositoriesComeAndGo(t *testing.T) {
	var catalog selector.Catalog
	shared := []selector.Entry{entry("a", "1.0.0", "", "")}
	put(t, &catalog, "0", shared...)
	done := make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(done)
	for range 2 {
		readers.Go(func() {
			for len(catalog.Releases("a")) == 1 {
				select {
				case <-done:
					return
				default:
				}
			}
			t.Error("the package vanished")
		})
	}
	for i := range 2000 {
		put(t, &catalog, fmt.Sprint(i), shared...)
		put(t, &catalog, fmt.Sprint(i+1), shared...)
		catalog.Remove(fmt.Sprint(i))
	}
}
