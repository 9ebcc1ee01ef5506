package selector_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

func ExampleSelect() {
	constraint, err := selector.ParseConstraint("^1.2")
	if err != nil {
		log.Fatal(err)
	}
	releases := selector.Releases("v1.2.0", "v1.10.1", "v1.11.0-rc.1", "v2.0.0", "nightly")
	selection, err := selector.Select(releases, selector.Query{Constraint: constraint})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(selection.Version)
	for _, why := range selection.PassedOver {
		fmt.Println(why)
	}
	// Output:
	// v1.10.1
	// v1.2.0 is not the highest that would do
	// v1.11.0-rc.1 is a prerelease
	// v2.0.0 is outside ^1.2
	// nightly is not a version of this package
}

func ExampleParseConstraint() {
	_, err := selector.ParseConstraint(">=1.0.0 || || 2.x")
	fmt.Println(err)
	// Output: constraint ">=1.0.0 || || 2.x", column 12: a version is missing here, such as 1.2.3 or 1.x
}

// A new repository overlaps the old one, which is then removed. What both offer never goes away.
func ExampleCatalog() {
	var catalog selector.Catalog
	publish := func(repository, a, b string) {
		err := catalog.Put(repository, []selector.Entry{
			{Package: "a", Release: selector.Release{Version: a}},
			{Package: "b", Release: selector.Release{Version: b}},
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	installed := map[string]selector.Version{}
	reconcile := func(name string) {
		query := selector.Query{Installed: installed[name]}
		decision := selector.Reconcile(catalog.Releases(name), query, selector.InstallPolicy{})
		installed[name] = decision.Version
		fmt.Println(name, decision.Action, decision.Version)
	}

	publish("repo 1.0.0", "0.0.1", "0.0.1")
	reconcile("b")
	publish("repo 2.0.0", "0.0.1", "0.0.2")
	reconcile("b")
	catalog.Remove("repo 1.0.0")
	reconcile("a")
	// Output:
	// b install 0.0.1
	// b upgrade 0.0.2
	// a install 0.0.1
}

func ExamplePrune() {
	installed, _ := selector.ParseVersion("v2")
	releases := selector.Releases("v1", "v2", "v3", "v4", "v5")
	pruning := selector.Prune(releases, selector.KeepPolicy{Newest: 2, Installed: []selector.Version{installed}})
	fmt.Println(pruning.Drop)
	fmt.Println(pruning.Keep[0])
	// Output:
	// [v1 v3]
	// v2 is installed
}

func ExampleEligibility() {
	revisions := []regraft.RevisionInfo{
		{Package: "berlin", Number: 1, Lifecycle: regraft.Published, Lock: web("v3")},
		{Package: "lisbon", Number: 1, Lifecycle: regraft.Published, Lock: web("v3")},
		{Package: "lisbon", Workspace: "tuning", Lifecycle: regraft.Proposed, Lock: web("v3")},
		{Package: "oslo", Number: 2, Lifecycle: regraft.Published, Lock: web("v5")},
	}
	toV5 := func(regraft.Lock) (regraft.Lock, error) { return web("v5"), nil }
	for _, verdict := range selector.Eligibility(revisions, selector.ByLabels(labels.Everything()), toV5) {
		fmt.Println(verdict.Eligible(), verdict.Name, verdict.Detail)
	}
	// Output:
	// true berlin is updated in a new draft
	// false lisbon has the proposed revision tuning; approve or reject it first
	// false oslo is on web/v5 already
}

func ExampleBehind() {
	revisions := []regraft.RevisionInfo{
		{Package: "berlin", Number: 1, Lock: web("v1")},
		{Package: "berlin", Number: 2, Lock: web("v3")},
		{Package: "lisbon", Number: 1, Lock: web("v4")},
		{Package: "oslo", Number: 1, Lock: web("v5")},
		{Package: "unrelated", Number: 1},
	}
	releases := selector.Releases("v1", "v2", "v3", "v4", "v5")
	for _, downstream := range selector.Behind(revisions, web("").Ref, releases, selector.Query{}) {
		fmt.Println(downstream.Revision.Package, downstream.Current, downstream.Updates)
	}
	// Output:
	// berlin web/v3 [v4 v5]
	// lisbon web/v4 [v5]
}

// web returns the lock of a release of a blueprint.
func web(version string) regraft.Lock {
	ref := regraft.Ref{Repo: "https://example.com/blueprints.git", Directory: "web", Version: "web/" + version}
	return regraft.Lock{Ref: ref, Commit: "commit of " + version}
}
