package porchupgrade

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/regraft/regraft/internal/cli/fnlimits"
	"github.com/regraft/regraft/porchclient/controller"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update/gitrepo"
)

type controllerFlags struct {
	*clusterFlags
	namespaces                    []string
	guardrails                    string
	metricsAddress, healthAddress string
	leaderElect, gitUpstreams     bool
	interval, leaseDuration       time.Duration
	limits                        fnlimits.Flags
}

func newControllerCommand(cluster *clusterFlags) *cobra.Command {
	f := &controllerFlags{clusterFlags: cluster}
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Carry out the cluster's BulkPackageUpgrade resources",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.namespaces, "namespaces", nil, "serve only these `namespaces` (default: all)")
	flags.StringVar(&f.guardrails, "guardrails-configmap", "", "`[NAMESPACE/]NAME` of the ConfigMap with guardrails.yaml")
	flags.BoolVar(&f.gitUpstreams, "git-upstreams", false, "fetch upstreams that are not registered with Porch from wherever a package says")
	flags.DurationVar(&f.interval, "interval", 5*time.Minute, "how often to look at an upgrade when Porch reports no change")
	flags.BoolVar(&f.leaderElect, "leader-elect", true, "work only while holding the lease for these namespaces")
	flags.DurationVar(&f.leaseDuration, "lease-duration", 15*time.Second, "how long after a leader's crash the next takes over")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", "0", "`address` for /metrics, or 0 for none")
	flags.StringVar(&f.healthAddress, "health-probe-bind-address", "0", "`address` for /healthz and /readyz, or 0 for none")
	f.limits.Bind(cmd, render.ScriptLimits{Memory: 256 << 20, Processes: 2}) // half of what the deployment may take
	return cmd
}

func (f *controllerFlags) run(cmd *cobra.Command) error {
	logger := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	config, ownNamespace, err := f.load()
	if err != nil {
		return err
	}
	var served cache.Options
	if len(f.namespaces) > 0 {
		served.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range f.namespaces {
			served.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	mgr, err := manager.New(config, manager.Options{
		Cache:                         served,
		Metrics:                       metricsserver.Options{BindAddress: f.metricsAddress},
		HealthProbeBindAddress:        f.healthAddress,
		LeaderElection:                f.leaderElect,
		LeaderElectionID:              leaseName(f.namespaces),
		LeaderElectionNamespace:       ownNamespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &f.leaseDuration,
		RenewDeadline:                 new(f.leaseDuration * 2 / 3),
		RetryPeriod:                   new(f.leaseDuration / 8),
	})
	if err != nil {
		return err
	}

	options := controller.Options{
		Interval:   f.interval,
		Guardrails: types.NamespacedName{Namespace: ownNamespace, Name: f.guardrails},
		Renderer:   render.New(f.limits.Options()...),
	}
	if namespace, name, ok := strings.Cut(f.guardrails, "/"); ok {
		if namespace == "" || name == "" {
			return fmt.Errorf("--guardrails-configmap is %q; write NAME or NAMESPACE/NAME", f.guardrails)
		}
		options.Guardrails = types.NamespacedName{Namespace: namespace, Name: name}
	}
	if f.gitUpstreams {
		options.Fallback = gitrepo.NewSource()
	}
	if err := errors.Join(controller.Add(mgr, options), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(cmd.Context())
}

// leaseName gives each set of namespaces a leader of its own.
func leaseName(namespaces []string) string {
	if len(namespaces) == 0 {
		return "porchupgrade"
	}
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(namespaces))), ",")))
	return fmt.Sprintf("porchupgrade-%x", sum[:5])
}
