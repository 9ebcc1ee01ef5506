package skew_test

import (
	"fmt"
	"log"

	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/selector/skew"
)

func management() (skew.Planner, []skew.Provider) {
	on := func(version, contract string) skew.Release {
		return skew.Release{Release: selector.Release{Version: version}, Contract: contract}
	}
	planner := skew.Planner{Metadata: map[string]skew.Metadata{
		"cluster-api": {Releases: []skew.Release{on("v1.0.0", "v1beta1"), on("v1.2.0", "v1beta1"), on("v1.4.0", "v1beta2")}, MaxMinorStep: 3},
		"docker":      {Releases: []skew.Release{on("v1.0.0", "v1beta1"), on("v2.0.0", "v1beta2")}},
	}}
	return planner, []skew.Provider{
		{Namespace: "capi", Name: "cluster-api", Type: skew.Core, Version: "v1.0.0"},
		{Namespace: "capd", Name: "docker", Type: skew.Infrastructure, Version: "v1.0.0"},
	}
}

func ExamplePlanner_Plan() {
	planner, inventory := management()
	plan, err := planner.Plan(inventory, "capi/cluster-api", "v1beta2")
	if err != nil {
		log.Fatal(err)
	}
	for i, hop := range plan.Hops {
		for _, step := range hop {
			fmt.Println("hop", i+1, step.Provider, step.From, "to", step.To)
		}
	}
	// Output:
	// hop 1 capi/cluster-api v1.0.0 to v1.2.0
	// hop 2 capi/cluster-api v1.2.0 to v1.4.0
	// hop 2 capd/docker v1.0.0 to v2.0.0
}

func ExamplePlanner_Pick() {
	planner, inventory := management()
	_, err := planner.Pick(inventory, "capi/cluster-api", map[string]string{"capd/docker": "v2.0.0"})
	fmt.Println(err)
	// Output: contract-mismatch: capd/docker v2.0.0 is on v1beta2 and the core would be on v1beta1; pick another version, or apply by contract
}

func ExamplePlanner_Check() {
	planner, inventory := management()
	inventory[0].Version = "v1.4.0"
	for _, violation := range planner.Check(inventory) {
		fmt.Println(violation)
	}
	// Output: contract-mismatch: capd/docker is on v1beta1, which capi/cluster-api on v1beta2 does not accept
}
