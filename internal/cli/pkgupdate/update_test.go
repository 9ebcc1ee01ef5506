package pkgupdate

import "testing"

func TestOnConflictSaysThatEarlierConflictsStayOpen(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 shop", 0)
	u.edits("shop/settings.yaml", "128Mi", "512Mi")
	u.runs("update shop@v2", 0, "1 conflict", "!--on-conflict")
	for _, flags := range []string{"--on-conflict upstream", "--on-conflict fail", "--on-conflict local --json"} {
		u.runs("update "+flags+" shop@v2", 0, "leaves 1 earlier conflict open", "pkgupdate resolve shop ID")
	}
	u.reads("shop/settings.yaml", "512Mi")
}
