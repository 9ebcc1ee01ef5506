package selector_test

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

// version returns the zero Version for "".
func version(tb testing.TB, text string) (v selector.Version) {
	tb.Helper()
	if err := v.UnmarshalText([]byte(text)); err != nil {
		tb.Fatal(err)
	}
	return v
}

func TestVersionOrder(t *testing.T) {
	ascending := [][]string{
		{""},
		{"0.0.0-0"},
		{"1.0.0-alpha"},
		{"1.0.0-alpha.2"},
		{"1.0.0-alpha.10"},
		{"1.0.0-alpha.10+1"},
		{"1.0.0", "v1.0.0", "v1", "web/v1"},
		{"1.0.0+0"},
		{"1.0.0+7", "1.0.0+007"},
		{"1.0.0+10"},
		{"1.0.0+100000000000000000000000"},
		{"1.0.0+-1"},
		{"1.0.0+corp"},
		{"1.0.0+corp.9"},
		{"1.0.0+corp.10"},
		{"v2"},
		{"v10"},
	}
	for i, equals := range ascending {
		for j, others := range ascending {
			for _, a := range equals {
				for _, b := range others {
					if got := version(t, a).Compare(version(t, b)); got != cmp.Compare(i, j) {
						t.Errorf("%q against %q: got %d, want %d", a, b, got, cmp.Compare(i, j))
					}
				}
			}
		}
	}
}

func TestWhatIsNoVersion(t *testing.T) {
	for _, text := range []string{
		"", "v", "3", "1234567", "2024-01-05", "v01", "v1.2", "V1.2.3", "vv1.2.3", "1..3", "1.2.3-", "1.2.3+", " 1.2.3",
		"v3-rc.1", "v١", "web/v3", "/v3", "99999999999999999999.0.0",
	} {
		if got, err := selector.ParseVersion(text); err == nil {
			t.Errorf("%q was read as the version %s", text, got)
		}
	}
}

func TestVersionOfKnowsThePackagesPrefix(t *testing.T) {
	for tag, want := range map[string]bool{
		"v3": true, "apps/web/v3": true, "apps/v1.2.0": true, "base/apps/web/v3": true,
		"apps/webshop/v3": false, "app/v3": false, "web/v3": false, "apps/web/db/v3": false, "drafts/apps/web/main": false,
		"drafts/apps/web/v3": false, "proposed/apps/web/v3": false, "main": false,
	} {
		if _, got := selector.VersionOf(regraft.Ref{Directory: "/apps/web/", Version: tag}); got != want {
			t.Errorf("%q: got %t, want %t", tag, got, want)
		}
	}
}

func TestVersionsAndConstraintsInJSON(t *testing.T) {
	const text = `{"Version":"web/v1.2.0+a","Constraint":"^1.2 || 3.x","None":""}`
	var value struct {
		Version    selector.Version
		Constraint selector.Constraint
		None       selector.Version
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(value); string(got) != text || !value.Constraint.Allows(value.Version) {
		t.Errorf("got %s, %v", got, err)
	}
	for _, bad := range []string{`{"Version":"main"}`, `{"Constraint":">"}`} {
		if json.Unmarshal([]byte(bad), &value) == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}
