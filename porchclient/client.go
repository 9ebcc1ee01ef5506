package porchclient

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	defaultQPS     = 50
	defaultTimeout = 2 * time.Minute
	defaultRetries = 6
	defaultDelay   = 200 * time.Millisecond
)

// Client talks to the Porch API of one namespace. It is safe for concurrent use.
type Client struct {
	rest      *rest.RESTClient
	namespace string
	timeout   time.Duration
	backoff   wait.Backoff
	// writeLocks holds a semaphore for each repository that a store has written to.
	writeLocks sync.Map
}

// Option changes how a [Client] works.
type Option func(*Client)

// WithRetries sets how often a request is repeated, and the first pause, which then doubles.
// The default is 6 times, from 200 ms.
func WithRetries(times int, pause time.Duration) Option {
	return func(c *Client) { c.backoff = wait.Backoff{Steps: times, Duration: pause, Factor: 2, Jitter: 0.2} }
}

// New returns a client for a namespace. The config's QPS and Burst limit its rate, and its Timeout
// each attempt at a request. Where they are zero, they are 50, twice QPS, and two minutes.
func New(config *rest.Config, namespace string, opts ...Option) (*Client, error) {
	if faults := validation.IsDNS1123Label(namespace); faults != nil {
		return nil, fmt.Errorf("%w: namespace %q: %s", ErrInvalid, namespace, strings.Join(faults, "; "))
	}
	client := &Client{namespace: namespace, timeout: cmp.Or(config.Timeout, defaultTimeout)}
	WithRetries(defaultRetries, defaultDelay)(client)
	for _, opt := range opts {
		opt(client)
	}

	// Only Status objects pass through the codecs.
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config = rest.CopyConfig(config)
	config.ContentConfig = rest.ContentConfig{NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()}
	config.QPS = cmp.Or(config.QPS, defaultQPS)
	config.Burst = cmp.Or(config.Burst, 2*int(config.QPS)+1)
	config.UserAgent = cmp.Or(config.UserAgent, "regraft")
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	config.Timeout = 0 // It would end watches too.
	var err error
	if client.rest, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, err
	}
	return client, nil
}

// FromKubeconfig returns a client that finds its cluster as kubectl does: by the file at path, or
// if that is empty by $KUBECONFIG, ~/.kube/config or the pod that it runs in. An empty namespace
// means the one that is named there.
func FromKubeconfig(path, namespace string, opts ...Option) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if err == nil && namespace == "" {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w; name a kubeconfig file, or set KUBECONFIG", err)
	}
	return New(config, namespace, opts...)
}

// Namespace returns the namespace that the client works in.
func (c *Client) Namespace() string { return c.namespace }
