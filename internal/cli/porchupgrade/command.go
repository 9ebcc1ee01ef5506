// Package porchupgrade is the command of that name. It is apart from pkgupdate, which links no Kubernetes client.
package porchupgrade

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Main runs the command line of this process, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := newCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "porchupgrade:", err)
		return 1
	}
	return 0
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "porchupgrade",
		Short:         "Upgrade the packages of a Porch server in bulk",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	var cluster clusterFlags
	flags := root.PersistentFlags()
	flags.StringVar(&cluster.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: as for kubectl, or the pod's own cluster)")
	flags.StringVar(&cluster.context, "context", "", "`name` of the kubeconfig's context")
	flags.Float32Var(&cluster.qps, "qps", 50, "most requests a second, for each namespace")
	root.AddCommand(newStepCommands(&cluster)...)
	root.AddCommand(newControllerCommand(&cluster))
	return root
}

type clusterFlags struct {
	kubeconfig, context string
	qps                 float32
}

// load returns the connection, and the namespace that the kubeconfig or the pod names.
func (f *clusterFlags) load() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
	if config, err = loader.ClientConfig(); err != nil {
		return nil, "", fmt.Errorf("finding the cluster: %w; use --kubeconfig, or set KUBECONFIG", err)
	}
	config.QPS, config.Burst = f.qps, 2*int(f.qps)+1
	namespace, _, err = loader.Namespace()
	return config, namespace, err
}
