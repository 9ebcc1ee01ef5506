package pkgupdate

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/cli/fnlimits"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
)

// renderFlags say how a command renders, and which guardrails it holds packages to.
type renderFlags struct {
	noRender         bool
	guardrails       string
	allowExec        bool
	containerRuntime string
	skip             []string
	mirrors          []regraft.Mirror
	limits           fnlimits.Flags

	mu       sync.Mutex
	renderer *render.Renderer
	// byFile lets the packages of a repository share their compiled rules.
	byFile map[string]*guardrail.Settings
}

func (f *renderFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noRender, "no-render", false, "do not run the package's functions; guardrails then check a rendered copy")
	f.bindFunctions(cmd)
}

// bindFunctions binds all but --no-render, for a command that always renders.
func (f *renderFlags) bindFunctions(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.guardrails, "guardrails", "", "take the repository's guardrails from `FILE`, not from "+guardrail.SettingsPath)
	flags.BoolVar(&f.allowExec, "allow-exec", false, "let pipelines run programs on this machine")
	flags.StringVar(&f.containerRuntime, "container-runtime", "", "run functions that are not built in with `PROGRAM`: docker or podman")
	f.limits.Bind(cmd, fnlimits.OnAWorkstation)
	flags.StringArrayVar(&f.skip, "skip-function", nil, "leave out the steps with this `NAME`, function or image (can be repeated)")
	flags.Func("mirror", "the images under one prefix are also under another, as `FROM=TO` (can be repeated)", func(text string) error {
		from, to, _ := strings.Cut(text, "=")
		mirror := regraft.Mirror{From: strings.TrimSpace(from), To: strings.TrimSpace(to)}
		f.mirrors = append(f.mirrors, mirror)
		return mirror.Validate()
	})
}

// options returns the engine's options for the package in dir.
func (f *renderFlags) options(dir string) ([]update.Option, error) {
	settings, err := f.settings(dir)
	return f.optionsWith(settings), err
}

// optionsFor returns the engine's options for a repository that has these files on its main branch.
func (f *renderFlags) optionsFor(repo *regraft.Package) ([]update.Option, error) {
	if f.guardrails != "" {
		return f.options("")
	}
	file, ok := repo.File(guardrail.SettingsPath)
	if !ok {
		return f.optionsWith(nil), nil
	}
	settings, err := guardrail.Parse(guardrail.SettingsPath, file.Content)
	return f.optionsWith(settings), err
}

// settings returns nil if none govern dir.
func (f *renderFlags) settings(dir string) (settings *guardrail.Settings, err error) {
	name := f.guardrails
	if name == "" {
		if name, err = guardrail.Find(dir); name == "" {
			return nil, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if settings := f.byFile[name]; settings != nil {
		return settings, nil
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the guardrails: %w", err)
	}
	if f.byFile == nil {
		f.byFile = map[string]*guardrail.Settings{}
	}
	f.byFile[name], err = guardrail.Parse(name, string(text))
	return f.byFile[name], err
}

func (f *renderFlags) optionsWith(settings *guardrail.Settings) []update.Option {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.renderer == nil {
		runtimes := f.limits.Options()
		if f.allowExec {
			runtimes = append(runtimes, render.WithRuntime(render.Exec()))
		}
		if f.containerRuntime != "" {
			runtimes = append(runtimes, render.WithRuntime(render.Container(f.containerRuntime)))
		}
		f.renderer = render.New(runtimes...)
	}
	opts := []update.Option{
		update.WithGuardrails(guardrail.New(f.renderer, settings)), update.SkipFunctions(f.skip...), update.WithMirrors(f.mirrors...),
	}
	if !f.noRender {
		opts = append(opts, update.WithRenderer(f.renderer))
	}
	return opts
}

// skipHint offers to leave out a step that cannot run, unless the step comes from outside the package.
func skipHint(err error) string {
	failure, ok := errors.AsType[*regraft.FunctionError](err)
	if !ok || failure.Kptfile == "" {
		return ""
	}
	// The name comes from the package, and the user may paste the hint into a shell.
	name := failure.Step
	if !regexp.MustCompile(`^\w[\w./:@-]*$`).MatchString(name) {
		name = "NAME"
	}
	return ", or leave out this step with --skip-function " + name
}
