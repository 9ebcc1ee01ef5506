// Package gitrepo takes upstream packages from git, and keeps a fleet of packages there: as plain
// directories with [BranchStore], or in Porch's layout with [Store]. It needs no git program.
//
// A repository is named as git names it: by a path, or by a file://, http://, https://, ssh://,
// git:// or user@host:path URL. A local one is read in place. Of a remote one, the commits
// that are needed are copied to a cache on disk, which any number of processes can share.
package gitrepo
