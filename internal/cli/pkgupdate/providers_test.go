package pkgupdate

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

// interrupter ends a context when the first line is written.
type interrupter struct{ cancel context.CancelFunc }

func (i interrupter) Write(line []byte) (int, error) {
	i.cancel()
	return len(line), nil
}

func TestProvidersCrossAContractInTwoRuns(t *testing.T) {
	u := newUser(t)
	for name, kind := range map[string]string{"core": "CoreProvider", "docker": "InfrastructureProvider"} {
		for version, contract := range map[string]string{"v1.0.0": "v1alpha4", "v1.1.0": "v1beta1"} {
			files := release(name+":"+version, "128Mi")
			files["Kptfile"] += fmt.Sprintf("  annotations:\n    regraft/contract: %s\n    regraft/provider-type: %s\n    regraft/namespace: system\n", contract, kind)
			u.repo.Release(name, version, files)
		}
	}
	u.runs("get REPO/core@v1.0.0 management/core", 0)
	tenants := []string{"tenant-a", "tenant-b"}
	for _, tenant := range tenants {
		u.runs("get REPO/docker@v1.0.0 management/"+tenant, 0)
		u.edits("management/"+tenant+"/Kptfile", "namespace: system", "namespace: "+tenant+"\n    regraft/watched-namespace: "+tenant)
		u.edits("management/"+tenant+"/settings.yaml", "zone: a", "zone: "+tenant)
	}
	var plan string
	u.changesNothing(func() {
		plan = u.runs("providers plan --dir management", 0, "Management group: system/core, latest release available for the v1beta1 contract", "TARGET VERSION")
		u.runs("providers apply --dir management --provider tenant-a/docker:v1.1.0", 1, "nothing was upgraded")
	})

	_, command, _ := strings.Cut(plan, "pkgupdate ")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stderr strings.Builder
	if status := run(ctx, strings.Fields(command), interrupter{cancel}, &stderr); status != 1 {
		t.Fatalf("an interrupted run has the status %d", status)
	}
	u.finds("the interrupted run", stderr.String(), "step 2 of 3", "run it again")
	u.reads("management/core/settings.yaml", "core:v1.1.0")
	u.reads("management/tenant-a/settings.yaml", "docker:v1.0.0")

	u.follows(plan, "on the v1beta1 contract, after 2 steps")
	for _, tenant := range tenants {
		u.reads("management/"+tenant+"/settings.yaml", "docker:v1.1.0", "zone: "+tenant)
	}
}
