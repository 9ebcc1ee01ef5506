package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestQuickstart(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "run", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	rest := string(output)
	for _, want := range []string{
		"+kind: NetworkPolicy", "+  namespace: shop", `upstream has "20", kept "64"`, `cpu: "64" # for the holiday peak`, `pods: "300"`,
		"site-1 is on basens/v3, and can take [v4 v5]", "3 pending, 2 conflicted", "upgrade/basens-v5/canary has [site-2]", "site-2 Published", "site-3 Waiting", "site-5 Published",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("no %q at its place in:\n%s", want, output)
		}
	}
}
