package merge_test

import (
	"fmt"
	"log"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

func quota(cpu, pods string) *regraft.Package {
	pkg, err := regraft.FromMap(map[string]string{"quota.yaml": `apiVersion: v1
kind: ResourceQuota
metadata:
  name: default
spec:
  hard:
    cpu: ` + cpu + `
    pods: ` + pods + `
`})
	if err != nil {
		log.Fatal(err)
	}
	return pkg
}

func ExamplePackages() {
	base, upstream, local := quota("4", "10"), quota("8", "20"), quota("16 # agreed with finance", "10")

	res, err := merge.Packages(base, upstream, local)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range res.Conflicts {
		fmt.Printf("%s: kept %s, held back %s\n", c.Location, c.Local, c.Upstream)
	}
	fmt.Print(res.Package.Map()["quota.yaml"])
	// Output:
	// quota.yaml:7: ResourceQuota default: spec.hard.cpu: kept 16, held back 8
	// apiVersion: v1
	// kind: ResourceQuota
	// metadata:
	//   name: default
	// spec:
	//   hard:
	//     cpu: 16 # agreed with finance
	//     pods: 20
}

// Packages that hold back the same upstream change share a conflict id, so one decision settles all of them.
func ExamplePrepare() {
	release, err := merge.Prepare(quota("4", "10"), quota("8", "10"))
	if err != nil {
		log.Fatal(err)
	}
	heldBack := map[string]int{}
	for _, local := range []*regraft.Package{quota("4", "99"), quota("6", "10"), quota("16", "10")} {
		res, err := release.Apply(local)
		if err != nil {
			log.Fatal(err)
		}
		for _, c := range res.Conflicts {
			heldBack[c.ID]++
		}
	}
	fmt.Println(heldBack)
	// Output: map[4c0b06b941b6:2]
}

func ExampleOnConflict() {
	platformOwnsPods := func(c regraft.Conflict) (regraft.Side, error) {
		if c.Path == "spec.hard.pods" {
			return regraft.Upstream, nil
		}
		return "", nil // keep local, and leave the conflict open
	}
	res, err := merge.Packages(quota("4", "10"), quota("8", "20"), quota("16", "99"), merge.OnConflict(platformOwnsPods))
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range res.Conflicts {
		fmt.Println(c.Path, c.Kept, c.Settled)
	}
	// Output:
	// spec.hard.cpu local false
	// spec.hard.pods upstream true
}

func ExampleDiff() {
	for _, change := range merge.Diff(quota("4", "10"), quota("4 # a comment is no change", "20")) {
		fmt.Println(change.Kind, change.Path, change.Base, change.Upstream)
	}
	// Output: modified spec.hard.pods 10 20
}
