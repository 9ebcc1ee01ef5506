package generated_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
)

func TestValuesThatTheChartStopsReadingAreNamed(t *testing.T) {
	library := tgz(map[string]string{
		"lib/Chart.yaml":       "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n",
		"lib/templates/_a.tpl": `{{ define "team" }}{{ .Values.team }}{{ end }}`,
	})
	_, ref := serveCharts(t, map[string]string{
		"templates/a.yaml": configMap("a", "a: a{{ .Values.size }} {{ .Values.auth.token }} {{ .Values.auth.user }} {{ .Values.team }} {{ .Values.zone }}"),
	}, map[string]string{
		"templates/a.yaml":     configMap("a", `a: a{{ .Values.auth.user }} {{ include "team" . }} {{ tpl .Values.host . }}`),
		"charts/lib-1.0.0.tgz": library,
	})
	values := "\ufeffsize: large\r\nauth: {token: hunter2, user: me}\r\nteam: shop\r\nzone: eu\r\nhost: '{{ .Values.zone }}'\r\nneverRead: 1\r\n"
	engine := newEngine(t)
	first := clone(t, engine, ref, generated.WithChartInputs(generated.ChartInputs{Values: values}))
	res := updateCleanly(t, engine, first.Package, "2.0.0")
	wantIn(t, res.Package, "configmap_a.yaml", "ame shop eu")
	if len(first.Warnings) > 0 || len(res.Warnings) != 1 || !strings.HasSuffix(res.Warnings[0], "remove them: size, auth.token") {
		t.Errorf("the warnings are %q, and then %q", first.Warnings, res.Warnings)
	}
}

func TestAWrittenPasswordOutlivesItsRandomField(t *testing.T) {
	secret := func(name, data string) map[string]string {
		return map[string]string{
			"templates/a.yaml":            configMap("a", "a: b"),
			"templates/" + name + ".yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\nstringData:\n  " + data + "\n",
		}
	}
	const random = "pw{{ randAlphaNum 24 }}"
	for name, test := range map[string]struct {
		next      map[string]string
		key       string
		conflicts int
	}{
		"another key":      {secret("orders", "admin-password: "+random), "admin-password", 0},
		"another Secret":   {secret("auth", "password: "+random), "password", 1},
		"a fixed value":    {secret("orders", "password: changeme"), "password", 1},
		"the user's value": {secret("orders", "password: hunter2"), "password", 0},
	} {
		t.Run(name, func(t *testing.T) {
			_, ref := serveCharts(t, secret("orders", "password: "+random), test.next)
			engine := newEngine(t)
			pkg := clone(t, engine, ref).Package
			pkg = replace(t, pkg, secretFile, passwordOf(t, pkg), "hunter2")
			res := must(engine.Update(t.Context(), update.Revision{Content: pkg}, regraft.Ref{Version: "2.0.0"}, nil))
			wantIn(t, res.Package, secretFile, " "+test.key+": hunter2")
			if len(res.Conflicts) != test.conflicts {
				t.Errorf("got the conflicts %v, want %d", res.Conflicts, test.conflicts)
			}
			if warnings := strings.Join(res.Warnings, ""); strings.Contains(warnings, "version control") || strings.Contains(warnings, "hunter2") {
				t.Errorf("the warnings are %q", res.Warnings)
			}
		})
	}
}
