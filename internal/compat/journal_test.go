package compat_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/localdir"
)

func TestAnInterruptedWriteIsFinishedOrUndone(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		for _, line := range s.lines("crashes") {
			dir, crash := t.TempDir(), idOf(line)
			for name, file := range s.folder(crash).All() {
				check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
				check(t, os.WriteFile(filepath.Join(dir, name), []byte(file.Content), 0o644))
			}
			loaded, err := localdir.Load(t.Context(), dir)
			check(t, err)
			want := s.folder(line[len(crash)+1:])
			wantBytes(t, want, loaded)
			wantBytes(t, want, must(regraft.FromFS(os.DirFS(dir))))
		}
	}, "journals")
}
