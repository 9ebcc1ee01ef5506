package gitdb

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// ErrNotCommit means that a name leads to a tree or a file.
var ErrNotCommit = errors.New("not a commit")

// Commit is a commit without its signatures. It is shared, and must not be changed.
type Commit struct {
	Hash    Hash
	Tree    Hash
	Parents []Hash
	Message string
	// Time is the committer's, in seconds since 1970. It is set only in a commit that was read.
	Time int64
}

// Commit returns the commit of that name, or the one that an annotated tag leads to.
func (db *DB) Commit(hash Hash) (*Commit, error) {
	if commit, cached := db.commits.Get(hash); cached {
		return commit, nil
	}
	const maxNestedTags = 100
	commit := &Commit{Hash: hash}
	for range maxNestedTags {
		found, err := db.read(commit.Hash)
		if err != nil {
			return nil, err
		}
		if found.kind != plumbing.CommitObject && found.kind != plumbing.TagObject {
			break
		}
		headers, message, _ := strings.Cut(string(found.data), "\n\n")
		for line := range strings.SplitSeq(headers, "\n") {
			switch key, value, _ := strings.Cut(line, " "); key {
			case "object":
				if found.kind == plumbing.TagObject {
					commit.Hash = plumbing.NewHash(value)
				}
			case "tree":
				commit.Tree = plumbing.NewHash(value)
			case "parent":
				commit.Parents = append(commit.Parents, plumbing.NewHash(value))
			case "committer":
				seconds, _, _ := strings.Cut(strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:]), " ")
				commit.Time, _ = strconv.ParseInt(seconds, 10, 64) // a damaged time only makes the commit old
			}
		}
		if found.kind == plumbing.CommitObject {
			commit.Message = message
			db.commits.Add(hash, commit, len(found.data))
			return commit, nil
		}
	}
	return nil, fmt.Errorf("%s is %w", hash, ErrNotCommit)
}
