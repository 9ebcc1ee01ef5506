// Package sandbox runs a Starlark script over resources, with no network, files or environment.
package sandbox

import (
	"context"
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"
	"go.yaml.in/yaml/v3"
)

const (
	// MaxSteps bounds the work of one script. It takes about a second to reach.
	MaxSteps = 100_000_000
	// maxRange bounds a range, since a built-in function goes through one in a single step.
	maxRange = 10_000_000
	// maxPrinted bounds the lines that are kept of what a script prints.
	maxPrinted = 1000
)

// Script is a program with its input.
type Script struct {
	Name, Source string
	Items        []*yaml.Node
	Config       *yaml.Node
	// LooseGroups makes krmfn.match_gvk take a missing API group for any, as its later versions do.
	LooseGroups bool
}

// Output is what a script leaves. A script that fails leaves only what it printed.
type Output struct {
	Items   []*yaml.Node
	Printed []string
}

// Run runs the script, and returns as soon as ctx ends.
func (s Script) Run(ctx context.Context) (Output, error) {
	list := starlark.NewDict(4)
	for _, entry := range []struct {
		key   starlark.String
		value starlark.Value
	}{
		{"apiVersion", starlark.String("config.kubernetes.io/v1")},
		{"kind", starlark.String("ResourceList")},
		{"items", toValue(&yaml.Node{Kind: yaml.SequenceNode, Content: s.Items})},
		{"functionConfig", toValue(s.Config)},
	} {
		_ = list.SetKey(entry.key, entry.value) // a string is hashable, and nothing is frozen
	}
	thread := &starlark.Thread{Name: s.Name, Load: s.load}

	// The interpreter notices a cancellation between steps, and one step can be long.
	var (
		output Output
		done   = make(chan error, 1)
	)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("the interpreter failed: %v", cause)
			}
		}()
		done <- s.execute(thread, list, &output)
	}()
	select {
	case err := <-done:
		return output, err
	case <-ctx.Done():
		thread.Cancel("the render ended")
		return Output{}, ctx.Err()
	}
}

func (s Script) execute(thread *starlark.Thread, list *starlark.Dict, output *Output) error {
	thread.Print = func(_ *starlark.Thread, line string) {
		if len(output.Printed) < maxPrinted {
			output.Printed = append(output.Printed, line)
		}
	}
	thread.SetMaxExecutionSteps(MaxSteps)
	thread.OnMaxSteps = func(thread *starlark.Thread) {
		thread.Cancel(fmt.Sprintf("the script took more than %d steps; look for a loop that does not end", MaxSteps))
	}
	dialect := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	_, err := starlark.ExecFileOptions(dialect, thread, s.Name, s.Source, starlark.StringDict{
		"ctx": starlarkstruct.FromStringDict(starlarkstruct.Default, starlark.StringDict{
			"resource_list": list,
			"environment":   starlark.NewDict(0),
			"open_api":      unavailable("ctx.open_api"),
		}),
		"range": starlark.NewBuiltin("range", boundedRange),
	})
	if err != nil {
		return withPosition(err)
	}
	items, _, _ := list.Get(starlark.String("items"))
	if _, isList := items.(*starlark.List); !isList {
		return errors.New(`the script left no list in ctx.resource_list["items"]`)
	}
	node, err := toNode(items)
	if err != nil {
		return fmt.Errorf("the script's items cannot be written as YAML: %w", err)
	}
	output.Items = node.Content
	return nil
}

// withPosition adds the line of the script at which it failed.
func withPosition(err error) error {
	if failure, ok := errors.AsType[*starlark.EvalError](err); ok {
		for i := range failure.CallStack {
			if at := failure.CallStack.At(i).Pos; at.Line > 0 {
				return fmt.Errorf("%s: %w", at, err)
			}
		}
	}
	return err
}

func boundedRange(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	numbers, err := starlark.Call(thread, starlark.Universe["range"], args, kwargs)
	if err == nil && (starlark.Len(numbers) > maxRange || starlark.Len(numbers) < 0) {
		return nil, fmt.Errorf("a range may have %d elements; use a while loop", maxRange)
	}
	return numbers, err
}

// unavailable stands in for something that the makers' function has and the sandbox has not.
// A script may load it, and fails only when it uses it.
type unavailable string

func (u unavailable) String() string      { return string(u) }
func (unavailable) Type() string          { return "unavailable" }
func (unavailable) Freeze()               {}
func (unavailable) Truth() starlark.Bool  { return false }
func (unavailable) Hash() (uint32, error) { return 0, nil }
func (unavailable) AttrNames() []string   { return nil }
func (u unavailable) Name() string        { return string(u) }

func (u unavailable) Attr(string) (starlark.Value, error) { return nil, u.refuse() }

func (u unavailable) Get(starlark.Value) (starlark.Value, bool, error) { return nil, false, u.refuse() }

func (u unavailable) CallInternal(*starlark.Thread, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
	return nil, u.refuse()
}

func (u unavailable) refuse() error {
	return fmt.Errorf("%s is not available in the sandbox; pass what the script needs in its params", string(u))
}
