package pkgupdate

import "testing"

func TestFollowingARange(t *testing.T) {
	u := newUser(t)
	u.repo.Release("web", "v3", release("web:3", "256Mi"))
	u.repo.Tag("chart-4.1.0", u.repo.Release("db", "v9", release("db:9", "1Gi")).Commit)
	u.runs("get REPO/web@v1 shop", 0)
	u.changesNothing(func() {
		u.runs("update --dry-run --follow <3 shop", 0, "regraft/follow")
		u.runs("update --follow three shop", 1, "the range to follow")
	})
	u.runs("update --follow <2 shop", 0, "stays on")
	u.runs("versions shop", 0, "beyond <2: v2 v3", "other series: chart-4.1.0", "!v9", "!up to date")
	u.runs("update --follow <3 shop", 0, "from v1 to v2")
	u.runs("update --detailed-exit-code shop", 0, "up to date")
	u.runs("versions --json shop", 0, `"follow": "<3"`, `"allowed": []`)
	u.runs("update --follow= shop", 0)
	u.reads("shop/Kptfile", "!regraft/follow")
}

func TestWhatCannotBeComparedIsNeverUpToDate(t *testing.T) {
	u := newUser(t)
	u.repo.Commit("fork", "web", release("web:fork", "128Mi"))
	u.runs("get REPO/web@fork shop", 0)
	u.changesNothing(func() {
		u.runs("versions shop", 0, "cannot tell", "!up to date")
		u.runs("update --detailed-exit-code shop@latest", 0, "cannot tell", "!up to date")
		u.runs("update --json shop@latest", 0, `"cannotTell"`)
		u.repo.DeleteRef("refs/tags/web/v1")
		u.repo.DeleteRef("refs/tags/web/v2")
		u.runs("versions --json shop", 0, `"cannotTell": "the upstream has no tags"`)
		u.runs("update shop@latest", 1, "cannot tell", "no tags")
	})
}

func TestAdoptReportsBeforeItWrites(t *testing.T) {
	u := newUser(t)
	u.writes("copy/settings.yaml", release("web:2", "1Gi")["settings.yaml"])
	u.writes("other/mail.yaml", "apiVersion: v1\nkind: Service\nmetadata:\n  name: mail\n")
	u.changesNothing(func() {
		u.runs("adopt --dry-run copy REPO/web", 0, "would adopt", "web/v2", "1 local edit", "% alike")
		u.runs("adopt --dry-run --json copy REPO/web", 0, `"similarity": 0.9`, `"version": "web/v2"`, `"path": "data.memory"`)
		u.runs("adopt --json other REPO/web", 1, `"error"`, "no resource in common")
	})
}
