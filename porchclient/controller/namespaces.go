package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/porchclient"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

const (
	// debounceTime gathers a burst of changes into one reconcile.
	debounceTime = time.Second
	// rewatchTime is the pause after a watch has failed for good.
	rewatchTime = 30 * time.Second
	// retryAfter is how long a package that Porch could not render is left alone.
	retryAfter = 15 * time.Minute
)

// namespaces watches Porch in each namespace that has an upgrade. An informer would
// not do: Porch's lists have no resourceVersion, and can be partial.
type namespaces struct {
	options    Options
	guardrails regraft.Guardrails

	mu     sync.Mutex
	ctx    context.Context
	queue  queue
	active map[string]*namespace
}

type namespace struct {
	upgrader *porchclient.Upgrader
	upgrades map[types.NamespacedName]bool
	stop     context.CancelFunc
}

// start is called before the first reconcile.
func (n *namespaces) start(ctx context.Context, queue queue) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ctx, n.queue = ctx, queue
}

// register has an upgrade reconciled whenever a revision of its namespace changes.
func (n *namespaces) register(upgrade types.NamespacedName) (*porchclient.Upgrader, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	ns := n.active[upgrade.Namespace]
	if ns == nil {
		client, err := porchclient.New(n.options.Porch, upgrade.Namespace)
		if err != nil {
			return nil, err
		}
		ctx, stop := context.WithCancel(n.ctx)
		ns = &namespace{stop: stop, upgrades: map[types.NamespacedName]bool{}, upgrader: &porchclient.Upgrader{
			Client: client, Fallback: n.options.Fallback, Renderer: n.options.Renderer, Guardrails: n.guardrails, RetryAfter: retryAfter,
		}}
		n.active[upgrade.Namespace] = ns
		go wait.UntilWithContext(ctx, func(ctx context.Context) { n.watch(ctx, ns) }, rewatchTime)
	}
	ns.upgrades[upgrade] = true
	return ns.upgrader, nil
}

// unregister also enqueues the namespace's other upgrades, which may have been giving way to this one.
func (n *namespaces) unregister(upgrade types.NamespacedName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	ns := n.active[upgrade.Namespace]
	if ns == nil || !ns.upgrades[upgrade] {
		return
	}
	delete(ns.upgrades, upgrade)
	n.enqueueUpgrades(ns)
	if len(ns.upgrades) == 0 {
		ns.stop()
		delete(n.active, upgrade.Namespace)
	}
}

func (n *namespaces) watch(ctx context.Context, ns *namespace) {
	client := ns.upgrader.Client
	for _, err := range client.Watch(ctx, porchclient.Filter{}) {
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot watch Porch; upgrades are still looked at on their interval", "namespace", client.Namespace())
			return
		}
		n.mu.Lock()
		n.enqueueUpgrades(ns)
		n.mu.Unlock()
	}
}

func (n *namespaces) enqueueUpgrades(ns *namespace) {
	for upgrade := range ns.upgrades {
		n.queue.AddAfter(reconcile.Request{NamespacedName: upgrade}, debounceTime)
	}
}
