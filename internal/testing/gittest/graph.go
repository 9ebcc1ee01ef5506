package gittest

import (
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/regraft/regraft"
)

// CommitOn returns a new commit with any parents, whose tree holds only dir. No ref leads to it.
func (r *Repo) CommitOn(parents []string, dir string, files map[string]string) string {
	pkg, err := regraft.FromMap(files)
	r.check(err)
	commit := &object.Commit{Author: signature, Committer: signature, Message: "Update " + dir + "\n"}
	for _, parent := range parents {
		commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
	}
	commit.TreeHash = r.replace(plumbing.ZeroHash, dir, r.writeTree(pkg))
	return r.write(commit).String()
}
