// Package selector answers "to which version, and may this package move?". It does no I/O, and
// every answer comes with its [Reason].
//
//   - [Select] returns the highest release that a [Query] admits.
//   - A [Series] does the same for tags with any prefix, such as controller-v1.8.0, and for dates.
//   - [Updates] and [Behind] say what is available, for a downstream and for a blueprint.
//   - [Eligibility] says which packages an update may touch.
//   - A [Catalog] pools repositories that overlap, [Reconcile] decides what an installed package
//     does next, and [Prune] says which versions a repository can drop.
//
// # Versions
//
// A version is three-part semver with an optional "v", or a Porch revision such as v10. Any other
// tag is passed over, except in a [Series]. Revisions count only where no release has a full version, or for a package
// that is on a revision already; v3 then stands for 3.0.0.
//
// As in Carvel, and against the semver specification, build metadata counts, after all else:
//
//	1.0.0-rc.1 < 1.0.0 < 1.0.0+1 < 1.0.0+corp.9 < 1.0.0+corp.10
//
// Of equal versions, such as 1.4.0 and v1.4.0, the one listed last wins.
package selector
