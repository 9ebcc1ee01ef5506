package selector_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/regraft/regraft/selector"
)

func constraint(tb testing.TB, text string) selector.Constraint {
	tb.Helper()
	parsed, err := selector.ParseConstraint(text)
	if err != nil {
		tb.Fatal(err)
	}
	return parsed
}

func TestConstraintBounds(t *testing.T) {
	for _, test := range []struct{ constraint, allows, refuses string }{
		{"~1.2.3", "1.2.3 1.2.9", "1.2.2 1.3.0-rc.1 1.3.0"},
		{"~1.2", "1.2.0 1.2.9", "1.1.9 1.3.0"},
		{"~1", "1.0.0 1.9.0", "0.9.0 2.0.0"},
		{"~1.2.3-rc.2", "1.2.3-rc.2 1.2.4", "1.2.3-rc.1 1.3.0"},
		{"^1.2", "1.2.0 1.99.0+a", "1.1.9 2.0.0-0 2.0.0"},
		{"^0.2", "0.2.0 0.2.9", "0.3.0"},
		{"^0.0.3", "0.0.3 0.0.3+1", "0.0.4"},
		{"^0.0", "0.0.0 0.0.9", "0.1.0"},
		{"^0.x", "0.0.0 0.9.0", "1.0.0"},
		{"^*", "0.0.0-0 9.0.0", ""},
		{"1.2.x", "1.2.0 1.3.0-rc.1", "1.2.0-rc.1 1.3.0"},
		{"1.X", "1.0.0 1.9.9", "2.0.0"},
		{"!=1.2", "1.1.9 1.3.0", "1.2.0 1.2.9"},
		{"! 2.0.0", "1.0.0 2.0.0+1", "2.0.0"},
		{">1.2", "1.3.0", "1.2.9"},
		{"<=1", "1.9.9", "2.0.0"},
		{"<1.2", "1.1.9", "1.2.0"},
		{">*", "", "0.0.0 9.0.0"},
		{"<*", "", "0.0.0 9.0.0"},
		{"1.2 - 1.4", "1.2.0 1.4.9", "1.1.9 1.5.0"},
		{"v1.0.0 - v1.3.0 !1.2.0 || 3.x", "1.0.0 1.3.0 3.1.0", "1.2.0 1.3.0+1 2.0.0"},
		{">=1.0.0<2.0.0", "1.5.0", "2.0.0"},
		{" >=v3,\t<v6\n", "v3 v5", "v2 v6"},
		{"v3", "v3", "v2 v4"},
		{"1.18446744073709551615", "1.18446744073709551615.3", "2.0.0"},
		{"^18446744073709551615", "18446744073709551615.3.0", "1.0.0"},
	} {
		for want, versions := range map[bool]string{true: test.allows, false: test.refuses} {
			for text := range strings.FieldsSeq(versions) {
				if got := constraint(t, test.constraint).Allows(version(t, text)); got != want {
					t.Errorf("%q allows %s: got %t", test.constraint, text, got)
				}
			}
		}
	}
}

var malformed = map[string]int{
	"latest": 1, ">=": 3, "1.0.0 ||": 9, "|| 1.0.0": 1, "1.0.0 || || 2.0.0": 10, "1.0.0 | 2.0.0": 7, "=>1.0.0": 1, "~>1.2": 1,
	">=1.0.0,": 9, ">=1.0.0,,<2": 9, "1.x.3": 1, "1.2.3.4": 1, "1.2.3.x": 1, ">= 1.02.0": 4, "1.2-rc.1": 1, "1.0.0 -": 8,
	">1.0.0 - 2.0.0": 1, "1.0.0 - >2.0.0": 9, "1 - 2 - 3": 7, "(1.0.0)": 1, "  1.0.0 and 2.0.0": 9, "1.0.0 && 2.0.0": 7, "≥1.0.0": 1,
	"1.": 1, "v": 1,
}

func TestMalformedConstraintsGiveTheirPosition(t *testing.T) {
	for text, column := range malformed {
		_, err := selector.ParseConstraint(text)
		if fault, ok := errors.AsType[*selector.ConstraintError](err); !ok || fault.Column != column {
			t.Errorf("%q: got %v, want an error at column %d", text, err, column)
		}
	}
}

func FuzzParseConstraint(f *testing.F) {
	for _, row := range readRows(f) {
		f.Add(row.Constraints, "1.2.0")
	}
	for text := range malformed {
		f.Add(text, "v3")
	}
	f.Fuzz(func(t *testing.T, text, tag string) {
		parsed, err := selector.ParseConstraint(text)
		if err != nil {
			fault, ok := errors.AsType[*selector.ConstraintError](err)
			if !ok || fault.Column < 1 || fault.Column > utf8.RuneCountInString(text)+1 {
				t.Fatalf("no position in %q: %v", text, err)
			}
			return
		}
		v, err := selector.ParseVersion(tag)
		if err != nil || parsed.IsZero() {
			return
		}
		if constraint(t, parsed.String()).Allows(v) != parsed.Allows(v) {
			t.Errorf("%q changes its meaning when printed", text)
		}
		if !constraint(t, text+" || "+tag).Allows(v) {
			t.Errorf("%q || %s does not allow that version", text, tag)
		}
		if constraint(t, "!"+tag).Allows(v) || constraint(t, "<"+tag+" || >"+tag).Allows(v) {
			t.Errorf("%s differs from itself", tag)
		}
	})
}
