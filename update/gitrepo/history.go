package gitrepo

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// maxHandCommits bounds the search for a revision's annotations, so that listing many drafts of a
// repository that has none does not read all its history for each.
const maxHandCommits = 1000

// annotatedCommit is a commit with its message parsed, which is done once for all its packages.
type annotatedCommit struct {
	*gitdb.Commit
	annotations map[string][]annotation
}

func (v *snapshot) readAnnotatedCommit(hash gitdb.Hash) (annotatedCommit, error) {
	if commit, cached := v.store.commits.Get(hash); cached {
		return commit, nil
	}
	read, err := v.db.Commit(hash)
	if err != nil {
		return annotatedCommit{}, err
	}
	bare := &gitdb.Commit{Hash: read.Hash, Tree: read.Tree, Parents: read.Parents}
	commit := annotatedCommit{bare, parseAnnotations(read.Message)}
	v.store.commits.Add(hash, commit, 2*len(read.Message))
	return commit, nil
}

// walkAnnotations visits a revision's annotations, newest first, until visit returns false. It passes through
// commits made by hand, and turns back at those of other revisions.
func (v *snapshot) walkAnnotations(r *revision, visit func(annotation) bool) error {
	queue, seen, byHand := []gitdb.Hash{r.commit}, map[gitdb.Hash]bool{}, 0
	for ; len(queue) > 0 && byHand < maxHandCommits; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		commit, err := v.readAnnotatedCommit(queue[0])
		if errors.Is(err, gitdb.ErrNoObject) {
			continue // the edge of a shallow clone
		} else if err != nil {
			return err
		}
		belongs := len(commit.annotations) == 0
		if belongs {
			byHand++
		}
		for _, a := range slices.Backward(commit.annotations[r.pkg]) {
			if a.Workspace == r.workspace {
				if belongs = true; !visit(a) {
					return nil
				}
			}
		}
		if belongs {
			// An approval has the draft as a later parent.
			for _, parent := range slices.Backward(commit.Parents) {
				queue = append(queue, parent)
			}
		}
	}
	return nil
}

// findParentNumber sets a draft's parentNumber: that of the published revision that the main branch held
// where the draft's history, from tip, left it. Porch's layout has no record of that.
func (v *snapshot) findParentNumber(draft *revision, tip gitdb.Hash, ofPackage []*revision) error {
	draft.parentNumber = 0
	if draft.published() || latestPublished(ofPackage) == nil {
		return nil
	}
	for byHand := 0; byHand < maxHandCommits; {
		commit, err := v.readAnnotatedCommit(tip)
		if errors.Is(err, gitdb.ErrNoObject) {
			return nil // the edge of a shallow clone
		} else if err != nil {
			return err
		}
		if !slices.ContainsFunc(commit.annotations[draft.pkg], func(a annotation) bool { return a.Workspace == draft.workspace }) {
			held, err := v.db.Lookup(commit.Tree, draft.pkg)
			for _, r := range ofPackage {
				if r.published() && r.Hash == held.Hash {
					draft.parentNumber = max(draft.parentNumber, r.number())
				}
			}
			if err != nil || draft.parentNumber > 0 || len(commit.annotations) > 0 {
				return err
			}
			byHand++
		}
		if len(commit.Parents) == 0 {
			break
		}
		tip = commit.Parents[0]
	}
	return nil
}

func (v *snapshot) lastRecord(r *revision) (*record, error) {
	var found json.RawMessage
	err := v.walkAnnotations(r, func(a annotation) bool {
		found = a.Record
		return found == nil
	})
	if found == nil || err != nil {
		return nil, err
	}
	return parseRecord(found)
}

// taskList returns the list that regraft stored, or else the one that Porch's annotations make up.
func (v *snapshot) taskList(r *revision) ([]tasks.Task, error) {
	if r.record == nil {
		return v.porchTasks(r)
	}
	if r.record.Tasks == "" {
		return nil, nil
	}
	hash, _ := gitdb.ParseHash(r.record.Tasks)
	data, err := v.db.Blob(hash)
	if errors.Is(err, gitdb.ErrNoObject) {
		// Someone rewrote the commit without it. An update derives a list where there is none.
		return nil, nil
	}
	var list []tasks.Task
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("its task list: %w", err)
	}
	return list, nil
}

// porchTasks leaves out "render", with which Porch marks every change to a draft and which it
// does not list either.
func (v *snapshot) porchTasks(r *revision) ([]tasks.Task, error) {
	var list []tasks.Task
	err := v.walkAnnotations(r, func(a annotation) bool {
		var task tasks.Task
		if json.Unmarshal(a.Task, &task) == nil && task.Type != "" && task.Type != tasks.TypeRender {
			list = append(list, task)
		}
		return !isOrigin(task)
	})
	slices.Reverse(list)
	return list, err
}

func isOrigin(task tasks.Task) bool {
	return slices.Contains([]tasks.Type{tasks.TypeInit, tasks.TypeClone, tasks.TypeEdit, tasks.TypeUpgrade}, task.Type)
}
