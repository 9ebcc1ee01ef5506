package porchclient_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regraft/regraft/internal/testing/porchtest"
	"github.com/regraft/regraft/porchclient"
	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/tasks/render"
)

// examplePorch has the blueprint web at v1 and v2, and web-prod on v1 with a memory limit of its own.
func examplePorch() (kubeconfig string, stop func()) {
	example := new(porchtest.Example)
	p := porchtest.New(example)
	p.Fleet(twoReleases, prod)
	return p.Kubeconfig(), example.Close
}

func ExampleClient_List() {
	kubeconfig, stop := examplePorch()
	defer stop()

	client, err := porchclient.FromKubeconfig(kubeconfig, "demo")
	if err != nil {
		log.Panic(err)
	}
	revisions, err := client.List(context.Background(), porchclient.Filter{Repository: "deployments"})
	if err != nil {
		log.Panic(err)
	}
	for _, rev := range revisions {
		fmt.Println(rev.Name, rev.Lifecycle, rev.Lock.Version)
	}
	// Output: deployments.web-prod.initial Published web/v1
}

func ExampleUpgrader() {
	kubeconfig, stop := examplePorch()
	defer stop()
	client, err := porchclient.FromKubeconfig(kubeconfig, "demo")
	if err != nil {
		log.Panic(err)
	}

	upgrade := new(v1alpha1.BulkPackageUpgrade)
	upgrade.Name = "web"
	upgrade.Spec.TargetPackages.ParentPackage = "blueprints/web"
	upgrade.Spec.TargetVersion = "v2"
	upgrader := &porchclient.Upgrader{Client: client, Renderer: render.New()}
	report, err := upgrader.Apply(context.Background(), upgrade)
	if err != nil {
		log.Panic(err)
	}
	for _, c := range report.Conflicts {
		fmt.Println(c.Packages, "keeps", c.Local, "against", c.Upstream)
	}
	// Output: [deployments/web-prod] keeps 512Mi against 256Mi
}
