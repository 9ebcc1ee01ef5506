package selector_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/selector"
)

var rowsFile = flag.String("rows", "testdata/selection.json", "file of selection rows")

type answer struct{ Want, Error string }

type row struct {
	Name        string
	Versions    []string
	Constraints string
	Prereleases *selector.Prereleases
	answer
	Better *answer
}

func readRows(tb testing.TB) []row {
	tb.Helper()
	content, err := os.ReadFile(*rowsFile)
	if errors.Is(err, os.ErrNotExist) && !filepath.IsAbs(*rowsFile) {
		// A test runs in its package, but the path was most likely typed at the root.
		content, err = os.ReadFile(filepath.Join(testenv.Root(), *rowsFile))
	}
	if err != nil {
		tb.Fatal(err)
	}
	var rows []row
	if err := json.Unmarshal(content, &rows); err != nil || len(rows) == 0 {
		tb.Fatalf("%s has %d rows: %v", *rowsFile, len(rows), err)
	}
	return rows
}

func (r row) run() (answer, error) {
	constraint, err := selector.ParseConstraint(r.Constraints)
	if _, malformed := errors.AsType[*selector.ConstraintError](err); malformed {
		return answer{Error: "bad-constraint"}, err
	}
	selection, err := selector.Select(selector.Releases(r.Versions...), selector.Query{Constraint: constraint, Prereleases: r.Prereleases})
	if errors.Is(err, regraft.ErrNotFound) {
		return answer{Error: "no-match"}, err
	}
	return answer{Want: selection.Version.String()}, err
}

func TestSelectionRows(t *testing.T) {
	for _, row := range readRows(t) {
		t.Run(row.Name, func(t *testing.T) {
			want := row.answer
			if row.Better != nil {
				want = *row.Better
			}
			if got, err := row.run(); got != want {
				t.Errorf("%q among %q: got %+v (%v), want %+v", row.Constraints, row.Versions, got, err, want)
			}
		})
	}
}
