// Package pkgupdate is the command of that name. It parses flags, calls the library and prints. See docs/reference/command.md.
package pkgupdate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft/internal/redact"
)

// Main runs the command line of this process, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	paceCollector(ctx)
	return run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// run runs one command line, and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "pkgupdate",
		Short:         "Update customised kpt packages without losing an edit",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newGetCommand(),
		newAdoptCommand(),
		newUpdateCommand(),
		newStatusCommand(),
		newDiffCommand(),
		newExplainCommand(),
		newRevertCommand(),
		newConflictsCommand(),
		newResolveCommand(),
		newVersionsCommand(),
		newRenderCommand(),
		newCheckCommand(),
		newPromoteCommand(),
		newBulkCommand(),
		newProvidersCommand(),
	)
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	var status exitStatus
	if err := root.ExecuteContext(ctx); err != nil && !errors.As(err, &status) {
		printLines(stderr, "error: "+redact.URL(err.Error())+"\n")
		return int(failed)
	}
	return int(status)
}

// exitStatus is an error that sets the exit status, for a command that has already printed its outcome.
type exitStatus int

const failed exitStatus = 1

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nSee %s --help", err, cmd.UseLine(), cmd.CommandPath())
}

// operands wraps a check of positional arguments, and adds the command's usage to its error.
func operands(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}
