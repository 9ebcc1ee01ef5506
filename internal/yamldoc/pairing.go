package yamldoc

import (
	"slices"

	"github.com/regraft/regraft/internal/textmerge"
)

// side is one of the three inputs of a merge.
type side uint8

const (
	baseSide side = iota
	upstreamSide
	localSide
)

// bySide holds one thing for each side.
type bySide[T any] [3]T

// MergedFrom returns the entry with a record of the entries that it was merged from, any of which may
// be nil. [Doc.MergeLayout] needs the record for an item of a list, and for a key that was renamed.
func (e *Entry) MergedFrom(base, upstream, local *Entry) *Entry {
	edited := *e
	edited.mergedFrom = &bySide[*Entry]{base, upstream, local}
	return &edited
}

// pairing ties an entry of a merged document to the same entry on each side.
type pairing struct {
	entry    *Entry
	from     bySide[*Entry] // nil for a side that lacks the entry
	children []pairing
	// isSkipped says that the value has no layout to merge, so its children are left out.
	isSkipped bool
	// The sites above the entry, above a value on a later line, and after the last child, or noSite.
	head, gap, foot int
}

// pairEntries pairs a merged entry and all below it.
func pairEntries(entry *Entry, from bySide[*Entry], inFlow bool) pairing {
	p := pairing{entry: entry, from: from, gap: noSite, foot: noSite}
	entries := entry.Value.ownEntries()
	if len(entries) == 0 {
		return p
	}
	var partners bySide[[]*Entry]
	for s, holder := range from {
		partners[s] = findPartners(entry.Value, holder.Node())
	}
	p.children, inFlow = make([]pairing, len(entries)), inFlow || entry.Value.flow != nil
	for i, child := range entries {
		childFrom := bySide[*Entry]{partners[baseSide][i], partners[upstreamSide][i], partners[localSide][i]}
		if child.mergedFrom != nil {
			childFrom = *child.mergedFrom
		}
		if !inFlow && hasNoLayoutToMerge(child, childFrom) {
			p.children[i] = pairing{entry: child, from: childFrom, gap: noSite, foot: noSite, isSkipped: true}
		} else {
			p.children[i] = pairEntries(child, childFrom, inFlow)
		}
	}
	return p
}

// hasNoLayoutToMerge reports whether all sides have the value in the same text, with no comment or blank line.
func hasNoLayoutToMerge(entry *Entry, from bySide[*Entry]) bool {
	if !entry.Value.isBlockAsRead() || entry.Value.block.mayHaveComments || entry.gap != "" {
		return false
	}
	return !slices.ContainsFunc(from[:], func(e *Entry) bool { return !entry.Value.SameSource(e.Node()) || e.gap != "" })
}

// ownEntries returns the entries that are written at the node, so none for an alias.
func (n *Node) ownEntries() []*Entry {
	if n == nil || n.Alias() != "" {
		return nil
	}
	return n.Entries()
}

// findPartners returns, for each entry of merged, the same entry of other or nil. It serves where the
// merge took a collection from one side without looking inside.
func findPartners(merged, other *Node) []*Entry {
	candidates := other.ownEntries()
	sameKey := func(a, b *Entry) bool { return a.Key == b.Key }
	if merged.Kind == Mapping && other.Is(Mapping) && slices.EqualFunc(merged.Entries(), candidates, sameKey) {
		return candidates
	}
	partners := make([]*Entry, merged.Len())
	switch {
	case len(candidates) == 0 || other.Kind != merged.Kind:
	case merged.Kind == Mapping:
		byKey := make(map[string]*Entry, len(candidates))
		for _, entry := range candidates {
			byKey[entry.Key] = entry
		}
		for i, entry := range merged.Entries() {
			partners[i] = byKey[entry.Key]
		}
	default:
		for i, j := range textmerge.Match(valueHashes(merged.Entries()), valueHashes(candidates)) {
			if j >= 0 {
				partners[i] = candidates[j]
			}
		}
	}
	return partners
}

func valueHashes(entries []*Entry) []uint64 {
	hashes := make([]uint64, len(entries))
	for i, entry := range entries {
		hashes[i] = entry.Value.hash
	}
	return hashes
}
