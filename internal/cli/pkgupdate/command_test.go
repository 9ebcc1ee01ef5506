package pkgupdate

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
)

const kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: web\n"

func release(image, memory string) map[string]string {
	return map[string]string{
		"Kptfile":       kptfile,
		"settings.yaml": fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  image: %s\n  memory: %s\n  zone: a\n", image, memory),
	}
}

// user works in an empty directory, with a blueprint "web" whose v2 changes the image and the memory.
type user struct {
	*testing.T
	repo *gittest.Repo
}

func newUser(t *testing.T) user {
	u := user{t, gittest.New(t)}
	u.repo.Release("web", "v1", release("web:1", "128Mi"))
	u.repo.Release("web", "v2", release("web:2", "256Mi"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	return u
}

// runs a command line in which REPO is the repository, and checks its status and all that it says.
// A text that starts with "!" must not be there. It returns the standard output.
func (u user) runs(line string, status int, texts ...string) string {
	u.Helper()
	var stdout, stderr strings.Builder
	got := run(u.Context(), strings.Fields(strings.ReplaceAll(line, "REPO", u.repo.Dir)), &stdout, &stderr)
	if got != status {
		u.Fatalf("%s: got the status %d, want %d\n%s%s", line, got, status, &stdout, &stderr)
	}
	u.finds(line, stdout.String()+stderr.String(), texts...)
	return stdout.String()
}

func (u user) finds(where, text string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if unwanted, isUnwanted := strings.CutPrefix(part, "!"); strings.Contains(text, unwanted) == isUnwanted {
			u.Errorf("%s: want %q in:\n%s", where, part, text)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (u user) reads(name string, parts ...string) string {
	u.Helper()
	text := string(must(os.ReadFile(name)))
	u.finds(name, text, parts...)
	return text
}

func (u user) writes(name, text string) {
	u.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
		u.Fatal(err)
	}
}

func (u user) edits(name, old, text string) {
	u.Helper()
	u.writes(name, strings.Replace(u.reads(name, old), old, text, 1))
}

// changesNothing checks that no file of the working directory is touched by do.
func (u user) changesNothing(do func()) {
	u.Helper()
	before := must(regraft.FromFS(os.DirFS("."))).Map()
	do()
	if diff := cmp.Diff(before, must(regraft.FromFS(os.DirFS("."))).Map()); diff != "" {
		u.Errorf("files changed:\n%s", diff)
	}
}

// follows runs the command that some output tells the user to run.
func (u user) follows(output string, texts ...string) {
	u.Helper()
	_, line, _ := strings.Cut(output, "pkgupdate ")
	line, _, _ = strings.Cut(line, "\n")
	u.runs(line, 0, texts...)
}

func TestUpdateAndSettle(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 shop", 0, "took 2 files")
	u.edits("shop/settings.yaml", "128Mi", "512Mi")
	u.runs("versions shop", 0, "web/v1", "v2")
	u.changesNothing(func() {
		u.runs("update --dry-run --detailed-exit-code shop@v2", 3, "would be updated", "+  image: web:2")
		u.runs("update --on-conflict fail shop@v2", 1, "data.memory")
		u.runs("update --detailed-exit-code shop", 0, "up to date")
	})
	u.runs("update shop@v2", 0, "from v1 to v2: 1 change, 1 conflict", filepath.Join("shop", "settings.yaml")+":9", "base:     128Mi", "upstream: 256Mi", "local:    512Mi")
	u.changesNothing(func() { u.runs("update --detailed-exit-code shop", 3, "up to date", "512Mi") })
	u.follows(u.runs("conflicts shop", 0, "1 open conflict"), "0 open conflicts left")
	u.reads("shop/settings.yaml", "256Mi")
	u.runs("update --detailed-exit-code shop@v1", 2)
}

func TestJSONTellsOfEveryPackage(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"clean", "broken", "held"} {
		u.runs("get REPO/web@v1 "+name, 0)
	}
	u.edits("broken/settings.yaml", "zone: a", "zone: [a")
	u.edits("held/settings.yaml", "128Mi", "512Mi")
	var output jsonOutput
	if err := json.Unmarshal([]byte(u.runs("update --json clean@v2 broken@v2 held@v2 absent@v2", 1, "error: broken: settings.yaml:")), &output); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, pkg := range output.Packages {
		got = append(got, fmt.Sprintf("%s %s %s>%s %d %d %t", pkg.Dir, pkg.Outcome, pkg.From.Version, pkg.To.Version, len(pkg.Changes), len(pkg.Conflicts), pkg.Error != ""))
	}
	want := []string{"clean updated web/v1>web/v2 2 0 false", "broken failed web/v1> 0 0 true", "held conflicted web/v1>web/v2 1 1 false", "absent failed > 0 0 true"}
	if diff := cmp.Diff(want, got); diff != "" || len(output.Conflicts) != 1 {
		t.Fatalf("got %d conflicts, and (-want +got):\n%s", len(output.Conflicts), diff)
	}
	u.runs("conflicts --json held clean", 0, `"id": "`+output.Conflicts[0].ID)
	u.finds("--json", u.runs("update --json --strategy rebase clean", 1), `"error": "there is no strategy`)
}

func TestMistakesAreToldHowToGoOn(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 shop", 0)
	u.runs("get REPO/web@v1 tabbed", 0)
	u.edits("tabbed/settings.yaml", "  zone", "\tzone")
	u.writes("copy/settings.yaml", release("web:1", "1Gi")["settings.yaml"])
	u.changesNothing(func() {
		for line, want := range map[string]string{
			"updat shop":                       "update",
			"update":                           "usage: pkgupdate update",
			"update --dryrun shop":             "--help",
			"update --on-conflict theirs shop": "local, upstream or fail",
			"update shop@":                     `no version after "@"`,
			"update shop@v22":                  "v2",
			"update shp@v2":                    "shp",
			"update copy@v2":                   "adopt",
			"update shop/Kptfile":              "directory",
			"update tabbed@v2":                 "indented with a tab",
			"update --to REPO/wbe@v2 shop":     "web",
			"get REPO/web@v1 shop":             "not empty",
			"get /no/such.git/web@v1 new":      "/no/such.git",
			"resolve shop 1234 local":          "no open conflict",
			"resolve shop 1234 ours":           `choose "local" or "upstream"`,
			"bulk plan --dir .":                "give -f",
		} {
			u.runs(line, 1, want)
		}
	})
	u.runs("adopt copy REPO/web", 0, "web/v1", "1 local edit")
	u.runs("update --on-conflict local copy@latest", 0, "settled")
	u.reads("copy/settings.yaml", "web:2", "1Gi")
}

func TestOperandsAsPeopleWriteThem(t *testing.T) {
	u := newUser(t)
	u.writes("README.md", "ours\n")
	u.runs("get "+must(filepath.Rel(must(os.Getwd()), u.repo.Dir))+"/web@v1 .", 0)
	u.runs("get REPO//web@v1 team@corp/shop", 0)
	u.runs("update team@corp/shop@web/v2", 0, "to v2")
	u.runs("update team@corp/shop", 0, "up to date")
	t.Chdir("web")
	u.runs("update @^2", 0, "to v2")
}

func TestCredentialsStayOutOfFilesAndOutput(t *testing.T) {
	u := newUser(t)
	url := strings.Replace(u.repo.Serve(t), "://", "://robot:hunter2@", 1)
	u.runs("get "+url+"/web@v1 shop", 0, "!hunter2")
	u.writes("shop/Kptfile", strings.ReplaceAll(u.reads("shop/Kptfile", "!hunter2"), "://", "://robot:hunter2@"))
	u.edits("shop/settings.yaml", "128Mi", "512Mi")
	u.runs("versions --json shop", 0, "!hunter2")
	u.runs("update --json --dry-run shop@v2", 0, "!hunter2")
	u.runs("update --json --to "+url+"/web@v2 shop", 0, "!hunter2")
	u.runs("conflicts shop", 0, "512Mi")
	u.runs("update --json --to "+url+"/web@v9 shop", 1, "!hunter2")
	u.reads("shop/Kptfile", "!hunter2", "ref: v2")
}

func TestRenderAndGuardrails(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 apps/shop", 0)
	u.writes("apps/shop/Kptfile", u.reads("apps/shop/Kptfile")+"pipeline:\n  mutators:\n    - image: set-labels:v0.2\n      configMap: {team: shop}\n")
	rule := func(expression string) {
		u.writes(".regraft/guardrails.yaml", "apiVersion: regraft/v1\nkind: Guardrails\nrules:\n- {name: ours, expression: '"+expression+"'}\n")
	}
	rule(`object.data.image == "web:1"`)
	u.changesNothing(func() { u.runs("update --json apps/shop@v2", 1, `"rule": "ours"`) })

	rule(`has(object.metadata.labels)`)
	u.runs("update --no-render apps/shop@v2", 0)
	u.reads("apps/shop/settings.yaml", "web:2", "!team")
	u.runs("render apps/shop", 0, "metadata.labels")
	u.edits("apps/shop/Kptfile", "set-labels:v0.2", "example.com/labels:v1")
	u.changesNothing(func() { u.runs("render apps/shop", 1, "example.com/labels:v1", "--container-runtime") })
}

func TestBulkInADirectory(t *testing.T) {
	u := newUser(t)
	u.runs("get REPO/web@v1 apps/a", 0)
	u.runs("get REPO/web@v1 apps/b", 0)
	u.writes("upgrade.yaml", "apiVersion: config.porch.kpt.dev/v1alpha1\nkind: BulkPackageUpgrade\nmetadata: {name: web-v2}\n"+
		"spec:\n  targetPackages: {parentPackage: web}\n  targetVersion: v2\n")
	u.changesNothing(func() {
		u.runs("bulk plan -f upgrade.yaml --dir apps --markdown", 0, "| ", "data.image")
		u.runs("bulk plan -f upgrade.yaml --dir apps --diff b", 0, "+  image: web:2")
		u.runs("bulk plan -f upgrade.yaml --git REPO", 1, "no targets", "use --repo or --dir")
		u.runs("bulk plan -f upgrade.yaml --dir apps --detailed-exit-code", 2)
		u.runs("bulk plan -f upgrade.yaml --repo REPO --branch absent", 1, `branch "absent" not found`)
	})
	plain := u.reads("apps/a/Kptfile")
	u.writes("apps/a/Kptfile", plain+"pipeline:\n  validators:\n    - image: example.com/check:v1\n")
	u.runs("bulk plan -f upgrade.yaml --dir apps", 1, "1 package failed", "--container-runtime")
	u.writes("apps/a/Kptfile", plain)
	u.runs("bulk apply -f upgrade.yaml --dir apps --json", 0, `"published": 2`)
	u.runs("bulk plan -f upgrade.yaml --dir apps --detailed-exit-code", 0)
	u.reads("apps/b/settings.yaml", "web:2")
	u.runs("bulk undo -f upgrade.yaml --dir apps", 1, "git restore")
	u.edits("upgrade.yaml", "parentPackage: web", "selector: {matchLabels: {tier: gold}}")
	u.runs("bulk plan -f upgrade.yaml --dir apps", 1, "label")
}
