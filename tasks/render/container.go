package render

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
)

// neverStarted knows the exit codes by which docker and podman say that the function did not run:
// a fault of their own, and an entry point that they could not start or find.
func neverStarted(exitCode int) bool { return 125 <= exitCode && exitCode <= 127 }

// Container returns a runtime that runs any image through program, which is "docker", "podman" or the
// path of either. The program pulls an image that it does not have. The function runs as nobody,
// with no network, no mounts and none of this process's environment.
func Container(program string) Runtime { return containerRuntime(program) }

type containerRuntime string

func (program containerRuntime) Lookup(step regraft.Function) Func {
	if step.Image == "" {
		return nil
	}
	return func(ctx context.Context, list *ResourceList) error {
		image := imageOf(step)
		if image.Tag != "" && !fnimage.IsTag(image.Tag) {
			return fmt.Errorf("%w: a range of versions works only for built-in functions; give the step one tag", regraft.ErrFunctionUnavailable)
		}
		name := "regraft-" + strings.ToLower(rand.Text())
		err := runProgram(exec.CommandContext(ctx, string(program), "run", "--rm", "--interactive", "--name", name,
			"--network", "none", "--user", "65534:65534", "--cap-drop", "all", "--security-opt", "no-new-privileges",
			"--", image.Qualified().String()), list)
		if ctx.Err() != nil || errors.Is(err, regraft.ErrTooLarge) {
			program.remove(ctx, name)
		}
		failure, ran := errors.AsType[*exitError](err)
		if exit, exited := errors.AsType[*exec.ExitError](err); ran && exited && neverStarted(exit.ExitCode()) {
			return fmt.Errorf("%w: %s could not start it; check that %[2]s works and can pull the image: %s",
				regraft.ErrFunctionUnavailable, string(program), failure.stderr)
		}
		return err
	}
}

// remove ends a container, which outlives the program that started it.
func (program containerRuntime) remove(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	// Killing it is enough, since it was started with --rm. The step has failed whatever comes of this.
	_ = exec.CommandContext(ctx, string(program), "kill", name).Run()
}
