package selector

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/regraft/regraft"
)

// Targets chooses the packages of an update. The zero Targets chooses none.
type Targets struct {
	names  []Name
	labels labels.Selector
	parent *regraft.Ref
}

// Name names a package or, with a workspace or a number, one revision of it.
type Name struct {
	// Repository, if empty, stands for every repository.
	Repository string `json:"repository,omitempty"`
	Package    string `json:"package"`
	Workspace  string `json:"workspace,omitempty"`
	Number     int    `json:"number,omitempty"`
}

// String returns a form such as "edge/web", "edge/web@v3" or "edge/web@my-draft".
func (n Name) String() string {
	text := path.Join(n.Repository, n.Package)
	switch {
	case n.Number > 0:
		return fmt.Sprintf("%s@v%d", text, n.Number)
	case n.Workspace != "":
		return text + "@" + n.Workspace
	}
	return text
}

func (n Name) fits(revision *regraft.RevisionInfo) bool {
	return (n.Workspace == "" || n.Workspace == revision.Workspace) && (n.Number == 0 || n.Number == revision.Number)
}

// ByName chooses packages from a list. A name that fits nothing is reported as [Missing], and one
// of a revision that has been overtaken as [NotLatest].
func ByName(names ...Name) Targets { return Targets{names: names} }

// ByLabels chooses the packages whose labels match; [labels.Everything] chooses all.
// A package's labels are those of its latest revision. A draft also has those of the published
// revision that it does not set itself, since Porch does not carry them over.
func ByLabels(selector labels.Selector) Targets { return Targets{labels: selector} }

// ByParent chooses the direct downstreams of a package, whatever version they are on.
func ByParent(parent regraft.Ref) Targets { return Targets{parent: &parent} }

// targetMatcher applies Targets to one list of revisions.
type targetMatcher struct {
	Targets
	isChild func(*regraft.RevisionInfo) bool
	// byPackage holds indexes into names, and found whether each fits any revision.
	byPackage map[packageKey][]int
	found     []bool
}

func newTargetMatcher(targets Targets, revisions []regraft.RevisionInfo) *targetMatcher {
	c := &targetMatcher{Targets: targets, byPackage: map[packageKey][]int{}, found: make([]bool, len(targets.names))}
	if targets.parent != nil {
		c.isChild = downstreamMatcher(*targets.parent)
	}
	for i, name := range targets.names {
		key := packageKey{name.Repository, regraft.Ref{Directory: name.Package}.Dir()}
		c.byPackage[key] = append(c.byPackage[key], i)
	}
	for i := 0; i < len(revisions) && len(targets.names) > 0; i++ {
		for _, at := range c.namesOf(&revisions[i]) {
			c.found[at] = c.found[at] || revisions[i].Number >= 0 && c.names[at].fits(&revisions[i])
		}
	}
	return c
}

func (c *targetMatcher) namesOf(revision *regraft.RevisionInfo) []int {
	key := packageKey{path: regraft.Ref{Directory: revision.Package}.Dir()}
	anywhere := c.byPackage[key]
	if key.repository = revision.Repository; key.repository == "" {
		return anywhere
	}
	return append(anywhere[:len(anywhere):len(anywhere)], c.byPackage[key]...)
}

// match reports whether the package is a target. If only the name of an outdated revision makes it
// one, match returns that name too.
func (c *targetMatcher) match(h *history) (chosen bool, overtaken *Name) {
	switch {
	case c.labels != nil:
		set := h.latest().Labels
		if h.published != nil && h.published != h.latest() {
			set = labels.Merge(h.published.Labels, set)
		}
		return c.labels.Matches(labels.Set(set)), nil
	case c.isChild != nil:
		return h.anyRevision(c.isChild), nil
	}
	for _, at := range c.namesOf(h.latest()) {
		if h.anyRevision(c.names[at].fits) {
			return true, nil
		}
		if c.found[at] {
			overtaken = &c.names[at]
		}
	}
	return overtaken != nil, overtaken
}
