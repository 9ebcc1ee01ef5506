package controller_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/porchclient/controller"
)

func ExampleAdd() {
	// A manager does not reach for its cluster until it is started.
	mgr, err := manager.New(&rest.Config{Host: "https://cluster.example"}, manager.Options{Scheme: runtime.NewScheme()})
	if err != nil {
		log.Fatal(err)
	}

	err = controller.Add(mgr, controller.Options{
		Guardrails: types.NamespacedName{Namespace: "platform", Name: "guardrails"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mgr.GetScheme().Recognizes(v1alpha1.GroupVersion.WithKind("BulkPackageUpgrade")))
	// Output: true
}
