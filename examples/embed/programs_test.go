package main

import (
	"os/exec"
	"testing"
)

func TestTheSmallestPrograms(t *testing.T) {
	want := settings("web:2", "512Mi")["settings.yaml"] + "conflicts: 1\n"
	for _, program := range []string{"../merge", "../replay"} {
		cmd := exec.CommandContext(t.Context(), "go", "run", program)
		cmd.Dir = "testdata"
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s: %v\n%s\nwant:\n%s", program, err, got, want)
		}
	}
}
