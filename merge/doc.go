// Package merge carries the changes between two versions of an upstream package into a customised
// copy of the first. It is pure: it does no I/O, and the same inputs give the same bytes.
//
// Start with [Packages]. To carry one release into many copies, call [Prepare] once.
//
// A merge has three inputs: base, the version that the copy was taken from; upstream, the new
// version; and local, the copy. What one side changed is taken. What both changed is a conflict:
// by default local's value stays, and the upstream change that was held back is reported. No
// conflict marker is ever written.
//
// YAML and JSON merge by structure, and the decisions are spliced into local's own bytes, so that
// comments, order, quotes, indentation and line ends stay. Resources are followed through renames
// and moves between files. Lists merge by their Kubernetes keys, or else as sequences. Other text
// merges by line. A binary file, a symlink and a file that sops has sealed are each one value.
//
// Some fields of a Kptfile describe one copy of a package, and always stay local's: the inventory,
// the render status, and at the root the upstream, its lock and regraft's records. Package update
// moves the lock.
package merge
