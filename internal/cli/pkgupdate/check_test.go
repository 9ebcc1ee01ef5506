package pkgupdate

import "testing"

func TestCheckNamesABrokenFile(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO//web@v1 shop", 0)
	const broken = "apiVersion: v1\nmetadata:\n\tname: a\n"
	u.writes("crds.yml", broken)
	u.runs("check --crd crds.yml shop", 1, "--crd crds.yml:3: invalid YAML")
	u.writes("shop/extra.yaml", broken)
	u.runs("check --on-finding fail shop", 1, "1 finding", "shop/extra.yaml:3: invalid YAML")
}
