package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// transaction is one attempt at a batch of changes: the commits, and the updates of refs.
type transaction struct {
	*snapshot
	objects *gitdb.Builder
	author  gitdb.Signature
	// base is the tip of the main branch, and main what becomes of that.
	base *gitdb.Commit
	main gitdb.Update

	changes []*pendingOp
	// drafts has the commits that write drafts, by parent. New drafts share one, as do those that
	// shared their last.
	drafts   map[gitdb.Hash]*plannedCommit
	onMain   plannedCommit
	packages map[string]bool
}

// plannedCommit gathers what one commit does to many packages.
type plannedCommit struct {
	parents     []gitdb.Hash
	edits       map[string]gitdb.Entry
	annotations []annotation
	taskLists   map[string]gitdb.Entry
	subjects    []string
	revisions   []*revision
}

// prepare fails the changes that cannot be made, and builds the others. It leaves a package for the
// next transaction if it lies inside or around one of this.
func (v *snapshot) prepare(ctx context.Context, changes []*pendingOp) (*transaction, error) {
	base, err := v.mainCommit()
	if err != nil {
		return nil, err
	}
	tx := &transaction{
		snapshot: v,
		objects:  v.db.NewBuilder(),
		author:   v.signature(),
		base:     base,
		main:     gitdb.Update{Name: v.mainBranch(), Old: base.Hash, New: base.Hash},
		drafts:   map[gitdb.Hash]*plannedCommit{},
		packages: map[string]bool{},
	}
	if base.Hash.IsZero() {
		if err := tx.createMainBranch(); err != nil {
			return nil, err
		}
	}
	tx.onMain.parents = []gitdb.Hash{tx.base.Hash}
	taken, around := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		pkg := c.op.Revision.Package
		above := slices.Collect(selfAndParents(path.Dir(path.Clean("/" + pkg)[1:])))
		if around[pkg] || slices.ContainsFunc(above, func(dir string) bool { return taken[dir] }) {
			continue
		}
		if err := tx.add(c); err != nil {
			c.fail(err)
			continue
		}
		tx.changes, taken[pkg] = append(tx.changes, c), true
		for _, dir := range above {
			around[dir] = true
		}
	}
	return tx, tx.commitAll()
}

// createMainBranch gives an empty repository its main branch, without which Porch reads nothing.
func (tx *transaction) createMainBranch() error {
	if !validRef(tx.main.Name) {
		return fmt.Errorf("git allows no branch %q; choose another name", tx.store.client.branch)
	}
	first := &gitdb.Commit{Tree: tx.objects.Dir(nil).Hash, Message: "Start the repository\n"}
	tx.objects.Commit(first, tx.author)
	tx.base, tx.main.New = &gitdb.Commit{Hash: first.Hash}, first.Hash
	return nil
}

func (tx *transaction) add(c *pendingOp) (err error) {
	if c.effect, err = tx.effectOf(c.op); err != nil {
		return err
	}
	switch {
	case c.op.Action == update.Create || c.op.Action == update.Replace:
		return tx.addDraft(c)
	case c.onMain == nil:
		return nil
	case c.after == nil:
		tx.onMain.add("Delete "+c.before.pkg+"/"+c.before.last, c.before.pkg, *c.onMain)
		return nil
	}
	number := strconv.Itoa(c.after.number())
	note, err := annotate(c.after, number, nil)
	if err != nil {
		return err
	}
	tx.onMain.add("Approving package revision "+c.after.pkg+"/"+number, c.after.pkg, *c.onMain)
	tx.onMain.annotations, tx.onMain.revisions = append(tx.onMain.annotations, note), append(tx.onMain.revisions, c.after)
	// As a parent, the draft keeps its history and its task list.
	if !slices.Contains(tx.onMain.parents, c.before.commit) {
		tx.onMain.parents = append(tx.onMain.parents, c.before.commit)
	}
	return nil
}

func (tx *transaction) addDraft(c *pendingOp) error {
	if kptfile, ok := c.op.Content.File(regraft.KptfileName); !ok || kptfile.Mode == regraft.Symlink {
		return fmt.Errorf("%w: a revision needs one at its root", regraft.ErrNoKptfile)
	}
	draft, parent, subject := c.after, tx.base.Hash, "Create draft "
	replaced, err := tx.db.Lookup(tx.base.Tree, draft.pkg)
	if err != nil {
		return err
	}
	if c.before != nil {
		parent, replaced, subject = c.before.commit, c.before.Entry, "Update draft "
	}
	dir, err := tx.objects.Package(c.op.Content, replaced)
	if err != nil {
		return err
	}
	draft.directory = describeDirectory(dir, c.op.Content)
	taskList, err := tx.addRecord(c)
	if err != nil {
		return err
	}
	note, err := annotate(draft, "0", taskForPorch(c))
	if err != nil {
		return err
	}

	commit := tx.drafts[parent]
	if commit == nil {
		commit = &plannedCommit{parents: []gitdb.Hash{parent}, taskLists: map[string]gitdb.Entry{}}
		tx.drafts[parent] = commit
	}
	commit.add(subject+draft.pkg+"/"+draft.workspace, draft.pkg, dir)
	commit.annotations, commit.revisions = append(commit.annotations, note), append(commit.revisions, draft)
	if taskList.Name != "" {
		commit.taskLists[taskList.Name] = taskList
	}
	return nil
}

// addRecord gives a draft its record, and returns the file that holds its tasks, if it has any.
func (tx *transaction) addRecord(c *pendingOp) (taskList gitdb.Entry, err error) {
	r := &record{Version: formatVersion}
	c.after.record = r
	if c.op.Upgrade != nil {
		r.Upgrade, err = json.Marshal(c.op.Upgrade)
	} else if c.before != nil && c.before.record != nil {
		r.Upgrade = c.before.record.Upgrade
	}
	if err = cmp.Or(err, c.taskListErr); err != nil || c.taskList == nil {
		return gitdb.Entry{}, err
	}
	taskList = tx.objects.File(c.taskList)
	r.Tasks = taskList.Hash.String()
	taskList.Name = r.Tasks
	return taskList, nil
}

// encodeTasks returns nil for an empty list. It joins the tasks itself, since json.Marshal would scan the text of each again.
func encodeTasks(list []tasks.Task) (_ []byte, err error) {
	if len(list) == 0 {
		return nil, nil
	}
	encoded := make([][]byte, len(list))
	for i, task := range list {
		if encoded[i], err = task.MarshalJSON(); err != nil {
			return nil, fmt.Errorf("its task list: %w", err)
		}
	}
	data := slices.Concat([]byte("["), bytes.Join(encoded, []byte(",")), []byte("]"))
	if len(data) > regraft.MaxFileSize {
		return nil, fmt.Errorf("its task list is %w: it may have %d MiB; write the draft without one", regraft.ErrTooLarge, regraft.MaxFileSize>>20)
	}
	return data, nil
}

// taskForPorch returns the one task that Porch shows for a revision. Its tools count on there being one.
func taskForPorch(c *pendingOp) *tasks.Task {
	task := tasks.Task{Type: tasks.TypeInit, Init: &tasks.Init{}}
	switch upstream := c.after.lock.Ref; {
	case c.before != nil:
		task = tasks.Task{Type: tasks.TypeRender}
	case len(c.op.Tasks) > 0 && isOrigin(c.op.Tasks[0]):
		task = c.op.Tasks[0]
		task.Pin = nil
	case upstream.Repo != "":
		upstream.Repo = redact.URL(upstream.Repo)
		task = tasks.NewClone(upstream)
	}
	return &task
}

func annotate(r *revision, number string, task *tasks.Task) (a annotation, err error) {
	a = annotation{Package: r.pkg, Workspace: r.workspace, Revision: number}
	if task != nil {
		a.Task, err = json.Marshal(task)
	}
	if r.record != nil && err == nil {
		a.Record, err = json.Marshal(r.record)
	}
	return a, err
}

func (p *plannedCommit) add(subject, pkg string, entry gitdb.Entry) {
	if p.edits == nil {
		p.edits = map[string]gitdb.Entry{}
	}
	p.edits[pkg], p.subjects = entry, append(p.subjects, subject)
}

// commitAll makes the commits, and then knows where each ref goes.
func (tx *transaction) commitAll() (err error) {
	for _, planned := range tx.drafts {
		planned.edits[taskDir] = gitdb.Entry{}
		if len(planned.taskLists) > 0 {
			planned.edits[taskDir] = tx.objects.Dir(slices.Collect(maps.Values(planned.taskLists)))
		}
		if _, err := tx.commit(planned); err != nil {
			return err
		}
	}
	if len(tx.onMain.edits) > 0 {
		if tx.main.New, err = tx.commit(&tx.onMain); err != nil {
			return err
		}
	}
	for _, c := range tx.changes {
		c.updates = tx.updatesFor(c.effect)
	}
	return nil
}

func (tx *transaction) commit(planned *plannedCommit) (hash gitdb.Hash, err error) {
	parent := tx.base
	if planned.parents[0] != parent.Hash {
		if parent, err = tx.db.Commit(planned.parents[0]); err != nil {
			return hash, err
		}
	}
	subject := planned.subjects[0]
	if others := len(planned.subjects) - 1; others > 0 {
		subject += fmt.Sprintf(" and %d more", others)
	}
	commit := &gitdb.Commit{Parents: planned.parents}
	if commit.Tree, err = tx.objects.Edit(parent.Tree, planned.edits); err != nil {
		return hash, err
	}
	if commit.Message, err = formatMessage(subject, planned.annotations); err != nil {
		return hash, err
	}
	if len(commit.Message) > regraft.MaxFileSize/2 {
		return hash, fmt.Errorf("the upgrade records of one write are %w; write fewer operations at a time", regraft.ErrTooLarge)
	}
	tx.objects.Commit(commit, tx.author)
	for _, r := range planned.revisions {
		r.commit = commit.Hash
	}
	return commit.Hash, nil
}

func (tx *transaction) updatesFor(e effect) []gitdb.Update {
	var updates []gitdb.Update
	kept := ""
	if e.after != nil {
		kept = e.after.ref()
		// A tag whose deletion is no longer proposed stays as it is, annotated or not.
		if old := tx.hash(kept); old != e.after.commit && (e.before == nil || e.before.lifecycle != regraft.DeletionProposed) {
			updates = append(updates, gitdb.Update{Name: kept, Old: old, New: e.after.commit})
		}
	}
	for _, ref := range e.obsolete {
		if ref != kept && tx.has(ref) {
			updates = append(updates, gitdb.Update{Name: ref, Old: tx.hash(ref)})
		}
	}
	return updates
}

// updates returns the updates of all changes, with or without the deletions of obsolete refs.
func (tx *transaction) updates(withCleanup bool) []gitdb.Update {
	var updates []gitdb.Update
	if tx.main.Old != tx.main.New {
		updates = append(updates, tx.main)
	}
	for _, c := range tx.changes {
		if withCleanup {
			updates = append(updates, c.updates...)
		} else {
			updates = append(updates, c.updates[0])
		}
	}
	return updates
}
