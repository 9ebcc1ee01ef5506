// Embed runs the adapters for kpt's and Porch's updater signatures, once each.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/adapter"
)

// These stand in for kpt's updatetypes.Options and Porch's repository.PackageResources.
type (
	Options          adapter.KptOptions
	PackageResources struct{ Contents map[string]string }
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func settings(image, memory string) map[string]string {
	return map[string]string{"settings.yaml": fmt.Sprintf(`apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  image: %s
  memory: %s
`, image, memory)}
}

func run() error {
	base, upstream, local := settings("web:1", "128Mi"), settings("web:2", "256Mi"), settings("web:1", "512Mi")
	report := func(res *update.Result) {
		for _, c := range res.Conflicts {
			fmt.Printf("conflict at %s: kept %s, upstream has %s\n", c.Location, c.Local, c.Upstream)
		}
	}
	porch := adapter.Porch[PackageResources]{Report: report}
	kpt := adapter.Kpt[Options]{Report: func(_ string, res *update.Result) { report(res) }}

	fmt.Println("As Porch's updater:")
	merged, err := porch.Update(context.Background(),
		PackageResources{local}, PackageResources{base}, PackageResources{upstream}, "resource-merge")
	if err != nil {
		return err
	}
	fmt.Println(merged.Contents["settings.yaml"])

	fmt.Println("As kpt's updater:")
	dir, err := os.MkdirTemp("", "regraft-embed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	options, err := writeSides(dir, base, upstream, local)
	if err != nil {
		return err
	}
	if err := kpt.Update(options); err != nil {
		return err
	}
	written, err := os.ReadFile(filepath.Join(options.LocalPath, "settings.yaml"))
	fmt.Print(string(written))
	return err
}

// writeSides lays out three packages as kpt does before it calls an updater.
func writeSides(dir string, base, upstream, local map[string]string) (Options, error) {
	options := Options{
		RelPackagePath: ".", IsRoot: true,
		OriginPath: filepath.Join(dir, "origin"), UpdatedPath: filepath.Join(dir, "updated"), LocalPath: filepath.Join(dir, "local"),
	}
	for path, files := range map[string]map[string]string{options.OriginPath: base, options.UpdatedPath: upstream, options.LocalPath: local} {
		pkg, err := regraft.FromMap(files)
		if err != nil {
			return options, err
		}
		if err := os.CopyFS(path, pkg.FS()); err != nil {
			return options, err
		}
	}
	return options, nil
}
