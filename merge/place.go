package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// place is a key or an item in a document that is being merged. A nil *place is the whole document.
type place struct {
	parent *place
	// holder is the mapping or list that it stands in, and local its entry in local's, if any.
	holder nodes
	local  *yamldoc.Entry

	key string

	isItem bool
	id     listkeys.Identity
	// index is the item's position in the result. upstreamIndex is that in upstream or, failing that, in base.
	index, upstreamIndex int
	isGone               bool
}

// path returns the path in the result, and upstreamPath one that owes nothing to local.
func (p *place) paths() (path, upstreamPath regraft.FieldPath) {
	if p == nil {
		return "", ""
	}
	path, upstreamPath = p.parent.paths()
	if p.isItem {
		return path.Item(p.id.Label(p.index)), upstreamPath.Item(p.id.Label(p.upstreamIndex))
	}
	return path.Key(p.key), upstreamPath.Key(p.key)
}

// nearestKey returns the key of the place or, for an item, of its list.
func (p *place) nearestKey() string {
	for ; p != nil; p = p.parent {
		if !p.isItem {
			return p.key
		}
	}
	return ""
}

// withinResource returns the innermost resource around the place, which may be the item of a List,
// and the steps from there.
func (p *place) withinResource() (root *yamldoc.Node, steps []string) {
	for ; p != nil; p = p.parent {
		step := p.key
		if p.isItem {
			step = listkeys.AnyItem
		}
		root, steps = p.holder.upstream, append(steps, step)
		if _, isResource := krm.ID(root); isResource {
			break
		}
	}
	slices.Reverse(steps)
	return root, steps
}

// find returns the entry at the place in the merged document or, if it is not there, the nearest that would hold it.
func (p *place) find(root *yamldoc.Node) (entry *yamldoc.Entry, isThere bool) {
	if p == nil {
		return nil, true
	}
	holder, isThere := p.parent.find(root)
	if holder != nil {
		root = holder.Value
	}
	switch {
	case !isThere || root.Alias() != "":
	case p.isItem && !p.isGone && p.index < len(root.Items()):
		return root.Entries[p.index], true
	case !p.isItem && root.Entry(p.key) != nil:
		return root.Entry(p.key), true
	}
	return holder, false
}

// inLocal returns the entry at the place in local, or the nearest that would hold it.
func (p *place) inLocal() *yamldoc.Entry {
	for ; p != nil; p = p.parent {
		if p.local != nil {
			return p.local
		}
	}
	return nil
}

// isSecret reports whether the place lies in the values of a Secret.
func (p *place) isSecret() bool {
	for below := (*place)(nil); p != nil; below, p = p, p.parent {
		inSecret := isSecretKind(p.holder.base) || isSecretKind(p.holder.upstream) || isSecretKind(p.holder.local)
		switch {
		case p.key == "secretGenerator":
			return true
		case !inSecret:
		case p.key == "data", p.key == "stringData":
			return true
		case p.key == "metadata" && (below == nil || below.key == "annotations"):
			return true // kubectl copies the whole Secret into an annotation
		}
	}
	return false
}

func isSecretKind(n *yamldoc.Node) bool { return n.Text("kind") == "Secret" }

// holdsSecret reports whether there are values of a Secret at or below a node.
func holdsSecret(n *yamldoc.Node) bool {
	if isSecretKind(n) && (n.Get("data") != nil || n.Get("stringData") != nil) {
		return true
	}
	return n != nil && slices.ContainsFunc(n.Entries, func(e *yamldoc.Entry) bool { return e.Key == "secretGenerator" || holdsSecret(e.Value) })
}
