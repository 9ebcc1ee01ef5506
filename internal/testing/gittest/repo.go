// Package gittest builds real git repositories for tests, and serves them on loopback.
// Building needs no git program; serving does.
package gittest

import (
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/regraft/regraft"
)

// Repo is a bare repository whose default branch is main. Its clock is fixed, so the same calls
// give the same commits.
type Repo struct {
	// Dir is where the repository lies, and serves as its URL.
	Dir string

	git  *git.Repository
	fail func(error)
}

// New returns an empty repository that lasts as long as the test, and fails it on any error.
func New(tb testing.TB) *Repo {
	tb.Helper()
	return Init(filepath.Join(tb.TempDir(), "repo.git"), func(err error) { tb.Fatal(err) })
}

// Init creates a repository in dir. Any error, now or later, goes to fail, which must not return.
func Init(dir string, fail func(error)) *Repo {
	repo := &Repo{Dir: dir, fail: fail}
	var err error
	repo.git, err = git.PlainInitWithOptions(dir, &git.PlainInitOptions{
		Bare:        true,
		InitOptions: git.InitOptions{DefaultBranch: plumbing.Main},
	})
	repo.check(err)
	return repo
}

// Release replaces dir on main with files, and tags the commit DIR/VERSION, or VERSION if dir is
// "". The lock is what a clone of that release would hold.
func (r *Repo) Release(dir, version string, files map[string]string) regraft.Lock {
	commit, tag := r.Commit("main", dir, files), path.Join(dir, version)
	r.Tag(tag, commit)
	return regraft.Lock{Ref: regraft.Ref{Repo: r.Dir, Directory: "/" + dir, Version: tag}, Commit: commit}
}

// Commit replaces dir ("" is the root) on a branch with files, and returns the commit.
// A new branch starts with no history; to fork one, call [Repo.Branch] first.
func (r *Repo) Commit(branch, dir string, files map[string]string) string {
	pkg, err := regraft.FromMap(files)
	r.check(err)
	return r.CommitPackage(branch, dir, pkg)
}

// CommitPackage is [Repo.Commit] for files that have modes.
func (r *Repo) CommitPackage(branch, dir string, pkg *regraft.Package) string {
	commit := &object.Commit{Author: signature, Committer: signature, Message: "Update " + path.Clean(dir) + "\n"}
	// git or a store may have added packs.
	r.git.Storer.(*filesystem.Storage).Reindex()
	var root plumbing.Hash
	if tip, err := r.git.Reference(plumbing.NewBranchReferenceName(branch), false); err == nil {
		parent, err := r.git.CommitObject(tip.Hash())
		r.check(err)
		commit.ParentHashes, root = []plumbing.Hash{parent.Hash}, parent.TreeHash
	}
	commit.TreeHash = r.replace(root, dir, r.writeTree(pkg))
	hash := r.write(commit).String()
	r.Branch(branch, hash)
	return hash
}

// Branch creates or moves a branch.
func (r *Repo) Branch(name, commit string) { r.setRef(plumbing.NewBranchReferenceName(name), commit) }

// Tag creates or moves a lightweight tag.
func (r *Repo) Tag(name, commit string) { r.setRef(plumbing.NewTagReferenceName(name), commit) }

// AnnotatedTag creates or moves a tag that is an object of its own.
func (r *Repo) AnnotatedTag(name, commit string) {
	r.Tag(name, r.write(&object.Tag{
		Name: name, Tagger: signature, Message: "Release " + name + "\n",
		TargetType: plumbing.CommitObject, Target: plumbing.NewHash(commit),
	}).String())
}

// DeleteRef removes a ref by its full name, such as refs/tags/v1. Its commits stay.
func (r *Repo) DeleteRef(name string) {
	r.check(r.git.Storer.RemoveReference(plumbing.ReferenceName(name)))
}

var signature = object.Signature{Name: "Blueprints", Email: "blueprints@example.com", When: time.Unix(1_700_000_000, 0).UTC()}

func (r *Repo) setRef(name plumbing.ReferenceName, hash string) {
	r.check(r.git.Storer.SetReference(plumbing.NewHashReference(name, plumbing.NewHash(hash))))
}

func (r *Repo) check(err error) {
	if err != nil {
		r.fail(err)
	}
}
