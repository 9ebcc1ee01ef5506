package gitrepo

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// How the names of Porch's branches start.
const (
	draftsPrefix   = "drafts/"
	proposedPrefix = "proposed/"
	deletionPrefix = "deletionProposed/"
)

// namespaces holds the refs of each stage, as PACKAGE/WORKSPACE or PACKAGE/vN.
var namespaces = map[regraft.Lifecycle]string{
	regraft.Draft:            gitdb.Branches + draftsPrefix,
	regraft.Proposed:         gitdb.Branches + proposedPrefix,
	regraft.Published:        gitdb.Tags,
	regraft.DeletionProposed: gitdb.Branches + deletionPrefix,
}

// place is where Porch's layout puts a revision.
type place struct {
	lifecycle regraft.Lifecycle
	pkg       string
	// last is the workspace of a draft or proposal, and otherwise a tag's last part.
	last string
}

// parsePlace reads the full name of a ref. A tag that is no number, such as v1.2.0, is no revision.
func parsePlace(ref string) (place, bool) {
	for lifecycle, namespace := range namespaces {
		if rest, ok := strings.CutPrefix(ref, namespace); ok {
			pkg, last := path.Split(rest)
			p := place{lifecycle, strings.TrimSuffix(pkg, "/"), last}
			return p, p.pkg != "" && (!p.published() || p.number() > 0)
		}
	}
	return place{}, false
}

func (p place) ref() string { return namespaces[p.lifecycle] + p.pkg + "/" + p.last }

func (p place) inStage(lifecycle regraft.Lifecycle) place { return place{lifecycle, p.pkg, p.last} }

// contentPlace returns the place whose ref holds the content: a proposal to delete only marks a tag.
func (p place) contentPlace() place {
	if p.published() {
		return p.inStage(regraft.Published)
	}
	return p
}

func (p place) published() bool {
	return p.lifecycle == regraft.Published || p.lifecycle == regraft.DeletionProposed
}

func (p place) number() int {
	if !p.published() {
		return 0
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(p.last, "v"), 10, 30)
	if err != nil {
		return 0
	}
	return int(number)
}

// state is a revision at one commit.
type state struct {
	place
	commit gitdb.Hash
}

// token says all that is needed to read the state again, after its ref has moved on.
func (s state) token() string { return s.commit.String() + ":" + s.ref() }

func parseToken(token string) (state, bool) {
	hash, ref, _ := strings.Cut(token, ":")
	commit, isHash := gitdb.ParseHash(hash)
	place, isPlace := parsePlace(ref)
	return state{place, commit}, isHash && isPlace
}

// states returns what the refs name below a directory, or everywhere if that is "".
// The commit of an annotated tag is still the tag itself.
func (l *listing) states(dir string) []state {
	if dir != "" {
		dir += "/"
	}
	var states []state
	for _, lifecycle := range []regraft.Lifecycle{regraft.Published, regraft.Proposed, regraft.Draft} {
		for _, ref := range l.refs.Under(namespaces[lifecycle] + dir) {
			place, ok := parsePlace(ref.Name)
			if !ok {
				continue
			}
			if marked := place.inStage(regraft.DeletionProposed); place.published() && l.has(marked.ref()) {
				place = marked
			}
			states = append(states, state{place, ref.Hash})
		}
	}
	return states
}

func (l *listing) statesOf(pkg string) []state {
	return slices.DeleteFunc(l.states(pkg), func(s state) bool { return s.pkg != pkg || pkg == "" })
}

func (l *listing) has(ref string) bool {
	_, found := l.refs.Get(ref)
	return found
}

// hash returns zero for a ref that does not exist.
func (l *listing) hash(ref string) gitdb.Hash {
	found, _ := l.refs.Get(ref)
	return found.Hash
}

func validRef(ref string) bool { return plumbing.ReferenceName(ref).Validate() == nil }

// conflictingRef returns a ref that keeps another from being created: git cannot have both a and a/b.
func (l *listing) conflictingRef(ref string) (string, bool) {
	if below := l.refs.Under(ref + "/"); len(below) > 0 {
		return below[0].Name, true
	}
	for above := range selfAndParents(path.Dir(ref)) {
		if l.has(above) {
			return above, true
		}
	}
	return "", false
}
