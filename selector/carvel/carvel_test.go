package carvel_test

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/selector/carvel"
)

const web = `apiVersion: data.packaging.carvel.dev/v1alpha1
kind: Package
metadata:
  name: web.example.com.1.0.0
spec:
  refName: web.example.com
  version: 1.0.0
  releasedAt: 2024-01-05T10:00:00Z
  kubernetesVersionSelection: {constraints: ">=1.28.0"}
  template:
    spec:
      fetch:
      - imgpkgBundle: {image: "example.com/web:1.0.0"}
      template:
      - ytt:
          inline:
            paths:
              404: |
                #@ load("@ytt:overlay", "overlay")
`

func ExampleEntries() {
	directory := fstest.MapFS{"packages/web.example.com/1.0.0.yml": {Data: []byte(web)}}
	repository, err := regraft.FromFS(directory)
	if err != nil {
		log.Fatal(err)
	}
	entries, err := carvel.Entries(repository)
	if err != nil {
		log.Fatal(err)
	}
	var catalog selector.Catalog
	if err := catalog.Put("stable", entries); err != nil {
		log.Fatal(err)
	}
	for _, offer := range catalog.Offers("web.example.com") {
		fmt.Println(offer.Version, "needs Kubernetes", offer.Requires[selector.Kubernetes])
	}
	// Output: 1.0.0 needs Kubernetes >=1.28.0
}

func read(files map[string]string) ([]selector.Entry, error) {
	repository, err := regraft.FromMap(files)
	if err != nil {
		return nil, err
	}
	return carvel.Entries(repository)
}

func edited(old, replacement string) map[string]string {
	return map[string]string{"packages/web.yml": strings.Replace(web, old, replacement, 1)}
}

func annotated(annotations string) map[string]string {
	return edited("metadata:\n", "metadata:\n  annotations: {"+annotations+"}\n")
}

func TestWhatCountsAsIdentical(t *testing.T) {
	locked := edited("", "")
	locked[".imgpkg/images.yml"] = "images:\n- image: example.com/web@sha256:aa\n  annotations: {kbld.carvel.dev/id: 'example.com/web:1.0.0'}\n"
	for name, test := range map[string]struct {
		files map[string]string
		field regraft.FieldPath
	}{
		"saved on Windows": {files: map[string]string{"packages/a/b/WEB.YAML": "\ufeff---\r\n---\r\n" + strings.ReplaceAll(web, "\n", "\r\n")}},
		"kapp's marks":     {files: edited("metadata:\n", "metadata:\n  namespace: n\n  labels: {kapp.k14s.io/app: '1'}\n  annotations: {kapp.k14s.io/identity: x}\n")},
		"an unknown field": {files: edited("spec:\n", "spec:\n  colour: red\n")},
		"a quoted time":    {files: edited("2024-01-05T10:00:00Z", `"2024-01-05T10:00:00Z"`)},
		"an annotation":    {annotated("team: web"), "metadata.annotations"},
		"a gate":           {edited("1.28.0", "1.29.0"), "spec.kubernetesVersionSelection.constraints"},
		"a locked image":   {locked, "spec.template.spec.fetch[0].imgpkgBundle.image"},
	} {
		first, firstErr := read(edited("", ""))
		second, secondErr := read(test.files)
		var catalog selector.Catalog
		if err := errors.Join(firstErr, secondErr, catalog.Put("first", first)); err != nil || len(second) != 1 {
			t.Fatalf("%s: %d entries, %v", name, len(second), err)
		}
		err := catalog.Put("second", second)
		if clash, ok := errors.AsType[*selector.ClashError](err); test.field == "" && err != nil || test.field != "" && (!ok || clash.Field != test.field) {
			t.Errorf("%s: got %v, want a clash at %q", name, err, test.field)
		}
	}
}

func TestEntries(t *testing.T) {
	files := annotated(`packaging.carvel.dev/revision: 2.10, regraft/withdrawn: "true", regraft/previous-version: ">=0.9"`)
	files["packages/more.yaml"] = "kind: Package\napiVersion: other.example.com/v1\nspec: []\n---\n" +
		"apiVersion: data.packaging.carvel.dev/v1alpha1\nkind: PackageMetadata\nmetadata: {name: web.example.com}\nspec: {displayName: Web}\n"
	files["packages/README.md"], files["outside.yml"] = "a: [", web
	entries, err := read(files)
	if err != nil || len(entries) != 2 {
		t.Fatalf("got %v, %v", entries, err)
	}
	if got := entries[0]; got.Package != "web.example.com" || got.Version != "" || !strings.Contains(got.Definition, `"displayName":"Web"`) {
		t.Errorf("metadata: %+v", got)
	}
	if got := entries[1]; got.Revision != "2.10" || !got.Withdrawn || got.UpgradeFrom.String() != ">=0.9" {
		t.Errorf("package: %+v", got)
	}
}

func TestBadRepositoriesAreExplained(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"packages/ is not found":                        {"web.yml": web},
		`packages/web.yml:1: spec.version is "v1.0.0"`:  edited("version: 1", "version: v1"),
		`it must be spec.refName and spec.version`:      edited("com.1.0.0", "com"),
		`constraint "newest", column 1`:                 edited(">=1.28.0", "newest"),
		"packages/web.yml:7: is a template for ytt":     edited("version: 1.0.0", "version: #@ data.values.version"),
		"web.yml:7: invalid YAML: the line is indented": edited("  version", "\tversion"),
		`mapping key "refName" already defined at line`: edited("spec:\n", "spec:\n  refName: x\n"),
	} {
		if _, err := read(files); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzEntries(f *testing.F) {
	f.Add(web)
	f.Add("a: &a [*a]\n")
	f.Fuzz(func(t *testing.T, content string) {
		entries, _ := read(map[string]string{"packages/p.yml": content, ".imgpkg/images.yml": content})
		var catalog selector.Catalog
		if catalog.Put("first", entries) == nil {
			if err := catalog.Put("second", entries); err != nil {
				t.Errorf("a repository clashes with itself: %v", err)
			}
		}
	})
}
