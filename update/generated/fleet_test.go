package generated_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/localdir"
)

func TestAnUpgradeTakesEditedValues(t *testing.T) {
	_, ref := serveCharts(t, dbChart("1.0.0"))
	engine, dir := newEngine(t), t.TempDir()
	must(0, os.CopyFS(filepath.Join(dir, "orders"), clone(t, engine, ref, dbInputs).Package.FS()))
	fleet := bulk.New(localdir.NewStore(dir), engine)
	upgrade := bulk.Upgrade{Name: "db", Spec: bulk.Spec{TargetPackages: bulk.Targets{List: []string{"orders"}}, TargetVersion: "1.0.0"}}
	wantOutcome := func(report *bulk.Report, want bulk.Outcome) {
		t.Helper()
		if got := report.Packages[0]; got.Status != want {
			t.Fatalf("got %+v, want %s", got, want)
		}
	}
	wantOutcome(must(fleet.Plan(t.Context(), upgrade)), bulk.UpToDate)
	// The second edit is to a package that has the upgrade's record.
	for _, size := range []string{"size: large", "size: huge"} {
		must(0, os.WriteFile(filepath.Join(dir, "orders", "values.yaml"), []byte(size+"\n"), 0o644))
		wantOutcome(must(fleet.Plan(t.Context(), upgrade)), bulk.Pending)
		wantOutcome(must(fleet.Apply(t.Context(), upgrade)), bulk.Published)
		wantOutcome(must(fleet.Plan(t.Context(), upgrade)), bulk.Published)
		wantIn(t, must(localdir.Load(t.Context(), filepath.Join(dir, "orders"))), settingsFile, size)
	}
}
