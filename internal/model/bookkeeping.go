package model

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Bookkeeping is a set of the parts of a Kptfile that describe one copy of a package, and not the package.
type Bookkeeping uint8

// The parts of a Kptfile's bookkeeping.
const (
	// UpstreamAndLock is the blocks upstream and upstreamLock.
	UpstreamAndLock Bookkeeping = 1 << iota
	// Records are regraft's annotations for open conflicts, lasting decisions and a bulk upgrade.
	Records
	Inventory
	// RenderStatus is status.renderStatus, and the condition Rendered that kpt sets.
	RenderStatus
	// PackageName is metadata.name, which follows the package's directory.
	PackageName
)

// BookkeepingAt returns the parts that a merge leaves as local has them, in the Kptfile at a path.
func BookkeepingAt(filePath string) Bookkeeping {
	if filePath == regraft.KptfileName {
		return UpstreamAndLock | Records | Inventory | RenderStatus
	}
	return Inventory | RenderStatus
}

var bookkeepingFields = []struct {
	part Bookkeeping
	path []string
}{
	{Inventory, []string{"inventory"}},
	{RenderStatus, []string{"status", "renderStatus"}},
	{UpstreamAndLock, []string{"upstreamLock"}},
	{UpstreamAndLock, []string{"upstream"}},
	{PackageName, []string{"metadata", "name"}},
}

// TakenBookkeeping is what [Bookkeeping.Take] took out of a Kptfile.
type TakenBookkeeping struct {
	fields []*krm.Detached
	// rendered is the condition Rendered, and renderedAt its position among the conditions.
	rendered   *yamldoc.Entry
	renderedAt int
}

// Take returns a Kptfile without these parts, and without the mappings that held nothing else.
func (b Bookkeeping) Take(kptfile *yamldoc.Node) (*yamldoc.Node, TakenBookkeeping) {
	var taken TakenBookkeeping
	detach := func(count int, path ...string) {
		if rest, detached := krm.DetachRun(kptfile, count, path...); detached != nil {
			kptfile, taken.fields = rest, append(taken.fields, detached)
		}
	}
	for _, field := range bookkeepingFields {
		if b&field.part != 0 {
			detach(1, field.path...)
		}
	}
	// Neighbouring records are taken together, since there may be thousands.
	for rest := kptfile.Get("metadata", "annotations").Fields(); b&Records != 0 && len(rest) > 0; {
		count := 0
		for count < len(rest) && krm.IsRecord(rest[count].Key) {
			count++
		}
		if count > 0 {
			detach(count, "metadata", "annotations", rest[0].Key)
		}
		rest = rest[max(count, 1):]
	}
	conditions := kptfile.Get("status", "conditions")
	if i := slices.IndexFunc(conditions.Items(), isRenderCondition); i >= 0 && b&RenderStatus != 0 {
		taken.rendered, taken.renderedAt = conditions.Entries()[i], i
		if others := slices.Delete(slices.Clone(conditions.Entries()), i, i+1); len(others) > 0 {
			kptfile = kptfile.Set(conditions.WithEntries(others), "status", "conditions")
		} else {
			detach(1, "status", "conditions")
		}
	}
	return kptfile, taken
}

func isRenderCondition(condition *yamldoc.Entry) bool {
	return condition.Value.Text("type") == "Rendered"
}

// Restore puts the bookkeeping into a Kptfile.
func (t TakenBookkeeping) Restore(kptfile *yamldoc.Node) *yamldoc.Node {
	conditions := kptfile.Get("status", "conditions")
	for _, field := range slices.Backward(t.fields) {
		kptfile = field.Restore(kptfile)
	}
	switch {
	case t.rendered == nil:
		return kptfile
	case conditions.Is(yamldoc.Sequence):
		return kptfile.Set(conditions.Insert(min(t.renderedAt, conditions.Len()), t.rendered), "status", "conditions")
	}
	return kptfile.Set(yamldoc.NewSequence(t.rendered.Value), "status", "conditions")
}

// IsOmittedSymlink reports whether local lacks a symlink that base has. That is no edit, since kpt
// leaves symlinks out when it fetches a package.
func IsOmittedSymlink(base, local *regraft.Package, filePath string) bool {
	if file, _ := base.File(filePath); file.Mode != regraft.Symlink {
		return false
	}
	_, exists := local.File(filePath)
	return !exists
}
