package tasks_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/regraft/regraft/tasks"
)

func TestTheListInTheManualIsValid(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/tasks.md")
	if err != nil {
		t.Fatal(err)
	}
	_, block, _ := strings.Cut(string(page), "```json")
	block, _, _ = strings.Cut(block, "```")
	var list []tasks.Task
	if err := json.Unmarshal([]byte(block), &list); err != nil {
		t.Fatal(err)
	}
	if base, err := tasks.Base(list, nil); err != nil || base.Upstream.String() != web("v2").String() {
		t.Errorf("the base is %s, %v", base.Upstream, err)
	}
}
