package selector_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

func TestParseTag(t *testing.T) {
	for _, test := range []struct{ tag, prefix, equals string }{
		{"v1.2.3", "", "1.2.3"},
		{"V1.2.3", "", "1.2.3"},
		{"controller-v1.8.0", "controller-", "1.8.0"},
		{"controller-1.8.0", "controller-", "1.8.0"},
		{"helm-chart-4.1.0-beta.1", "helm-chart-", "4.1.0-beta.1"},
		{"@scope/app@1.2.3+b.7", "@scope/app@", "1.2.3+b.7"},
		{"apps/web/v3", "apps/web/", "v3"},
		{"zone-v2/0.4.1", "zone-v2/", "0.4.1"},
		{"zone-v2-v0.4.1", "zone-v2-", "0.4.1"},
		{"k8s-1.28-v1.2.3", "k8s-1.28-", "1.2.3"},
		{"v1.2.3-k8s-1.28.0", "", "1.2.3-k8s-1.28.0"},
		{"go1.21.0", "go", "1.21.0"},
		{"dev1.2.0", "dev", "1.2.0"},
		{"1.5", "", "1.5.0"},
		{"app_1.5-rc.1", "app_", "1.5.0-rc.1"},
		{"1.2.3.10", "", "1.2.3+10"},
		{"2026.01.05", "", "2026.1.5"},
		{"release-2026-01-05", "release-", "2026.1.5"},
		{"20260105.2", "", "2026.1.5+2"},
	} {
		got, ok := selector.ParseTag(test.tag)
		want, _ := selector.ParseVersion(test.equals)
		if !ok || got.Prefix() != test.prefix || got.Compare(want) != 0 || got.String() != test.tag {
			t.Errorf("%+v: got %q with the prefix %q, %t", test, got, got.Prefix(), ok)
		}
		var again selector.Version
		text, _ := json.Marshal(got)
		if err := json.Unmarshal(text, &again); err != nil || again.Compare(got) != 0 || again.Prefix() != got.Prefix() {
			t.Errorf("%s came back from JSON as %q, %v", test.tag, again, err)
		}
	}
	for _, tag := range []string{
		"", "nightly", "v", "1234567", "build-123", "sha-20261399", "v1.2.3/notes", "1.2.x", "1..2", "1.2.3-", "1.2.3.4.5",
		"dev3", "99999999999999999999.0.0",
	} {
		if version, ok := selector.ParseTag(tag); ok {
			t.Errorf("%q was read as a version with the prefix %q", tag, version.Prefix())
		}
	}
}

// Whatever the strict reading takes for a version, a series orders in the same way.
func FuzzParseTagAgreesWithParseVersion(f *testing.F) {
	for _, tag := range []string{"v1.2.3-rc.1+corp.2", "v10", "1.0.0-v2.0.0", "1.0.0+2026-01-05", "20260105.1.0", "v20260105"} {
		f.Add(tag)
	}
	f.Fuzz(func(t *testing.T, tag string) {
		loose, isLoose := selector.ParseTag(tag)
		strict, isStrict := selector.VersionOf(regraft.Ref{Directory: "web", Version: tag})
		if isStrict && (!isLoose || loose.Compare(strict) != 0 || loose.Prefix() != strict.Prefix() || loose.IsRevision() != strict.IsRevision()) {
			t.Errorf("%q is read in two ways", tag)
		}
	})
}

func ExampleSplitSeries() {
	tags := selector.Releases("controller-v1.8.0", "controller-v1.15.1", "helm-chart-4.1.0", "2025.11.20", "2026.01.05", "nightly")
	for _, series := range selector.SplitSeries(tags) {
		selection, _ := series.Select(selector.Query{})
		fmt.Printf("%q: %s\n", series.Prefix, selection.Version)
	}
	// Output:
	// "": 2026.01.05
	// "controller-": controller-v1.15.1
	// "helm-chart-": helm-chart-4.1.0
}
