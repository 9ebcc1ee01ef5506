package storetest

import (
	"errors"
	"reflect"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func branches(f *fixture) {
	if !f.capabilities.Branches {
		refusesUnsupported(f)
		return
	}
	var ops []update.Operation
	for _, pkg := range []string{"a", "b", "c"} {
		op := f.successorOp("next", f.addPublished(pkg), "v2")
		op.Wave, op.OnHold = "canary", pkg == "c"
		ops = append(ops, op)
	}
	results := f.write(ops...)
	f.must(errors.Join(results[0].Err, results[1].Err, results[2].Err))
	a, b, c := results[0].Entry, results[1].Entry, results[2].Entry
	if a.Wave != "canary" || a.OnHold || !c.OnHold || a.Self.Version != b.Self.Version || a.Self.Version == c.Self.Version {
		f.Errorf("got %+v, want a and b on one branch of the wave, and c on hold on another", results)
	}

	// Publishing one draft of a branch leaves the others drafts.
	f.wantEdition(f.mustWrite(moveOp(a, regraft.Published, update.Entry{})), "v2")
	f.wantEdition(f.findPublished("b", 1), "v1")
	before := f.list()
	f.must(f.write(update.Operation{Action: update.SyncBranches, Upgrade: &update.UpgradeRecord{Name: "next"}})[0].Err)
	if after := f.list(); !reflect.DeepEqual(before, after) {
		f.Errorf("a sync changed\n%+v\nto\n%+v", before, after)
	}
	f.wantEdition(f.mustWrite(moveOp(b, regraft.Published, update.Entry{})), "v2")
	f.wantEdition(f.find("c", c.Workspace), "v2")
}
