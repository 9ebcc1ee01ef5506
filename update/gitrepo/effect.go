package gitrepo

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// effect is what an operation does, given the revisions that its package has.
type effect struct {
	// before is nil for a new draft, and after for a deletion. The commit of after is zero until
	// the transaction has made it.
	before, after *revision
	// onMain is what the main branch is to hold for the package, or nil if it stays.
	onMain *gitdb.Entry
	// obsolete are the refs to delete.
	obsolete []string
	// updates starts with the one that decides whether the operation happened.
	updates []gitdb.Update
}

var (
	errWorkspaceTaken = fmt.Errorf("the workspace %w; choose another name", update.ErrExists)
	errStale          = fmt.Errorf("%w; list the store again", update.ErrStale)
)

// effectOf checks an operation against the repository as it is.
func (tx *transaction) effectOf(op *update.Operation) (effect, error) {
	if other := op.Revision.Repository; other != "" && other != tx.store.name {
		return effect{}, fmt.Errorf("repository %q %w: this store is %q", other, regraft.ErrNotFound, tx.store.name)
	}
	all, err := tx.revisionsOf(op.Revision.Package)
	if err != nil {
		return effect{}, err
	}
	var revisions []*revision
	var leftovers []string
	for _, r := range all {
		if r.isLeftover(all) {
			leftovers = append(leftovers, r.ref())
		} else {
			revisions = append(revisions, r)
		}
	}
	e, err := tx.effectOnRevisions(op, revisions)
	if err != nil {
		return effect{}, err
	}
	if e.after != nil && !tx.has(e.after.ref()) {
		if other, blocked := tx.conflictingRef(e.after.ref()); blocked {
			return effect{}, fmt.Errorf("git cannot have both %s and %s; rename or delete the first", other, e.after.ref())
		}
	}
	e.obsolete = append(e.obsolete, leftovers...)
	switch {
	case e.after == nil:
	case e.before == nil:
		err = tx.findParentNumber(e.after, tx.base.Hash, revisions)
	default:
		err = tx.findParentNumber(e.after, e.before.commit, revisions)
	}
	return e, err
}

func (tx *transaction) effectOnRevisions(op *update.Operation, revisions []*revision) (effect, error) {
	if !slices.Contains([]update.Action{update.Create, update.Replace, update.Move, update.Delete}, op.Action) {
		return effect{}, fmt.Errorf("action %q: %w", op.Action, errors.ErrUnsupported)
	}
	if op.Action == update.Create {
		return tx.create(op, revisions)
	}
	i := slices.IndexFunc(revisions, func(r *revision) bool { return r.token() == op.Revision.Token && r.workspace == op.Revision.Workspace })
	if i < 0 || op.Revision.Lifecycle != "" && op.Revision.Lifecycle != revisions[i].lifecycle {
		return effect{}, errStale
	}
	before := revisions[i]
	switch {
	case op.Action == update.Delete:
		return tx.remove(before, revisions)
	case op.Action == update.Replace && before.lifecycle != regraft.Draft:
		return effect{}, fmt.Errorf("it is %s, and only a draft can be replaced; move it back, or create a new one", before.lifecycle)
	case op.Action == update.Replace:
		return effect{before: before, after: &revision{state: state{place: before.place}, workspace: before.workspace}}, nil
	case op.Lifecycle == regraft.Published && !before.published():
		return tx.publish(op, before, revisions)
	}
	return tx.move(before, op.Lifecycle)
}

func (tx *transaction) create(op *update.Operation, revisions []*revision) (effect, error) {
	draft := place{regraft.Draft, op.Revision.Package, op.Revision.Workspace}
	if slices.ContainsFunc(revisions, func(r *revision) bool { return r.workspace == draft.last }) ||
		tx.has(draft.ref()) || tx.has(draft.inStage(regraft.Proposed).ref()) {
		return effect{}, errWorkspaceTaken
	}
	if err := checkParent(op.Parent, revisions); err != nil {
		return effect{}, err
	}
	if !dnsLabel.MatchString(draft.last) {
		return effect{}, errors.New("a workspace " + dnsLabelRule)
	}
	if len(revisions) == 0 {
		if err := tx.checkNewPackage(draft); err != nil {
			return effect{}, err
		}
	}
	return effect{after: &revision{state: state{place: draft}, workspace: draft.last}}, nil
}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

const dnsLabelRule = "must be at most 63 lower-case letters, digits and inner hyphens; choose another name"

func (tx *transaction) checkNewPackage(draft place) error {
	_, pathErr := regraft.FromMap(map[string]string{draft.pkg: ""})
	if pathErr != nil || !validRef(draft.ref()) {
		return fmt.Errorf("%w: a package must be a relative path that git allows in the name of a branch", regraft.ErrUnsafePath)
	}
	if !dnsLabel.MatchString(path.Base(draft.pkg)) {
		return errors.New("the last part of a new package " + dnsLabelRule)
	}
	for _, inside := range tx.states(draft.pkg) {
		if inside.pkg != draft.pkg {
			return fmt.Errorf("it would hold the package %q; choose another directory", inside.pkg)
		}
	}
	for dir := range selfAndParents(path.Dir(draft.pkg)) {
		kptfile, err := tx.db.Lookup(tx.base.Tree, dir+"/"+regraft.KptfileName)
		if err != nil {
			return err
		}
		if kptfile.IsFile() || tx.isPackage(dir) {
			return fmt.Errorf("it would lie inside the package %q; choose another directory", dir)
		}
	}
	return nil
}

// isPackage caches its answers, since a directory can hold thousands of new packages.
func (tx *transaction) isPackage(dir string) bool {
	if _, known := tx.packages[dir]; !known {
		tx.packages[dir] = len(tx.statesOf(dir)) > 0
	}
	return tx.packages[dir]
}

func latestPublished(revisions []*revision) (newest *revision) {
	for _, r := range revisions {
		if r.published() && (newest == nil || r.number() > newest.number()) {
			newest = r
		}
	}
	return newest
}

// checkParent ignores a proposal to delete the parent, which leaves its content as it is.
func checkParent(parent regraft.RevisionInfo, revisions []*revision) error {
	if parent.Token == "" && parent.Number == 0 {
		return nil
	}
	newest := latestPublished(revisions)
	read, hasToken := parseToken(parent.Token)
	switch {
	case newest == nil:
	case hasToken && read.commit == newest.commit && read.contentPlace() == newest.contentPlace():
		return nil
	case parent.Token == "" && parent.Number == newest.number():
		return nil
	}
	return fmt.Errorf("its latest published revision has %w", errStale)
}

func (tx *transaction) move(before *revision, to regraft.Lifecycle) (effect, error) {
	after := *before
	after.lifecycle = to
	if _, known := namespaces[to]; !known || to == before.lifecycle || after.published() != before.published() {
		return effect{}, fmt.Errorf("a revision cannot move from %s to %q; it goes between Draft and Proposed, from there to Published, and between that and DeletionProposed", before.lifecycle, to)
	}
	if !after.published() && tx.has(after.ref()) && tx.hash(after.ref()) != after.commit {
		return effect{}, fmt.Errorf("%s %w, at another commit; delete one of the two", after.ref(), update.ErrExists)
	}
	e := effect{before: before, after: &after}
	if before.lifecycle != regraft.Published {
		e.obsolete = []string{before.ref()}
	}
	return e, nil
}

func (tx *transaction) publish(op *update.Operation, draft *revision, revisions []*revision) (effect, error) {
	if err := checkParent(op.Parent, revisions); err != nil {
		return effect{}, err
	}
	if slices.ContainsFunc(revisions, func(r *revision) bool { return r.published() && r.workspace == draft.workspace }) {
		return effect{}, fmt.Errorf("a published revision with this workspace %w; delete this one", update.ErrExists)
	}
	if err := tx.checkNothingLost(draft, revisions); err != nil {
		return effect{}, err
	}
	switch kind, err := tx.divergenceOf(revisions, tx.base); {
	case err != nil:
		return effect{}, err
	case kind == update.RemovedFromMain:
		return effect{}, fmt.Errorf("it was deleted or moved on %s, and publishing would bring it back; restore it there first", shortName(tx.main.Name))
	}
	number := 0
	for _, s := range tx.statesOf(draft.pkg) {
		number = max(number, s.number())
	}
	after := *draft
	after.state = state{place: place{regraft.Published, draft.pkg, "v" + strconv.Itoa(number+1)}}
	return effect{before: draft, after: &after, onMain: &draft.Entry, obsolete: []string{draft.ref(), after.inStage(regraft.DeletionProposed).ref()}}, nil
}

// checkNothingLost makes sure that a revision has what the draft is about to replace on the main branch.
func (tx *transaction) checkNothingLost(draft *revision, revisions []*revision) error {
	branch := shortName(tx.main.Name)
	for dir := range selfAndParents(draft.pkg) {
		onMain, err := tx.db.Lookup(tx.base.Tree, dir)
		switch {
		case err != nil:
			return err
		case onMain.Name == "":
		case !onMain.IsDir():
			return fmt.Errorf("%q on %s is no directory; remove it, or choose another place for the package", dir, branch)
		case dir == draft.pkg && !slices.ContainsFunc(revisions, func(r *revision) bool { return r.Hash == onMain.Hash && (r.published() || r == draft) }):
			return fmt.Errorf("%s has changes to it that no revision has, and publishing would overwrite them; "+
				"tag that commit as the next %s/vN and make a new draft, or revert them", branch, draft.pkg)
		}
	}
	return nil
}

// remove also takes a deleted revision off the main branch, which goes back to the one before it.
func (tx *transaction) remove(deleted *revision, revisions []*revision) (effect, error) {
	switch deleted.lifecycle {
	case regraft.Published:
		return effect{}, errors.New("a published revision cannot be deleted; move it to DeletionProposed first")
	case regraft.Draft, regraft.Proposed:
		return effect{before: deleted, obsolete: []string{deleted.ref()}}, nil
	}
	e := effect{before: deleted, obsolete: []string{deleted.contentPlace().ref(), deleted.ref()}}
	onMain, err := tx.db.Lookup(tx.base.Tree, deleted.pkg)
	if err != nil || deleted != latestPublished(revisions) || onMain.Hash != deleted.Hash {
		return e, err
	}
	e.onMain = &gitdb.Entry{}
	if previous := latestPublished(slices.DeleteFunc(slices.Clone(revisions), func(r *revision) bool { return r == deleted })); previous != nil {
		e.onMain = &previous.Entry
	}
	return e, nil
}
