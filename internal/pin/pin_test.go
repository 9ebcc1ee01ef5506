package pin_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/tasks"
)

func newPackage(t *testing.T, files map[string]regraft.File) *regraft.Package {
	t.Helper()
	pkg, err := regraft.NewPackage(files)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

func TestDeltaDoesNotCopyTheUpstream(t *testing.T) {
	large := strings.Repeat("a line of a large file\n", 1000)
	upstream := newPackage(t, map[string]regraft.File{"same": {Content: large}, "marked": {Content: large}})
	before := newPackage(t, map[string]regraft.File{"marked": {Content: "old\n"}})
	after := newPackage(t, map[string]regraft.File{"same": {Content: large}, "marked": {Content: "# mark\n" + large}})
	taken := pin.Taken(tasks.Upstream{}, regraft.Lock{}, upstream, before, after)
	if _, got, ok := pin.Restore(taken, before, upstream); !ok || !got.Equal(after) || len(taken.Delta) > 200 {
		t.Errorf("restored: %t, from a delta of %d bytes", ok, len(taken.Delta))
	}
}

func FuzzDelta(f *testing.F) {
	f.Add("a\nb\n", "a\r\nc", "\xff\n\x00")
	f.Add("", "x\n", `[{"files":[{"file":"f","edits":[{"at":1,"cut":9223372036854775807}]}]}]`)
	f.Fuzz(func(t *testing.T, first, second, third string) {
		before := newPackage(t, map[string]regraft.File{"f": {Content: first}, "gone": {}})
		edited := newPackage(t, map[string]regraft.File{"f": {Content: second, Mode: regraft.Executable}, "empty": {}})
		rendered := newPackage(t, map[string]regraft.File{"f": {Content: third}})
		data, err := json.MarshalIndent(pin.Edited(pin.New(before), before, edited), "", " ")
		var stored tasks.Pin
		if err != nil || json.Unmarshal(data, &stored) != nil {
			t.Fatalf("%s cannot be stored: %v", data, err)
		}
		stored = pin.Rendered(stored, edited, rendered, nil)
		if unrendered, final, ok := pin.Restore(stored, before, nil); !ok || !unrendered.Equal(edited) || !final.Equal(rendered) {
			t.Errorf("%s gave %q and %q", stored.Delta, unrendered.Map(), final.Map())
		}
		stored.Delta = []byte(third)
		if _, final, ok := pin.Restore(stored, before, nil); ok && !final.Equal(rendered) {
			t.Errorf("a damaged delta passed, and gave %q", final.Map())
		}
	})
}
