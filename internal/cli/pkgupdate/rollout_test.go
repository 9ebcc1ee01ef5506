package pkgupdate

import (
	"os"
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
)

func (u user) put(name, text string) {
	u.Helper()
	if err := os.WriteFile(name, []byte(text), 0o755); err != nil {
		u.Fatal(err)
	}
}

func TestPromoteCommand(t *testing.T) {
	u := newUser(t)
	const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n"
	for dir, containers := range map[string]string{"dev": "  - {name: web, image: web:2}\n  - {name: debugger, image: gdb}\n", "prod": "  - {name: web, image: web:1}\n"} {
		u.runs("get REPO//web@v1 "+dir, 0)
		u.put(dir+"/pod.yaml", pod+containers)
	}
	u.runs("promote --dry-run dev prod", 0, "would take the images of dev", "+  - {name: web, image: web:2}", "only in dev", "name=debugger")
	u.runs("promote --json dev prod", 0, `"outcome": "updated"`, `"onlyInFrom"`, `!"onlyInTo"`)
	u.runs("promote dev prod", 0, "nothing to promote")
	u.runs("promote dev ./dev", 1, "name two packages")
	u.runs("promote --json missing prod", 1, `"outcome": "failed"`, "missing")
}

func TestGateCommand(t *testing.T) {
	testenv.Program(t, "sh")
	u := newUser(t)
	for _, dir := range []string{"canary-1", "canary-2", "prod"} {
		u.runs("get REPO//web@v1 fleet/"+dir, 0)
	}
	for _, args := range [][]string{{"init", "-qb", "main"}, {"add", "-A"}, {"commit", "-qm", "Add sites"}, {"clone", "-q", "--bare", ".", "../fleet.git"}} {
		gittest.Run(t, "fleet", nil, args...)
	}
	document := func(soak string) {
		u.put("up.yaml", "apiVersion: config.porch.kpt.dev/v1alpha1\nkind: BulkPackageUpgrade\nmetadata: {name: up}\nspec: {approval: Automatic, "+
			"targetPackages: {parentPackage: web}, targetVersion: v2, waves: [{name: first, packages: [canary-*]"+soak+"}]}\n")
	}
	const apply = "bulk apply -f up.yaml --repo fleet.git "
	document(", soak: 2h")
	u.runs("bulk plan -f up.yaml --dir fleet", 1, "soak")
	u.runs(apply+"--gate false", 0, "2 published, 1 waiting", "soaks until")
	document("")
	u.runs(apply+"--gate=", 1, "--gate is empty")
	u.runs(apply+"--gate ./missing", 1, "1 waiting", "has not passed")
	u.put("gate", "#!/bin/sh\necho \"checking $REGRAFT_WAVE:\"; cat; exit 3\n")
	u.finds("the report", u.runs(apply+"--json --gate ./gate", 1, "checking first:\ncanary-1\ncanary-2\n", "exit status 3"), `"wait"`, "!checking")
	u.runs(apply+"--gate false --gate true", 1, "1 waiting", "command 1 of --gate failed")
	u.runs(apply+"--gate true --gate ./gate", 1, "canary-1\ncanary-2\n", "command 2 of --gate failed")
	u.runs(apply+"--gate true --gate true", 0, "3 published")
}
