package generated

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamlfault"
)

// Helm renders charts. An embedder can fill it with Helm's SDK. It must be safe for concurrent use.
type Helm interface {
	// Template returns what "helm template --include-crds" prints. It must contact no cluster, and must not
	// reuse an earlier answer: random output is found by asking twice.
	Template(ctx context.Context, req TemplateRequest) (string, error)
}

// TemplateRequest is one run of [Helm].
type TemplateRequest struct {
	// Chart has the chart's files, with Chart.yaml at the root and no symlinks.
	Chart *regraft.Package
	// Values is the text of a values file.
	Values             string
	Release, Namespace string
	// KubeVersion is what the templates take for the cluster's version. Empty means Helm's default.
	KubeVersion string
}

// checkAliases holds what Helm reads as YAML to the limits, since Helm writes every alias out.
func (req TemplateRequest) checkAliases() error {
	if err := yamlfault.CheckAliases(req.Values); err != nil {
		return &regraft.FileError{Path: valuesName, Err: err}
	}
	for name, file := range req.Chart.All() {
		if base := path.Base(name); base != valuesName && base != chartFileName && base != "requirements.yaml" {
			continue
		}
		if err := yamlfault.CheckAliases(file.Content); err != nil {
			return fmt.Errorf("in the chart: %w", &regraft.FileError{Path: name, Err: err})
		}
	}
	return nil
}

// helmProgram is the helm on the PATH, of version 3 or 4.
type helmProgram struct{}

func (helmProgram) Template(ctx context.Context, req TemplateRequest) (string, error) {
	program, err := exec.LookPath("helm")
	if err != nil {
		return "", fmt.Errorf("a chart needs the program helm, version 3 or 4, on the PATH; see https://helm.sh/docs/intro/install/ (%w)", err)
	}
	dir, err := os.MkdirTemp("", "regraft-chart-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(filepath.Join(dir, "chart"), req.Chart.FS()); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, valuesName), []byte(req.Values), 0o600); err != nil {
		return "", err
	}
	// Each value is joined to its flag, and the operands follow "--", so that no name can be read as a flag.
	args := []string{"template", "--include-crds", "--values=" + valuesName, "--namespace=" + req.Namespace}
	if req.KubeVersion != "" {
		args = append(args, "--kube-version="+req.KubeVersion)
	}
	cmd := exec.CommandContext(ctx, program, append(args, "--", req.Release, "./chart")...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = dir, &complaints
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	output, readErr := readLimited(stdout)
	if readErr != nil {
		_ = cmd.Process.Kill()
	}
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case readErr != nil:
		return "", fmt.Errorf("helm's output: %w", readErr)
	case err != nil && complaints.Len() == 0:
		return "", fmt.Errorf("helm: %w", err)
	case err != nil:
		return "", errors.New("helm: " + helmMessage(complaints.String()))
	}
	return output, nil
}

// helmMessage returns the error among what Helm printed. The log lines before it may repeat the error, and
// the advice to use --debug is about a command line that the user has not seen.
func helmMessage(stderr string) string {
	message, _, _ := strings.Cut(stderr, "\nUse --debug flag")
	if _, afterLog, isMarked := strings.Cut("\n"+message, "\nError: "); isMarked {
		message = afterLog
	}
	return strings.TrimSpace(message)
}
