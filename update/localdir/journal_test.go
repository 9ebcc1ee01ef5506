package localdir_test

import (
	"os"
	"testing"

	"github.com/regraft/regraft/update/localdir"
)

// FuzzJournal holds that, whatever a journal says, a dry run foresees the load, and that a load
// which fails leaves every file in place.
func FuzzJournal(f *testing.F) {
	f.Add(string(must(os.ReadFile("testdata/interrupted-v1/.regraft-write"))))
	f.Add(`{"version":1,"files":[{"path":"a.yaml"},{"path":"a.yaml/b","old":"file:0"}]}`)
	f.Add(`{"version":1,"files":[{"path":"../a","new":"file:0"}]}`)
	f.Add(`{"version":2,"files":[{"path":"a.yaml"},{"path":"sub/b.yaml","old":"file:0"}]}`)
	f.Fuzz(func(t *testing.T, journal string) {
		dir := interruptedSample(t)
		put(t, dir, ".regraft-write", journal)
		left := onDisk(dir)
		peeked, _, peekErr := localdir.Peek(t.Context(), dir)
		switch loaded, err := localdir.Load(t.Context(), dir); {
		case err == nil && (peekErr != nil || !peeked.Equal(loaded)):
			t.Errorf("Peek gave %v and %v, and Load %v", peeked.Map(), peekErr, loaded.Map())
		case err != nil && onDisk(dir).Len() != left.Len():
			t.Errorf("%v, and the files went from %v to %v", err, left.Map(), onDisk(dir).Map())
		}
	})
}
