package render_test

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/tasks/render"
)

// renderCase is a directory in one of testdata's archives. In its files, a line that starts with
// "<" is there only before the render, and one with ">" only after it; a file with no line is absent.
// Three names are special: MUTATORS stands for a Kptfile with those, ERROR holds parts of the
// error that is wanted, and FINDINGS parts of each finding, one a line.
type renderCase struct {
	before, after    map[string]string
	failure, finding []string
}

const kptfileHead = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\n  annotations:\n" +
	"    config.kubernetes.io/local-config: \"true\"\n"

func withMutators(mutators string) string {
	return kptfileHead + "pipeline:\n  mutators:\n" + indent(mutators)
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

func (c *renderCase) add(name, text string) {
	switch dir, base := filepath.Split(name); base {
	case "ERROR":
		c.failure = strings.Split(strings.TrimSpace(text), "\n")
	case "FINDINGS":
		c.finding = strings.Split(strings.TrimSpace(text), "\n")
	case "MUTATORS":
		c.add(dir+"Kptfile", withMutators(text))
	default:
		for line := range strings.Lines(text) {
			switch line[0] {
			case '<':
				c.before[name] += line[1:]
			case '>':
				c.after[name] += line[1:]
			default:
				c.before[name] += line
				c.after[name] += line
			}
		}
	}
}

func loadCases(tb testing.TB) map[string]*renderCase {
	tb.Helper()
	cases := map[string]*renderCase{}
	for _, archive := range must(filepath.Glob("testdata/*.txtar")) {
		for _, file := range must(txtar.ParseFile(archive)).Files {
			dir, name, _ := strings.Cut(file.Name, "/")
			dir = strings.TrimSuffix(filepath.Base(archive), ".txtar") + "/" + dir
			if cases[dir] == nil {
				cases[dir] = &renderCase{before: map[string]string{}, after: map[string]string{}}
			}
			cases[dir].add(name, strings.TrimRight(string(file.Data), "\n")+"\n")
		}
	}
	if len(cases) == 0 {
		tb.Fatal("no cases")
	}
	return cases
}

func TestCases(t *testing.T) {
	cases, isolated := loadCases(t), render.New(render.WithIsolatedScripts(render.ScriptLimits{}))
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		c := cases[name]
		t.Run(name, func(t *testing.T) {
			if c.check(t); !t.Failed() {
				t.Run("with isolated scripts", func(t *testing.T) { c.checkWith(t, isolated) })
				t.Run("saved on Windows", c.savedAs(withBOMAndCRLF).check)
				t.Run("saved as UTF-16", c.savedAs(savedas.UTF16).check)
			}
		})
	}
}

func withBOMAndCRLF(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func (c *renderCase) savedAs(save func(string) string) *renderCase {
	saved := *c
	saved.before, saved.after = maps.Clone(c.before), maps.Clone(c.after)
	for name := range c.before {
		for _, files := range []map[string]string{saved.before, saved.after} {
			if text, ok := files[name]; ok {
				files[name] = save(text)
			}
		}
	}
	return &saved
}

func (c *renderCase) check(t *testing.T) { c.checkWith(t, render.New()) }

func (c *renderCase) checkWith(t *testing.T, renderer *render.Renderer) {
	res, err := renderer.Render(t.Context(), regraft.RenderRequest{Package: must(regraft.FromMap(c.before)), Trace: true})
	if c.failure != nil {
		wantError(t, err, c.failure...)
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(c.after, res.Package.Map()); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
	if !slices.EqualFunc(describe(res.Findings), c.finding, strings.Contains) {
		t.Errorf("findings are %q, want %q", describe(res.Findings), c.finding)
	}
}

func describe(findings []regraft.Finding) []string {
	var lines []string
	for _, finding := range findings {
		lines = append(lines, fmt.Sprintf("%s %s: %s", finding.Severity, finding.Location, finding.Message))
	}
	return lines
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("error shows a secret: %v", err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// FuzzRender changes a case's files. Whatever they hold, nothing panics, and no byte changes without a cause.
func FuzzRender(f *testing.F) {
	for _, c := range loadCases(f) {
		if len(c.failure) == 0 {
			f.Add(c.before["Kptfile"], c.before["fn.yaml"], c.before["app.yaml"], c.before[".krmignore"])
		}
	}
	f.Fuzz(func(t *testing.T, kptfile, config, app, ignore string) {
		pkg := must(regraft.FromMap(map[string]string{"Kptfile": kptfile, "fn.yaml": config, "app.yaml": app, ".krmignore": ignore}))
		res, err := render.New().Render(t.Context(), regraft.RenderRequest{Package: pkg, Trace: true})
		if err != nil {
			if failure, ok := errors.AsType[*regraft.FunctionError](err); ok && strings.HasPrefix(failure.Err.Error(), "it panicked") {
				t.Fatal(err)
			}
			return
		}
		// Comments, moves and kpt's render status change no field that a trace names.
		untraced := strings.Contains(kptfile+config, "put-comment") || strings.Contains(config, "/path") || strings.Contains(kptfile, "Rendered")
		if len(res.Writes) == 0 && !res.Package.Equal(pkg) && !untraced {
			t.Errorf("no field was written, but files changed:\n%s", cmp.Diff(pkg.Map(), res.Package.Map()))
		}
	})
}
