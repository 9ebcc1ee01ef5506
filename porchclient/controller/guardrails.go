package controller

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
)

const guardrailsKey = "guardrails.yaml"

// guardrails holds the settings that were last read from the ConfigMap.
type guardrails struct {
	configMap types.NamespacedName
	renderer  regraft.Renderer

	reading sync.Mutex
	version string
	current atomic.Pointer[guardrail.Guardrails]
}

func newGuardrails(options Options) *guardrails {
	g := &guardrails{configMap: options.Guardrails, renderer: options.Renderer}
	g.current.Store(guardrail.New(g.renderer, nil))
	return g
}

// refresh reads the ConfigMap directly, so that the controller needs no right to list or watch ConfigMaps.
func (g *guardrails) refresh(ctx context.Context, reader client.Reader) error {
	if g.configMap.Name == "" {
		return nil
	}
	g.reading.Lock()
	defer g.reading.Unlock()
	var configMap corev1.ConfigMap
	if err := reader.Get(ctx, g.configMap, &configMap); err != nil {
		return fmt.Errorf("reading the guardrails in ConfigMap %s: %w", g.configMap, err)
	}
	if configMap.ResourceVersion == g.version {
		return nil
	}
	text, ok := configMap.Data[guardrailsKey]
	if !ok {
		return fmt.Errorf("ConfigMap %s has no key %s; put the guardrail settings there", g.configMap, guardrailsKey)
	}
	settings, err := guardrail.Parse("ConfigMap "+g.configMap.String(), text)
	if err != nil {
		return err
	}
	g.version = configMap.ResourceVersion
	g.current.Store(guardrail.New(g.renderer, settings))
	return nil
}

func (g *guardrails) Mandated(ctx context.Context, req regraft.GuardrailRequest) (regraft.Pipeline, error) {
	return g.current.Load().Mandated(ctx, req)
}

func (g *guardrails) Check(ctx context.Context, req regraft.GuardrailRequest) ([]regraft.Finding, error) {
	return g.current.Load().Check(ctx, req)
}
