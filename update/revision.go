package update

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

// Revision is one state of a package. Only Content is required.
type Revision struct {
	regraft.RevisionInfo
	Content *regraft.Package
	// Tasks is the list that produces Content. A plain kpt package has none.
	Tasks []tasks.Task
}

// Snapshot is an upstream package as it was at one lock.
type Snapshot struct {
	Lock regraft.Lock
	// Content is what a downstream takes from there: subpackages are filled in, inventories are
	// left out, and there is a Kptfile of the current version at the root.
	Content *regraft.Package
}
