package merge_test

import (
	"fmt"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

func TestFilesThatAreOneValue(t *testing.T) {
	for name, version := range map[string]func(a, b int) regraft.File{
		"binary": func(a, b int) regraft.File { return regraft.File{Content: fmt.Sprintf("%d\n\x00\n%d\n", a, b)} },
		"symlink": func(a, b int) regraft.File {
			return regraft.File{Content: fmt.Sprintf("../%d/%d", a, b), Mode: regraft.Symlink}
		},
		"sops": func(a, b int) regraft.File {
			return regraft.File{Content: fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\na: ENC[%d]\nb: ENC[%d]\nsops:\n  mac: ENC[x]\n", a, b)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			pkg := func(a, b int) *regraft.Package {
				return must(regraft.NewPackage(map[string]regraft.File{"f.yaml": version(a, b)}))
			}
			res := must(merge.Packages(pkg(1, 1), pkg(2, 1), pkg(1, 2)))
			wantSame(t, pkg(1, 2), res.Package)
			if len(res.Conflicts) != 1 {
				t.Errorf("got conflicts %v, want one", res.Conflicts)
			}
			wantSame(t, pkg(2, 1), must(merge.Packages(pkg(1, 1), pkg(2, 1), pkg(1, 1))).Package)
			wantSame(t, pkg(2, 1), must(merge.Packages(nil, pkg(2, 1), nil)).Package)
		})
	}
}

func TestKptfileStateStaysLocal(t *testing.T) {
	kptfile := func(description, copyName string) *regraft.Package {
		return files("Kptfile", fmt.Sprintf(`apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: %[2]s
  annotations:
    regraft/conflicts: %[2]s
upstream:
  git: {ref: %[2]s}
upstreamLock:
  git: {commit: %[2]s}
info:
  description: %[1]s
inventory:
  name: %[2]s
status:
  conditions:
  - type: Rendered
    status: "True"
    reason: %[2]s
`, description, copyName))
	}
	res := must(merge.Packages(kptfile("old", "base"), kptfile("new", "theirs"), kptfile("old", "ours")))
	wantSame(t, kptfile("new", "ours"), res.Package)
	if len(res.Conflicts) > 0 || len(res.Changes) != 1 {
		t.Errorf("got conflicts %v and changes %v, want only the description's change", res.Conflicts, res.Changes)
	}
}
