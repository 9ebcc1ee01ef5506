// Package fnlimits holds the flags with which both commands limit a function's time and a script's memory.
package fnlimits

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

// minScriptMiB leaves a script some room beside its interpreter.
const minScriptMiB = 32

// OnAWorkstation are the limits of a command that a person or a CI job runs.
var OnAWorkstation = render.ScriptLimits{Memory: 1 << 30}

// Flags are the limits of one command.
type Flags struct {
	timeout time.Duration
	scripts render.ScriptLimits
}

// Bind adds the flags to a command.
func (f *Flags) Bind(cmd *cobra.Command, defaults render.ScriptLimits) {
	f.scripts = defaults
	cmd.Flags().Func("function-timeout", "stop a function that runs longer than this `DURATION` (default 5m)", func(text string) (err error) {
		if f.timeout, err = time.ParseDuration(text); err != nil || f.timeout <= 0 {
			return errors.New("give a time above zero, such as 30s or 10m")
		}
		return nil
	})
	usage := fmt.Sprintf("stop a Starlark script that needs more than `N` MiB of memory (default %d)", defaults.Memory>>20)
	cmd.Flags().Func("script-memory", usage, func(text string) error {
		mebibytes, err := strconv.ParseInt(text, 10, 32)
		if err != nil || mebibytes < minScriptMiB {
			return fmt.Errorf("give a number of MiB, at least %d", minScriptMiB)
		}
		f.scripts.Memory = mebibytes << 20
		return nil
	})
}

// Options returns the options of a renderer that keeps to the limits.
func (f *Flags) Options() []render.Option {
	opts := []render.Option{render.WithIsolatedScripts(f.scripts)}
	if f.timeout > 0 {
		opts = append(opts, render.WithTimeout(f.timeout))
	}
	return opts
}

// FlagFor returns the flag that raises the limit which a function has passed, or "" for any other error.
func FlagFor(err error) string {
	switch failure, ok := errors.AsType[*regraft.FunctionError](err); {
	case errors.Is(err, render.ErrScriptMemory):
		return "--script-memory"
	case ok && errors.Is(failure, context.DeadlineExceeded):
		return "--function-timeout"
	}
	return ""
}
