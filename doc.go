// Package regraft holds the words that every part of the library shares.
//
// A [Package] is an immutable tree of files. A [Ref] says where its upstream lives and a [Lock]
// says exactly which content was taken from there; a [Source] turns one into the other. An update
// reports what it did as [Change] values, and where local and upstream collided as [Conflict] values.
//
// Start with package merge to merge three packages that you already hold, or with package update
// to bring a package to a new version of its upstream.
package regraft
