package main

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo"
)

// newSource reads nothing until the source is used.
func newSource() (regraft.Source, error) {
	return gitrepo.NewSource(), nil
}

func newGitStore(repo string) *gitrepo.Store { return gitrepo.NewStore(repo) }
