package pkgupdate

import (
	"testing"
)

// withSubpackage gets shop at v1. Its subpackage db has an upstream of its own, and docs has none.
func withSubpackage(t *testing.T) user {
	u := newUser(t)
	u.runs("get REPO/web@v1 shop", 0)
	u.runs("get REPO/web@v1 shop/db", 0)
	u.writes("shop/docs/Kptfile", kptfile)
	return u
}

func TestAParentAndItsSubpackagesInOneCommand(t *testing.T) {
	u := withSubpackage(t)
	u.repo.Release("web", "v3", release("web:3", "256Mi"))
	u.edits("shop/db/Kptfile", "ref: v1", "ref: v2")
	const operands = "shop/db@v3 shop/docs ./shop@v2 shop-old/../shop"
	u.writes("shop-old/notes.txt", "")
	u.changesNothing(func() { u.runs("update --dry-run "+operands, 0, "shop/db: would be updated from v2 to v3") })
	u.runs("update "+operands, 0, "shop/db: updated from v2 to v3", "follows its parent")
	u.reads("shop/settings.yaml", "web:2")
	u.reads("shop/db/settings.yaml", "web:3")
	u.runs("update shop shop/docs@v2", 1, "shop/docs", "names no upstream")
}

func TestAParentHasItsSubpackagesConflicts(t *testing.T) {
	u := withSubpackage(t)
	u.edits("shop/db/settings.yaml", "128Mi", "512Mi")
	u.runs("update shop/db@v2", 0, "1 conflict")
	u.runs("update --detailed-exit-code shop", 3, "shop/db/settings.yaml")
	u.runs("update --detailed-exit-code shop@v2", 3, "shop/db/settings.yaml")
	u.follows(u.runs("conflicts shop", 0, "1 open conflict", "shop/db/settings.yaml"), "0 open conflicts left")
	u.reads("shop/db/settings.yaml", "256Mi")
	u.reads("shop/db/Kptfile", "!regraft/")
}

func TestASubpackageHasItsParentsConflictsInIt(t *testing.T) {
	u := withSubpackage(t)
	u.edits("shop/settings.yaml", "128Mi", "512Mi")
	u.edits("shop/db/settings.yaml", "name: settings\n", "name: db\n")
	u.runs("update shop@v2", 0, "1 conflict")
	u.runs("conflicts shop/db", 0, "0 open conflicts")

	u.repo.Release("store", "v1", map[string]string{"Kptfile": kptfile, "size.txt": "small\n"})
	u.repo.Release("store", "v2", map[string]string{"Kptfile": kptfile, "size.txt": "medium\n"})
	u.runs("get REPO/store@v1 shop/store", 0)
	u.edits("shop/store/size.txt", "small", "huge")
	u.edits("shop/store/Kptfile", "ref: v1", "ref: v2")
	u.runs("update shop", 0, "1 conflict")
	u.runs("update --detailed-exit-code shop/store", 3, "shop/store/size.txt", "!settings.yaml")
	listed := u.runs("conflicts shop/store", 0, "1 open conflict", "shop/store/size.txt", "resolve shop/store ")
	u.follows(listed, "shop: settled", "!/shop: settled")
	u.reads("shop/store/size.txt", "medium")
	u.runs("update --detailed-exit-code shop/store", 0)
}
