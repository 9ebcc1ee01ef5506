package render

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft/tasks/internal/kubecel"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

var whenEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return kubecel.NewEnv(cel.Variable("resources", cel.ListType(cel.DynType)), ext.Lists(ext.ListsVersion(3)))
})

// evaluateWhen reports whether a step's condition is true of the resources that the step would be given.
func evaluateWhen(ctx context.Context, condition string, items []*yaml.Node) (bool, error) {
	env, err := whenEnvironment()
	if err != nil {
		return false, err
	}
	program, err := kubecel.CompileCondition(env, condition, kubecel.CostLimit)
	if err != nil {
		return false, fmt.Errorf("its when does not compile: %w\na condition sees the list resources", err)
	}
	resources, hasSecret := make([]map[string]any, len(items)), false
	for i, item := range items {
		resources[i] = withIdentityFields(plainValue(item).(map[string]any))
		hasSecret = hasSecret || tree.Text(item, "kind") == "Secret"
	}
	result, _, err := program.ContextEval(ctx, map[string]any{"resources": resources})
	if err != nil {
		if hasSecret && ctx.Err() == nil {
			err = errors.New("the cause is not shown, since it may quote a Secret")
		}
		return false, fmt.Errorf("its when cannot be evaluated: %w; test for fields that may be missing with has()", err)
	}
	holds, isBool := result.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("its when gives %s; make it true or false", result.Type().TypeName())
	}
	return holds, nil
}

// plainValue converts a node for CEL. As in JSON, every key is a string.
func plainValue(node *yaml.Node) (value any) {
	switch {
	case node.Kind == yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for key, field := range tree.Entries(node) {
			fields[key.Value] = plainValue(field)
		}
		return fields
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = plainValue(item)
		}
		return items
	case node.Tag == "!!str" || node.Decode(&value) != nil:
		return node.Value
	}
	return value
}

// withIdentityFields makes the fields that name a resource empty where they are missing, as kpt does.
func withIdentityFields(resource map[string]any) map[string]any {
	fill := func(fields map[string]any, keys ...string) {
		for _, key := range keys {
			if fields[key] == nil {
				fields[key] = ""
			}
		}
	}
	fill(resource, "apiVersion", "kind")
	fill(resource["metadata"].(map[string]any), "name", "namespace") // newFunctionInput has made the metadata
	return resource
}
