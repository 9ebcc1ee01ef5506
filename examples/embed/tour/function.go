package main

import (
	"context"
	"errors"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/tasks/render"
)

// setOwner is a [render.Func] that gives every resource the label "owner".
func setOwner(_ context.Context, list *render.ResourceList) error {
	if list.Config == nil || list.Config.GetDataMap()["owner"] == "" {
		return errors.New("no owner is given; add one to the step's configMap")
	}
	owner := list.Config.GetDataMap()["owner"]
	for _, item := range list.Items {
		if err := item.PipeE(yaml.SetLabel("owner", owner)); err != nil {
			return err
		}
	}
	return nil
}
