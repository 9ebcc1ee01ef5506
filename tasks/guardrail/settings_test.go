package guardrail_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
)

func sampleSettings() string { return string(must(os.ReadFile("testdata/guardrails-v1.yaml"))) }

func TestStoredSettingsOpen(t *testing.T) {
	text := sampleSettings()
	for name, saved := range map[string]string{
		"clean": text, "CRLF and BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": savedas.UTF16(text), "markers": "---\n" + text + "---\n",
	} {
		t.Run(name, func(t *testing.T) {
			g := guardrail.New(render.New(), must(guardrail.Parse("guardrails.yaml", saved)))
			_, err := g.Check(t.Context(), request(t, files{"pod.yaml": badPod}, regraft.Lock{}))
			wantViolations(t, err, "rule descendsFrom", "rule no-host-network", "rule closed", "rule owner", "rule named")
		})
	}
}

func TestFaultySettings(t *testing.T) {
	for text, want := range map[string]string{
		"": "guardrails.yaml",
		"apiVersion: regraft/v2\nkind: Guardrails\nnew: 1": "this release reads apiVersion: regraft/v1",
		header + "rule: []":                                                        "rule",
		header + "mode: off":                                                       "write enforce or warn",
		header + "---\n" + header:                                                  "document",
		header + "descendsFrom: [a.git/b@v1]":                                      "name the blueprint alone",
		header + "descendsFrom: ['']":                                              "names no repository",
		header + "mutators: [{name: a}]":                                           "mutators[0]: give exactly one of image and exec",
		header + "mutators: [{exec: ./fn}]":                                        "relative path",
		header + "mutators: [{exec: bin/fn --flag}]":                               "relative path",
		header + "validators: [{image: a, configPath: b.yaml}]":                    "configPath can only be package-context.yaml",
		header + "validators: [{image: a, config: text}]":                          "config must be a resource",
		header + "validators: [{image: a, config: {a: b}, configMap: {a: b}}]":     "give only one",
		header + "rules: [{expression: 'true'}]":                                   "a name of its own",
		header + "rules: [{name: a, expression: 'true'}, {name: a}]":               "rules[1]",
		header + "rules: [{name: a}]":                                              "no expression",
		header + "rules: [{name: a, scope: all, expression: 'true'}]":              "write resource or package",
		header + "rules: [{name: a, expression: size(resources) > 0}]":             "with scope: package",
		header + "rules: [{name: a, expression: '1 + 1'}]":                         "make it a condition",
		header + "rules: [{name: a, expression: 'true', selectors: [{kinds: a}]}]": "kinds",
		header + "rules:\n- name: a\n  expression: !has(object.spec) || true":      "in quotes",
		header + "rules:\n- name: a\n  expression: ! has(object.spec)":             "guardrails.yaml:5",
	} {
		_, err := guardrail.Parse("guardrails.yaml", text)
		wantError(t, err, "guardrails.yaml", want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sampleSettings())
	f.Add(header + "rules:\n" + rootRule + policyRule)
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := guardrail.Parse("guardrails.yaml", text)
		if err != nil {
			if _, named := errors.AsType[*regraft.FileError](err); !named {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		if _, err := settings.Export(guardrail.ExportOptions{}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestFind(t *testing.T) {
	const settings = guardrail.SettingsPath
	for name, c := range map[string]struct {
		files     []string
		dir, want string
	}{
		"none":                       {[]string{"repo/.git", "repo/a/Kptfile"}, "repo/a", ""},
		"at the root":                {[]string{"repo/.git", "repo/" + settings, "repo/a/b/Kptfile"}, "repo/a/b", "repo"},
		"for a package to come":      {[]string{"repo/.git", "repo/" + settings}, "repo/new/one", "repo"},
		"without git":                {[]string{"fleet/" + settings, "fleet/a/Kptfile"}, "fleet/a", "fleet"},
		"not the package's own":      {[]string{"repo/.git", "repo/a/Kptfile", "repo/a/" + settings}, "repo/a", ""},
		"not a team's own":           {[]string{"repo/.git", "repo/" + settings, "repo/team/" + settings}, "repo/team/a", "repo"},
		"not from outside":           {[]string{settings, "repo/.git", "repo/" + settings}, "repo/a", "repo"},
		"a package as repository":    {[]string{"a/.git", "a/Kptfile", "a/" + settings}, "a", "a"},
		"not by becoming repository": {[]string{"repo/.git", "repo/" + settings, "repo/a/.git", "repo/a/Kptfile", "repo/a/" + settings}, "repo/a", "repo"},
	} {
		t.Run(name, func(t *testing.T) {
			root, want := makeTree(t, c.files...), ""
			if c.want != "" {
				want = filepath.Join(root, c.want, settings)
			}
			if got, err := guardrail.Find(filepath.Join(root, c.dir)); got != want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

func TestFindTellsOfAMisspeltName(t *testing.T) {
	_, err := guardrail.Find(makeTree(t, ".git", ".regraft/guardrails.yml"))
	wantError(t, err, "rename it to guardrails.yaml")
}

func TestFindFollowsSymlinks(t *testing.T) {
	root := makeTree(t, "repo/.git", "repo/"+guardrail.SettingsPath, "repo/a/Kptfile")
	if err := os.Symlink(filepath.Join(root, "repo", "a"), filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	if got := must(guardrail.Find(filepath.Join(root, "link"))); got != filepath.Join(root, "repo", guardrail.SettingsPath) {
		t.Errorf("got %q", got)
	}
}

func makeTree(t *testing.T, names ...string) string {
	root := must(filepath.EvalSymlinks(t.TempDir()))
	for _, name := range names {
		name = filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}
