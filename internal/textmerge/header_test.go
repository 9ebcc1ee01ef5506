package textmerge_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/textmerge"
)

func TestGitReadsEveryNameInAHeader(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows allows no such file names")
	}
	dir := t.TempDir()
	for _, name := range []string{"plain.yaml", "a b.txt", `say "hi"`, "tab\there", "new\nline", "esc\x1b", "sep\u2028", "größe"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("old\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		header, oldName, newName := textmerge.GitHeader(name)
		if strings.ContainsAny(strings.TrimSuffix(header, "\n"), "\n\x1b\u2028") {
			t.Errorf("the header %q is not one plain line", header)
		}
		gittest.Run(t, dir, strings.NewReader(header+textmerge.Unified(oldName, newName, "old\n", "new\n")), "apply")
		if content, _ := os.ReadFile(filepath.Join(dir, name)); string(content) != "new\n" {
			t.Errorf("git did not patch %q", name)
		}
	}
}
