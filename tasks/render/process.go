package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/google/shlex"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// maxStderr is how much is kept of what a program writes to standard error.
const maxStderr = 8 << 10

// Exec returns the runtime for steps that have exec. It runs whatever command a package names, with
// the rights, environment and working directory of this process, so add it only for packages that
// you trust. The command is split into words as a shell would split it, but no shell runs it.
func Exec() Runtime { return execRuntime{} }

type execRuntime struct{}

func (execRuntime) Lookup(step regraft.Function) Func {
	if step.Exec == "" {
		return nil
	}
	return func(ctx context.Context, list *ResourceList) error {
		words, err := shlex.Split(step.Exec)
		if err != nil || len(words) == 0 {
			return errors.New("its exec is not a command; check its quotes")
		}
		return runProgram(exec.CommandContext(ctx, words[0], words[1:]...), list)
	}
}

// runProgram runs a program that reads a ResourceList from standard input and writes one to standard output.
func runProgram(cmd *exec.Cmd, list *ResourceList) error {
	input, err := encodeList(list)
	if err != nil {
		return err
	}
	stdout, stderr := &cappedBuffer{limit: regraft.MaxPackageSize, strict: true}, &cappedBuffer{limit: maxStderr}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	cmd.WaitDelay = time.Second // a child of the program may hold the pipes open
	if err := cmd.Start(); fnfault.IsShortage(err) {
		return fmt.Errorf("%w: %w; run again, or run fewer functions at once", fnfault.ErrMachine, err)
	} else if err != nil {
		return fmt.Errorf("%w: %w; install it, or correct its name", regraft.ErrFunctionUnavailable, err)
	}
	runErr := cmd.Wait()
	if stdout.overflowed {
		return fmt.Errorf("its output is %w: a package may have %d MiB", regraft.ErrTooLarge, regraft.MaxPackageSize>>20)
	}
	if wasKilled(cmd.ProcessState) {
		return fmt.Errorf("%w: its process was killed (%w), probably for lack of memory; free some, and run again", fnfault.ErrMachine, runErr)
	}
	decodeErr := decodeList(stdout.text.String(), list, runErr != nil)
	messages := redact.URL(strings.TrimSpace(stderr.text.String()))
	if runErr != nil {
		return &exitError{runErr, messages}
	}
	if messages != "" {
		list.Findings = append(list.Findings, regraft.Finding{Severity: regraft.SeverityInfo, Message: messages})
	}
	return decodeErr
}

// wasKilled also knows the status by which a shell or a container runtime says so of its child.
func wasKilled(state *os.ProcessState) bool {
	const killedChild = 128 + int(syscall.SIGKILL)
	if state == nil {
		return false
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return status.Signal() == syscall.SIGKILL || state.ExitCode() == killedChild
}

// exitError is a program that ran and failed.
type exitError struct {
	err    error
	stderr string
}

func (e *exitError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("it failed (%v); correct the package or the step's configuration\n  %s",
		e.err, strings.ReplaceAll(e.stderr, "\n", "\n  ")))
}

func (e *exitError) Unwrap() error { return e.err }

// cappedBuffer keeps the start of what is written to it. If it is strict, it refuses the rest.
type cappedBuffer struct {
	text               strings.Builder
	limit              int
	strict, overflowed bool
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	room := b.limit - b.text.Len()
	b.text.Write(data[:min(room, len(data))])
	if b.overflowed = b.overflowed || room < len(data); b.overflowed && b.strict {
		return room, io.ErrShortWrite
	}
	return len(data), nil
}

func encodeList(list *ResourceList) ([]byte, error) {
	items := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range list.Items {
		items.Content = append(items.Content, item.YNode())
	}
	root := tree.Mapping()
	tree.Add(root, "apiVersion", tree.String("config.kubernetes.io/v1"))
	tree.Add(root, "kind", tree.String("ResourceList"))
	tree.Add(root, "items", items)
	if list.Config != nil {
		tree.Add(root, "functionConfig", list.Config.YNode())
	}
	return yaml.Marshal(root)
}

// decodeList reads a program's output into list.
func decodeList(output string, list *ResourceList, failed bool) error {
	const wayOut = "a function must write a ResourceList to standard output, and anything else to standard error"
	file, err := yamldoc.Parse("output", output)
	if err != nil {
		return fmt.Errorf("%w (%s)", err, wayOut)
	}
	docs := documents(file)
	switch {
	case len(docs) == 0 && !failed:
		// kpt would take this for the wish to delete every resource.
		list.Findings = append(list.Findings, regraft.Finding{Severity: regraft.SeverityWarning, Message: "it wrote nothing, so nothing changed"})
		return nil
	case len(docs) == 1 && tree.Text(docs[0], "kind") == "ResourceList":
		findings, err := decodeResults(tree.Field(docs[0], "results"), failed)
		if err != nil {
			return fmt.Errorf("its results are malformed: %w", err)
		}
		list.Findings = append(list.Findings, findings...)
		items := tree.Field(docs[0], "items")
		if items == nil || items.Kind != yaml.SequenceNode && !tree.IsNull(items) {
			return errors.New("its output has no list of items; " + wayOut)
		}
		docs = items.Content
	}
	list.Items = make([]*yaml.RNode, len(docs))
	for i, doc := range docs {
		list.Items[i] = yaml.NewRNode(doc)
	}
	return nil
}

func decodeResults(node *yaml.Node, failed bool) ([]regraft.Finding, error) {
	if older := tree.Field(node, "items"); older != nil {
		node = older
	}
	if node == nil || node.Kind != yaml.SequenceNode {
		return nil, nil
	}
	var results []struct {
		Message, Severity string
		Resource          yaml.Node `yaml:"resourceRef"`
		Field, File       struct{ Path string }
	}
	if err := node.Decode(&results); err != nil {
		return nil, err
	}
	findings := make([]regraft.Finding, len(results))
	for i, result := range results {
		// Older functions nest the name in metadata, as a resource does.
		id := tree.Identify(&result.Resource)
		id.Name, id.Namespace = cmp.Or(id.Name, tree.Text(&result.Resource, "name")), cmp.Or(id.Namespace, tree.Text(&result.Resource, "namespace"))
		findings[i] = regraft.Finding{
			Severity: severityOf(result.Severity, failed),
			Message:  result.Message,
			Location: regraft.Location{File: result.File.Path, Resource: id, Path: regraft.FieldPath(result.Field.Path)},
		}
	}
	return findings, nil
}

// severityOf lets the exit code speak for a result that has no severity.
func severityOf(name string, failed bool) regraft.Severity {
	switch {
	case name == "error", name == "" && failed:
		return regraft.SeverityError
	case name == "warning", name == "warn":
		return regraft.SeverityWarning
	}
	return regraft.SeverityInfo
}
