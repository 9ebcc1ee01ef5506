package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
)

func Example() {
	main()
	// Output:
	// As Porch's updater:
	// conflict at settings.yaml:7: ConfigMap settings: data.memory: kept 512Mi, upstream has 256Mi
	// apiVersion: v1
	// kind: ConfigMap
	// metadata:
	//   name: settings
	// data:
	//   image: web:2
	//   memory: 512Mi
	//
	// As kpt's updater:
	// conflict at settings.yaml:7: ConfigMap settings: data.memory: kept 512Mi, upstream has 256Mi
	// apiVersion: v1
	// kind: ConfigMap
	// metadata:
	//   name: settings
	// data:
	//   image: web:2
	//   memory: 512Mi
}

func TestKptUpdaterTakesRemoteSubpackagesOneByOne(t *testing.T) {
	release := func(text, pinned string) map[string]string {
		kptfile := "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: db\nupstream:\n  type: git\n  git: {repo: db.git, directory: /, ref: "
		return map[string]string{
			"notes.txt": text, "db/notes.txt": text, "pinned/notes.txt": text,
			"db/Kptfile": kptfile + "v1}\n", "pinned/Kptfile": kptfile + pinned + "}\n",
		}
	}
	want := release("old\n", "v7")
	root, err := writeSides(t.TempDir(), release("old\n", "v1"), release("new\n", "v1"), want)
	if err != nil {
		t.Fatal(err)
	}
	updater := KptUpdater{Report: func(c regraft.Conflict) { t.Errorf("conflict at %s", c.Location) }}
	for _, dir := range []string{".", "db", "pinned"} {
		err := updater.Update(Options{
			RelPackagePath: dir, IsRoot: dir == ".",
			OriginPath: filepath.Join(root.OriginPath, dir), UpdatedPath: filepath.Join(root.UpdatedPath, dir), LocalPath: filepath.Join(root.LocalPath, dir),
		})
		if err != nil {
			t.Fatal(err)
		}
		if dir != "pinned" {
			want[filepath.ToSlash(filepath.Join(dir, "notes.txt"))] = "new\n"
		}
		got, err := regraft.FromFS(os.DirFS(root.LocalPath))
		if diff := cmp.Diff(want, got.Map()); err != nil || diff != "" {
			t.Errorf("after %s: %v\n%s", dir, err, diff)
		}
	}
}
