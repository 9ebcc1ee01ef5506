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
