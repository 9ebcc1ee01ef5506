// Package update brings a customised package to another version of its upstream.
//
// An [Engine] reads the package's Kptfile, fetches the base and the target from a
// [regraft.Source], and lets a [Strategy] combine them with the local content. It computes a
// [Result] and writes nothing, so a preview is the real run without its last step. Keeping the
// result is the job of a store, such as those of the packages localdir and gitrepo.
//
// An update is a row of stages: resolve, unrender, strategy, render, check, record and report.
// Start with [New] and [Engine.Update].
//
// A conflict that nobody decided keeps the local value and goes on record in the Kptfile, from
// where it can be listed and settled on any later day.
package update
