package builtin

import (
	"context"
	"errors"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/sandbox"
)

func runStarlark(ctx context.Context, call *Call) error {
	var config struct {
		Source string `yaml:"source"`
	}
	if err := call.readConfig(&config, &config, "StarlarkRun"); err != nil {
		return err
	}
	if strings.TrimSpace(config.Source) == "" {
		return errors.New("its configuration has no source; put the script there")
	}
	script := sandbox.Script{
		Name:        call.Config.GetName(),
		Source:      config.Source,
		Config:      call.Config.YNode(),
		LooseGroups: !call.olderThan("v0.5.2"),
	}
	for _, item := range call.Items {
		script.Items = append(script.Items, item.YNode())
	}
	run := script.Run
	if call.Scripts != nil {
		run = func(ctx context.Context) (sandbox.Output, error) { return call.Scripts.Run(ctx, script) }
	}
	output, err := run(ctx)
	for _, line := range output.Printed {
		call.report(regraft.SeverityInfo, nil, "%s", line)
	}
	call.Items = nil
	for _, item := range output.Items {
		call.Items = append(call.Items, yaml.NewRNode(item))
	}
	return err
}
