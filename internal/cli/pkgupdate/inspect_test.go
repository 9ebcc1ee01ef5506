package pkgupdate

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
)

func TestStatusOfAMonorepo(t *testing.T) {
	u := withSubpackage(t)
	u.writes("Kptfile", kptfile)
	u.runs("get REPO/web@v2 a|b", 0)
	u.edits("shop/db/settings.yaml", "128Mi", "1Gi")
	u.changesNothing(func() {
		u.runs("status --detailed-exit-code", 2, "no upstream", "up to date", "!docs")
		u.runs("status --markdown", 0, `| a\|b | v2 | 0 | 0 | up to date |`, "| shop/db | v1 | 1 | 0 | v2 |")
		u.runs("versions --detailed-exit-code ./...", 2, "shop/db")
		u.runs("conflicts --detailed-exit-code ./...", 0)
		u.runs("check shop/...", 0, "shop: ")
		u.runs("diff shop", 0, "shop/db has an upstream of its own", "!1Gi")
		u.runs("revert shop ./db/settings.yaml", 1, "subpackage db")
	})
	u.runs("update ./...@v2", 0, "shop/db: updated")
	for _, command := range []string{"status", "versions", "conflicts"} {
		u.runs(command+" --detailed-exit-code shop/...", 3)
	}
	u.writes("broken/Kptfile", strings.ReplaceAll(u.reads("shop/Kptfile"), u.repo.Dir, filepath.Join(t.TempDir(), "gone")))
	u.runs("status --detailed-exit-code", 1, "error: broken:", "shop/db", "cannot tell")
	u.runs("diff --json nothing/...", 1, `"error"`)
}

func TestStatusShowsAChartsChangedInputs(t *testing.T) {
	testenv.Program(t, "helm")
	u := newUser(t)
	chart := map[string]string{
		"Chart.yaml":        "apiVersion: v2\nname: db\nversion: 1.0.0\n",
		"templates/cm.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\ndata: {size: {{ quote .Values.size }}}\n",
	}
	u.repo.Release("db", "v1.0.0", chart)
	u.writes("mine.yaml", "size: small\n")
	u.runs("get --chart REPO/db@v1.0.0 --values mine.yaml db", 0)
	u.writes("db/values.yaml", "\ufeffsize: small\r\n")
	u.runs("status --detailed-exit-code --json", 0, "!inputsChanged")
	for _, edit := range [][3]string{{"db/values.yaml", "small", "large"}, {"db/Kptfile", "helm-namespace: default", "helm-namespace: shop"}} {
		u.edits(edit[0], edit[1], edit[2])
		u.runs("status", 0, "changed inputs await an update\n", "!up to date")
		u.runs("status --detailed-exit-code --json", 2, `"inputsChanged": true`)
		u.runs("update db", 0)
		u.runs("status --detailed-exit-code", 0, "up to date", "!inputs")
	}
	u.repo.Release("db", "v1.1.0", chart)
	u.edits("db/values.yaml", "large", "huge")
	u.runs("status --markdown", 0, "| changed inputs await an update; v1.1.0 |")
	if err := os.Remove("db/values.yaml"); err != nil {
		t.Fatal(err)
	}
	u.runs("status", 0, "cannot tell whether the inputs have changed: values.yaml: it is missing")
}

func TestStatusOffline(t *testing.T) {
	u := newUser(t)
	server := httptest.NewServer(u.repo.Handler(t))
	u.runs("get "+server.URL+u.repo.URLPath()+"//web@v1 shop", 0)
	server.Close()
	u.runs("status --offline --detailed-exit-code", 2, "v2", "last download")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	u.runs("status --offline", 1, "while offline", "!up to date")
}

func TestAPatternLeavesABlueprintsSubpackageToItsParent(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 db", 0)
	for _, version := range []string{"v8", "v9"} {
		u.repo.Release("zone", version, map[string]string{
			"Kptfile": kptfile, "version.txt": version, "db/Kptfile": u.reads("db/Kptfile"), "db/settings.yaml": u.reads("db/settings.yaml"),
		})
	}
	u.runs("get REPO/zone@v8 zone", 0)
	u.runs("update zone/...@v9", 0, "parent's blueprint chooses")
	u.reads("zone/version.txt", "v9")
}

func TestGitAppliesAPreview(t *testing.T) {
	u := newUser(t)
	gittest.Run(t, ".", nil, "init", "-q")
	u.runs("get REPO/web@v1 sites/lima", 0)
	u.writes("sites/lima/settings.yaml", strings.ReplaceAll(u.reads("sites/lima/settings.yaml"), "\n", "\r\n"))
	t.Chdir("sites")
	gittest.Run(t, ".", strings.NewReader(u.runs("update --dry-run ./...@v2", 0)), "apply")
	u.reads("lima/settings.yaml", "web:2\r\n")
	u.runs("update --dry-run --json ./...@v1", 0, "a/settings.yaml")

	withSecret := release("web:2", "256Mi")
	withSecret["secret.yaml"] = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: hunter2\n"
	u.repo.Release("web", "v3", withSecret)
	apply := exec.CommandContext(t.Context(), "git", "apply")
	apply.Stdin = strings.NewReader(u.runs("update --dry-run ./...@v3", 0, "!hunter2"))
	u.changesNothing(func() {
		if apply.Run() == nil {
			t.Error("git wrote a masked secret")
		}
	})
}

func TestValuesOnly(t *testing.T) {
	u := newUser(t)
	next := release("web:2 # the remark", "128Mi")
	next["README.md"] = "The manual.\n"
	next["new.yaml"] = "# The licence.\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: fresh # the remark\n"
	u.repo.Release("web", "v3", next)
	u.runs("get REPO/web@v1 shop", 0)
	u.runs("update --dry-run --values-only shop@v3", 0, "+   data.image: web:2\n", "name: fresh", "!remark", "!licence", "!manual", "!README")
	u.changesNothing(func() { u.runs("update --values-only shop@v3", 1, "--dry-run") })
}

func TestResolveSeveral(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 shop", 0)
	u.edits("shop/settings.yaml", "web:1", "mine")
	u.edits("shop/settings.yaml", "128Mi", "1Gi")
	ids := regexp.MustCompile(`conflict (\w+) \(`).FindAllStringSubmatch(u.runs("update shop@v2", 0), -1)
	u.changesNothing(func() {
		u.runs("resolve shop "+ids[0][1]+" nothing upstream", 1, "not found")
		u.runs("resolve shop --all "+ids[0][1]+" upstream", 1, "usage")
		u.runs("resolve shop --all theirs", 1, "no side")
	})
	u.runs("resolve shop "+ids[0][1][:5]+" "+ids[1][1]+" upstream", 0, "0 open conflicts left")
	u.reads("shop/settings.yaml", "web:2", "256Mi")
	u.runs("resolve shop --all local", 0, "0 open conflicts")
}

// BenchmarkStatus compares the processor times of the status of 2,000 packages and of their update.
func BenchmarkStatus(b *testing.B) {
	command := filepath.Join(b.TempDir(), "pkgupdate")
	runIn(b, testenv.Root(), "go", "build", "-o", command, "./examples/pkgupdate")
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	for _, name := range []string{"plain", "rendered"} {
		b.Run(name, func(b *testing.B) {
			repo, dir := gittest.New(b), b.TempDir()
			for _, version := range []string{"1", "2"} {
				files := renderedRelease(30, version)
				if name == "plain" {
					files["Kptfile"] = kptfile
				}
				repo.Release("web", "v"+version, files)
			}
			runIn(b, dir, command, "get", repo.Dir+"//web@v1", "shop")
			runIn(b, dir, command, "render", "shop")
			edited := strings.Replace(string(must(os.ReadFile(filepath.Join(dir, "shop", "app-5.yaml")))), "replicas: 1", "replicas: 4", 1)
			must(0, os.WriteFile(filepath.Join(dir, "shop", "app-5.yaml"), []byte(edited), 0o644))
			var status, update time.Duration
			for b.Loop() {
				sites := b.TempDir()
				for i := range 2000 {
					must(0, os.CopyFS(filepath.Join(sites, fmt.Sprint(i)), os.DirFS(filepath.Join(dir, "shop"))))
				}
				status += runIn(b, sites, command, "status", "--offline")
				update += runIn(b, sites, command, "update", "./...@v2")
			}
			b.ReportMetric(status.Seconds()/float64(b.N), "s-status")
			b.ReportMetric(status.Seconds()/update.Seconds(), "x-update")
		})
	}
}
