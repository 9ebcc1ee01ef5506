package pkgupdate

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

// This file holds what the commands status, diff and explain share.

// packageEntry is the part of a command's output for one package that says whether there is any other.
type packageEntry struct {
	Dir   string `json:"dir"`
	Error string `json:"error,omitempty"`
}

func (e *packageEntry) fail(err error) {
	if err != nil {
		e.Error = strings.TrimPrefix(redact.URL(err.Error()+hintFor(err)), e.Dir+": ")
	}
}

func (e packageEntry) entry() packageEntry { return e }

// peek returns the package in dir and the engine's options for it, and writes nothing.
func peek(ctx context.Context, functions *renderFlags, dir string) (update.Revision, []update.Option, error) {
	content, _, err := localdir.Peek(ctx, dir)
	if err != nil {
		return update.Revision{}, nil, err
	}
	opts, err := functions.options(dir)
	return update.Revision{Content: content}, opts, err
}

// finishEntries flushes the output, prints failures to standard error, and returns a failing status if there are any.
func finishEntries[T interface{ entry() packageEntry }](cmd *cobra.Command, out *screen, entries []T, err error) error {
	err = errors.Join(err, out.Flush())
	for _, each := range entries {
		if entry := each.entry(); entry.Error != "" {
			printLines(cmd.ErrOrStderr(), "error: "+prose.OneLine(entry.Dir)+": "+entry.Error+"\n")
			err = cmp.Or[error](err, failed)
		}
	}
	return err
}
