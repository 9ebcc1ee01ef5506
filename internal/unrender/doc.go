// Package unrender tells what functions made of a package from what people did to it, and renders an
// updated package without losing the second.
//
// A downstream is usually rendered and its base is not, so not every difference is an edit. A local
// value is derived if rendering the base with local's pipelines and edits yields it. Any other
// difference from the base is an edit. An input is a value that steers a function, such as a setter.
//
// Many functions garble their own output, so no text may be rendered twice. [Package] puts the base's
// values back in place of the derived ones, the caller merges, and [Result.Render] renders that once.
package unrender
