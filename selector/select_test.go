package selector_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

func gate(tb testing.TB, text string) map[selector.Platform]selector.Constraint {
	return map[selector.Platform]selector.Constraint{selector.Kubernetes: constraint(tb, text)}
}

func cluster(tb testing.TB, text string) map[selector.Platform]selector.Version {
	return map[selector.Platform]selector.Version{selector.Kubernetes: version(tb, text)}
}

func reasons(explanations []selector.Explanation) string {
	var words []string
	for _, explanation := range explanations {
		words = append(words, explanation.Version+":"+string(explanation.Reason))
	}
	return strings.Join(words, " ")
}

func TestSelectionExplainsEveryRelease(t *testing.T) {
	releases := append(selector.Releases("main", "db/v1.9.0", "v7", "web/v1.0.0", "web/v1.6.0-rc.1", "web/v2.0.0"),
		selector.Release{Version: "web/v1.2.0", Requires: gate(t, ">=1.30.0 <=1.30.2"), UpgradeFrom: constraint(t, "1.0.x")},
		selector.Release{Version: "web/v1.3.0", Withdrawn: true},
		selector.Release{Version: "web/v1.4.0", Requires: gate(t, ">=1.31.0")},
		selector.Release{Version: "web/v1.5.0", UpgradeFrom: constraint(t, ">=1.2.0")},
	)
	query := selector.Query{Constraint: constraint(t, "^1"), Directory: "/web", Installed: version(t, "1.0.0")}
	const want = "main:not-a-version db/v1.9.0:not-a-version v7:not-a-version web/v1.0.0:superseded web/v1.6.0-rc.1:prerelease " +
		"web/v2.0.0:constraint web/v1.3.0:withdrawn web/v1.4.0:platform-gate web/v1.5.0:no-path"
	for _, running := range []string{"v1.30.0-gke.100", "v1.30.2+k3s1"} {
		query.Platforms = cluster(t, running)
		selection, err := selector.Select(releases, query)
		if got := reasons(selection.PassedOver); err != nil || selection.Version.String() != "web/v1.2.0" || got != want {
			t.Errorf("on %s: got %s, %v, passing over\n%s", running, selection.Version, err, got)
		}
	}

	query.Platforms, query.Installed = nil, selector.Version{}
	if selection, _ := selector.Select(releases, query); selection.Version.String() != "web/v1.5.0" {
		t.Errorf("a new install on an unknown cluster got %s", selection.Version)
	}
}

func TestNoMatchNamesTheNearestMisses(t *testing.T) {
	releases := selector.Releases("1.0.0", "3.0.0", "2.1.0-rc.1", "1.1.0", "junk")
	_, err := selector.Select(releases, selector.Query{Constraint: constraint(t, "2.x")})
	const want = "version not found: 2.1.0-rc.1 is a prerelease; 3.0.0 is outside 2.x; 1.1.0 is outside 2.x; 2 more passed over"
	if !errors.Is(err, regraft.ErrNotFound) || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestUpdates(t *testing.T) {
	for _, test := range []struct{ installed, tags, want string }{
		{"v3", "v10 v2 v3 v4 main", "[v4 v10]"},
		{"v3", "v4 v0.1.0", "[v4]"},
		{"1.0.0", "v4 1.0.0 1.1.0 v1.1.0 1.0.0+1 2.0.0-rc.1", "[1.0.0+1 v1.1.0]"},
		{"", "v2 v1", "[v1 v2]"},
		{"v2", "v2 v1", "[]"},
	} {
		got := selector.Updates(selector.Releases(strings.Fields(test.tags)...), selector.Query{Installed: version(t, test.installed)})
		if fmt.Sprint(got) != test.want {
			t.Errorf("%q among %s: got %v, want %s", test.installed, test.tags, got, test.want)
		}
	}
}

func TestReconcile(t *testing.T) {
	releases := append(selector.Releases("1.0.0", "1.0.1", "1.1.0", "5.0.0-rc.1"),
		selector.Release{Version: "1.2.0", Withdrawn: true},
		selector.Release{Version: "2.0.0", Requires: gate(t, ">=1.31.0")},
		selector.Release{Version: "3.0.0", UpgradeFrom: constraint(t, ">=1.1.0")},
	)
	hold, downgrade := selector.InstallPolicy{Hold: true}, selector.InstallPolicy{AllowDowngrade: true}
	for _, test := range []struct {
		name, installed, constraint string
		policy                      selector.InstallPolicy
		want                        string
	}{
		{name: "a gate filters a new install", constraint: "<3", want: "install 1.1.0 newest"},
		{name: "a range takes patches", installed: "1.0.0", constraint: "1.0.x", want: "upgrade 1.0.1 newest"},
		{name: "nothing newer", installed: "v1.1.0", constraint: "^1", want: "up-to-date v1.1.0 newest"},
		{name: "first step of a path", installed: "1.0.0", want: "upgrade 1.1.0 newest"},
		{name: "second step of a path", installed: "1.1.0", want: "upgrade 3.0.0 newest"},
		{name: "a hold begins with the newest", constraint: "1.0.x", policy: hold, want: "install 1.0.1 newest"},
		{name: "a hold stays", installed: "1.0.0", constraint: "^1", policy: hold, want: "up-to-date 1.0.0 held"},
		{name: "a hold yields to the constraint", installed: "1.0.0", constraint: "1.1.x", policy: hold, want: "upgrade 1.1.0 newest"},
		{name: "a hold tells of a withdrawal", installed: "1.2.0", policy: hold, want: "blocked 1.2.0 withdrawn"},
		{name: "no downgrade", installed: "1.1.0", constraint: "1.0.x", want: "blocked 1.1.0 downgrade"},
		{name: "no downgrade to an older build", installed: "1.1.0+1", constraint: "1.1.0", want: "blocked 1.1.0+1 downgrade"},
		{name: "no downgrade from a withdrawn one", installed: "1.2.0", constraint: "^1", want: "blocked 1.2.0 downgrade"},
		{name: "an allowed downgrade", installed: "1.1.0", constraint: "1.0.x", policy: downgrade, want: "upgrade 1.0.1 downgrade"},
		{name: "a missing version waits", installed: "1.5.0", constraint: "^1", want: "waiting 1.5.0 missing"},
		{name: "a missing version never goes down", installed: "1.5.0", constraint: "^1", policy: downgrade, want: "waiting 1.5.0 missing"},
		{name: "a missing version may go up", installed: "1.0.5", constraint: "^1", want: "upgrade 1.1.0 newest"},
		{name: "a new constraint ends the wait", installed: "1.5.0", constraint: "3.x", want: "upgrade 3.0.0 newest"},
		{name: "not published yet", installed: "1.0.0", constraint: "4.x", want: "waiting 1.0.0 missing"},
		{name: "only a prerelease so far", constraint: ">4", want: "waiting  missing"},
		{name: "only a gated one", installed: "1.1.0", constraint: "2.x", want: "blocked 1.1.0 platform-gate"},
		{name: "only a withdrawn one", constraint: "1.2.0", want: "blocked  withdrawn"},
		{name: "only one out of reach", installed: "1.0.0", constraint: "3.x", want: "blocked 1.0.0 no-path"},
	} {
		t.Run(test.name, func(t *testing.T) {
			query := selector.Query{Constraint: constraint(t, test.constraint), Installed: version(t, test.installed), Platforms: cluster(t, "1.30.0")}
			decision := selector.Reconcile(releases, query, test.policy)
			if got := fmt.Sprint(decision.Action, " ", decision.Version, " ", decision.Reason); got != test.want {
				t.Errorf("got %q (%s), want %q", got, decision.Detail, test.want)
			}
			if gone := selector.Reconcile(nil, query, test.policy); gone.Action != selector.Waiting || gone.Version != query.Installed {
				t.Errorf("with the package gone: %+v", gone)
			}
		})
	}
}

func TestPrune(t *testing.T) {
	blueprint := regraft.Ref{Repo: "https://example.com/blueprints.git", Directory: "web"}
	at := func(repo, tag, commit string) regraft.Lock {
		return regraft.Lock{Ref: regraft.Ref{Repo: repo, Directory: "/web", Version: tag}, Commit: commit}
	}
	releases := append(selector.Releases("stable", "0.8.0", "0.9.0", "1.0.0", "1.0.1", "1.1.0", "1.1.1", "1.1.2", "2.0.0-rc.1", "2.0.0", "3.0.0-rc.1"),
		selector.Release{Version: "2.1.0", Withdrawn: true})
	for name, test := range map[string]struct {
		releases []selector.Release
		keep     selector.KeepPolicy
		kept     string
	}{
		"zero policy": {releases, selector.KeepPolicy{}, "stable:not-a-version 2.0.0:newest 3.0.0-rc.1:prerelease"},
		"newest and per series": {
			releases[3:10], selector.KeepPolicy{Newest: 3, NewestPerMinor: 1}, "1.0.1:newest 1.1.1:newest 1.1.2:newest 2.0.0:newest",
		},
		"in use": {
			releases,
			selector.KeepPolicy{Installed: []selector.Version{version(t, "v1.0.0"), version(t, "2.1.0")}, Package: blueprint, Revisions: []regraft.RevisionInfo{
				{Lock: at("git@example.com:blueprints", "web/v1.1.0", "a")},
				{Lock: at("https://example.com/other.git", "web/v1.1.1", "b")},
				{Lock: at(blueprint.Repo, "c0ffee", "c0ffee")},
				{Self: at(blueprint.Repo, "web/0.9.0", "c0ffee")},
			}},
			"stable:not-a-version 0.9.0:base 1.0.0:installed 1.1.0:base 2.0.0:newest 3.0.0-rc.1:prerelease 2.1.0:installed",
		},
		"on a declared path": {
			append(selector.Releases("1.0.0", "1.5.0", "1.5.1"), selector.Release{Version: "2.0.0", UpgradeFrom: constraint(t, ">=1.5")}),
			selector.KeepPolicy{Installed: []selector.Version{version(t, "1.0.0")}},
			"1.0.0:installed 1.5.1:on-path 2.0.0:newest",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pruning := selector.Prune(test.releases, test.keep)
			if diff := cmp.Diff(test.kept, reasons(pruning.Keep)); diff != "" || len(pruning.Keep)+len(pruning.Drop) != len(test.releases) {
				t.Errorf("drops %v; kept (-want +got):\n%s", pruning.Drop, diff)
			}
		})
	}
}
