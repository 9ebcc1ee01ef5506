// Package cluster runs a real kube-apiserver and etcd for tests, with a played Porch as its
// aggregated API, so that the API server authorizes each request to Porch.
package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/update/bulk"
)

// Cluster has the files of examples/porchupgrade/deploy applied. It runs no pod.
type Cluster struct {
	*porchtest.Porch
	// Admin and Kube may do anything.
	Admin *rest.Config
	Kube  client.Client

	tb        testing.TB
	clientset *kubernetes.Clientset
}

// Start starts a cluster that lasts as long as the test.
func Start(tb testing.TB) *Cluster {
	tb.Helper()
	log.SetLogger(logr.Discard())
	env := &envtest.Environment{
		BinaryAssetsDirectory: testenv.KubeAssets(tb), UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	played := porchtest.New(tb)
	porch := httptest.NewTLSServer(played.Handler())
	tb.Cleanup(func() {
		porch.CloseClientConnections()
		porch.Close()
	})
	// An etcd before 3.5 cannot feed the watch cache.
	env.ControlPlane.GetAPIServer().Configure().Set("watch-cache", "false")
	admin, err := env.Start()
	if err != nil {
		tb.Fatal(err)
	}
	c := connect(tb, played, admin)
	tb.Cleanup(func() { c.must(env.Stop()) })
	c.Apply(fmt.Sprintf(porchAPI, c.Namespace, porch.Listener.Addr().(*net.TCPAddr).Port) +
		fmt.Sprintf(configKind, "repositories", "Repository") + fmt.Sprintf(configKind, "packagevariants", "PackageVariant"))
	c.install()
	return c
}

// Real returns the cluster of the real Porch with a new namespace, or skips the test if there is none.
func Real(tb testing.TB) *Cluster {
	tb.Helper()
	porch := porchtest.Real(tb)
	admin, err := clientcmd.BuildConfigFromFlags("", os.Getenv(porchtest.KubeconfigVariable))
	if err != nil {
		tb.Fatal(err)
	}
	admin.QPS = -1
	c := connect(tb, porch, admin)
	c.install()
	return c
}

func connect(tb testing.TB, porch *porchtest.Porch, admin *rest.Config) *Cluster {
	tb.Helper()
	c := &Cluster{Porch: porch, Admin: admin, tb: tb}
	scheme := runtime.NewScheme()
	c.must(errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
	var err error
	c.clientset, err = kubernetes.NewForConfig(admin)
	c.must(err)
	c.Kube, err = client.New(admin, client.Options{Scheme: scheme})
	c.Kube = client.WithFieldValidation(c.Kube, metav1.FieldValidationStrict)
	c.must(err)
	if !porch.IsReal {
		c.Mirror = func(path string, object any) {
			body, err := json.Marshal(object)
			c.must(err)
			c.must(c.clientset.RESTClient().Post().AbsPath(path).Body(body).Do(tb.Context()).Error())
		}
	}
	return c
}

// install applies what the project ships, in the order in which kubectl would.
func (c *Cluster) install() {
	c.tb.Helper()
	files, err := filepath.Glob(filepath.Join(testenv.Root(), "examples", "porchupgrade", "deploy", "*.yaml"))
	c.must(err)
	for _, file := range files {
		documents, err := os.ReadFile(file)
		c.must(err)
		c.Apply(string(documents))
	}
	for api, plurals := range map[string][]string{
		bulk.APIVersion: {"bulkpackageupgrades", "repositories", "packagevariants"}, "porch.kpt.dev/v1alpha1": {"packagerevisions"},
	} {
		for _, plural := range plurals {
			c.Await(plural, func() (string, bool) {
				err := c.clientset.RESTClient().Get().AbsPath("/apis", api, "namespaces", c.Namespace, plural).Do(c.tb.Context()).Error()
				return fmt.Sprint(err), err == nil
			})
		}
	}
	c.Await("discovery", func() (string, bool) {
		_, err := c.Kube.IsObjectNamespaced(&v1alpha1.BulkPackageUpgrade{})
		return fmt.Sprint(err), err == nil
	})
}

const porchAPI = `apiVersion: v1
kind: Namespace
metadata: {name: %[1]s}
---
apiVersion: v1
kind: Service
metadata: {name: porch}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1alpha1.porch.kpt.dev}
spec:
  group: porch.kpt.dev
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  insecureSkipTLSVerify: true
  service: {name: porch, namespace: %[1]s, port: %[2]d}
`

const configKind = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.config.porch.kpt.dev}
spec:
  group: config.porch.kpt.dev
  scope: Namespaced
  names: {plural: %[1]s, kind: %[2]s}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// Controller returns the connection that the controller's pod would have.
func (c *Cluster) Controller() *rest.Config {
	c.tb.Helper()
	const name = "porchupgrade"
	token, err := c.clientset.CoreV1().ServiceAccounts(name).CreateToken(c.tb.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	c.must(err)
	config := rest.AnonymousClientConfig(c.Admin)
	config.BearerToken, config.QPS, config.Burst = token.Status.Token, -1, 0
	return config
}

// Events returns the events of the namespace.
func (c *Cluster) Events() []corev1.Event {
	c.tb.Helper()
	events, err := c.clientset.CoreV1().Events(c.Namespace).List(c.tb.Context(), metav1.ListOptions{})
	c.must(err)
	return events.Items
}

// Apply applies YAML documents as the administrator. Those without a namespace go to the test's.
func (c *Cluster) Apply(documents string) {
	c.tb.Helper()
	c.must(c.TryApply(documents))
}

// TryApply is Apply for documents that the API server may refuse.
func (c *Cluster) TryApply(documents string) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents)); ; {
		var object unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if namespaced, _ := c.Kube.IsObjectNamespaced(&object); namespaced && object.GetNamespace() == "" {
			object.SetNamespace(c.Namespace)
		}
		if err := c.Kube.Apply(c.tb.Context(), client.ApplyConfigurationFromUnstructured(&object), client.FieldOwner("test")); err != nil {
			return err
		}
	}
}

// Columns returns the row that kubectl get prints for an upgrade, by column.
func (c *Cluster) Columns(upgrade string) map[string]string {
	c.tb.Helper()
	body, err := c.clientset.RESTClient().Get().AbsPath("/apis", bulk.APIVersion, "namespaces", c.Namespace, "bulkpackageupgrades", upgrade).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(c.tb.Context())
	c.must(err)
	var table metav1.Table
	c.must(json.Unmarshal(body, &table))
	row := map[string]string{}
	for i, column := range table.ColumnDefinitions {
		row[column.Name] = fmt.Sprint(table.Rows[0].Cells[i])
	}
	return row
}

// Await waits until holds says yes, and fails the test with the last state that it gave.
func (c *Cluster) Await(what string, holds func() (state string, ok bool)) {
	c.tb.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		state, ok := holds()
		if ok {
			return
		}
		if time.Now().After(deadline) {
			c.tb.Fatalf("waited in vain for %s: %s", what, state)
		}
	}
}

// AwaitUpgrade waits until the status is about the present spec, and has that reason and that many packages.
func (c *Cluster) AwaitUpgrade(name, reason string, packages int32) (upgrade *v1alpha1.BulkPackageUpgrade) {
	c.tb.Helper()
	c.Await(fmt.Sprintf("%s to be %s with %d packages", name, reason, packages), func() (string, bool) {
		upgrade = c.Upgrade(name)
		status := upgrade.Status
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.Ready)
		return fmt.Sprintf("%+v", status),
			status.ObservedGeneration == upgrade.Generation && ready != nil && ready.Reason == reason && status.Counts.Total == packages
	})
	return upgrade
}

// Upgrade returns an upgrade as it is now.
func (c *Cluster) Upgrade(name string) *v1alpha1.BulkPackageUpgrade {
	c.tb.Helper()
	var upgrade v1alpha1.BulkPackageUpgrade
	c.must(c.Kube.Get(c.tb.Context(), client.ObjectKey{Namespace: c.Namespace, Name: name}, &upgrade))
	return &upgrade
}

func (c *Cluster) must(err error) {
	c.tb.Helper()
	if err != nil {
		c.tb.Fatal(err)
	}
}
