package generated_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"golang.org/x/sync/errgroup"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
)

var copies = flag.Int("copies", 8, "the number of packages in TestCopiesShareDownloadsAndNoPassword")

const (
	settingsFile = "configmap_shop_orders.yaml"
	secretFile   = "secret_orders.yaml"
)

func chartOf(version string, files map[string]string) map[string]string {
	files["Chart.yaml"] = "apiVersion: v2\nname: db\nversion: " + version + "\n"
	return files
}

func dbChart(version string) map[string]string {
	return chartOf(version, map[string]string{
		"values.yaml": "size: small\n",
		"templates/settings.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
data:
  size: {{ required "size must be set" .Values.size }}
  grace: short
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  image: db:{{ .Chart.Version }}
`,
		"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\nstringData:\n  password: pw{{ randAlphaNum 24 }}\n",
	})
}

var dbInputs = generated.WithChartInputs(generated.ChartInputs{Values: "# Mine.\nsize: medium\n", Namespace: "shop", KubeVersion: "v1.30.0"})

// serveCharts returns the reference of the first chart, which is 1.0.0. The second is 2.0.0.
func serveCharts(t *testing.T, charts ...map[string]string) (*site, regraft.Ref) {
	testenv.Program(t, "helm")
	server := newSite(t)
	for i, chart := range charts {
		version := fmt.Sprintf("%d.0.0", i+1)
		server.publishChart(version, chartOf(version, chart))
	}
	return server, must(generated.ChartRef(server.URL + "/charts/db@1.0.0"))
}

func passwordOf(t *testing.T, pkg *regraft.Package) string {
	t.Helper()
	password := regexp.MustCompile(`pw\w{24}`).FindString(pkg.Map()[secretFile])
	if password == "" {
		t.Fatalf("there is no password in %q", pkg.Map())
	}
	return password
}

func TestAChartTakesValuesAndReleases(t *testing.T) {
	server, _ := serveCharts(t, dbChart(""), dbChart(""))
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer images.Close()
	inRegistry, repo := strings.Replace(images.URL, "http", "oci", 1)+"/charts", gittest.New(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		repo.Release("db", version, dbChart(version))
		archive := filepath.Join(t.TempDir(), "db.tgz")
		must(0, os.WriteFile(archive, []byte(server.files["/charts/db-"+version+".tgz"]), 0o600))
		if said, err := exec.CommandContext(t.Context(), "helm", "push", "--plain-http", archive, inRegistry).CombinedOutput(); err != nil {
			t.Fatalf("helm push: %v: %s", err, said)
		}
		server.put("/moved/index.yaml", cmp.Or(server.files["/moved/index.yaml"], "entries:\n  db:\n")+
			fmt.Sprintf("  - {version: %s, urls: ['%s/db:%[1]s']}\n", version, inRegistry))
	}
	for name, chart := range map[string]string{
		"repository": server.URL + "/charts/db", "registry": inRegistry + "/db", "index of images": server.URL + "/moved/db", "git": repo.Dir + "//db",
	} {
		t.Run(name, func(t *testing.T) {
			pkg := clone(t, newEngine(t), must(generated.ChartRef(chart+"@1.0.0")), dbInputs).Package
			wantIn(t, pkg, settingsFile, "size: medium", "kubernetes: v1.30.0", "db:1.0.0")
			password := passwordOf(t, pkg)
			pkg = replace(t, replace(t, pkg, settingsFile, "grace: short", "grace: long"), "values.yaml", "medium", "large")

			got := updateCleanly(t, newEngine(t), pkg, update.Latest).Package
			wantIn(t, got, settingsFile, "size: large", "grace: long", "kubernetes: v1.30.0", "db:2.0.0")
			wantIn(t, got, secretFile, password)
			wantIn(t, got, "values.yaml", "# Mine.\nsize: large\n")
			if kptfile := got.Map()["Kptfile"]; strings.Contains(kptfile, "large") || strings.Contains(kptfile, password) {
				t.Errorf("the Kptfile holds a value:\n%s", kptfile)
			}
			if again := updateCleanly(t, newEngine(t), got, ""); again.Outcome() != update.Unchanged || len(again.Warnings) > 0 {
				t.Errorf("a second update warns %q, and changes:\n%s", again.Warnings, again.Diff())
			}
		})
	}
}

func TestEachStrategyTakesNewInputs(t *testing.T) {
	_, ref := serveCharts(t, dbChart(""), dbChart(""))
	engine := newEngine(t)
	first := clone(t, engine, ref, dbInputs)
	rev := update.Revision{Content: replace(t, first.Package, "values.yaml", "medium", "large"), Tasks: first.Tasks}
	rev.Content = replace(t, rev.Content, "Kptfile", "helm-kube-version: v1.30.0", "helm-kube-version: v1.31.0")
	for _, name := range []string{"merge", "replay", "fast-forward", "force-delete-replace", "copy-merge"} {
		for _, version := range []string{"1.0.0", "2.0.0"} {
			t.Run(name+"/"+version, func(t *testing.T) {
				res, err := engine.Update(t.Context(), rev, regraft.Ref{Version: version}, must(update.StrategyNamed(name)))
				if err != nil || len(res.Conflicts) > 0 {
					t.Fatalf("%+v, %v", res, err)
				}
				wantIn(t, res.Package, settingsFile, "size: large", "kubernetes: v1.31.0", "db:"+version)
				wantIn(t, res.Package, secretFile, passwordOf(t, first.Package))
				wantIn(t, res.Package, "values.rendered", "size: large")
				wantIn(t, res.Package, "Kptfile", `"kubeVersion":"v1.31.0"`)
			})
		}
	}
}

func TestAValueThatMeetsAnEditIsAConflict(t *testing.T) {
	_, ref := serveCharts(t, dbChart(""), dbChart(""))
	engine := newEngine(t)
	pkg := replace(t, clone(t, engine, ref, dbInputs).Package, settingsFile, "size: medium", "size: mine")
	pkg = replace(t, pkg, "values.yaml", "medium", "large")
	for _, versions := range [][]string{{"1.0.0"}, {"2.0.0"}, {"1.0.0", "2.0.0"}} {
		rev := update.Revision{Content: pkg}
		for _, version := range versions {
			rev.Content = must(engine.Update(t.Context(), rev, regraft.Ref{Version: version}, nil)).Package
		}
		open := must(engine.Conflicts(t.Context(), rev))
		if len(open) != 1 || open[0].Local.Text != "mine" || open[0].Upstream.Text != "large" {
			t.Fatalf("after %v the conflicts are %+v", versions, open)
		}
		settled := must(engine.Settle(t.Context(), rev, map[string]regraft.Side{open[0].ID: regraft.Upstream}))
		wantIn(t, settled.Package, settingsFile, "size: large")
		wantIn(t, settled.Package, secretFile, passwordOf(t, pkg))
	}
}

func TestReportsDoNotShowTheCopyOfTheValues(t *testing.T) {
	_, ref := serveCharts(t, dbChart(""))
	engine := newEngine(t)
	pkg := replace(t, clone(t, engine, ref, dbInputs).Package, "values.yaml", "# Mine.", "token: hunter2")
	res := updateCleanly(t, engine, pkg, "")
	wantIn(t, res.Package, "values.rendered", "hunter2")
	if shown := res.Diff() + string(must(json.Marshal(res.Changes))); strings.Contains(shown, "hunter2") {
		t.Errorf("the report shows a value:\n%s", shown)
	}
}

func TestCRDsHooksTestsAndLookup(t *testing.T) {
	hook := func(name, events string) string {
		return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\n  annotations: {helm.sh/hook: '" + events + "'}\n"
	}
	_, ref := serveCharts(t, map[string]string{
		"crds/db.yaml":           "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: dbs.example.com\n",
		"templates/migrate.yaml": hook("migrate", "pre-upgrade"),
		"templates/both.yaml":    hook("both", "test,post-install"),
		"templates/probe.yaml":   hook("probe", "test"),
		"templates/old.yaml":     hook("old", "test-success"),
		"templates/_a.tpl":       `{{ define "a" }}{{ $a := (lookup "v1" "Secret" "a" "b") }}{{ end }}`,
		"templates/_b.tpl":       `{{/* no lookup here */}}`,
		"templates/empty.yaml":   "# Nothing.\n",
	})
	res := clone(t, newEngine(t), ref)
	want := []string{
		".krmignore", "Kptfile", "customresourcedefinition_dbs.example.com.yaml", "pod_both.yaml", "pod_migrate.yaml", "values.rendered", "values.yaml",
	}
	if !slices.Equal(fileNames(res.Package), want) {
		t.Errorf("the files are %q", fileNames(res.Package))
	}
	if len(res.Warnings) != 2 || !strings.Contains(res.Warnings[0], "Pod/migrate (pre-upgrade)") || !strings.HasSuffix(res.Warnings[1], ": templates/_a.tpl") {
		t.Errorf("the warnings are %q", res.Warnings)
	}
}

func TestAChartThatCannotBeRenderedIsRefused(t *testing.T) {
	_, ref := serveCharts(t, dbChart(""))
	engine := newEngine(t)
	pkg := clone(t, engine, ref, dbInputs).Package
	changed := replace(t, pkg, "values.yaml", "medium", "large")
	for says, content := range map[string]*regraft.Package{
		"size must be set":               replace(t, pkg, "values.yaml", "medium", "''"),
		"values.yaml: it is missing":     must(pkg.Edit(nil, "values.yaml")),
		"values.rendered: it is missing": must(changed.Edit(nil, "values.rendered")),
		"or was edited":                  replace(t, changed, "values.rendered", "medium", "large"),
		"it is encrypted":                must(pkg.Edit(map[string]regraft.File{"values.yaml": {Content: savedas.UTF16("sops:\n  mac: ENC[x]\n")}})),
		"newer regraft":                  replace(t, pkg, "Kptfile", `"version":1`, `"version":2`),
		"parse values.yaml":              replace(t, pkg, "values.yaml", "size: medium", "size: ["),
	} {
		_, err := engine.Update(t.Context(), update.Revision{Content: content}, regraft.Ref{}, nil)
		wantError(t, err, says)
	}

	repo, files := gittest.New(t), must(regraft.FromMap(dbChart("1.0.0")))
	repo.CommitPackage("main", "db", must(files.Edit(map[string]regraft.File{"templates/a.yaml": {Content: "../../a.yaml", Mode: regraft.Symlink}})))
	if _, err := engine.Clone(t.Context(), must(generated.ChartRef(repo.Dir+"//db@main")), "a"); !errors.Is(err, regraft.ErrUnsafePath) {
		t.Errorf("a symlink out of the chart gives %v", err)
	}

	_, err := engine.Clone(t.Context(), ref, "Bad_Name", dbInputs)
	wantError(t, err, `"Bad_Name" cannot name a Helm release`, "regraft/helm-release")

	// Helm 4 logs this error before it prints it.
	repo.CommitPackage("main", "parent", must(regraft.FromMap(map[string]string{
		"Chart.yaml":            "apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies:\n- {name: sub, version: 1.0.0}\n",
		"values.yaml":           "sub: text\n",
		"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
	})))
	_, err = engine.Clone(t.Context(), must(generated.ChartRef(repo.Dir+"//parent@main")), "a")
	if err == nil || strings.Count(err.Error(), "type mismatch on sub") != 1 {
		t.Errorf("a subchart's values that are no mapping give %v", err)
	}

	t.Setenv("PATH", t.TempDir())
	_, err = engine.Clone(t.Context(), ref, "a")
	wantError(t, err, "needs the program helm", "https://helm.sh")
}

// The sample was checked out with CRLF line ends, and its values have changed since the last render.
func TestTheStoredFormatOpens(t *testing.T) {
	testenv.Program(t, "helm")
	repo := gittest.New(t)
	lock := repo.Release("db", "1.0.0", dbChart("1.0.0"))
	files := must(regraft.FromFS(os.DirFS("testdata/chart-v1"))).Map()
	for name, content := range files {
		files[name] = strings.NewReplacer("REPO", repo.Dir, "COMMIT", lock.Commit, "\n", "\r\n").Replace(content)
	}
	got := updateCleanly(t, newEngine(t), must(regraft.FromMap(files)), "").Package
	wantIn(t, got, settingsFile, "size: large", "grace: long", "kubernetes: v1.30.0")
	wantIn(t, got, secretFile, "pwSampleSampleSampleSample")
}

func TestCopiesShareDownloadsAndNoPassword(t *testing.T) {
	server, ref := serveCharts(t, dbChart(""), dbChart(""))
	forEach := func(do func(i int) error) {
		var group errgroup.Group
		group.SetLimit(4)
		for i := range *copies {
			group.Go(func() error { return do(i) })
		}
		must(0, group.Wait())
	}
	before, after := make([]*update.Result, *copies), make([]*update.Result, *copies)
	engine, ctx := newEngine(t), update.Batch(t.Context())
	forEach(func(i int) (err error) {
		before[i], err = engine.Clone(ctx, ref, "orders", dbInputs)
		return err
	})
	clear(server.requests)
	engine, ctx = newEngine(t, generated.WithCacheDir("")), update.Batch(t.Context())
	forEach(func(i int) (err error) {
		after[i], err = engine.Update(ctx, update.Revision{Content: before[i].Package}, regraft.Ref{Version: update.Latest}, nil)
		return err
	})
	if got, want := fmt.Sprint(server.requests), "map[/charts/db-1.0.0.tgz:1 /charts/db-2.0.0.tgz:1 /charts/index.yaml:1]"; got != want {
		t.Errorf("the requests are %s, want %s", got, want)
	}
	passwords := map[string]bool{}
	for i := range *copies {
		wantIn(t, after[i].Package, settingsFile, "db:2.0.0")
		wantIn(t, after[i].Package, secretFile, passwordOf(t, before[i].Package))
		passwords[passwordOf(t, after[i].Package)] = true
	}
	if len(passwords) != *copies {
		t.Errorf("%d copies have %d passwords", *copies, len(passwords))
	}
}
