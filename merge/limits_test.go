package merge_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

func TestLimits(t *testing.T) {
	var aliases, blocks strings.Builder
	aliases.WriteString("l0: &l0 [x, x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&aliases, "l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 10))
	}
	for i := range 600 {
		blocks.WriteString(strings.Repeat(" ", i) + "k:\n")
	}
	squared := func(n int) string {
		return fmt.Sprintf("s: &s %s\nl: &l [%s]\nb: [%s]\n", strings.Repeat("x", 10_000), strings.Repeat("*s,", n), strings.Repeat("*l,", n))
	}
	for name, content := range map[string]string{
		"aliases of a long string":  squared(300),
		"aliases of many documents": strings.Repeat("---\n"+squared(30), 3),
		"aliases":                   aliases.String(),
		"block depth":               blocks.String(),
		"flow depth":                "k: " + strings.Repeat("[", 1_000_000) + strings.Repeat("]", 1_000_000) + "\n",
		"dash depth":                "k:\n" + strings.Repeat("- ", 1_000_000) + "x\n",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := merge.Packages(files("v.yaml", "a: 1\n"), files("v.yaml", "a: 2\n"), files("v.yaml", "a: 1\n"+content))
			if fault, ok := errors.AsType[*regraft.FileError](err); !ok || fault.Path != "v.yaml" || !errors.Is(err, regraft.ErrTooLarge) {
				t.Errorf("got %.200v, want ErrTooLarge for v.yaml", err)
			}
		})
	}
}

func TestVeryLongLine(t *testing.T) {
	long := "blob: " + strings.Repeat("abc ", 1<<20) + "z\n"
	version := func(a, b int) *regraft.Package { return files("v.yaml", fmt.Sprintf("a: %d\n%sb: %d\n", a, long, b)) }
	if res := must(merge.Packages(version(1, 1), version(2, 1), version(1, 2))); !res.Package.Equal(version(2, 2)) {
		t.Error("the merged file differs")
	}
}
