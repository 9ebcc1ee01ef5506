package generated_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
)

// secretChart has the random values $a and $b, and a Secret with the given fields.
func secretChart(fields string) map[string]string {
	return map[string]string{"templates/secret.yaml": `{{- $a := printf "aa%s" (randAlphaNum 24) }}{{ $b := printf "bb%s" (randAlphaNum 24) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Values.name | default "orders" }}
` + fields + "\n"}
}

// secretText returns the keys and decoded values of a Secret, one a line.
func secretText(content string) string {
	var secret struct {
		Data       map[string][]byte
		StringData map[string]string
	}
	must(0, yaml.Unmarshal([]byte(content), &secret))
	var lines []string
	for key, value := range secret.Data {
		lines = append(lines, key+": "+string(value))
	}
	for key, value := range secret.StringData {
		lines = append(lines, key+": "+value)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestRandomValuesStayWhileTheTextAroundThemChanges(t *testing.T) {
	for name, c := range map[string]struct {
		old, next string
		// edit is a replacement by hand. In want, A and B are the first values, and NEW is any other.
		edit        [2]string
		want, warns string
	}{
		"a file around it": {
			old:  `stringData: {conf: "port=1\npass={{ $a }}\n"}`,
			next: `stringData: {conf: "tls=on\nport=2\npass={{ $a }}\n"}`, want: "conf: tls=on\nport=2\npass=A\n",
		},
		"a URL around it, in base64": {
			old:  `data: {url: {{ printf "db://user:%s@old/db" $a | b64enc }} }`,
			next: `data: {url: {{ printf "db://user:%s@new/db" $a | b64enc }} }`, want: "url: db://user:A@new/db",
		},
		"two that swap lines": {
			old:  `stringData: {conf: "admin={{ $a }}\nguest={{ $b }}"}`,
			next: `stringData: {conf: "guest={{ $b }}\nadmin={{ $a }}"}`, want: "conf: guest=B\nadmin=A",
		},
		"an edit in the same file": {
			old:  "stringData:\n  conf: |\n    port=1\n    x=0\n    pass={{ $a }}\n    y=0\n    pool=1",
			next: "stringData:\n  conf: |\n    port=2\n    x=0\n    pass={{ $a }}\n    y=0\n    pool=1",
			edit: [2]string{"pool=1", "pool=9"}, want: "conf: port=2\nx=0\npass=A\ny=0\npool=9\n",
		},
		"a new field repeats it": {
			old:  `stringData: {pass: {{ $a }} }`,
			next: `stringData: {pass: {{ $a }}, url: "db://user:{{ $a }}@host"}`, want: "pass: A\nurl: db://user:A@host",
		},
		"a new field of its own": {
			old:  `stringData: {pass: {{ $a }} }`,
			next: `stringData: {pass: {{ $a }}, token: {{ $b }} }`, want: "pass: A\ntoken: NEW", warns: "newly generated",
		},
		"it moves to data": {
			old:  `stringData: {pass: {{ $a }} }`,
			next: `data: {pass: {{ b64enc $a }} }`, want: "pass: A",
		},
		"its key is renamed": {
			old: `stringData: {pass: {{ $a }} }`, next: `stringData: {admin-pass: {{ $a }} }`,
			edit: [2]string{"pass: aa", "pass: mine-aa"}, want: "admin-pass: mine-A",
		},
		"it becomes fixed": {
			old: `stringData: {pass: {{ $a }} }`, next: `stringData: {pass: fixed}`, want: "pass: fixed", warns: "version control: Secret/orders stringData.pass",
		},
		"replaced by hand": {
			old: `stringData: {pass: {{ $a }} }`, next: `stringData: {pass: {{ $a }}, user: me}`,
			edit: [2]string{"pass: aa", "pass: mine-aa"}, want: "pass: mine-A\nuser: me",
		},
		"its line was rewritten": {
			old: `stringData: {url: "db://user:{{ $a }}@old"}`, next: `stringData: {url: "db://user:{{ $a }}@new"}`,
			edit: [2]string{"@old", "@mine"}, want: "url: db://user:A@mine", warns: "stay as they are",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, ref := serveCharts(t, secretChart(c.old), secretChart(c.next))
			engine := newEngine(t)
			pkg := replace(t, clone(t, engine, ref).Package, secretFile, c.edit[0], c.edit[1])
			random, first := regexp.MustCompile(`(aa|bb)\w{24}`), secretText(pkg.Map()[secretFile])
			res := updateCleanly(t, engine, pkg, "2.0.0")
			got := random.ReplaceAllStringFunc(secretText(res.Package.Map()[secretFile]), func(value string) string {
				if strings.Contains(first, value) {
					return strings.ToUpper(value[:1])
				}
				return "NEW"
			})
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if warnings := strings.Join(res.Warnings, "\n"); !strings.Contains(warnings, c.warns) || c.warns == "" && warnings != "" {
				t.Errorf("the warnings are %q, want %q", warnings, c.warns)
			}
		})
	}
}

func TestEveryKindOfRandomOutputStays(t *testing.T) {
	chart := secretChart(`{{- $ca := genCA "ca" 365 }}
data:
  ca: {{ b64enc $ca.Cert }}
  bytes: {{ randBytes 32 }}
  ascii: {{ randAscii 20 | b64enc }}
stringData:
  key: {{ quote $ca.Key }}
  id: {{ uuidv4 }}
  text: {{ printf "pass=%s\nport=1" (randAscii 20) | quote }}
  time: {{ now | date "2006-01-02 15:04:05" | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-{{ randAlpha 8 | lower }}
  annotations: {checksum/secret: {{ sha256sum $a }}, version: v{{ .Chart.Version }} }
spec:
  seed: {{ randInt 0 1000000000 }}
  args: [--fast, --token={{ $a }}]
  env: [{name: A, value: {{ $b }} }]
  {{ randAlpha 9 }}: 1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: seed-{{ randAlpha 8 | lower }}
  annotations: {version: v{{ .Chart.Version }} }
spec:
  seed: {{ randInt 0 1000000000 }}
  args: [--fast, --token={{ $a }}]
  env: [{name: A, value: {{ $b }} }]`)
	_, ref := serveCharts(t, chart, chart)
	engine := newEngine(t)
	pkg := clone(t, engine, ref).Package
	pkg = must(pkg.Edit(map[string]regraft.File{"secrets/db.yaml": {Content: pkg.Map()[secretFile]}}, secretFile))
	got := updateCleanly(t, engine, pkg, "2.0.0").Package
	if !slices.Equal(fileNames(got), fileNames(pkg)) {
		t.Fatalf("the files were %q, and are %q", fileNames(pkg), fileNames(got))
	}
	for name, content := range pkg.Map() {
		if want := strings.Replace(content, "v1.0.0", "v2.0.0", 1); name != "Kptfile" && got.Map()[name] != want {
			t.Errorf("%s is\n%s\nwant\n%s", name, got.Map()[name], want)
		}
	}
}

func TestACertificateForOtherNamesIsWarnedOf(t *testing.T) {
	_, ref := serveCharts(t, secretChart(`data: {crt: {{ (genSelfSignedCert "db" nil (list .Values.host) 1).Cert | b64enc }} }`))
	engine := newEngine(t)
	pkg := clone(t, engine, ref, generated.WithChartInputs(generated.ChartInputs{Values: "host: a.example.com\n"})).Package
	res := updateCleanly(t, engine, replace(t, pkg, "values.yaml", "a.example", "b.example"), "")
	wantIn(t, res.Package, secretFile, pkg.Map()[secretFile])
	if len(res.Warnings) != 1 || !strings.Contains(res.Warnings[0], "for other names; replace them: Secret/orders data.crt") {
		t.Errorf("the warnings are %q", res.Warnings)
	}
}

func TestAPasswordThatWouldBeLostIsAConflict(t *testing.T) {
	for name, c := range map[string]struct{ next, written string }{
		"another key takes its place": {`stringData: {user: me, token: {{ $a }} }`, "pass: aa"},
		"another Secret takes it": {
			"stringData: {user: me}\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: other}\nstringData: {pass: {{ $a }} }", "pass: aa",
		},
		"written by hand, and its key goes": {`stringData: {user: me}`, "pass: mine-aa"},
		"written by hand, and now fixed":    {`stringData: {user: me, pass: fixed}`, "pass: mine-aa"},
	} {
		t.Run(name, func(t *testing.T) {
			_, ref := serveCharts(t, secretChart(`stringData: {user: me, pass: {{ $a }} }`), secretChart(c.next))
			engine := newEngine(t)
			pkg := replace(t, clone(t, engine, ref).Package, secretFile, "pass: aa", c.written)
			res := must(engine.Update(t.Context(), update.Revision{Content: pkg}, regraft.Ref{Version: "2.0.0"}, nil))
			password, _, _ := strings.Cut(secretText(pkg.Map()[secretFile]), "\n")
			wantIn(t, res.Package, secretFile, password)

			updated := update.Revision{Content: res.Package, Tasks: res.Tasks}
			open := must(engine.Conflicts(t.Context(), updated))
			if len(res.Conflicts) != 1 || len(open) != 1 || open[0].Path != "stringData.pass" {
				t.Fatalf("the update has the conflicts %v and leaves %v open, want one over the password", res.Conflicts, open)
			}
			if got, want := open[0].Base.String(), res.Conflicts[0].Base.String(); got != want {
				t.Errorf("the base is listed as %s, and the update showed %s", got, want)
			}
			settled := must(engine.Settle(t.Context(), updated, map[string]regraft.Side{open[0].ID: regraft.Upstream}))
			if strings.Contains(settled.Package.Map()[secretFile], password) {
				t.Error("settling for upstream has kept the password")
			}
		})
	}
}

func TestASecretKeepsItsValueWhenItIsRenamedAndStaysDeleted(t *testing.T) {
	chart := secretChart(`data: {pass: {{ b64enc $a }} }`)
	_, ref := serveCharts(t, chart, chart)
	engine := newEngine(t)
	pkg := clone(t, engine, ref, generated.WithChartInputs(generated.ChartInputs{Values: "name: orders\n"})).Package
	password := strings.TrimPrefix(secretText(pkg.Map()[secretFile]), "pass: ")

	renamed := updateCleanly(t, engine, replace(t, pkg, "values.yaml", "orders", "other"), "").Package
	wantIn(t, renamed, "secret_other.yaml", base64.StdEncoding.EncodeToString([]byte(password)))
	if _, isBack := updateCleanly(t, engine, must(pkg.Edit(nil, secretFile)), "2.0.0").Package.File(secretFile); isBack {
		t.Error("the deleted Secret is back")
	}
}

// seededHelm writes a password from an alphabet into a text whose port is the package's values.
type seededHelm struct {
	random           *rand.Rand
	alphabet, format string
}

func (h seededHelm) Template(_ context.Context, req generated.TemplateRequest) (string, error) {
	password := make([]byte, 20)
	for i := range password {
		password[i] = h.alphabet[h.random.IntN(len(h.alphabet))]
	}
	text := fmt.Sprintf(h.format, password, strings.TrimSpace(req.Values))
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata:\n  name: orders\nstringData:\n  text: %q\n", text), nil
}

// Random texts with punctuation share characters by chance, which must not be taken for the chart's own text.
func TestChanceNeverChangesAPassword(t *testing.T) {
	server := newSite(t)
	server.publishChart("1.0.0", dbChart("1.0.0"))
	ref, inputs := must(generated.ChartRef(server.URL+"/charts/db@1.0.0")), generated.ChartInputs{Values: "port1\n"}
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	for _, alphabet := range []string{letters + "+/", letters + " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", "0123456789abcdef"} {
		for _, format := range []string{"%s\n%s", "pass=%s\nport=%s\n", "db://user:%s@host:%s/db"} {
			engine := newEngine(t, generated.WithHelm(seededHelm{rand.New(rand.NewPCG(1, 2)), alphabet, format}))
			for range 30 {
				pkg := clone(t, engine, ref, generated.WithChartInputs(inputs)).Package
				res := updateCleanly(t, engine, replace(t, pkg, "values.yaml", "port1", "port2"), "")
				want := strings.Replace(secretText(pkg.Map()[secretFile]), "port1", "port2", 1)
				if got := secretText(res.Package.Map()[secretFile]); got != want {
					t.Fatalf("got %q, want %q; the warnings are %q", got, want, res.Warnings)
				}
			}
		}
	}
}
