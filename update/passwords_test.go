package update_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func TestPasswordsOutsideSecretsAreMasked(t *testing.T) {
	const env = "          env:\n            - name: DB_PASSWORD\n              value: WORD\n            - name: MODE\n              value: MODE-OF\n"
	for name, template := range map[string]files{
		"setter": webV1.with("Kptfile", "", "pipeline:\n  mutators:\n  - image: apply-setters:v0.2\n    configMap:\n      db-password: WORD\n").
			with("settings.yaml", "", "  mode: MODE-OF\n  login: admin/WORD # kpt-set: admin/${db-password}\n"),
		"variable":         webV1.with("app.yaml", "", env),
		"argument":         webV1.with("app.yaml", "", "          args: [--mode=MODE-OF, --token=WORD]\n"),
		"two arguments":    webV1.with("app.yaml", "", "          args:\n          - --mode=MODE-OF\n          - --password\n          - WORD\n"),
		"two in brackets":  webV1.with("app.yaml", "", "          args: [--mode=MODE-OF, -v, --token, WORD]\n"),
		"script":           webV1.with("run.sh", "", "MODE=MODE-OF\nA=1\nlogin --password WORD\n"),
		"key":              webV1.with("values.json", "", "{\n  \"mode\": \"MODE-OF\",\n  \"apiKey\": \"WORD\"\n}\n"),
		"text in a field":  webV1.with("settings.yaml", "", "  app.ini: |\n    mode = MODE-OF\n    a = 1\n    password = WORD\n"),
		".env":             webV1.with(".env", "", "MODE=MODE-OF\r\nA=1\r\nDB_PASSWORD=WORD\r\n"),
		"a template's key": webV1.with("values.yaml", "", "{{- if .on }}\nmode: MODE-OF\na: 1\npassword: WORD\n{{- end }}\n"),
	} {
		t.Run(name, func(t *testing.T) {
			replaceAll := func(f files, pairs ...string) files {
				replaced := files{}
				for name, text := range f {
					replaced[name] = strings.NewReplacer(pairs...).Replace(text)
				}
				return replaced
			}
			release := func(word, mode string) files {
				return replaceAll(template, "_PASSWORD", "_PASSWORD", "WORD", word, "MODE-OF", mode)
			}
			b := newBlueprints(t, release("apple", "slow"), release("banana", "fast")).rendering()
			clone := b.clone("v1")
			rev := update.Revision{Content: must(regraft.FromMap(replaceAll(clone.Content.Map(), "apple", "cherry")))}
			plain, res := b.update(clone, "v2"), b.update(rev, "v2")
			wantText(t, plain.Diff(), "fast", "(secret, changed)")

			open := must(b.Conflicts(ctx, revisionOf(res)))
			overrides := must(b.Overrides(ctx, rev, regraft.Ref{}))
			shown := []any{plain.Changes, res.Changes, res.Conflicts, open, overrides}
			for file := range template {
				shown = append(shown, must(b.Explain(ctx, rev, regraft.Location{File: file})))
			}
			report := fmt.Sprint(string(must(json.Marshal(shown))), plain.Diff(), plain.ValueDiff(), res.Diff(), res.ValueDiff(), res.Warnings)
			wantText(t, report, "!apple", "!banana", "!cherry")
			if len(open) != 1 || !strings.Contains(open[0].Local.Text, "cherry") {
				t.Errorf("got the conflicts %v, want one whose Text has the password", open)
			}
		})
	}
}
