package pkgupdate

import (
	"os"
	"strings"
	"testing"
)

func TestRenderPreviewsAndCopies(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO//web@v1 shop", 0)
	u.writes("shop/Kptfile", u.reads("shop/Kptfile")+"pipeline:\n  mutators:\n  - image: set-labels:v0.2\n    configMap: {tier: front}\n")
	unrendered := u.reads("shop/settings.yaml")

	u.runs("render --dry-run shop", 0, "would be rendered", "+    tier: front", "by set-labels")
	u.runs("render --dry-run --output out shop", 0, "would be rendered into out", "+    tier: front")
	u.runs("render --output out shop", 0, "rendered into out")
	u.runs("render --output out shop", 1, "not empty")
	if u.reads("shop/settings.yaml") != unrendered || !strings.Contains(u.reads("out/settings.yaml"), "tier: front") {
		t.Errorf("the package has\n%s\nand the output has\n%s", u.reads("shop/settings.yaml"), u.reads("out/settings.yaml"))
	}

	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	must(0, os.RemoveAll(u.repo.Dir))
	u.runs("render shop", 0, "its base cannot be fetched", "by set-labels")
}
