package pkgupdate

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/regraft/regraft/internal/prose"
)

// gateCommands returns the health check of --gate, which passes if each command does. What a command prints goes to
// standard error, so that it stays out of the report. Neither that nor the command's text is put in the error, since
// both may hold secrets.
func gateCommands(commands []string, bar *progressBar) func(ctx context.Context, wave string, packages []string) error {
	return func(ctx context.Context, wave string, packages []string) error {
		var input strings.Builder
		for _, name := range packages {
			input.WriteString(prose.OneLine(name) + "\n")
		}
		bar.clear()
		for i, command := range commands {
			shell := exec.CommandContext(ctx, "sh", "-c", command)
			shell.Stdin, shell.Stdout, shell.Stderr = strings.NewReader(input.String()), bar.w, bar.w
			shell.Env = append(os.Environ(), "REGRAFT_WAVE="+wave)
			shell.WaitDelay = time.Second // a child of the shell may keep its pipes open
			switch err := shell.Run(); {
			case err != nil && len(commands) > 1:
				return fmt.Errorf("command %d of --gate failed: %w", i+1, err)
			case err != nil:
				return fmt.Errorf("the command of --gate failed: %w", err)
			}
		}
		return nil
	}
}
