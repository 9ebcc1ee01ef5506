//go:build !unix

package localdir

import "io/fs"

// ownerOf gives every file the owner of the process, which has no number here.
func ownerOf(fs.FileInfo) owner { return owner{-1, -1} }
