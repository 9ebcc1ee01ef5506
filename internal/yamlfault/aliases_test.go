package yamlfault_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlfault"
)

// squared has n aliases of a list that has n aliases of a value.
func squared(value string, n int) string {
	return fmt.Sprintf("s: &s %s\na: &a [%s]\nb: [%s]\n", value, strings.Repeat("*s,", n), strings.Repeat("*a,", n))
}

func TestAliasLimits(t *testing.T) {
	long, levels := strings.Repeat("x", 10_000), "l0: &l0 [x, x]\n"
	for i := 1; i < 100; i++ {
		levels += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i, i-1)
	}
	for name, test := range map[string]struct {
		text      string
		isRefused bool
	}{
		"many short values":          {squared("x", 300), false},
		"a few long values":          {squared(long, 30), false},
		"too many short values":      {squared("x", 400), true},
		"too many long values":       {squared(long, 50), true},
		"a long key":                 {squared("{? "+long+" : 1}", 50), true},
		"a long comment":             {squared("\n  k: v # "+long, 50), true},
		"a long tag":                 {squared("!"+long+" v", 50), true},
		"aliases as keys":            {"s: &s " + long + "\nl:\n" + strings.Repeat("- *s : 1\n", 2000), true},
		"each document is within":    {strings.Repeat("---\n"+squared(long, 30), 3), true},
		"more than an int64 can sum": {levels, true},
	} {
		t.Run(name, func(t *testing.T) {
			if err := yamlfault.CheckAliases(test.text); errors.Is(err, regraft.ErrTooLarge) != test.isRefused {
				t.Errorf("got %v, want a refusal: %t", err, test.isRefused)
			}
		})
	}
}

func TestEndlessAlias(t *testing.T) {
	if err := yamlfault.CheckAliases("a: &a [*a]\n"); err == nil || !strings.Contains(err.Error(), "refers to what holds it") {
		t.Errorf("got %v", err)
	}
}
