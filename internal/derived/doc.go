// Package derived tells what functions made of a package from what people did to it.
//
// A downstream is usually rendered and its base is not, so not every difference is an edit. A local
// value is derived if rendering the base with local's pipelines and inputs yields it. [Render]
// does that, and [Overwrites] finds the edits that a later render would undo.
package derived
