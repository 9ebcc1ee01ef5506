package v1alpha1_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/regraft/regraft/porchclient/api/v1alpha1"
	"github.com/regraft/regraft/update/bulk"
)

const document = `apiVersion: config.porch.kpt.dev/v1alpha1
kind: BulkPackageUpgrade
metadata:
  name: web
spec:
  targetPackages:
    parentPackage: blueprints/web
  targetVersion: ^2
  planOnly: true
`

func ExampleParse() {
	upgrade, err := v1alpha1.Parse("upgrade.yaml", []byte(document))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(upgrade.Name, upgrade.Spec.TargetVersion, upgrade.Spec.PlanOnly)
	// Output: web ^2 true
}

func TestParseAsPeopleSave(t *testing.T) {
	want, _ := v1alpha1.Parse("upgrade.yaml", []byte(document))
	for _, content := range []string{"\ufeff" + strings.ReplaceAll(document, "\n", "\r\n"), "---\n# ours\n---\n" + document + "...\n"} {
		if got, err := v1alpha1.Parse("UPGRADE.YML", []byte(content)); err != nil || want == nil || !cmp.Equal(want, got) {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for want, content := range map[string]string{
		`unknown field "spec.planonly"`: strings.Replace(document, "planOnly", "planonly", 1),
		"quote a version":               strings.Replace(document, "^2", "1.10", 1),
		"exactly one of list":           strings.Replace(document, "/web\n", "/web\n    list: [a]\n", 1),
		"cannot go with strategy":       document + "  porchStrategy: copy-merge\n  strategy: merge\n",
		"2 documents":                   document + "---\n" + document,
	} {
		if _, err := v1alpha1.Parse("upgrade.yaml", []byte(content)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "upgrade.yaml") {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
}

func TestStatusOfALargeFleetFitsInEtcd(t *testing.T) {
	const packages, etcdLimit = 10_000, 1536 << 10
	report := bulk.Report{Packages: make([]bulk.PackageReport, packages)}
	for i := range report.Packages {
		report.Packages[i].PackageStatus = bulk.PackageStatus{
			Name: strings.Repeat("n", 253), Revision: strings.Repeat("r", 253), Status: bulk.Failed, Reason: strings.Repeat("<", 5000),
		}
	}
	status := report.Status(v1alpha1.MaxListed)
	encoded, err := json.Marshal(status)
	if err != nil || len(encoded) > etcdLimit || len(status.Packages)+int(status.Unlisted) != packages {
		t.Errorf("got %d bytes for %d listed and %d unlisted packages, and %v", len(encoded), len(status.Packages), status.Unlisted, err)
	}
}

// The API server drops a field that the CRD lacks, so one that is not generated anew would go unheard.
func TestCRDHasTheFieldsOfTheTypes(t *testing.T) {
	text, err := os.ReadFile("../../../examples/porchupgrade/deploy/config.porch.kpt.dev_bulkpackageupgrades.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		t.Fatal(err)
	}
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	compareFields(t, "spec", reflect.TypeFor[v1alpha1.Spec](), root.Properties["spec"])
	compareFields(t, "status", reflect.TypeFor[v1alpha1.Status](), root.Properties["status"])
}

func compareFields(t *testing.T, path string, goType reflect.Type, schema apiextensionsv1.JSONSchemaProps) {
	switch {
	case goType.Kind() == reflect.Pointer:
		compareFields(t, path, goType.Elem(), schema)
	case schema.Items != nil:
		compareFields(t, path, goType.Elem(), *schema.Items.Schema)
	case goType.Kind() == reflect.Struct && schema.Type == "object":
		fields := 0
		for _, field := range reflect.VisibleFields(goType) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				fields++
				compareFields(t, path+"."+name, field.Type, schema.Properties[name])
			}
		}
		if fields != len(schema.Properties) {
			t.Errorf("%s has %d fields, and %d in the CRD; run go generate", path, fields, len(schema.Properties))
		}
	case schema.Type == "":
		t.Errorf("the CRD lacks %s; run go generate", path)
	}
}
