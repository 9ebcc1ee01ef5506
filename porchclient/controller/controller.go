// Package controller reconciles BulkPackageUpgrade resources against Porch.
//
// [Add] puts the reconciler in a controller-runtime manager. Leader election, health probes, the
// metrics endpoint and the namespaces to serve are the manager's own settings.
package controller

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/tasks/render"
)

// Options configure the reconciler. The zero value works.
type Options struct {
	// Guardrails names a ConfigMap whose key "guardrails.yaml" holds the settings that every package
	// is held to. While it is missing or wrong, nothing is upgraded. Without one, only the
	// guardrails of blueprints apply.
	Guardrails types.NamespacedName
	// Renderer previews pipelines and runs mandated functions. Nil means the built-in functions, with
	// scripts in two child processes of 256 MiB each; see [render.WithIsolatedScripts].
	Renderer regraft.Renderer
	// Fallback reads upstreams that are not registered with Porch. Nil means that there are none.
	Fallback regraft.Source
	// Interval is how often an upgrade is looked at when Porch reports no change. Zero means five minutes.
	Interval time.Duration
	// Porch is the connection for Porch's API. Nil means the manager's.
	Porch *rest.Config
}

const (
	name            = "bulkpackageupgrade"
	defaultInterval = 5 * time.Minute
	// concurrentUpgrades keeps one large fleet from holding up the others.
	concurrentUpgrades = 4
)

// Add adds the reconciler, and its types, to a manager.
func Add(mgr manager.Manager, options Options) error {
	if err := v1alpha1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	if options.Renderer == nil {
		options.Renderer = render.New(render.WithIsolatedScripts(render.ScriptLimits{Memory: 256 << 20, Processes: 2}))
	}
	options.Interval = cmp.Or(options.Interval, defaultInterval)
	options.Porch = cmp.Or(options.Porch, mgr.GetConfig())

	r := &reconciler{
		client:     mgr.GetClient(),
		reader:     mgr.GetAPIReader(),
		events:     mgr.GetEventRecorderFor("porchupgrade"),
		interval:   options.Interval,
		guardrails: newGuardrails(options),
	}
	r.namespaces = &namespaces{options: options, guardrails: r.guardrails, active: map[string]*namespace{}}
	return builder.ControllerManagedBy(mgr).
		Named(name).
		For(&v1alpha1.BulkPackageUpgrade{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(func(ctx context.Context, queue queue) error {
			r.namespaces.start(ctx, queue)
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrentUpgrades}).
		Complete(r)
}
