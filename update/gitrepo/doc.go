// Package gitrepo takes upstream packages from git, and keeps package revisions there in Porch's
// layout. It needs no git program.
//
// A repository is named as git names it: by a path, or by a file://, http://, https://, ssh://,
// git:// or user@host:path URL. A local one is read in place. A remote one is copied to a cache
// on disk, which any number of processes can share.
package gitrepo
