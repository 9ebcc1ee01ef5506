package pkgupdate

import (
	"testing"
)

// releasesWithPipeline publishes the blueprint "app" twice, with a new tag for its image and its function.
func (u user) releasesWithPipeline(metadata, validators string) {
	for version, function := range map[string]string{"v1": "v0.2.0", "v2": "v0.2.1"} {
		files := release("gcr.io/acme/app:"+version, "128Mi")
		files["Kptfile"] += metadata + "pipeline:\n  mutators:\n  - image: gcr.io/kpt-fn/set-labels:" + function +
			"\n    configMap: {team: shop}\n" + validators
		u.repo.Release("app", version, files)
	}
}

func TestSkipFunction(t *testing.T) {
	u := newUser(t)
	u.releasesWithPipeline("  annotations: {regraft/mandated: set-labels}\n", "  validators:\n  - {name: schema, image: 'gatekeeper:v0.3'}\n")
	u.runs("get REPO/app@v1 shop", 0)
	u.changesNothing(func() {
		u.runs("update shop@v2", 1, "--skip-function schema")
		u.runs("update --skip-function gatekeeper --skip-function set-labels shop@v2", 1, "is mandated", "!--skip-function")
	})
	u.runs("update --skip-function gatekeeper shop@v2", 0, "has not checked the package")
	u.reads("shop/settings.yaml", "app:v2", "team: shop")
}

func TestFunctionLimits(t *testing.T) {
	u := newUser(t)
	validator := func(source string) string {
		return "  validators:\n  - {name: audit, image: starlark, configMap: {source: \"" + source + "\"}}\n"
	}
	u.releasesWithPipeline("", validator("'x' * 100000000"))
	u.runs("get REPO/app@v1 shop", 0)
	u.changesNothing(func() {
		u.runs("update --script-memory 32 shop@v2", 1, "validator audit", "limit of 32 MiB", "--script-memory", "--skip-function audit")
		u.runs("update --script-memory 1Gi shop@v2", 1, "a number of MiB")
		u.runs("update --function-timeout 0 shop@v2", 1, "above zero")
	})
	u.runs("update shop@v2", 0)

	u.edits("shop/Kptfile", "'x' * 100000000", "[[[[[0] * 999] * 999] * 999] * 999] == [[[[[0] * 999] * 999] * 999] * 999]")
	u.changesNothing(func() {
		u.runs("render --function-timeout 1s shop", 1, "validator audit", "did not finish in 1s", "--function-timeout")
	})
}

func TestMirror(t *testing.T) {
	u := newUser(t)
	u.releasesWithPipeline("", "")
	for _, dir := range []string{"merge", "replay", "apps/a"} {
		u.runs("get REPO/app@v1 "+dir, 0)
		u.edits(dir+"/Kptfile", "gcr.io/", "example.com/gcr/")
		u.edits(dir+"/settings.yaml", "gcr.io/", "example.com/gcr/")
	}
	u.changesNothing(func() {
		u.runs("update merge@v2", 1, "not built in")
		u.runs("update --mirror gcr.io merge@v2", 1, "two prefixes")
	})
	u.runs("update --mirror gcr.io=example.com/gcr --on-conflict fail merge@v2", 0)
	u.runs("update --mirror gcr.io=example.com/gcr --on-conflict fail --strategy replay replay@v2", 0)
	const upgrade = "apiVersion: config.porch.kpt.dev/v1alpha1\nkind: BulkPackageUpgrade\nmetadata: {name: app-v2}\n" +
		"spec:\n  targetPackages: {list: [a]}\n  mirrors: [{from: gcr.io, to: example.com/gcr}]\n"
	u.writes("upgrade.yaml", upgrade+"  targetVersion: v2\n")
	u.runs("bulk apply -f upgrade.yaml --dir apps --json", 0, `"published": 1`)
	for _, dir := range []string{"merge", "replay", "apps/a"} {
		u.reads(dir+"/Kptfile", "example.com/gcr/kpt-fn/set-labels:v0.2.1", "!regraft/conflict")
		u.reads(dir+"/settings.yaml", "example.com/gcr/acme/app:v2", "team: shop")
	}

	u.writes("upgrade.yaml", upgrade+"  targetFunction: {image: set-labels, version: v0.2}\n")
	u.edits("upgrade.yaml", "app-v2", "labels")
	u.runs("bulk apply -f upgrade.yaml --dir apps", 0)
	u.reads("apps/a/Kptfile", "example.com/gcr/kpt-fn/set-labels:v0.2\n")
}

func TestFastForwardPastWhatKptLeft(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 shop", 0)
	u.edits("shop/settings.yaml", "  annotations:\n", "  annotations:\n    cnrm.cloud.google.com/blueprint: 'krm-pkg-fn'\n")
	u.writes("shop/Kptfile", u.reads("shop/Kptfile")+
		"status:\n  conditions:\n  - {type: Rendered, status: 'False', reason: RenderFailed}\n  renderStatus: {errorSummary: failed}\n")
	u.runs("update --strategy fast-forward shop@v2", 0)
	u.reads("shop/settings.yaml", "web:2", "krm-pkg-fn")
	u.reads("shop/Kptfile", "RenderSuccess", "!failed")
}
