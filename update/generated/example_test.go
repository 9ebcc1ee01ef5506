package generated_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
)

// A release file becomes a package, which is edited and then takes the next release.
func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		version := path.Base(path.Dir(r.URL.Path))
		fmt.Fprintf(w, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\ndata:\n  log: info\n  image: app:%s\n", version)
	}))
	defer server.Close()
	ctx, engine := context.Background(), update.New(generated.NewSource(generated.WithCacheDir("")))

	ref, err := generated.FileRef(server.URL+"/{version}/install.yaml", "v1.0.0")
	if err != nil {
		log.Panic(err)
	}
	cloned, err := engine.Clone(ctx, ref, "app")
	if err != nil {
		log.Panic(err)
	}
	files := cloned.Package.Map()
	files["configmap_app.yaml"] = strings.Replace(files["configmap_app.yaml"], "log: info", "log: debug", 1)
	edited, err := regraft.FromMap(files)
	if err != nil {
		log.Panic(err)
	}
	res, err := engine.Update(ctx, update.Revision{Content: edited}, regraft.Ref{Version: "v1.1.0"}, nil)
	if err != nil {
		log.Panic(err)
	}
	_, data, _ := strings.Cut(res.Package.Map()["configmap_app.yaml"], "data:\n  log")
	fmt.Print("  log", data)
	// Output:
	//   log: debug
	//   image: app:v1.1.0
}

// echoHelm stands where a program would call Helm's SDK.
type echoHelm struct{}

func (echoHelm) Template(_ context.Context, req generated.TemplateRequest) (string, error) {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata:\n  name: %s\n  namespace: %s\n", req.Release, req.Namespace), nil
}

// A chart's package holds its resources and its values. Without WithHelm, the program helm renders it.
func ExampleWithChartInputs() {
	repository := &site{files: map[string]string{}, requests: map[string]int{}}
	repository.publishChart("1.0.0", dbChart("1.0.0"))
	server := httptest.NewServer(repository)
	defer server.Close()
	engine := update.New(generated.NewSource(generated.WithHelm(echoHelm{}), generated.WithCacheDir("")))

	ref, err := generated.ChartRef(server.URL + "/charts/db@^1")
	if err != nil {
		log.Panic(err)
	}
	inputs := generated.ChartInputs{Values: "size: large\n", Namespace: "shop"}
	res, err := engine.Clone(context.Background(), ref, "orders", generated.WithChartInputs(inputs))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(res.To.Version)
	for name := range res.Package.All() {
		fmt.Println(name)
	}
	// Output:
	// 1.0.0
	// .krmignore
	// Kptfile
	// service_shop_orders.yaml
	// values.rendered
	// values.yaml
}

func ExampleKustomizationRef() {
	ref, err := generated.KustomizationRef("https://example.com/team/app.git/overlays/release@v1.2.0")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(ref.Repo, ref.Directory, ref.Version)
	// Output: kustomize+https://example.com/team/app.git /overlays/release v1.2.0
}
