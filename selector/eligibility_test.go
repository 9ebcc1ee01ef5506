package selector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

type revisions = []regraft.RevisionInfo

func published(name string, number int, lock regraft.Lock) regraft.RevisionInfo {
	return regraft.RevisionInfo{Repository: "edge", Package: name, Workspace: fmt.Sprint("w", number), Number: number, Lifecycle: regraft.Published, Lock: lock}
}

func draft(name, workspace string, lock regraft.Lock) regraft.RevisionInfo {
	return regraft.RevisionInfo{Repository: "edge", Package: name, Workspace: workspace, Lifecycle: regraft.Draft, Lock: lock}
}

func with(revision regraft.RevisionInfo, change func(*regraft.RevisionInfo)) regraft.RevisionInfo {
	change(&revision)
	return revision
}

func toV5(current regraft.Lock) (regraft.Lock, error) {
	switch current.Directory {
	case "db":
		return regraft.Lock{}, fmt.Errorf("v5 %w", regraft.ErrNotFound)
	case "offline":
		return regraft.Lock{}, regraft.ErrUnreachable
	}
	return web("v5"), nil
}

func TestEligibility(t *testing.T) {
	in := func(lifecycle regraft.Lifecycle) func(*regraft.RevisionInfo) {
		return func(r *regraft.RevisionInfo) { r.Lifecycle = lifecycle }
	}
	begunFrom := func(parent int, workspace string, lifecycle regraft.Lifecycle) regraft.RevisionInfo {
		return with(draft("p", workspace, web("v3")), func(r *regraft.RevisionInfo) { r.Parent, r.Lifecycle = parent, lifecycle })
	}
	other := func(dir string) regraft.Lock {
		return regraft.Lock{Ref: regraft.Ref{Repo: "r", Directory: dir}, Commit: "c"}
	}
	respelled := regraft.Lock{Ref: regraft.Ref{Repo: "git@example.com:blueprints", Directory: "/web", Version: "v5"}, Commit: web("v5").Commit}
	v3, v5 := web("v3"), web("v5")
	first, second := published("p", 9, v3), published("p", 10, v3)
	for name, test := range map[string]struct {
		revisions revisions
		want      string
	}{
		"the highest number counts":     {revisions{published("p", 9, v5), second}, "needs-draft w10"},
		"a directory has no lifecycle":  {revisions{{Package: "p", Workspace: "w", Lock: v3}}, "needs-draft w"},
		"Porch's placeholder":           {revisions{published("p", -1, v5), draft("p", "d", v3)}, "reuses-draft d"},
		"a newer draft":                 {revisions{second, draft("p", "d", v3)}, "reuses-draft d"},
		"an older draft":                {revisions{first, second, begunFrom(9, "d", regraft.Draft)}, "needs-draft w10"},
		"an older proposed one":         {revisions{second, begunFrom(9, "d", regraft.Proposed), begunFrom(10, "e", regraft.Draft)}, "reuses-draft e"},
		"a draft whose parent is gone":  {revisions{begunFrom(9, "d", regraft.Draft)}, "reuses-draft d"},
		"two drafts":                    {revisions{second, draft("p", "d", v3), draft("p", "e", v5)}, "several-drafts w10"},
		"a proposed one":                {revisions{second, with(draft("p", "d", v5), in(regraft.Proposed))}, "proposed d"},
		"a proposed one beside a draft": {revisions{second, draft("p", "e", v3), with(draft("p", "d", v3), in(regraft.Proposed))}, "proposed w10"},
		"on target":                     {revisions{first, published("p", 10, respelled)}, "on-target w10"},
		"on target in its draft":        {revisions{second, draft("p", "d", v5)}, "on-target d"},
		"on target in all its drafts":   {revisions{published("p", 1, v5), draft("p", "d", v5), draft("p", "e", v5)}, "on-target w1"},
		"the tag has moved":             {revisions{published("p", 1, regraft.Lock{Ref: v5.Ref, Commit: "earlier"})}, "needs-draft w1"},
		"another tag of that commit":    {revisions{published("p", 1, regraft.Lock{Ref: v3.Ref, Commit: v5.Commit})}, "needs-draft w1"},
		"target missing":                {revisions{published("p", 1, other("db"))}, "target-missing w1"},
		"upstream unreachable":          {revisions{published("p", 1, other("offline"))}, "target-unknown w1"},
		"no upstream":                   {revisions{published("p", 1, regraft.Lock{})}, "no-upstream w1"},
		"proposed for deletion":         {revisions{first, with(second, in(regraft.DeletionProposed))}, "deletion-proposed w10"},
		"an old one is being deleted":   {revisions{with(first, in(regraft.DeletionProposed)), second}, "needs-draft w10"},
		"managed":                       {revisions{with(first, func(r *regraft.RevisionInfo) { r.Owner = "PackageVariant/p" }), second}, "managed w10"},
	} {
		for range 2 {
			verdicts := selector.Eligibility(test.revisions, selector.ByLabels(labels.Everything()), toV5)
			if len(verdicts) != 1 || fmt.Sprint(verdicts[0].Reason, " ", verdicts[0].Latest.Workspace) != test.want {
				t.Errorf("%s: got %+v, want %s", name, verdicts, test.want)
			} else if verdicts[0].Eligible() && verdicts[0].Target != v5 {
				t.Errorf("%s: the target is %v", name, verdicts[0].Target)
			}
			slices.Reverse(test.revisions)
		}
	}
}

func TestTargets(t *testing.T) {
	labelled := func(set labels.Set) func(*regraft.RevisionInfo) {
		return func(r *regraft.RevisionInfo) { r.Labels = set }
	}
	byLabels := func(text string) selector.Targets {
		parsed, err := labels.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		return selector.ByLabels(parsed)
	}
	fleet := revisions{
		with(published("a/app", 1, web("v3")), labelled(labels.Set{"env": "test"})),
		with(published("b/app", 1, web("v3")), labelled(labels.Set{"env": "prod", "pinned": "yes"})),
		with(published("a/app", 2, web("v3")), labelled(labels.Set{"env": "prod"})),
		draft("b/app", "d", web("v3")),
		with(published("a/app", 1, regraft.Lock{}), func(r *regraft.RevisionInfo) { r.Repository = "core" }),
	}
	for want, targets := range map[string]selector.Targets{
		"":                        {},
		"edge/a/app:needs-draft":  byLabels("env in (prod, test), !pinned"),
		"edge/b/app:reuses-draft": byLabels("pinned"),
		"core/a/app:no-upstream":  byLabels("env != prod"),
		"edge/a/app:needs-draft edge/b/app:reuses-draft": selector.ByParent(regraft.Ref{Repo: "ssh://git@example.com/blueprints", Directory: "/web/"}),
		"edge/a/app:needs-draft core/a/app:no-upstream":  selector.ByName(selector.Name{Package: "/a/app"}, selector.Name{Package: "a/app", Number: 1}),
		"edge/a/app:not-latest":                          selector.ByName(selector.Name{Repository: "edge", Package: "a/app", Workspace: "w1"}),
		"edge/b/app:reuses-draft app:missing b/app@v2:missing": selector.ByName(
			selector.Name{Package: "app"}, selector.Name{Package: "b/app", Number: 1}, selector.Name{Package: "b/app", Number: 2}),
	} {
		var got []string
		for _, verdict := range selector.Eligibility(fleet, targets, toV5) {
			got = append(got, fmt.Sprint(verdict.Name, ":", verdict.Reason))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func fleetOf(size int) revisions {
	fleet, locks := make(revisions, size), []regraft.Lock{web("v1"), web("v2"), web("v3"), web("v5"), web("v5")}
	for i := range fleet {
		fleet[i] = published(fmt.Sprint("site-", i/4), i%4+1, locks[i%5])
		fleet[i].Labels = map[string]string{"env": "prod"}
	}
	return fleet
}

func TestResolveIsCalledOnceForEachLock(t *testing.T) {
	calls := 0
	verdicts := selector.Eligibility(fleetOf(400), selector.ByParent(web("").Ref), func(current regraft.Lock) (regraft.Lock, error) {
		calls++
		return toV5(current)
	})
	if len(verdicts) != 100 || calls != 4 {
		t.Errorf("%d calls for %d verdicts, want 4 for 100", calls, len(verdicts))
	}
}

func BenchmarkSelectionAndEligibility(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			fleet, releases := fleetOf(size), make([]selector.Release, size)
			for i := range releases {
				releases[i].Version = fmt.Sprintf("web/v%d.%d.%d", i%7, i/7%100, i/700)
			}
			query := selector.Query{Constraint: constraint(b, "^3.2 || ~5.1"), Directory: "web"}
			targets := selector.ByLabels(labels.SelectorFromSet(labels.Set{"env": "prod"}))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := selector.Select(releases, query); err != nil {
					b.Fatal(err)
				}
				if got := len(selector.Eligibility(fleet, targets, toV5)); got != size/4 {
					b.Fatalf("got %d verdicts", got)
				}
			}
		})
	}
}
