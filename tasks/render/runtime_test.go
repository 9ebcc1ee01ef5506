package render_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

const settings = `# What the shop reads.
apiVersion: v1
kind: ConfigMap
metadata:
    name: settings
data:
    replicas: '2'   # kpt-set: ${replicas}
    zone: a
limits: {weight: 1.0, mode: 0x10}
`

func buildTestFunction(t *testing.T, env ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "testfn.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./testdata/testfn")
	build.Env = append(os.Environ(), env...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.ToSlash(program)
}

func shop(mutators string) regraft.RenderRequest {
	return regraft.RenderRequest{Package: must(regraft.FromMap(map[string]string{"Kptfile": withMutators(mutators), "app.yaml": settings}))}
}

func TestRuntimes(t *testing.T) {
	program := buildTestFunction(t)
	t.Run("exec", func(t *testing.T) {
		testProtocol(t, render.Exec(), `exec: "'`+program+`'"`)
	})
	t.Run("exec splits words and runs no shell", func(t *testing.T) {
		t.Setenv("TESTFN", "inherited")
		res, err := render.New(render.WithRuntime(render.Exec())).Render(t.Context(),
			shop(`- {exec: "'`+program+`' 'a b' $HOME ;c", configMap: {do: describe}}`))
		if err != nil {
			t.Fatal(err)
		}
		wantAppText(t, res.Package, "args=a b|$HOME|;c", "env=inherited")
	})
	t.Run("container", func(t *testing.T) {
		t.Setenv("TESTFN_LOG", filepath.Join(t.TempDir(), "log"))
		testProtocol(t, render.Container(program), "image: example.com/testfn:v1")
	})
	t.Run("container command line", func(t *testing.T) { testContainerCommands(t, program) })
}

// testProtocol checks what holds for any runtime that runs testfn as a program.
func testProtocol(t *testing.T, runtime render.Runtime, function string) {
	run := func(do string, opts ...render.Option) (*regraft.RenderResult, error) {
		return render.New(append(opts, render.WithRuntime(runtime))...).Render(t.Context(),
			shop("- name: check\n  "+function+"\n  configMap: {status: '3', do: "+do+"}"))
	}
	for do, finding := range map[string]string{
		"hello":   "info : hello",
		"warn":    "warning app.yaml: take care",
		"nothing": "warning : it wrote nothing, so nothing changed",
	} {
		res, err := run(do)
		if err != nil {
			t.Fatalf("%s: %v", do, err)
		}
		if got := describe(res.Findings); !slices.Equal(got, []string{finding}) {
			t.Errorf("%s: findings are %q, want %q", do, got, finding)
		}
		if got := res.Package.Map()["app.yaml"]; got != settings {
			t.Errorf("%s: a trip through JSON changed the file:\n%s", do, got)
		}
	}

	res, err := run("describe")
	if err != nil {
		t.Fatal(err)
	}
	rest := slices.DeleteFunc(slices.Collect(strings.Lines(res.Package.Map()["app.yaml"])), func(line string) bool { return strings.HasPrefix(line, "    seen: ") })
	if wantAppText(t, res.Package, "seen: "); strings.Join(rest, "") != settings {
		t.Errorf("more than one line changed:\n%s", res.Package.Map()["app.yaml"])
	}

	_, err = run("reject")
	wantError(t, err, "Kptfile: mutator check", "testfn", "1 violation", "app.yaml: ConfigMap settings", "data.replicas: replicas must be odd")
	_, err = run("exit")
	if wantError(t, err, "exit status 3", "no access to"); errors.Is(err, regraft.ErrFunctionUnavailable) {
		t.Errorf("a function that ran is called unavailable: %v", err)
	}
	_, err = run("chatter")
	wantError(t, err, "mutator check", "apiVersion")
	_, err = run("hang", render.WithTimeout(300*time.Millisecond))
	if wantError(t, err, "mutator check", "timeout"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a deadline", err)
	}
}

func testContainerCommands(t *testing.T, program string) {
	run := func(step string, opts ...render.Option) ([]string, error) {
		log := filepath.Join(t.TempDir(), "log")
		t.Setenv("TESTFN_LOG", log)
		_, err := render.New(append(opts, render.WithRuntime(render.Container(program)))...).Render(t.Context(), shop(step))
		text, _ := os.ReadFile(log)
		return strings.Fields(string(text)), err
	}
	words, err := run("- {image: 'gatekeeper:v0.1', tag: v0.3}\n- {image: set-labels, configMap: {a: b}}")
	if err != nil || len(words) < 5 {
		t.Fatal(words, err)
	}
	want := strings.Fields("run --rm --interactive --name " + words[4] + " --network none --user 65534:65534 --cap-drop all " +
		"--security-opt no-new-privileges -- ghcr.io/kptdev/krm-functions-catalog/gatekeeper:v0.3")
	if diff := cmp.Diff(want, words); diff != "" {
		t.Errorf("commands (-want +got):\n%s", diff)
	}

	words, _ = run("- {image: gatekeeper, configMap: {do: hang}}", render.WithTimeout(time.Second))
	if kill := slices.Index(words, "kill"); kill < 0 || kill > 0 && words[kill+1] != words[4] {
		t.Errorf("a container that timed out was not killed: %q", words)
	}

	for _, step := range []string{
		"- {image: gatekeeper, configMap: {do: exit, status: '125'}}",
		"- {image: gatekeeper, configMap: {do: exit, status: '126'}}",
		"- {image: gatekeeper, tag: '~0.3'}",
		"- {exec: gatekeeper}",
	} {
		_, err := run(step)
		if wantError(t, err, "gatekeeper"); !errors.Is(err, regraft.ErrFunctionUnavailable) {
			t.Errorf("%s: got %v, want it unavailable", step, err)
		}
	}
}

func TestMissingProgram(t *testing.T) {
	missing := filepath.ToSlash(filepath.Join(t.TempDir(), "absent"))
	renderer := render.New(render.WithRuntime(render.Exec()), render.WithRuntime(render.Container(missing)))
	for _, step := range []string{"- exec: " + missing, "- image: gatekeeper"} {
		_, err := renderer.Render(t.Context(), shop(step))
		if wantError(t, err, "absent", "install it"); !errors.Is(err, regraft.ErrFunctionUnavailable) {
			t.Errorf("%s: got %v, want it unavailable", step, err)
		}
	}
	_, err := renderer.Render(t.Context(), shop(`- exec: "a 'b"`))
	wantError(t, err, "check its quotes")
}

func wantAppText(t *testing.T, pkg *regraft.Package, parts ...string) {
	t.Helper()
	const name = "app.yaml"
	file, _ := pkg.File(name)
	for _, part := range parts {
		if !strings.Contains(file.Content, part) {
			t.Errorf("%s lacks %q:\n%s", name, part, file.Content)
		}
	}
}
